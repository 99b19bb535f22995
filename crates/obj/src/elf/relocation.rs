//! Relocations: fields whose value is known only after linking or loading.

use std::fmt;

use super::SymbolId;

/// A field to be filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the field is: an offset into its section in an object, an address in a code object.
    pub offset: u64,
    /// How its value is computed.
    pub kind: RelocationKind,
    /// The symbol that it refers to.
    pub symbol: Option<SymbolId>,
    /// A constant to add to the symbol.
    pub addend: i64,
}

/// An `R_AMDGPU_` relocation type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RelocationKind(pub u32);

macro_rules! relocation_kinds {
    ($($(#[$doc:meta])* $name:ident = $number:literal,)*) => {
        impl RelocationKind {
            $($(#[$doc])* pub const $name: Self = Self($number);)*
        }
        const NAMES: &[(RelocationKind, &str)] =
            &[$((RelocationKind::$name, concat!("R_AMDGPU_", stringify!($name)))),*];
    };
}

relocation_kinds! {
    /// Changes nothing, but keeps its symbol's section alive.
    NONE = 0,
    /// The low half of symbol + addend.
    ABS32_LO = 1,
    /// The high half of symbol + addend.
    ABS32_HI = 2,
    /// Symbol + addend, in 64 bits.
    ABS64 = 3,
    /// Symbol + addend - field, in 32 bits.
    REL32 = 4,
    /// Symbol + addend - field, in 64 bits.
    REL64 = 5,
    /// Symbol + addend, in 32 bits.
    ABS32 = 6,
    /// The symbol's GOT slot + addend - field, in 32 bits.
    GOTPCREL = 7,
    /// The low half of the symbol's GOT slot + addend - field.
    GOTPCREL32_LO = 8,
    /// The high half of the symbol's GOT slot + addend - field.
    GOTPCREL32_HI = 9,
    /// The low half of symbol + addend - field.
    REL32_LO = 10,
    /// The high half of symbol + addend - field.
    REL32_HI = 11,
    /// The load address + addend, in 64 bits.
    RELATIVE64 = 13,
    /// A branch offset: (symbol + addend - field - 4) / 4, in 16 bits.
    REL16 = 14,
}

impl RelocationKind {
    /// The kind with a name such as `R_AMDGPU_ABS64`.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let row = NAMES.iter().find(|(_, known)| known.as_bytes() == name);
        row.map(|&(kind, _)| kind)
    }
}

impl fmt::Display for RelocationKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMES.iter().find(|(kind, _)| kind == self) {
            Some((_, name)) => out.pad(name),
            None => write!(out, "type {}", self.0),
        }
    }
}

impl fmt::Debug for RelocationKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
