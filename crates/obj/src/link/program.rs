//! Everything that has been loaded: objects, their sections, and the symbols that they share.

use std::borrow::Cow;
use std::ops::{Index, IndexMut};

use super::Options;
use super::resolve::{Global, Globals};
use crate::elf::header::Identity;
use crate::elf::{
    Binding, Place, Relocation, RelocationTable, SectionFlags, SectionId, SectionKind, Symbol,
    SymbolId, SymbolKind, SymbolTable,
};

/// An index into [`Program::objects`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ObjectRef(pub u32);

/// An index into [`Program::sections`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SectionRef(pub u32);

/// An index into [`Program::globals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct GlobalRef(pub u32);

/// A symbol, the same from whichever object it is seen. Global ones sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum SymbolRef {
    Global(GlobalRef),
    Local(ObjectRef, SymbolId),
}

pub(super) struct Program<'a> {
    pub options: &'a Options,
    pub identity: Identity,
    /// In the order in which they were loaded.
    pub objects: Vec<InputObject<'a>>,
    pub sections: Vec<InputSection<'a>>,
    pub globals: Globals<'a>,
    /// The note with a build id that an object brought along.
    pub old_build_id: Option<&'a [u8]>,
}

pub(super) struct InputObject<'a> {
    pub name: Cow<'a, str>,
    pub identity: Identity,
    pub symbols: SymbolTable<'a>,
    pub first_global: usize,
    /// What each symbol from `first_global` on stands for.
    pub globals: Vec<GlobalRef>,
    /// By index in the file. Tables and discarded sections have no entry.
    pub sections: Vec<Option<SectionRef>>,
    /// With `-r`: the groups that another object has already, in order. ld.lld keeps a signature
    /// symbol that is defined in one, as a plain number.
    pub dropped_groups: Vec<SectionId>,
}

pub(super) struct InputSection<'a> {
    /// `None` for what the linker adds.
    pub object: Option<ObjectRef>,
    pub name: &'a [u8],
    pub kind: SectionKind,
    pub flags: SectionFlags,
    pub size: u64,
    pub alignment: u64,
    pub entry_size: u64,
    pub data: Cow<'a, [u8]>,
    pub relocations: RelocationTable<'a>,
    pub role: Role,
    /// The section that this one is ordered and kept by.
    pub follows: Option<SectionRef>,
    /// The members of a group form a ring, and are kept or dropped together.
    pub next_in_group: Option<SectionRef>,
    /// The parts that move on their own, if the role has such.
    pub pieces: Box<[Piece]>,
    pub live: bool,
    /// Its output section's index, once the outputs are in order.
    pub output: u32,
    /// Where it starts in its output section, or what its pieces' offsets count from.
    pub offset: u64,
}

/// How a section gets into the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It is copied.
    Plain,
    /// It is the memory of one common symbol.
    Common,
    /// Its strings or constants are merged with others.
    Merge,
    /// It is an `.eh_frame`, whose records are sifted.
    Frames,
    /// With `-r`: it is a group with this signature.
    Group(SymbolId),
    /// With `-r`: it holds the relocations of this section.
    RelocationsOf(SectionRef),
}

/// A string, a constant or a frame record. It ends where the next one starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub input_offset: u32,
    pub live: bool,
    pub output_offset: u64,
}

/// Where a symbol is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Undefined,
    /// In a section that is not linked.
    Discarded,
    Absolute(u64),
    Section(SectionRef, u64),
    Landmark(Landmark),
}

/// A place in the output that the linker defines symbols for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Landmark {
    FileHeader,
    DynamicSection,
    /// The start of the output section that holds this one.
    Start(SectionRef),
    /// The end of the output section that holds this one.
    End(SectionRef),
    EndOfReadOnly,
    EndOfData,
    EndOfMemory,
}

impl Location {
    pub fn is_defined(self) -> bool {
        !matches!(self, Location::Undefined | Location::Discarded)
    }
}

impl<'a> InputSection<'a> {
    pub fn new(name: &'a [u8], kind: SectionKind, flags: SectionFlags, role: Role) -> Self {
        InputSection {
            object: None,
            name,
            kind,
            flags,
            size: 0,
            alignment: 1,
            entry_size: 0,
            data: Cow::Borrowed(&[]),
            relocations: RelocationTable::default(),
            role,
            follows: None,
            next_in_group: None,
            pieces: Box::default(),
            live: true,
            output: 0,
            offset: 0,
        }
    }

    pub fn is_loaded(&self) -> bool {
        self.flags.contains(SectionFlags::ALLOC)
    }

    /// The index of the piece that holds `offset`; the last one for an offset past the end.
    pub fn piece_at(&self, offset: u64) -> Option<usize> {
        self.pieces
            .partition_point(|piece| u64::from(piece.input_offset) <= offset)
            .checked_sub(1)
    }

    pub fn piece_data(&self, index: usize) -> &[u8] {
        let end = self
            .pieces
            .get(index + 1)
            .map_or(self.data.len(), |next| next.input_offset as usize);
        &self.data[self.pieces[index].input_offset as usize..end]
    }

    /// Whether the byte at `offset` gets into the output.
    #[inline]
    pub fn is_live_at(&self, offset: u64) -> bool {
        self.live
            && self
                .piece_at(offset)
                .is_none_or(|piece| self.pieces[piece].live)
    }

    /// Where the byte at `offset` goes in the output section.
    #[inline]
    pub fn output_offset(&self, offset: u64) -> u64 {
        let moved = self.piece_at(offset).map_or(offset, |index| {
            let piece = self.pieces[index];
            piece
                .output_offset
                .wrapping_add(offset - u64::from(piece.input_offset))
        });
        self.offset.wrapping_add(moved)
    }
}

impl InputObject<'_> {
    /// Where this object puts one of its own symbols.
    #[inline]
    pub fn location(&self, symbol: &Symbol) -> Location {
        match symbol.place {
            Place::Undefined => Location::Undefined,
            Place::Section(id) => match self.sections[id.index()] {
                Some(section) => Location::Section(section, symbol.value),
                None if self.dropped_groups.binary_search(&id).is_ok() => {
                    Location::Absolute(symbol.value)
                }
                None => Location::Discarded,
            },
            Place::Absolute | Place::Common | Place::Lds => Location::Absolute(symbol.value),
        }
    }
}

/// What a relocation refers to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Referent {
    pub symbol: SymbolRef,
    pub location: Location,
    pub kind: SymbolKind,
    pub binding: Binding,
    /// Whether the loader decides which definition is meant.
    pub preemptible: bool,
}

impl<'a> Program<'a> {
    pub fn section_refs(&self) -> impl Iterator<Item = SectionRef> + use<> {
        (0..self.sections.len() as u32).map(SectionRef)
    }

    pub fn object_refs(&self) -> impl Iterator<Item = ObjectRef> + use<> {
        (0..self.objects.len() as u32).map(ObjectRef)
    }

    /// What a symbol of `object` stands for. No symbol is the null symbol.
    #[inline]
    pub fn symbol_ref(&self, object: ObjectRef, symbol: Option<SymbolId>) -> SymbolRef {
        let id = symbol.unwrap_or(SymbolId(0));
        let global = id
            .index()
            .checked_sub(self[object].first_global)
            .and_then(|index| self[object].globals.get(index));
        global.map_or(SymbolRef::Local(object, id), |&global| {
            SymbolRef::Global(global)
        })
    }

    #[inline]
    pub fn referent(&self, symbol: SymbolRef) -> Referent {
        let (location, kind, binding, preemptible) = match symbol {
            SymbolRef::Global(global) => {
                let global = &self[global];
                (
                    global.location,
                    global.kind,
                    global.binding,
                    global.is_preemptible(self.options),
                )
            }
            SymbolRef::Local(_, SymbolId(0)) => (
                Location::Absolute(0),
                SymbolKind::NOTYPE,
                Binding::Local,
                false,
            ),
            SymbolRef::Local(object, id) => {
                let local = self[object].symbols.unnamed(id.index());
                (
                    self[object].location(&local),
                    local.kind,
                    Binding::Local,
                    false,
                )
            }
        };
        let location = match location {
            Location::Section(section, _) if !self[section].live => Location::Discarded,
            location => location,
        };
        Referent {
            symbol,
            location,
            kind,
            binding,
            preemptible,
        }
    }

    /// Each relocation of a section, with the symbol that it names.
    #[inline]
    pub fn relocations(
        &self,
        section: SectionRef,
    ) -> impl Iterator<Item = (Relocation, SymbolRef)> {
        // Only sections of objects have relocations.
        let object = self[section].object.unwrap_or(ObjectRef(0));
        self[section]
            .relocations
            .iter()
            .map(move |relocation| (relocation, self.symbol_ref(object, relocation.symbol)))
    }

    pub fn object_name(&self, object: Option<ObjectRef>) -> &str {
        object.map_or("the linker", |object| &self[object].name)
    }

    /// A place as messages give it: `a.o:(.text+0x10)`.
    pub fn describe_place(&self, section: SectionRef, offset: u64) -> String {
        let section = &self[section];
        format!(
            "{}:({}+{offset:#x})",
            self.object_name(section.object),
            String::from_utf8_lossy(section.name)
        )
    }

    /// A symbol as messages give it.
    pub fn describe_symbol(&self, symbol: SymbolRef) -> String {
        let name = match symbol {
            SymbolRef::Global(global) => self[global].name,
            SymbolRef::Local(object, id) => self[object]
                .symbols
                .get(id)
                .map_or(&[][..], |local| local.name),
        };
        match (name, self.referent(symbol).location) {
            (b"", Location::Section(section, _)) => format!(
                "a place in `{}`",
                String::from_utf8_lossy(self[section].name)
            ),
            (b"", _) => "a local symbol".into(),
            _ => format!("`{}`", String::from_utf8_lossy(name)),
        }
    }
}

macro_rules! index_by {
    ($reference:ty => $($field:ident).+: $item:ident) => {
        impl<'a> Index<$reference> for Program<'a> {
            type Output = $item<'a>;

            #[inline]
            fn index(&self, reference: $reference) -> &$item<'a> {
                &self.$($field).+[reference.0 as usize]
            }
        }

        impl<'a> IndexMut<$reference> for Program<'a> {
            #[inline]
            fn index_mut(&mut self, reference: $reference) -> &mut $item<'a> {
                &mut self.$($field).+[reference.0 as usize]
            }
        }
    };
}

index_by!(ObjectRef => objects: InputObject);
index_by!(SectionRef => sections: InputSection);
index_by!(GlobalRef => globals.all: Global);
