//! Comparisons.

use wavesmith_isa::Operation;

use super::Lane;
use super::rounding::read;
use crate::number::Format;
use crate::wave::Mode;

/// In the hardware's order, where the bits stand for less, equal, greater and unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    F,
    Lt,
    Eq,
    Le,
    Gt,
    Lg,
    Ge,
    O,
    U,
    Nge,
    Nlg,
    Ngt,
    Nle,
    Neq,
    Nlt,
    Tru,
}

impl Relation {
    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        self.among(|| less.into(), || equal.into(), || greater.into()) & 1 != 0
    }

    /// The lanes where it holds, from those where the first is less, equal and greater. It asks for
    /// no more of those than it needs.
    #[inline(always)]
    pub fn among(
        self,
        less: impl FnOnce() -> u64,
        equal: impl FnOnce() -> u64,
        greater: impl FnOnce() -> u64,
    ) -> u64 {
        // A relation that holds for unordered values is the opposite of one that does not.
        let flip = if self as u8 & 8 != 0 { !0 } else { 0 };
        let wants = |bit: u64| (self as u64 ^ flip) & bit != 0;
        let less = if wants(1) { less() } else { 0 };
        let equal = if wants(2) { equal() } else { 0 };
        let greater = if wants(4) { greater() } else { 0 };
        (less | equal | greater) ^ flip
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Compare(Relation, Format),
    /// The second source has a bit for each class of float.
    Classify(Format),
}

pub type Compare = Meaning;

pub fn meaning(operation: Operation) -> Option<Meaning> {
    use {Format::*, Meaning::*, Relation::*};
    include!(concat!(env!("OUT_DIR"), "/compare.rs"))
}

impl Meaning {
    pub fn evaluate(self, lane: Lane, mode: Mode) -> bool {
        let [a, b, _] = lane.sources;
        match self {
            Meaning::Compare(relation, format) if format.float().is_some() => {
                relation.holds(read(format, a, mode), read(format, b, mode))
            }
            Meaning::Compare(relation, format) => {
                relation.holds(format.integer(a), format.integer(b))
            }
            Meaning::Classify(format) => b >> class(format, a) & 1 != 0,
        }
    }
}

/// Signalling NaN, quiet NaN, then from -infinity through normal, denormal and zero to +infinity.
#[inline(always)]
pub fn class(format: Format, raw: u64) -> u32 {
    let Some(layout) = format.float() else {
        return 0;
    };
    let magnitude = raw & (layout.sign_bit() - 1);
    let infinity = layout.highest() + 1;
    if magnitude > infinity {
        return (magnitude >> (layout.mantissa_bits() - 1)) as u32 & 1;
    }
    let rank = u32::from(magnitude != 0)
        + u32::from(layout.exponent(raw) != 0)
        + u32::from(magnitude == infinity);
    if raw & layout.sign_bit() != 0 {
        5 - rank
    } else {
        6 + rank
    }
}
