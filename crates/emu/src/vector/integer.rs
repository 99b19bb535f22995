//! Integer and bitwise operations.

use wavesmith_isa::Operation;

use super::{Lane, Outcome};
use crate::number::{Format, extend, ones};

/// Shifts take the amount first, as their `rev` instructions do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Move,
    Select,
    Not,
    And,
    Or,
    Xor,
    Xnor,
    BitMask,
    Or3,
    Xor3,
    AndOr,
    Insert,
    LshlOr,
    Alignbit,
    Alignbyte,
    PermuteBytes,
    TruthTable,
    Extract,
    Reverse,
    TrailingZeros,
    Prng,
    LeadingBits,
    CountOnes,
    CountLowerLanes(u32),
    LaneAddress,
    ShiftLeft,
    ShiftRight,
    Add,
    Sub,
    Subrev,
    Add3,
    XorAdd,
    AddLshl,
    LshlAdd,
    Mul,
    MulHigh,
    Mad,
    Min,
    Max,
    Min3,
    Max3,
    Med3,
    Minmax,
    Maxmin,
    AddMin,
    AddMax,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Each(Function, Format, &'static [Format]),
    Packed(Function, Format, usize),
    /// Two registers, each from either half of a source.
    MovePair,
    /// Whether each half of the result is the high half of its source.
    Halves(bool, bool),
}

pub fn meaning(operation: Operation) -> Option<Meaning> {
    use {Format::*, Function::*, Meaning::*};
    include!(concat!(env!("OUT_DIR"), "/integer.rs"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub function: Function,
    pub result: Format,
    /// The format of a product's factors; other sources have that of the result.
    pub factors: Format,
    pub clamp: bool,
    pub truth_table: u8,
}

impl Integer {
    #[inline(always)]
    pub const fn new(function: Function, result: Format, factors: Format) -> Integer {
        Integer {
            function,
            result,
            factors,
            clamp: false,
            truth_table: 0,
        }
    }

    pub fn evaluate(self, lane: Lane) -> Outcome {
        let (value, flag) = self.wrapping(lane);
        (
            if self.clamp {
                self.clamped(lane, value)
            } else {
                value
            },
            flag,
        )
    }

    /// The result without `clamp`. The shortcuts are this function with `self` known.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn wrapping(self, lane: Lane) -> Outcome {
        use Function::*;
        let [a, b, c] = lane.sources;
        let (format, bits) = (self.result, self.result.bits());
        let position = |number: u64| number as u32 & (bits - 1);
        let pair = a << 32 | b & ones(32);
        let carry = u64::from(lane.condition);
        let value = match self.function {
            Move => self.factors.extend(a),
            Select => {
                if lane.condition {
                    b
                } else {
                    a
                }
            }
            Not => !a,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Xnor => !(a ^ b),
            BitMask => ones(position(a)) << position(b),
            Or3 => a | b | c,
            Xor3 => a ^ b ^ c,
            AndOr => a & b | c,
            Insert => a & b | !a & c,
            LshlOr => shift_left(format, a, position(b)) | c,
            Alignbit => pair >> position(c),
            Alignbyte => pair >> position(c << 3),
            PermuteBytes => permute_bytes(pair, c as u32).into(),
            TruthTable => truth_table(self.truth_table, a, b, c),
            Extract => extend(
                shift_right(format, a, position(b)),
                position(c),
                format.is_signed(),
            ),
            Reverse => (a as u32).reverse_bits().into(),
            TrailingZeros => {
                if a as u32 == 0 {
                    !0
                } else {
                    (a as u32).trailing_zeros().into()
                }
            }
            Prng => next_random(a as u32).into(),
            LeadingBits => leading_bits(a, self.factors).into(),
            CountOnes => b.wrapping_add((a as u32).count_ones().into()),
            CountLowerLanes(first) => {
                let lower = (ones(lane.index as u32) >> first) as u32;
                b.wrapping_add((a as u32 & lower).count_ones().into())
            }
            LaneAddress => {
                let within = b.wrapping_sub(1);
                (a & 63 & within | lane.index as u64 & !within) << 2
            }
            ShiftLeft => shift_left(format, b, position(a)),
            ShiftRight => shift_right(format, b, position(a)),
            Add => return add(format, a, b, carry),
            Sub => return subtract(format, a, b, carry),
            Subrev => return subtract(format, b, a, carry),
            Add3 => a.wrapping_add(b).wrapping_add(c),
            XorAdd => (a ^ b).wrapping_add(c),
            AddLshl => shift_left(format, a.wrapping_add(b), position(c)),
            // The hardware takes a shift above 4 as none.
            LshlAdd if bits == 64 => (if b & 7 > 4 { a } else { a << (b & 7) }).wrapping_add(c),
            LshlAdd => shift_left(format, a, position(b)).wrapping_add(c),
            Mul => self.product(a, b),
            MulHigh => self.product(a, b) >> 32,
            Mad => {
                let (product, sum) = (self.product(a, b), self.product(a, b).wrapping_add(c));
                // The flag is bit 64 of the exact sum.
                let extension = format.is_signed() && ((product ^ c) as i64) < 0;
                return (sum, (sum < product) != extension);
            }
            Min => min(format, a, b),
            Max => max(format, a, b),
            Min3 => min(format, min(format, a, b), c),
            Max3 => max(format, max(format, a, b), c),
            Med3 => max(format, min(format, a, b), min(format, max(format, a, b), c)),
            Minmax => max(format, min(format, a, b), c),
            Maxmin => min(format, max(format, a, b), c),
            AddMin => min(
                format,
                format.saturate(format.integer(a) + format.integer(b)),
                c,
            ),
            AddMax => max(
                format,
                format.saturate(format.integer(a) + format.integer(b)),
                c,
            ),
        };
        (value, false)
    }

    fn clamped(self, lane: Lane, wrapped: u64) -> u64 {
        let [a, b, _] = lane.sources.map(|source| self.factors.integer(source));
        let carry = i128::from(lane.condition);
        self.result.saturate(match self.function {
            Function::Add => a + b + carry,
            Function::Sub => a - b - carry,
            Function::Subrev => b - a - carry,
            Function::Mul if self.factors.bits() == 24 => a * b,
            Function::Mad => a * b + self.result.integer(lane.sources[2]),
            Function::AddMin | Function::AddMax => self.result.integer(wrapped).max(0),
            _ => return wrapped,
        })
    }

    #[inline(always)]
    fn product(self, a: u64, b: u64) -> u64 {
        self.factors.extend(a).wrapping_mul(self.factors.extend(b))
    }
}

// These work in 32 bits where they can, which lets a host vector hold twice as many lanes.

#[inline(always)]
fn add(format: Format, a: u64, b: u64, carry: u64) -> Outcome {
    if format.bits() == 64 {
        return (a.wrapping_add(b).wrapping_add(carry), false);
    }
    let (a, b) = (a as u32, b as u32);
    let sum = a.wrapping_add(b).wrapping_add(carry as u32);
    let carries = a & b | (a | b) & !sum;
    (sum.into(), format == Format::U32 && (carries as i32) < 0)
}

#[inline(always)]
fn subtract(format: Format, a: u64, b: u64, borrow: u64) -> Outcome {
    if format.bits() == 64 {
        return (a.wrapping_sub(b).wrapping_sub(borrow), false);
    }
    let (a, b) = (a as u32, b as u32);
    let difference = a.wrapping_sub(b).wrapping_sub(borrow as u32);
    let borrows = !a & b | (!a | b) & difference;
    (
        difference.into(),
        format == Format::U32 && (borrows as i32) < 0,
    )
}

#[inline(always)]
fn shift_left(format: Format, value: u64, amount: u32) -> u64 {
    if format.bits() == 64 {
        value << amount
    } else {
        ((value as u32) << amount).into()
    }
}

#[inline(always)]
fn shift_right(format: Format, value: u64, amount: u32) -> u64 {
    let value = format.extend(value);
    match (format.bits(), format.is_signed()) {
        (64, true) => (value as i64 >> amount) as u64,
        (64, false) => value >> amount,
        (_, true) => (value as i32 >> amount) as u64,
        (_, false) => (value as u32 >> amount).into(),
    }
}

#[inline(always)]
fn is_less(format: Format, a: u64, b: u64) -> bool {
    let (a, b) = (format.extend(a), format.extend(b));
    if format.is_signed() {
        (a as i64) < b as i64
    } else {
        a < b
    }
}

#[inline(always)]
fn min(format: Format, a: u64, b: u64) -> u64 {
    if is_less(format, a, b) { a } else { b }
}

#[inline(always)]
fn max(format: Format, a: u64, b: u64) -> u64 {
    if is_less(format, a, b) { b } else { a }
}

/// How many of the highest bits are 0, or with a sign are the same; -1 if all are.
#[inline(always)]
pub fn leading_bits(raw: u64, format: Format) -> u32 {
    let value = format.extend(raw);
    match if format.is_signed() && (value as i64) < 0 {
        !value
    } else {
        value
    } {
        0 => !0,
        rest => rest.leading_zeros() - (64 - format.bits()),
    }
}

/// A step of the hardware's random number generator.
#[inline(always)]
pub fn next_random(state: u32) -> u32 {
    state << 1 ^ if state >> 31 != 0 { 197 } else { 0 }
}

#[inline(always)]
fn truth_table(table: u8, a: u64, b: u64, c: u64) -> u64 {
    let mut result = 0;
    for row in 0..8 {
        let term = |value: u64, bit: u8| if row & bit != 0 { value } else { !value };
        result |= term(a, 4) & term(b, 2) & term(c, 1) & u64::from(table >> row & 1).wrapping_neg();
    }
    result
}

#[inline(always)]
fn permute_bytes(bytes: u64, selectors: u32) -> u32 {
    let mut result = 0;
    for shift in [0, 8, 16, 24] {
        let selector = selectors >> shift & 0xff;
        let byte = match selector {
            0..8 => (bytes >> (8 * selector)) as u32 & 0xff,
            8..12 => ((bytes >> (16 * (selector - 8) + 15)) as u32 & 1) * 0xff,
            12 => 0,
            _ => 0xff,
        };
        result |= byte << shift;
    }
    result
}
