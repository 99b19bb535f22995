//! HSAIL's data types.
//!
//! The low five bits name a scalar type, the next two the size of a packed value with lanes of that
//! type, and the top bit makes an array.

use crate::vocabulary::{Alignment, vocabulary};

vocabulary! {
    /// A data type. An array has no name of its own.
    Type {
        3 "u32" U32, 4 "u64" U64, 7 "s32" S32, 8 "s64" S64, 10 "f32" F32, 11 "f64" F64, 9 "f16" F16,
        15 "b32" B32, 16 "b64" B64, 12 "b1" B1, 13 "b8" B8, 14 "b16" B16, 17 "b128" B128,
        1 "u8" U8, 2 "u16" U16, 5 "s8" S8, 6 "s16" S16,
        18 "samp" SAMPLER, 19 "roimg" READ_IMAGE, 20 "woimg" WRITE_IMAGE, 21 "rwimg" IMAGE,
        22 "sig32" SIGNAL32, 23 "sig64" SIGNAL64,
        0x21 "u8x4", 0x22 "u16x2", 0x25 "s8x4", 0x26 "s16x2", 0x29 "f16x2",
        0x41 "u8x8", 0x42 "u16x4", 0x43 "u32x2", 0x45 "s8x8", 0x46 "s16x4", 0x47 "s32x2",
        0x49 "f16x4", 0x4a "f32x2",
        0x61 "u8x16" U8X16, 0x62 "u16x8", 0x63 "u32x4", 0x64 "u64x2",
        0x65 "s8x16", 0x66 "s16x8", 0x67 "s32x4", 0x68 "s64x2",
        0x69 "f16x8", 0x6a "f32x4", 0x6b "f64x2" F64X2,
    }
}

const SCALAR_BITS: u8 = 0x1f;
const PACKED_BITS: u8 = 0x60;
const ARRAY_BIT: u8 = 0x80;

impl Type {
    /// No type: that of an aggregate constant, or of an instruction without one.
    pub const NONE: Type = Type(0);

    pub fn is_array(self) -> bool {
        self.0 & ARRAY_BIT != 0
    }

    /// The array of this type.
    pub fn array(self) -> Type {
        Type(self.0 | ARRAY_BIT)
    }

    /// The type of an array's elements, or the type itself.
    pub fn element(self) -> Type {
        Type(self.0 & !ARRAY_BIT)
    }

    pub fn is_packed(self) -> bool {
        self.0 & PACKED_BITS != 0 && !self.is_array()
    }

    /// The type of a packed value's lanes, or the type itself.
    pub fn lane(self) -> Type {
        Type(self.0 & SCALAR_BITS)
    }

    pub fn is_integer(self) -> bool {
        (Type::U8.0..=Type::S64.0).contains(&self.0)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F32 | Type::F64)
    }

    pub fn is_bit(self) -> bool {
        (Type::B1.0..=Type::B128.0).contains(&self.0)
    }

    pub fn is_image(self) -> bool {
        matches!(self, Type::READ_IMAGE | Type::WRITE_IMAGE | Type::IMAGE)
    }

    pub fn is_image_or_sampler(self) -> bool {
        self.is_image() || self == Type::SAMPLER
    }

    pub fn is_signal(self) -> bool {
        matches!(self, Type::SIGNAL32 | Type::SIGNAL64)
    }

    /// Whether its values are handles, whose bits a program may not look at.
    pub fn is_opaque(self) -> bool {
        self.is_image_or_sampler() || self.is_signal()
    }

    /// Whether a plain integer, or `WAVESIZE`, can be a value of it.
    pub fn takes_integers(self) -> bool {
        self.is_integer() || (self.is_bit() && self != Type::B128)
    }

    /// The size of a value, or of one element of an array.
    pub fn bits(self) -> u32 {
        match (self.0 & PACKED_BITS) >> 5 {
            0 => match self.lane() {
                Type::B1 => 1,
                Type::U8 | Type::S8 | Type::B8 => 8,
                Type::U16 | Type::S16 | Type::F16 | Type::B16 => 16,
                Type::U32 | Type::S32 | Type::F32 | Type::B32 => 32,
                Type::B128 => 128,
                _ => 64,
            },
            size => 16 << size,
        }
    }

    /// The size in memory of a value, or of one element of an array.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub fn natural_alignment(self) -> Alignment {
        Alignment(self.bytes().ilog2() as u8 + 1)
    }

    /// The type of the same shape with unsigned lanes.
    pub fn unsigned(self) -> Type {
        let lane = match self.lane().bytes() {
            1 => Type::U8,
            2 => Type::U16,
            4 => Type::U32,
            8 => Type::U64,
            _ => Type::U8X16,
        };
        Type(lane.0 | self.0 & PACKED_BITS)
    }

    /// The type that a constant of this type has in BRIG, which has no constants of bit types.
    pub fn of_constant(self) -> Type {
        match self.is_bit() {
            true => self.unsigned(),
            false => self,
        }
    }

    /// Its name in a message, with `[]` if it is an array.
    pub fn describe(self) -> String {
        match self {
            Type::NONE => "aggregate".to_owned(),
            _ if self.is_array() => format!("{}[]", self.element()),
            _ => self.to_string(),
        }
    }
}
