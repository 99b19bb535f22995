//! The sections of the object while they are being filled.
//!
//! A section is made of parts, one for each subsection number. A part is its bytes and a list of
//! gaps between them, whose sizes wait for layout.

use hashbrown::HashMap;
use wavesmith_obj::elf::{Binding, SectionFlags, SectionId, SectionKind, SymbolKind};

use crate::expr::ExprId;
use crate::input::Site;
use crate::names::NameId;
use crate::symbols::{Definition, SymbolId, Symbols};

/// A place in a section, which stays valid whatever sizes the gaps get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    part: u32,
    /// How many gaps of the part lie before it.
    gaps: u32,
    /// How many bytes of the part lie before it, gaps aside.
    bytes: u64,
}

impl Position {
    pub fn advanced(self, count: u64) -> Position {
        let bytes = self.bytes + count;
        Position { bytes, ..self }
    }

    /// The distance to `end`, if no layout can change it.
    pub fn fixed_distance_to(self, end: Position) -> Option<i64> {
        let is_fixed = (self.part, self.gaps) == (end.part, end.gaps);
        is_fixed.then(|| end.bytes.wrapping_sub(self.bytes) as i64)
    }
}

/// A value of `size` bytes, to be written over and over.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    pub value: i64,
    pub size: u8,
}

impl Pattern {
    pub const ZERO: Pattern = Pattern { value: 0, size: 1 };

    /// Appends `length` bytes, which must be a whole number of values.
    pub fn append_to(self, data: &mut Vec<u8>, length: usize) {
        let (start, end) = (data.len(), data.len() + length);
        data.extend_from_slice(&self.value.to_le_bytes()[..length.min(self.size.into())]);
        while data.len() < end {
            data.extend_from_within(start..data.len().min(start + end - data.len()));
        }
    }
}

/// What goes into a gap.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Filling {
    /// Padding, unless more than `most` bytes are needed. With no pattern it is `s_nop`.
    Align {
        alignment: u64,
        most: u64,
        pattern: Option<Pattern>,
    },
    Repeat {
        count: ExprId,
        pattern: Pattern,
    },
    /// Padding up to an offset in the section.
    UpTo {
        offset: ExprId,
        pattern: Pattern,
    },
    Leb128 {
        value: ExprId,
        signed: bool,
    },
    /// An `s_nop` after a branch to this target, if the branch would have the one offset that
    /// some GPUs get wrong.
    AfterBranch(ExprId),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub filling: Filling,
    pub site: Site,
    /// Where it starts.
    pub position: Position,
    pub size: u64,
    /// The size of this gap and of all before it in the part.
    shift: u64,
}

pub(crate) struct Part {
    section: SectionId,
    subsection: u32,
    pub data: Vec<u8>,
    /// Zeros that take no memory, in a `@nobits` section.
    pub reserved: u64,
    pub gaps: Vec<Gap>,
    /// Where it starts in its section.
    base: u64,
    /// The room that has been granted under the limit on size.
    pub granted: usize,
}

/// What tells sections apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SectionKey {
    pub name: NameId,
    pub group: Option<SymbolId>,
    pub linked_to: Option<SymbolId>,
    pub unique: Option<u32>,
}

impl SectionKey {
    pub fn named(name: NameId) -> SectionKey {
        SectionKey {
            name,
            group: None,
            linked_to: None,
            unique: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Attributes {
    pub kind: SectionKind,
    pub flags: SectionFlags,
    pub entry_size: u64,
    pub comdat: bool,
}

impl Attributes {
    pub fn new(kind: SectionKind, flags: SectionFlags) -> Attributes {
        Attributes {
            kind,
            flags,
            entry_size: 0,
            comdat: false,
        }
    }
}

pub(crate) struct Section {
    pub key: SectionKey,
    pub attributes: Attributes,
    pub alignment: u64,
    /// The symbol for its start.
    pub symbol: SymbolId,
    /// Its parts, by subsection number.
    pub parts: Vec<usize>,
    pub size: u64,
}

#[derive(Default)]
pub(crate) struct Sections {
    pub list: Vec<Section>,
    pub parts: Vec<Part>,
    by_key: HashMap<SectionKey, SectionId>,
    /// The part that is being filled.
    pub current: usize,
    /// The part for `.previous`.
    pub previous: Option<usize>,
    /// What `.pushsection` saved of those two.
    pub stack: Vec<(usize, Option<usize>)>,
    /// The sum of the parts' grants.
    pub granted: u64,
    pub gap_count: usize,
    pub has_ident: bool,
    pub is_laid_out: bool,
}

impl Sections {
    pub fn starting_in_text(symbols: &mut Symbols) -> Sections {
        let mut sections = Sections::default();
        let key = SectionKey::named(symbols.names.intern(b".text"));
        let flags = SectionFlags::ALLOC | SectionFlags::EXECINSTR;
        let text = sections.add(key, Attributes::new(SectionKind::PROGBITS, flags), symbols);
        sections.list[text.index()].alignment = 4;
        sections
    }

    pub fn find(&self, key: SectionKey) -> Option<SectionId> {
        self.by_key.get(&key).copied()
    }

    /// Adds a section. Its name becomes the symbol for its start, unless that name is taken.
    pub fn add(
        &mut self,
        key: SectionKey,
        attributes: Attributes,
        symbols: &mut Symbols,
    ) -> SectionId {
        let id = SectionId(self.list.len() as u32);
        let mut symbol = symbols.for_name(key.name);
        if symbols[symbol].definition != Definition::Undefined {
            symbol = symbols.anonymous(b".section");
        }
        self.by_key.insert(key, id);
        self.list.push(Section {
            key,
            attributes,
            alignment: 1,
            symbol,
            parts: Vec::new(),
            size: 0,
        });
        self.part(id, 0);
        if let Some(signature) = key.group {
            symbols.register(signature);
        }
        symbols.define(symbol, Definition::Label(self.start_of(id)));
        symbols[symbol].kind = SymbolKind::SECTION;
        symbols[symbol].binding = Some(Binding::Local);
        id
    }

    /// The part for a subsection, which is made if there is none.
    pub fn part(&mut self, section: SectionId, subsection: u32) -> usize {
        let parts = &mut self.list[section.index()].parts;
        match parts.binary_search_by_key(&subsection, |&part| self.parts[part].subsection) {
            Ok(found) => parts[found],
            Err(place) => {
                parts.insert(place, self.parts.len());
                self.parts.push(Part {
                    section,
                    subsection,
                    data: Vec::new(),
                    reserved: 0,
                    gaps: Vec::new(),
                    base: 0,
                    granted: 0,
                });
                self.parts.len() - 1
            }
        }
    }

    pub fn switch_to(&mut self, section: SectionId, subsection: u32) {
        self.previous = Some(self.current);
        self.current = self.part(section, subsection);
    }

    pub fn current_id(&self) -> SectionId {
        self.parts[self.current].section
    }

    pub fn current_section(&mut self) -> &mut Section {
        &mut self.list[self.parts[self.current].section.index()]
    }

    /// The bytes of the current part.
    #[inline]
    pub fn data(&mut self) -> &mut Vec<u8> {
        &mut self.parts[self.current].data
    }

    #[inline]
    pub fn here(&self) -> Position {
        self.end_of_part(self.current)
    }

    pub fn start_of(&self, section: SectionId) -> Position {
        Position {
            part: self.list[section.index()].parts[0] as u32,
            gaps: 0,
            bytes: 0,
        }
    }

    /// Adds `bytes` to the part that ends at `end`.
    pub fn append_at(&mut self, end: Position, bytes: &[u8]) {
        self.parts[end.part as usize].data.extend_from_slice(bytes);
    }

    pub fn end_of(&self, section: SectionId) -> Position {
        let parts = &self.list[section.index()].parts;
        self.end_of_part(parts[parts.len() - 1])
    }

    #[inline]
    fn end_of_part(&self, index: usize) -> Position {
        let part = &self.parts[index];
        Position {
            part: index as u32,
            gaps: part.gaps.len() as u32,
            bytes: part.reserved.wrapping_add(part.data.len() as u64),
        }
    }

    pub fn add_gap(&mut self, filling: Filling, site: Site) {
        let position = self.here();
        self.gap_count += 1;
        self.parts[self.current].gaps.push(Gap {
            filling,
            site,
            position,
            size: 0,
            shift: 0,
        });
    }

    pub fn section_of(&self, position: Position) -> SectionId {
        self.parts[position.part as usize].section
    }

    /// Orders positions of one section by the stretch between gaps that they lie in.
    pub fn stretch_of(&self, position: Position) -> (u32, u32) {
        (self.parts[position.part as usize].subsection, position.gaps)
    }

    /// The offset of `position` in its section, as the gaps are now.
    pub fn offset_of(&self, position: Position) -> u64 {
        let part = &self.parts[position.part as usize];
        let last_gap = part.gaps[..position.gaps as usize].last();
        let shift = last_gap.map_or(0, |gap| gap.shift);
        part.base.wrapping_add(shift).wrapping_add(position.bytes)
    }

    pub fn distance(&self, start: Position, end: Position) -> Option<i64> {
        let distance = self.offset_of(end).wrapping_sub(self.offset_of(start));
        (self.section_of(start) == self.section_of(end)).then_some(distance as i64)
    }

    /// Gives the parts and gaps of a section their offsets, and works out its padding on the way.
    pub fn place(&mut self, section: SectionId) {
        let mut base = 0u64;
        for &index in &self.list[section.index()].parts {
            let part = &mut self.parts[index];
            let mut shift = 0u64;
            for gap in &mut part.gaps {
                if let Filling::Align {
                    alignment, most, ..
                } = gap.filling
                {
                    let offset = base.wrapping_add(shift).wrapping_add(gap.position.bytes);
                    let padding = offset.wrapping_neg() & (alignment - 1);
                    gap.size = if padding <= most { padding } else { 0 };
                }
                shift = shift.saturating_add(gap.size);
                gap.shift = shift;
            }
            part.base = base;
            let length = part.reserved.saturating_add(part.data.len() as u64);
            base = base.saturating_add(length).saturating_add(shift);
        }
        self.list[section.index()].size = base;
    }

    /// The bytes from `position` to the end of its part, before gaps are filled.
    pub fn data_from(&mut self, position: Position) -> &mut [u8] {
        let data = &mut self.parts[position.part as usize].data;
        data.get_mut(position.bytes as usize..).unwrap_or_default()
    }
}

impl Gap {
    /// How many bytes of its part's data lie before it.
    pub fn data_offset(&self) -> usize {
        self.position.bytes as usize
    }
}
