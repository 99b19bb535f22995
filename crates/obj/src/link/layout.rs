//! Adds the linker's own sections, puts all in order, and places the parts within each.

use std::borrow::Cow;

use foldhash::HashMap;

use super::build_id;
use super::dynamic::{DYNAMIC_ENTRY_SIZE, GOT_SLOT_SIZE};
use super::emit::frame_index_size;
use super::hash_tables::sysv_word_count;
use super::outputs::{OutputSection, Part, Table};
use super::program::{InputSection, Role};
use super::segments::is_relro;
use super::{BuildId, HashStyle, Linked, Options, Strip};
use crate::elf::records::{FIRST_LARGE_INDEX, RELOCATION_SIZE, SYMBOL_SIZE, SectionHeader};
use crate::elf::{Note, SectionFlags as Flags, SectionKind as Kind};

/// The priority of a constructor that states none: after all that do.
const DEFAULT_PRIORITY: i64 = 65536;

impl Linked<'_> {
    pub(super) fn lay_out(&mut self) {
        let options = self.program.options;
        self.add_tables();
        if !options.relocatable {
            self.outputs
                .all
                .sort_by_cached_key(|output| rank(output, options));
        }
        self.number_sections();
        // A follower's place depends on its leader's.
        for followers in [false, true] {
            for position in 0..self.outputs.all.len() {
                let output = &self.outputs.all[position];
                if output.table.is_none()
                    && output.header.flags.contains(Flags::LINK_ORDER) == followers
                {
                    self.sort_parts(position);
                    self.place_parts(position);
                }
            }
        }
        self.connect_headers();
        self.name_sections();
        if let Some(index) = self.outputs.index_of(Table::Dynamic) {
            self.outputs.all[index as usize - 1].header.size =
                self.dynamic_entries().len() as u64 * DYNAMIC_ENTRY_SIZE;
        }
        self.assign_addresses();
        self.got_address = self.outputs.table(Table::Got).map_or(0, |got| got.address);
    }

    fn add_table(&mut self, table: Table, name: &'static str, header: SectionHeader) {
        let name = Cow::Borrowed(name.as_bytes());
        self.outputs.all.push(OutputSection {
            name,
            header,
            parts: Vec::new(),
            table: Some(table),
        });
    }

    fn add_tables(&mut self) {
        let options = self.program.options;
        if BuildId::of(&self.program) != BuildId::None {
            let size = build_id_note(&self.build_id).len() as u64;
            self.add_table(
                Table::BuildId,
                build_id::SECTION,
                sized(Kind::NOTE, Flags::ALLOC, 4, size),
            );
        }
        if options.relocatable {
            self.add_table(
                Table::StackNote,
                ".note.GNU-stack",
                sized(Kind::PROGBITS, Flags::NONE, 1, 0),
            );
        } else {
            self.add_dynamic_tables();
            self.add_frames_and_got();
        }
        let has_symbols = options.stripping() != Strip::All;
        if has_symbols {
            let count = self.symtab.count as usize;
            self.add_table(
                Table::Symbols,
                ".symtab",
                SectionHeader::table(Kind::SYMTAB, Flags::NONE, SYMBOL_SIZE, count),
            );
            // It counts itself and the two string tables.
            if self.outputs.all.len() + 3 >= FIRST_LARGE_INDEX as usize {
                self.add_table(
                    Table::LargeIndexes,
                    ".symtab_shndx",
                    SectionHeader::table(Kind::SYMTAB_SHNDX, Flags::NONE, 4, count),
                );
            }
        }
        self.add_table(
            Table::SectionNames,
            ".shstrtab",
            sized(Kind::STRTAB, Flags::NONE, 1, 0),
        );
        if has_symbols {
            self.add_table(
                Table::SymbolNames,
                ".strtab",
                sized(Kind::STRTAB, Flags::NONE, 1, self.symtab.names_size),
            );
        }
    }

    fn add_dynamic_tables(&mut self) {
        let hash_style = self.program.options.hash_style;
        let count = self.dynamic.symbols.len() + 1;
        self.add_table(
            Table::DynamicSymbols,
            ".dynsym",
            SectionHeader::table(Kind::DYNSYM, Flags::ALLOC, SYMBOL_SIZE, count),
        );
        if hash_style != HashStyle::Sysv {
            self.add_table(
                Table::GnuHash,
                ".gnu.hash",
                sized(
                    Kind::GNU_HASH,
                    Flags::ALLOC,
                    8,
                    self.dynamic.gnu_hash.size(),
                ),
            );
        }
        if hash_style != HashStyle::Gnu {
            self.add_table(
                Table::SysvHash,
                ".hash",
                SectionHeader::table(Kind::HASH, Flags::ALLOC, 4, sysv_word_count(count)),
            );
        }
        let writable = Flags::ALLOC | Flags::WRITE;
        self.add_table(
            Table::Dynamic,
            ".dynamic",
            SectionHeader::table(Kind::DYNAMIC, writable, DYNAMIC_ENTRY_SIZE, 0),
        );
        self.add_table(
            Table::DynamicNames,
            ".dynstr",
            sized(
                Kind::STRTAB,
                Flags::ALLOC,
                1,
                self.dynamic.names.len() as u64,
            ),
        );
        if self.dynamic.relocation_count > 0 {
            let header = SectionHeader::table(
                Kind::RELA,
                Flags::ALLOC,
                RELOCATION_SIZE,
                self.dynamic.relocation_count,
            );
            self.add_table(Table::DynamicRelocations, ".rela.dyn", header);
        }
    }

    fn add_frames_and_got(&mut self) {
        let options = self.program.options;
        if let Some(alignment) = self
            .frames
            .sections
            .iter()
            .map(|&section| self.program[section].alignment)
            .max()
        {
            if options.frame_index {
                let size = frame_index_size(self.frames.function_count());
                self.add_table(
                    Table::FrameIndex,
                    ".eh_frame_hdr",
                    sized(Kind::PROGBITS, Flags::ALLOC, 4, size),
                );
            }
            self.add_table(
                Table::Frames,
                ".eh_frame",
                sized(Kind::PROGBITS, Flags::ALLOC, alignment, self.frames.size),
            );
        }
        let writable = Flags::ALLOC | Flags::WRITE;
        let got_size = self.dynamic.needs.got.len() as u64 * GOT_SLOT_SIZE;
        if got_size > 0 {
            self.add_table(
                Table::Got,
                ".got",
                sized(Kind::PROGBITS, writable, GOT_SLOT_SIZE, got_size),
            );
        }
        if options.relro {
            self.add_table(
                Table::RelroPadding,
                ".relro_padding",
                sized(Kind::NOBITS, writable, 1, 0),
            );
        }
    }

    fn number_sections(&mut self) {
        for (index, output) in (1..).zip(&self.outputs.all) {
            let frames = if output.table == Some(Table::Frames) {
                &self.frames.sections[..]
            } else {
                &[]
            };
            for &section in output
                .parts
                .iter()
                .flat_map(|part| self.outputs.members(part))
                .chain(frames)
            {
                self.program[section].output = index;
            }
        }
    }

    fn sort_parts(&mut self, position: usize) {
        let mut parts = std::mem::take(&mut self.outputs.all[position].parts);
        let output = &self.outputs.all[position];
        let first = |part: &Part| &self.program[self.outputs.members(part)[0]];
        match &*output.name {
            _ if output.header.flags.contains(Flags::LINK_ORDER) => parts.sort_by_key(|part| {
                let leader = first(part).follows.map(|leader| &self.program[leader]);
                leader.map_or((u32::MAX, 0), |leader| (leader.output, leader.offset))
            }),
            _ if self.program.options.relocatable => {}
            b".init_array" | b".fini_array" => parts.sort_by_key(|part| priority(first(part))),
            b".ctors" | b".dtors" => parts.sort_by_key(|part| -priority(first(part))),
            _ => {}
        }
        self.outputs.all[position].parts = parts;
    }

    fn place_parts(&mut self, position: usize) {
        let mut end = 0u64;
        for part in &self.outputs.all[position].parts {
            let (size, alignment) = match *part {
                Part::Pool(pool) => (
                    self.outputs.pools[pool as usize].size,
                    self.outputs.pools[pool as usize].alignment,
                ),
                Part::Section(section) => match self.program[section].role {
                    Role::Group(_) => (4 * self.group_words(section).len() as u64, 4),
                    _ => (self.program[section].size, self.program[section].alignment),
                },
            };
            let offset = end.next_multiple_of(alignment);
            for &member in self.outputs.members(part) {
                self.program[member].offset = offset;
            }
            end = offset + size;
        }
        self.outputs.all[position].header.size = end;
    }

    /// Fills in `sh_link` and `sh_info`.
    fn connect_headers(&mut self) {
        let [symbols, symbol_names, dynamic_symbols, dynamic_names] = [
            Table::Symbols,
            Table::SymbolNames,
            Table::DynamicSymbols,
            Table::DynamicNames,
        ]
        .map(|table| self.outputs.index_of(table).unwrap_or(0));
        self.symbol_indexes = self.index_symbols();
        for position in 0..self.outputs.all.len() {
            let output = &self.outputs.all[position];
            let first = output
                .parts
                .first()
                .map(|part| &self.program[self.outputs.members(part)[0]]);
            let mut header = output.header;
            (header.link, header.info) = match (output.table, first) {
                (Some(Table::Symbols), _) => (symbol_names, self.symtab.first_global),
                (Some(Table::LargeIndexes), _) => (symbols, 0),
                (Some(Table::DynamicSymbols), _) => (dynamic_names, 1),
                (Some(Table::Dynamic), _) => (dynamic_names, 0),
                (Some(Table::GnuHash | Table::SysvHash | Table::DynamicRelocations), _) => {
                    (dynamic_symbols, 0)
                }
                (
                    _,
                    Some(&InputSection {
                        role: Role::Group(signature),
                        object: Some(object),
                        ..
                    }),
                ) => (
                    symbols,
                    self.symbol_index(self.program.symbol_ref(object, Some(signature))),
                ),
                (
                    _,
                    Some(&InputSection {
                        role: Role::RelocationsOf(target),
                        ..
                    }),
                ) => {
                    header.flags |= Flags::INFO_LINK;
                    (symbols, self.program[target].output)
                }
                (
                    _,
                    Some(&InputSection {
                        follows: Some(leader),
                        ..
                    }),
                ) => (self.program[leader].output, 0),
                _ => (0, 0),
            };
            self.outputs.all[position].header = header;
        }
    }

    /// Builds `.shstrtab`, in which a name that several sections have is stored once.
    fn name_sections(&mut self) {
        let mut names = vec![0];
        let mut offsets: HashMap<&[u8], u32> = HashMap::from_iter([(&b""[..], 0)]);
        let mut names_header = None;
        for OutputSection {
            name,
            header,
            table,
            ..
        } in &mut self.outputs.all
        {
            header.name_offset = *offsets.entry(name).or_insert_with(|| {
                let offset = names.len() as u32;
                names.extend(name.iter().chain(&[0]));
                offset
            });
            if *table == Some(Table::SectionNames) {
                names_header = Some(header);
            }
        }
        if let Some(header) = names_header {
            header.size = names.len() as u64;
        }
        self.section_names = names;
    }
}

fn sized(kind: Kind, flags: Flags, alignment: u64, size: u64) -> SectionHeader {
    SectionHeader {
        size,
        ..SectionHeader::new(kind, flags, alignment)
    }
}

/// The note for a build id. ld.lld does not pad its end.
pub(super) fn build_id_note(id: &[u8]) -> Vec<u8> {
    let mut note = Vec::new();
    Note::build_id(id).append_to(&mut note);
    note.truncate(note.len() - (id.len().next_multiple_of(4) - id.len()));
    note
}

/// The kinds of section in the order of the file. Within each, zeroed sections come last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Interpreter,
    Notes,
    LoaderTables,
    ReadOnlyZeros,
    Constants,
    Code,
    WritableCode,
    ThreadData,
    Relro,
    Data,
    NotLoaded,
}

fn rank(output: &OutputSection, options: &Options) -> (Rank, bool) {
    let SectionHeader { kind, flags, .. } = output.header;
    let rank = match (
        flags.contains(Flags::WRITE),
        flags.contains(Flags::EXECINSTR),
    ) {
        _ if !flags.contains(Flags::ALLOC) => return (Rank::NotLoaded, false),
        (false, false) => match kind {
            _ if *output.name == *b".interp" => Rank::Interpreter,
            Kind::NOTE => Rank::Notes,
            Kind::NOBITS => Rank::ReadOnlyZeros,
            Kind::PROGBITS => Rank::Constants,
            _ => Rank::LoaderTables,
        },
        (false, true) => Rank::Code,
        (true, true) => Rank::WritableCode,
        (true, false) if flags.contains(Flags::TLS) => Rank::ThreadData,
        (true, false) if is_relro(output, options) => Rank::Relro,
        (true, false) => Rank::Data,
    };
    (rank, kind == Kind::NOBITS)
}

/// The number in a name such as `.init_array.101`. In `.ctors` and `.dtors` it counts down.
fn priority(section: &InputSection) -> i64 {
    let suffix = section
        .name
        .rsplit(|&byte| byte == b'.')
        .next()
        .unwrap_or_default();
    let Some(number) = str::from_utf8(suffix)
        .ok()
        .and_then(|digits| digits.parse::<i32>().ok())
    else {
        return DEFAULT_PRIORITY;
    };
    match &section.name[..section.name.len() - suffix.len()] {
        b".ctors." | b".dtors." => 65535 - i64::from(number),
        _ => number.into(),
    }
}
