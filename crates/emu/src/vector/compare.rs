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
        self.among(u64::from(a < b), u64::from(a == b), u64::from(a > b)) & 1 != 0
    }

    /// The lanes where it holds, given those where the first is less, equal and greater.
    #[inline(always)]
    pub fn among(self, less: u64, equal: u64, greater: u64) -> u64 {
        let wanted = |bit: u8, lanes: u64| if self as u8 & bit != 0 { lanes } else { 0 };
        wanted(1, less)
            | wanted(2, equal)
            | wanted(4, greater)
            | wanted(8, !(less | equal | greater))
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
