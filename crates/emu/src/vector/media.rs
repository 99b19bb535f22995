//! Operations on several small integers in a register.

use wavesmith_isa::Operation;

use super::Lane;
use crate::number::{Format, extend, ones};

#[derive(Clone, Copy, Debug)]
pub enum Function {
    Dot(u32, bool),
    Differences(u32, u32, bool),
    Average,
    Narrow(u32, bool, i64, i64),
    ShiftAndNarrow(i64, i64),
}

pub fn meaning(operation: Operation) -> Option<Function> {
    use Function::*;
    include!(concat!(env!("OUT_DIR"), "/media.rs"))
}

#[derive(Clone, Copy, Debug)]
pub struct Media {
    pub function: Function,
    pub clamp: bool,
    /// Whether the elements of each factor of a dot product have a sign.
    pub signed: [bool; 2],
}

fn elements(raw: u64, bits: u32, signed: bool) -> impl Iterator<Item = i64> {
    (0..32 / bits).map(move |index| extend(raw >> (index * bits), bits, signed) as i64)
}

fn pack(elements: impl Iterator<Item = i64>, bits: u32) -> u64 {
    elements
        .zip(0..)
        .map(|(element, index)| (element as u64 & ones(bits)) << (index * bits))
        .sum()
}

/// The sum of the absolute differences of the elements.
pub fn differences(a: u64, reference: u64, bits: u32, skips_zeros: bool) -> u64 {
    let pairs = elements(a, bits, false).zip(elements(reference, bits, false));
    let counted = pairs.filter(|&(_, reference)| reference != 0 || !skips_zeros);
    counted.map(|(a, reference)| a.abs_diff(reference)).sum()
}

impl Media {
    pub fn evaluate(&self, lane: Lane) -> u64 {
        let [a, b, c] = lane.sources;
        let accumulate = |format: Format, sum: i128| {
            let total = sum + format.integer(c);
            if self.clamp {
                format.saturate(total)
            } else {
                total as u64
            }
        };
        match self.function {
            Function::Dot(bits, signed) => {
                let pairs =
                    elements(a, bits, self.signed[0]).zip(elements(b, bits, self.signed[1]));
                let sum: i64 = pairs.map(|(a, b)| a * b).sum();
                accumulate(if signed { Format::I32 } else { Format::U32 }, sum.into())
            }
            Function::Differences(bits, shift, skips_zeros) => accumulate(
                Format::U32,
                (differences(a, b, bits, skips_zeros) << shift).into(),
            ),
            Function::Average => {
                let [a, b, c] = lane.sources.map(|source| elements(source, 8, false));
                pack(a.zip(b).zip(c).map(|((a, b), c)| (a + b + (c & 1)) >> 1), 8)
            }
            Function::Narrow(bits, signed, lowest, highest) => pack(
                elements(a, bits, signed).map(|value| value.clamp(lowest, highest)),
                bits / 2,
            ),
            Function::ShiftAndNarrow(lowest, highest) => {
                let narrow = |raw: u64| i64::from(raw as i32 >> (c & 31)).clamp(lowest, highest);
                pack([a, b].into_iter().map(narrow), 8)
            }
        }
    }
}
