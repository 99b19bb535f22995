//! The sections of the output, and which input sections go into each.

use std::borrow::Cow;
use std::ops::Index;

use foldhash::HashMap;
use wavesmith_base::Diagnostic;

use super::Report;
use super::merge::Pool;
use super::program::{InputSection, Program, Role, SectionRef};
use crate::elf::records::SectionHeader;
use crate::elf::{SectionFlags, SectionKind};

/// A section called one of these, or that and a dot and more, goes into the first that fits.
const GATHERING_NAMES: &str = ".text .data.rel.ro .data .rodata .bss.rel.ro .bss .ldata .lrodata .lbss \
    .gcc_except_table .init_array .fini_array .tbss .tdata .ctors .dtors .sbss .sdata .srodata";

#[derive(Default)]
pub(super) struct Outputs<'a> {
    /// Once they are in order, the section with index `n` in the file is `all[n - 1]`.
    pub all: Vec<OutputSection<'a>>,
    pub pools: Vec<Pool>,
}

pub(super) struct OutputSection<'a> {
    pub name: Cow<'a, [u8]>,
    pub header: SectionHeader,
    pub parts: Vec<Part>,
    /// What it holds if it is not made of parts.
    pub table: Option<Table>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Part {
    Section(SectionRef),
    /// An index into [`Outputs::pools`].
    Pool(u32),
}

/// The sections whose contents the linker makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Table {
    BuildId,
    DynamicSymbols,
    GnuHash,
    SysvHash,
    Dynamic,
    DynamicNames,
    DynamicRelocations,
    FrameIndex,
    Frames,
    Got,
    RelroPadding,
    StackNote,
    Symbols,
    LargeIndexes,
    SectionNames,
    SymbolNames,
}

impl<'a> Index<u32> for Outputs<'a> {
    type Output = OutputSection<'a>;

    /// The section with this index in the file.
    #[inline]
    fn index(&self, index: u32) -> &OutputSection<'a> {
        &self.all[index as usize - 1]
    }
}

impl<'a> Outputs<'a> {
    /// Sorts the live sections into output sections, which are in order of first use.
    pub fn gather(program: &mut Program<'a>, report: &mut Report) -> Self {
        let mut gatherer = Gatherer {
            program,
            outputs: Outputs::default(),
            by_key: HashMap::default(),
            positions: vec![None; program.sections.len()],
            pools_of: HashMap::default(),
            report,
        };
        for section in gathering_order(program) {
            gatherer.add(section);
        }
        let mut outputs = gatherer.outputs;
        for pool in &mut outputs.pools {
            pool.lay_out(program);
        }
        outputs
    }

    /// The input sections in a part.
    pub fn members<'s>(&'s self, part: &'s Part) -> &'s [SectionRef] {
        match part {
            Part::Section(section) => std::slice::from_ref(section),
            Part::Pool(pool) => &self.pools[*pool as usize].members,
        }
    }

    /// The index in the file of a table, if the output has it.
    pub fn index_of(&self, table: Table) -> Option<u32> {
        self.all
            .iter()
            .position(|output| output.table == Some(table))
            .map(|position| position as u32 + 1)
    }

    pub fn table(&self, table: Table) -> Option<&SectionHeader> {
        self.index_of(table).map(|index| &self[index].header)
    }

    pub fn of_kind(&self, kind: SectionKind) -> Option<&OutputSection<'a>> {
        self.all.iter().find(|output| output.header.kind == kind)
    }
}

/// Common symbols first, then the objects' sections. With `-r`, followers come after their leader.
fn gathering_order(program: &Program) -> Vec<SectionRef> {
    let is_linked =
        |&section: &SectionRef| program[section].live && program[section].role != Role::Frames;
    let mut order: Vec<_> = program.section_refs().filter(is_linked).collect();
    order.sort_by_key(|&reference| {
        let section = &program[reference];
        let leader = section.follows.filter(|_| program.options.relocatable);
        (
            section.role != Role::Common,
            leader.unwrap_or(reference).0,
            leader.is_some(),
        )
    });
    order
}

fn output_name<'a>(section: &InputSection<'a>) -> &'a [u8] {
    if section.role == Role::Common {
        return b".bss";
    }
    let gathers = |name: &&[u8]| {
        section
            .name
            .strip_prefix(*name)
            .is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
    };
    GATHERING_NAMES
        .split(' ')
        .map(str::as_bytes)
        .find(gathers)
        .unwrap_or(section.name)
}

/// Sections with the same key share an output section. The numbers are positions of outputs.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Name(&'a [u8]),
    Alone(SectionRef),
    Follower(&'a [u8], Option<usize>),
    RelocationsOf(usize),
}

struct Gatherer<'p, 'a> {
    program: &'p Program<'a>,
    outputs: Outputs<'a>,
    by_key: HashMap<Key<'a>, usize>,
    /// The output of each section that has been added.
    positions: Vec<Option<usize>>,
    pools_of: HashMap<usize, Vec<u32>>,
    report: &'p mut Report,
}

impl<'a> Gatherer<'_, 'a> {
    /// Adds a section unless that has been done, and returns the position of its output.
    fn add(&mut self, reference: SectionRef) -> usize {
        if let Some(position) = self.positions[reference.0 as usize] {
            return position;
        }
        let section = &self.program[reference];
        let (key, name) = self.destination(reference);
        let position = *self.by_key.entry(key).or_insert_with(|| {
            let header = SectionHeader {
                entry_size: section.entry_size,
                ..SectionHeader::new(section.kind, section.flags, 1)
            };
            self.outputs.all.push(OutputSection {
                name,
                header,
                parts: Vec::new(),
                table: None,
            });
            self.outputs.all.len() - 1
        });
        self.positions[reference.0 as usize] = Some(position);
        if let Err(problem) = absorb(&mut self.outputs.all[position].header, section) {
            let name = String::from_utf8_lossy(&self.outputs.all[position].name);
            let error = Diagnostic::error(
                "section-mismatch",
                format!("{problem} differs from that of the other sections in `{name}`"),
            );
            self.report
                .add(error.about(self.program.describe_place(reference, 0)));
        }
        match section.role {
            Role::Merge => self.add_to_pool(position, reference),
            _ => self.outputs.all[position]
                .parts
                .push(Part::Section(reference)),
        }
        position
    }

    fn destination(&mut self, reference: SectionRef) -> (Key<'a>, Cow<'a, [u8]>) {
        let section = &self.program[reference];
        if !self.program.options.relocatable {
            let name = output_name(section);
            return (Key::Name(name), name.into());
        }
        let key = if let Role::RelocationsOf(target) = section.role {
            return (
                Key::RelocationsOf(self.add(target)),
                [b".rela", self.program[target].name].concat().into(),
            );
        } else if section.kind == SectionKind::GROUP || section.flags.contains(SectionFlags::GROUP)
        {
            Key::Alone(reference)
        } else if section.flags.contains(SectionFlags::LINK_ORDER) {
            Key::Follower(
                section.name,
                section
                    .follows
                    .and_then(|leader| self.positions[leader.0 as usize]),
            )
        } else {
            Key::Name(section.name)
        };
        (key, section.name.into())
    }

    fn add_to_pool(&mut self, position: usize, reference: SectionRef) {
        let section = &self.program[reference];
        let Outputs { all, pools } = &mut self.outputs;
        let candidates = self.pools_of.entry(position).or_default();
        let fitting = candidates
            .iter()
            .copied()
            .find(|&pool| pools[pool as usize].takes(section, self.program));
        let pool = fitting.unwrap_or_else(|| {
            let pool = pools.len() as u32;
            pools.push(Pool::default());
            candidates.push(pool);
            all[position].parts.push(Part::Pool(pool));
            pool
        });
        let pool = &mut pools[pool as usize];
        pool.members.push(reference);
        pool.alignment = pool.alignment.max(section.alignment);
    }
}

/// Widens an output's header to suit one more section, or says what stands in the way.
fn absorb(header: &mut SectionHeader, section: &InputSection) -> Result<(), &'static str> {
    let is_plain = |kind| {
        use SectionKind as Kind;
        matches!(
            kind,
            Kind::PROGBITS
                | Kind::NOBITS
                | Kind::NOTE
                | Kind::INIT_ARRAY
                | Kind::FINI_ARRAY
                | Kind::PREINIT_ARRAY
        )
    };
    if header.kind != section.kind {
        if !is_plain(header.kind) || !is_plain(section.kind) {
            return Err("its type");
        }
        header.kind = SectionKind::PROGBITS;
    }
    if header.flags.contains(SectionFlags::TLS) != section.flags.contains(SectionFlags::TLS) {
        return Err("its thread-local flag");
    }
    header.flags |= section.flags;
    header.alignment = header.alignment.max(section.alignment);
    if header.entry_size != section.entry_size {
        header.entry_size = 0;
    }
    Ok(())
}
