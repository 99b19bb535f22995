//! What atomics compute.

use crate::number::{Format, Real, ones};
use crate::vector::arithmetic::{Arithmetic, Host};
use crate::vector::float::{Choice, choose};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Add,
    Sub,
    Rsub,
    Inc,
    Dec,
    Min,
    Max,
    And,
    Or,
    Xor,
    MaskOr,
    Swap,
    /// Takes the new value, then the one to compare with.
    Cmpswap,
    CompareFirst,
    CondSub,
    SubClamp,
    Wrap,
    /// Stores each dword whose highest bit is set, without that bit.
    SwapMarked,
    /// Counts down a barrier in the LDS.
    Arrive,
    ArriveOnce,
}

/// The new value. A 16-bit format stands for two in a dword.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn apply(function: Function, format: Format, old: u64, [a, b]: [u64; 2]) -> u64 {
    use Function::*;
    match format {
        Format::F64 => return apply_to_float::<f64>(function, format, old, [a, b]),
        Format::F32 => return apply_to_float::<f32>(function, format, old, [a, b]),
        Format::F16 | Format::Bf16 => {
            let half = |shift: u32| {
                apply_to_float::<f32>(function, format, old >> shift, [a >> shift, b]) << shift
            };
            return half(0) | half(16);
        }
        _ => {}
    }
    let [old, a, b] = [old, a, b].map(|raw| format.extend(raw));
    match function {
        Add => old.wrapping_add(a),
        Sub => old.wrapping_sub(a),
        Rsub => a.wrapping_sub(old),
        Inc => {
            if old >= a {
                0
            } else {
                old + 1
            }
        }
        Dec => {
            if old == 0 || old > a {
                a
            } else {
                old - 1
            }
        }
        Min => std::cmp::min_by_key(old, a, |&raw| format.integer(raw)),
        Max => std::cmp::max_by_key(old, a, |&raw| format.integer(raw)),
        And => old & a,
        Or => old | a,
        Xor => old ^ a,
        MaskOr => old & !a | b,
        Swap => a,
        Cmpswap => {
            if old == b {
                a
            } else {
                old
            }
        }
        CompareFirst => {
            if old == a {
                b
            } else {
                old
            }
        }
        CondSub => old.checked_sub(a).unwrap_or(old),
        SubClamp => old.saturating_sub(a),
        Wrap => old.checked_sub(a).unwrap_or(old.wrapping_add(b)),
        Arrive => arrive(old, a as u32),
        ArriveOnce => arrive(old, 1),
        SwapMarked => {
            let marks = a & 0x8000_0000_8000_0000;
            let stored = (marks >> 31) * 0xffff_ffff;
            old & !stored | a & stored & !marks
        }
    }
}

/// The low dword of a barrier is a phase above a count. When the count runs out it borrows from the
/// phase, and starts again at the number in the high dword.
pub fn arrive(barrier: u64, arrivals: u32) -> u64 {
    // The manual says that this can be configured. It is the width that Triton's kernels assume.
    const COUNT_BITS: u32 = 29;
    let mut state = u64::from((barrier as u32).wrapping_sub(arrivals));
    if state >> (COUNT_BITS - 1) & 1 != 0 {
        state = state & !ones(COUNT_BITS) | barrier >> 32 & 0xffff;
    }
    barrier & !ones(32) | state
}

#[inline(always)]
fn apply_to_float<R: Real>(function: Function, format: Format, old: u64, [a, b]: [u64; 2]) -> u64 {
    let mut host = Host::<R>::new(format);
    let (stored, first, second) = (
        host.read(format, old),
        host.read(format, a),
        host.read(format, b),
    );
    let value = match function {
        Function::Cmpswap => return if stored == second { a } else { old },
        Function::CompareFirst => return if stored == first { b } else { old },
        Function::Min => choose(Choice::Min, stored, first, false),
        Function::Max => choose(Choice::Max, stored, first, false),
        _ => host.add(stored, first),
    };
    host.write(format, value, None)
}
