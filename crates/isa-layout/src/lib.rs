//! The records that wavesmith's instruction tables compile into.
//!
//! `wavesmith-isa-gen` fills them at build time and `wavesmith-isa` reads them. They hold integers
//! only, so the program needs no relocation for them, and each one's `Debug` text is Rust source.
//! Nothing here is meant for other crates, except what `wavesmith-isa` exports again.

mod field;
mod modifier;
mod shape;
mod slot;
mod vocabulary;

pub use field::{Field, NO_BIT, Piece, Words};
pub use modifier::{Modifier, ModifierSet, ModifierSlot, Notation};
pub use shape::{Checks, Implicit, Quirks, Shape, mnemonic_hash};
pub use slot::{Accepts, Sizing, Slot, SlotFlags, Syntax};
pub use vocabulary::{Access, Encoding, Role, Trait, Type};

/// Declares an enum whose variants have a name in the tables.
macro_rules! named_enum {
    ($(#[$about:meta])* $type:ident { $($(#[$doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type {
            $($(#[$doc])* $variant,)*
        }

        impl $type {
            /// Its name in the tables.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The one that has this name.
            pub fn from_name(name: impl AsRef<[u8]>) -> Option<Self> {
                let name = name.as_ref();
                $(if name == $name.as_bytes() {
                    return Some(Self::$variant);
                })*
                None
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str(match self {
                    $(Self::$variant => concat!(stringify!($type), "::", stringify!($variant)),)*
                })
            }
        }
    };
}

/// Declares a set of up to 16 flags.
macro_rules! flags {
    ($(#[$about:meta])* $type:ident { $($(#[$doc:meta])* $flag:ident = $bit:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $type(pub u16);

        impl $type {
            /// The empty set.
            pub const NONE: Self = Self(0);
            $($(#[$doc])* pub const $flag: Self = Self(1 << $bit);)*

            /// Whether it has any of `flags`.
            #[inline]
            pub const fn has(self, flags: Self) -> bool {
                self.0 & flags.0 != 0
            }

            /// The set with `flags` added.
            #[inline]
            pub const fn with(self, flags: Self) -> Self {
                Self(self.0 | flags.0)
            }

            /// The set with `flags` taken out.
            #[inline]
            pub const fn without(self, flags: Self) -> Self {
                Self(self.0 & !flags.0)
            }
        }

        impl std::ops::BitOr for $type {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                self.with(other)
            }
        }

        impl std::ops::BitOrAssign for $type {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                *self = self.with(other);
            }
        }
    };
}

pub(crate) use {flags, named_enum};
