//! How the fields of an entry lie in a section: little-endian, in order, with those of four or more
//! bytes aligned to four.

use crate::types::Type;
use crate::vocabulary::{
    Addressing, Alignment, Allocation, ChannelOrder, ChannelType, ControlKind, Coordinates, Filter,
    Geometry, Linkage, Model, Profile, RegisterKind, Round, Segment,
};

/// Reads the fields of one entry.
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Reader<'a> {
        Reader { bytes, position: 0 }
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let start = self.position.next_multiple_of(N.min(4));
        self.position = start + N;
        self.bytes.get(start..)?.first_chunk().copied()
    }
}

/// Something with a layout in BRIG.
pub trait Wire: Sized {
    /// `None` if the entry ends too early.
    fn read(reader: &mut Reader<'_>) -> Option<Self>;

    fn write(&self, section: &mut Vec<u8>);
}

/// Appends zeros up to a multiple of `alignment`.
#[inline]
pub fn pad(section: &mut Vec<u8>, alignment: usize) {
    while !section.len().is_multiple_of(alignment) {
        section.push(0);
    }
}

macro_rules! integers {
    ($($integer:ty),+) => {$(
        impl Wire for $integer {
            #[inline]
            fn read(reader: &mut Reader<'_>) -> Option<Self> {
                reader.take().map(Self::from_le_bytes)
            }

            #[inline]
            fn write(&self, section: &mut Vec<u8>) {
                pad(section, size_of::<Self>().min(4));
                section.extend_from_slice(&self.to_le_bytes());
            }
        }
    )+};
}
integers!(u8, u16, u32, u64);

/// Wrappers of a number, stored as the given integer. Bits that the wrapper has no room for are
/// dropped, which the check of a loaded module notices.
macro_rules! wrappers {
    ($stored:ty: $($wrapper:ident),+) => {$(
        impl Wire for $wrapper {
            #[inline]
            fn read(reader: &mut Reader<'_>) -> Option<Self> {
                <$stored>::read(reader).map(|value| $wrapper(value as _))
            }

            #[inline]
            fn write(&self, section: &mut Vec<u8>) {
                <$stored>::from(self.0).write(section);
            }
        }
    )+};
}
wrappers!(u8: Addressing, Alignment, Allocation, ChannelOrder, ChannelType, Coordinates, Filter);
wrappers!(u8: Geometry, Linkage, Model, Profile, Round, Segment);
wrappers!(u16: ControlKind, RegisterKind, Type);
wrappers!(u32: CodeOffset, DataOffset, OperandOffset);

/// The place of an entry in `hsa_code`. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeOffset(pub u32);

/// The place of a string, a constant's bytes or a list of offsets in `hsa_data`. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DataOffset(pub u32);

/// The place of an entry in `hsa_operand`. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OperandOffset(pub u32);

/// Declares structs whose fields are stored in the order of declaration.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $kind:ty,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$note])* pub $field: $kind,)+
        }

        impl Wire for $name {
            #[inline]
            fn read(reader: &mut Reader<'_>) -> Option<Self> {
                Some($name { $($field: Wire::read(reader)?,)+ })
            }

            #[inline]
            fn write(&self, section: &mut Vec<u8>) {
                $(self.$field.write(section);)+
            }
        }
    )+};
}
pub(crate) use records;

/// What a section holds: entries that start with their size and their kind.
pub trait Kinded: Sized {
    /// `None` if the kind is unknown, or `body` is too short for it.
    fn decode(kind: u16, body: &[u8]) -> Option<Self>;

    /// Appends the body and gives the kind.
    fn encode(&self, section: &mut Vec<u8>) -> u16;

    /// Appends the whole entry.
    #[inline(always)]
    fn append_to(&self, section: &mut Vec<u8>) {
        let start = section.len();
        section.extend_from_slice(&[0; 4]);
        let kind = self.encode(section);
        pad(section, 4);
        let head = (section.len() - start) as u32 | u32::from(kind) << 16;
        section[start..start + 4].copy_from_slice(&head.to_le_bytes());
    }
}

/// Declares an enum with a variant for each kind of entry. The variant after `else`, if any, takes
/// the kinds that are not listed.
macro_rules! kinds {
    (
        $(#[$doc:meta])* $name:ident {
            $($(#[$note:meta])* $kind:literal $variant:ident $(($binding:ident: $body:ty))?,)+
        } $(else $other:ident)?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$note])* $variant $(($body))?,)+
            $($other($other),)?
        }

        impl Kinded for $name {
            #[inline(always)]
            fn decode(kind: u16, body: &[u8]) -> Option<Self> {
                let reader = &mut Reader::new(body);
                match kind {
                    $($kind => Some($name::$variant $((<$body>::read(reader)?))?),)+
                    _ => None$(.or($other::decode(kind, body).map($name::$other)))?,
                }
            }

            #[inline(always)]
            fn encode(&self, section: &mut Vec<u8>) -> u16 {
                match self {
                    $($name::$variant $(($binding))? => {
                        $($binding.write(section);)?
                        $kind
                    })+
                    $($name::$other(other) => other.encode(section),)?
                }
            }
        }
    };
}
pub(crate) use kinds;
