//! Symbols.

use super::SectionId;

/// An index into the symbols of an object or a symbol table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(pub u32);

impl SymbolId {
    /// The index, for use with a slice.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Which objects see a symbol, and which of several definitions counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Binding {
    /// Only its own object sees it.
    Local = 0,
    /// All see it, and one may define it.
    Global = 1,
    /// It gives way to a global definition, and may stay undefined.
    Weak = 2,
    /// `@gnu_unique_object`.
    Unique = 10,
}

/// A symbol's `STT_` type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolKind(pub u8);

#[allow(missing_docs, reason = "each is the STT_ constant of the same name")]
impl SymbolKind {
    pub const NOTYPE: Self = Self(0);
    pub const OBJECT: Self = Self(1);
    pub const FUNC: Self = Self(2);
    pub const SECTION: Self = Self(3);
    pub const FILE: Self = Self(4);
    pub const COMMON: Self = Self(5);
    pub const TLS: Self = Self(6);
    pub const GNU_IFUNC: Self = Self(10);
}

/// Whether a symbol is seen from outside its code object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Visibility {
    /// Exported, and the loader may bind its uses to another definition.
    Default = 0,
    /// As `Hidden`.
    Internal = 1,
    /// Not exported.
    Hidden = 2,
    /// Exported, and bound at link time.
    Protected = 3,
}

/// Where a symbol is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Elsewhere.
    Undefined,
    /// Nowhere: its value is a plain number.
    Absolute,
    /// In zeroed memory that the linker sets aside. Its value is the alignment.
    Common,
    /// In the local data share (`.amdgpu_lds`). Its value is the alignment.
    Lds,
    /// In a section. Its value is an offset in an object, and an address in a code object.
    Section(SectionId),
}

/// A named place or number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// Its name, which is empty for a section's symbol.
    pub name: &'a [u8],
    /// Where it is defined.
    pub place: Place,
    /// See [`Place`] for the meaning.
    pub value: u64,
    /// The bytes that it covers.
    pub size: u64,
    /// Which objects see it.
    pub binding: Binding,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether it is exported.
    pub visibility: Visibility,
    /// Whether it is written only if a relocation or a group needs it, as `.L` labels are.
    pub temporary: bool,
}

impl<'a> Symbol<'a> {
    /// A local symbol with no type or size.
    #[inline]
    pub fn new(name: &'a [u8], place: Place, value: u64) -> Self {
        Symbol {
            name,
            place,
            value,
            size: 0,
            binding: Binding::Local,
            kind: SymbolKind::NOTYPE,
            visibility: Visibility::Default,
            temporary: false,
        }
    }

    /// The temporary symbol that stands for the start of `section`.
    pub fn for_section(section: SectionId) -> Self {
        Symbol {
            kind: SymbolKind::SECTION,
            temporary: true,
            ..Symbol::new(b"", Place::Section(section), 0)
        }
    }

    /// The section that it is defined in.
    #[inline]
    pub fn section(&self) -> Option<SectionId> {
        match self.place {
            Place::Section(section) => Some(section),
            _ => None,
        }
    }
}
