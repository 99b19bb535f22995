//! A relocatable object in memory.

use wavesmith_isa::Target;

use super::{Relocation, SectionFlags, SectionId, SectionKind, Symbol, SymbolId};

/// A relocatable object, to be filled in and then written.
///
/// The file keeps the order of `sections`, of `symbols` (with the local ones moved to the front)
/// and of each section's relocations. The writer adds the string, symbol, relocation and group
/// sections. It also points a relocation against a local symbol at that symbol's section, if
/// `symbols` holds a [`Symbol::for_section`] for it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object<'a> {
    /// What the code is for.
    pub target: Target,
    /// The header's flags, which start as those of `target`.
    pub flags: u32,
    /// Code, data and notes.
    pub sections: Vec<Section<'a>>,
    /// Symbols, with no null symbol at the start.
    pub symbols: Vec<Symbol<'a>>,
    /// The symbols whose addresses matter, if the object is to have an `.llvm_addrsig` section.
    pub address_significant: Option<Vec<SymbolId>>,
}

/// A section of an [`Object`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Section<'a> {
    /// Its name, which need not be unique.
    pub name: &'a [u8],
    /// Its type.
    pub kind: SectionKind,
    /// Its flags. Having a `group` implies [`SectionFlags::GROUP`].
    pub flags: SectionFlags,
    /// A power of two, in bytes. The file is padded to it as well.
    pub alignment: u64,
    /// The size of each entry, for mergeable sections.
    pub entry_size: u64,
    /// The contents, unless it is a `NOBITS` section.
    pub data: Vec<u8>,
    /// The size, if it is a `NOBITS` section.
    pub zeroed_size: u64,
    /// The fields of `data` that the linker fills in.
    pub relocations: Vec<Relocation>,
    /// How many of the last `relocations` keep their symbol even if it is local, as those from
    /// `.reloc` do.
    pub fixed_relocations: usize,
    /// The group that it is kept or dropped with.
    pub group: Option<Group>,
    /// The section that a [`SectionFlags::LINK_ORDER`] section follows.
    pub linked_to: Option<SectionId>,
}

/// A section group. Sections with the same signature are in the same group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// The symbol that names the group. If it serves nothing else, make it local and undefined.
    pub signature: SymbolId,
    /// Whether a linker keeps only the first group of this name.
    pub comdat: bool,
}

impl<'a> Object<'a> {
    /// An object with no sections and no symbols.
    pub fn new(target: Target) -> Self {
        Object {
            target,
            flags: super::flags_for(&target),
            sections: Vec::new(),
            symbols: Vec::new(),
            address_significant: None,
        }
    }

    /// Appends a section.
    pub fn add_section(&mut self, section: Section<'a>) -> SectionId {
        self.sections.push(section);
        SectionId(self.sections.len() as u32 - 1)
    }

    /// Appends a symbol.
    #[inline]
    pub fn add_symbol(&mut self, symbol: Symbol<'a>) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }

    /// The ELF file, laid out as clang 22 lays it out.
    ///
    /// # Panics
    /// If a [`SectionId`] or [`SymbolId`] in it is not one of this object's.
    pub fn write(&self) -> Vec<u8> {
        super::write::write(self)
    }
}

impl<'a> Section<'a> {
    /// An empty section, aligned to one byte.
    pub fn new(name: &'a [u8], kind: SectionKind, flags: SectionFlags) -> Self {
        Section {
            name,
            kind,
            flags,
            alignment: 1,
            entry_size: 0,
            data: Vec::new(),
            zeroed_size: 0,
            relocations: Vec::new(),
            fixed_relocations: 0,
            group: None,
            linked_to: None,
        }
    }
}
