//! Inline constants and literals.
//!
//! A number first becomes the bits of its operand's type. Those bits are an inline constant if
//! the GPU has one with that value, and a literal otherwise.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Status};
use wavesmith_isa_layout::{Slot, SlotFlags, Type};

use crate::{Capability, Gpu};

/// The code that announces a 32-bit literal.
pub(crate) const LITERAL: u32 = 255;
/// The code that announces a 64-bit literal.
pub(crate) const LITERAL_64: u32 = 254;

const ZERO: u32 = 128;
const SIXTY_FOUR: u32 = 192;
const MINUS_SIXTEEN: u32 = 208;
const FIRST_FLOAT: u32 = 240;
const INVERSE_TWO_PI: u32 = 248;

/// Each inline float as text, f16, bf16, f32 and f64.
const FLOATS: [(&str, u16, u16, u32, u64); 9] = [
    ("0.5", 0x3800, 0x3f00, 0x3f00_0000, 0x3fe0_0000_0000_0000),
    ("-0.5", 0xb800, 0xbf00, 0xbf00_0000, 0xbfe0_0000_0000_0000),
    ("1.0", 0x3c00, 0x3f80, 0x3f80_0000, 0x3ff0_0000_0000_0000),
    ("-1.0", 0xbc00, 0xbf80, 0xbf80_0000, 0xbff0_0000_0000_0000),
    ("2.0", 0x4000, 0x4000, 0x4000_0000, 0x4000_0000_0000_0000),
    ("-2.0", 0xc000, 0xc000, 0xc000_0000, 0xc000_0000_0000_0000),
    ("4.0", 0x4400, 0x4080, 0x4080_0000, 0x4010_0000_0000_0000),
    ("-4.0", 0xc400, 0xc080, 0xc080_0000, 0xc010_0000_0000_0000),
    (
        "0.15915494",
        0x3118,
        0x3e22,
        0x3e22_f983,
        0x3fc4_5f30_6dc9_c882,
    ),
];

/// How many bits of a constant an operand of this type looks at. A 16-bit integer gets all 32.
#[inline]
fn width(element: Type) -> u32 {
    match element {
        Type::F16 | Type::Bf16 => 16,
        _ if element.is_64_bit() => 64,
        _ => 32,
    }
}

#[inline]
pub(crate) fn truncate(bits: u64, element: Type) -> u64 {
    bits & u64::MAX >> (64 - width(element))
}

fn float_bits(index: usize, slot: &Slot) -> u64 {
    let (_, half, bfloat, single, double) = FLOATS[index];
    match slot.element {
        Type::F16x2 if slot.flags.has(SlotFlags::SPLAT) => u64::from(half) * 0x1_0001,
        Type::F16 | Type::F16x2 => half.into(),
        Type::Bf16 | Type::Bf16x2 => bfloat.into(),
        element if element.is_64_bit() => double,
        _ => single.into(),
    }
}

/// The code of the inline constant that gives an operand these bits.
#[inline]
pub(crate) fn inline_code(bits: u64, slot: &Slot, gpu: Gpu) -> Option<u32> {
    let unused = 64 - width(slot.element);
    inline_integer_code((bits << unused) as i64 >> unused).or_else(|| {
        let bits = truncate(bits, slot.element);
        let index = (0..FLOATS.len()).find(|&index| float_bits(index, slot) == bits)?;
        Some(FIRST_FLOAT + index as u32).filter(|&code| is_inline(code, gpu))
    })
}

#[inline]
pub(crate) fn inline_integer_code(integer: i64) -> Option<u32> {
    match integer {
        0..=64 => Some(ZERO + integer as u32),
        -16..=-1 => Some(SIXTY_FOUR + integer.unsigned_abs() as u32),
        _ => None,
    }
}

#[inline]
pub(crate) fn is_inline(code: u32, gpu: Gpu) -> bool {
    matches!(code, ZERO..=MINUS_SIXTEEN | FIRST_FLOAT..INVERSE_TWO_PI)
        || (code == INVERSE_TWO_PI && gpu.has(Capability::InverseTwoPi))
}

/// The integer that an inline constant's code stands for, if it is not a float.
pub(crate) fn inline_integer(code: u32) -> Option<i64> {
    match code {
        ZERO..=SIXTY_FOUR => Some((code - ZERO).into()),
        ..=MINUS_SIXTEEN => Some(i64::from(SIXTY_FOUR) - i64::from(code)),
        _ => None,
    }
}

pub(crate) fn inline_float_text(code: u32, element: Type) -> &'static str {
    match code {
        INVERSE_TWO_PI if element.is_64_bit() => "0.15915494309189532",
        _ => FLOATS[(code - FIRST_FLOAT) as usize].0,
    }
}

/// The bits that an operand receives from an inline constant.
pub(crate) fn inline_bits(code: u32, slot: &Slot) -> u64 {
    match inline_integer(code) {
        Some(integer) => truncate(integer as u64, slot.element),
        None => float_bits((code - FIRST_FLOAT) as usize, slot),
    }
}

/// Whether `value` is a signed or an unsigned number of this many bits.
#[inline]
pub(crate) fn fits(value: i64, bits: u32) -> bool {
    (-(1 << (bits - 1))..1 << bits).contains(&value)
}

/// A float as the bits of an operand narrower than 64 bits, unless it overflows or underflows.
pub(crate) fn narrow_float(value: f64, element: Type) -> Option<u64> {
    /// What `0.15915494` reads as. Rounding it to bf16 would miss the inline constant.
    const INVERSE_TWO_PI_TEXT: u64 = 0x3fc4_5f30_6725_feed;
    match element {
        Type::F16 | Type::F16x2 => narrow::<Half>(value),
        Type::Bf16 | Type::Bf16x2 if value.to_bits() == INVERSE_TWO_PI_TEXT => {
            Some(FLOATS[8].2.into())
        }
        // LLVM checks the range of every lone 16-bit operand as that of an f16.
        Type::Bf16 => narrow::<Half>(value).and(narrow::<BFloat>(value)),
        Type::Bf16x2 => narrow::<Single>(value).and(narrow::<BFloat>(value)),
        Type::B16 => narrow::<Half>(value).and(narrow::<Single>(value)),
        _ => narrow::<Single>(value),
    }
}

fn narrow<Narrow: Float>(value: f64) -> Option<u64>
where
    Double: FloatConvert<Narrow>,
{
    let mut lost = false;
    let result = Double::from_bits(value.to_bits().into()).convert(&mut lost);
    let out_of_range = result
        .status
        .intersects(Status::OVERFLOW | Status::UNDERFLOW);
    (!(lost && out_of_range)).then(|| result.value.to_bits() as u64)
}
