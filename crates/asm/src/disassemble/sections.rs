//! Which sections are printed, and the directive and contents of each.

use std::collections::HashMap;
use std::fmt::Write;

use wavesmith_obj::elf::{FileSection, SectionFlags, SectionId, SectionKind};

use super::listing::Listing;
use super::names;
use super::program::{Mark, Part, Program, Spot};

const KINDS: &[(SectionKind, &str)] = &[
    (SectionKind::PROGBITS, "progbits"),
    (SectionKind::NOBITS, "nobits"),
    (SectionKind::INIT_ARRAY, "init_array"),
    (SectionKind::FINI_ARRAY, "fini_array"),
    (SectionKind::PREINIT_ARRAY, "preinit_array"),
    (SectionKind::NOTE, "note"),
];

const FLAGS: &[(SectionFlags, char)] = &[
    (SectionFlags::ALLOC, 'a'),
    (SectionFlags::EXCLUDE, 'e'),
    (SectionFlags::EXECINSTR, 'x'),
    (SectionFlags::WRITE, 'w'),
    (SectionFlags::MERGE, 'M'),
    (SectionFlags::STRINGS, 'S'),
    (SectionFlags::TLS, 'T'),
    (SectionFlags::GROUP, 'G'),
    (SectionFlags::GNU_RETAIN, 'R'),
];

/// Sections that a linker makes again.
const MADE_BY_LINKER: &[&[u8]] = &[b".got", b".relro_padding", b".eh_frame_hdr"];

pub(super) const METADATA_SECTION: &[u8] = b".note";
pub(super) const BUILD_ID_SECTION: &[u8] = b".note.gnu.build-id";
pub(super) const PRODUCER_SECTION: &[u8] = b".comment";

/// Whether it describes the code by address, which an edit would make untrue.
pub(super) fn is_debug_information(section: &FileSection<'_>) -> bool {
    section.name.starts_with(b".debug_") || section.name == b".eh_frame"
}

/// Whether it is printed as a [`Part`]. Notes and the producer's name have printers of their own.
pub(super) fn is_printed(section: &FileSection<'_>, linked: bool) -> bool {
    let is_made_again = [METADATA_SECTION, BUILD_ID_SECTION, PRODUCER_SECTION]
        .contains(&section.name)
        || linked && MADE_BY_LINKER.contains(&section.name);
    KINDS.iter().any(|&(kind, _)| kind == section.kind)
        && !is_debug_information(section)
        && !is_made_again
}

/// What tells the sections of an object apart, beyond their names and flags.
#[derive(Default)]
pub(super) struct Qualifiers {
    groups: HashMap<SectionId, String>,
    first_with_name: HashMap<Vec<u8>, SectionId>,
}

impl Qualifiers {
    pub fn of(program: &Program<'_>) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        for section in program.file.sections() {
            qualifiers
                .first_with_name
                .entry(section.name.to_vec())
                .or_insert(section.id);
            let signature = program
                .names
                .get(section.info as usize)
                .filter(|_| section.kind == SectionKind::GROUP);
            if let (Some(signature), [flags, members @ ..]) =
                (signature, section.data.as_chunks::<4>().0)
            {
                let linkage = if flags[0] & 1 != 0 { ",comdat" } else { "" };
                for &member in members {
                    let member = SectionId(u32::from_le_bytes(member));
                    qualifiers
                        .groups
                        .insert(member, format!(",{signature}{linkage}"));
                }
            }
        }
        qualifiers
    }
}

impl Listing<'_, '_> {
    pub(super) fn enter_section(&mut self, section: &FileSection<'_>) {
        let group = self.qualifiers.groups.get(&section.id);
        let mut flags = section.flags;
        // A linker has merged what it could, and may have mixed that with other data.
        if self.program.is_linked() || section.entry_size == 0 {
            flags = flags.without(SectionFlags::MERGE | SectionFlags::STRINGS);
        }
        if group.is_none() {
            flags = flags.without(SectionFlags::GROUP);
        }
        let letters: String = FLAGS
            .iter()
            .filter(|row| flags.contains(row.0))
            .map(|row| row.1)
            .collect();
        let kind = KINDS
            .iter()
            .find(|row| row.0 == section.kind)
            .map_or("progbits", |row| row.1);
        let mut directive = format!(
            ".section {},\"{letters}\",@{kind}",
            names::spell(section.name)
        );
        if flags.contains(SectionFlags::MERGE) {
            _ = write!(directive, ",{}", section.entry_size);
        }
        directive += group.map_or("", String::as_str);
        if group.is_none() && self.qualifiers.first_with_name[section.name] != section.id {
            _ = write!(directive, ",unique,{}", section.id.0);
        }
        self.blank_line();
        self.begin(format_args!("section {}", names::spell(section.name)));
        self.line(directive);
        if section.alignment > 1 {
            self.line(format_args!(".p2align {}", section.alignment.ilog2()));
        }
    }

    pub(super) fn print_part(&mut self, part: &Part<'_>) {
        self.enter_section(&part.section);
        let mut printed = 0;
        for &(offset, mark) in &part.marks {
            let alignment = if let Mark::Align(alignment) = mark {
                alignment
            } else {
                1
            };
            self.print_contents(part, printed, offset, alignment);
            printed = printed.max(offset);
            match mark {
                Mark::End(symbol) => self.print_end(symbol),
                Mark::Align(alignment) => {
                    self.blank_line();
                    self.line(format_args!(".p2align {}", alignment.ilog2()));
                }
                Mark::Symbol(symbol) => self.print_symbol(symbol, offset),
                Mark::Label => {
                    let label = self.program.label_name(Spot {
                        part: part.index,
                        offset,
                    });
                    self.line(format_args!("{label}:"));
                }
                Mark::UnknownOffset => self.indented(
                    "// An offset from this address may be a number that an edit must correct.",
                ),
                Mark::Descriptor(kernel) => printed += self.print_descriptor(part, offset, kernel),
            }
        }
        self.print_contents(part, printed, part.section.size, 1);
    }

    fn print_contents(&mut self, part: &Part<'_>, start: u64, end: u64, alignment: u64) {
        match part.is_code() && start < end {
            true => self.print_code(part, start, end, alignment),
            false => self.print_data(part, start, end),
        }
    }
}
