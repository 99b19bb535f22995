//! What the hardware approximates, and the emulator rounds from a double.
//!
//! The series are good to about 2^-40. They have no branch and call no library, so they vectorise,
//! and give the same bits on every host.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::arithmetic::{Arithmetic, flush};
use crate::number::{Layout, Real};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transcendental {
    Rcp,
    Rsq,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Tanh,
}

#[inline(always)]
pub fn estimate<A: Arithmetic>(function: Transcendental, x: A::Real, arithmetic: &A) -> A::Real {
    use Transcendental::*;
    let layout = arithmetic.layout();
    // In single precision these flush denormals whatever the mode says.
    let flushes = layout == Layout::F32 && !matches!(function, Sin | Cos | Tanh);
    let x = if flushes { flush(x, layout) } else { x };
    let (wide, number) = (x.double(), A::Real::of);
    let result = match function {
        Rcp => number(1.0) / x,
        Sqrt => x.sqrt(),
        Rsq => number(1.0 / wide.sqrt()),
        Exp => number(exp2(wide)),
        Log => number(log2(wide)),
        Sin if wide == 0.0 => x,
        Sin => number(sine_of_turns(wide)),
        Cos => number(sine_of_turns(0.25 - (wide - wide.round_ties_even()).abs())),
        Tanh => number(tanh(wide)),
    };
    let result = if layout.bits() == 16 {
        A::Real::of_single(result.single())
    } else {
        result
    };
    // The manuals give a NaN with its sign set for a source outside the domain.
    let nan = if x.is_nan() {
        x.quieted()
    } else {
        number(-f64::NAN)
    };
    match result.is_nan() {
        true => nan,
        false if flushes => flush(result, layout),
        false => result,
    }
}

/// The terms `factor^n / n!` for `n` = `first`, `first + step` and so on.
const fn taylor<const COUNT: usize>(factor: f64, first: usize, step: usize) -> [f64; COUNT] {
    let (mut terms, mut term, mut n) = ([0.0; COUNT], 1.0, 0);
    while n < first + step * COUNT {
        if n >= first && (n - first).is_multiple_of(step) {
            terms[(n - first) / step] = term;
        }
        n += 1;
        term *= factor / n as f64;
    }
    terms
}

#[inline(always)]
fn polynomial<const COUNT: usize>(x: f64, terms: [f64; COUNT]) -> f64 {
    let mut sum = terms[COUNT - 1];
    for index in (0..COUNT - 1).rev() {
        sum = sum.mul_add(x, terms[index]);
    }
    sum
}

/// `2^x` as `2^whole` and `2^rest - 1`, for a result that becomes an f32 at most.
#[inline(always)]
fn exp2_in_parts(x: f64) -> (f64, f64) {
    // Adding this rounds to a whole number, and leaves that in the low bits as an exponent field.
    const SHIFTER: f64 = ((3_u64 << 51) + 1023) as f64;
    let x = x.within(-200.0, 200.0);
    let shifted = x + SHIFTER;
    let rest = x - (shifted - SHIFTER);
    let fraction = rest * polynomial(rest, const { taylor::<10>(LN_2, 1, 1) });
    (f64::from_bits(shifted.to_bits() << 52), fraction)
}

#[inline(always)]
fn exp2(x: f64) -> f64 {
    let (power, fraction) = exp2_in_parts(x);
    power.mul_add(fraction, power)
}

#[inline(always)]
fn tanh(x: f64) -> f64 {
    let (power, fraction) = exp2_in_parts(2.0 * LOG2_E * x.abs());
    let above_one = power.mul_add(fraction, power - 1.0);
    (above_one / (above_one + 2.0)).copysign(x)
}

/// By the series of `atanh`, for a fraction between the roots of a half and of 2.
#[inline(always)]
fn log2(x: f64) -> f64 {
    const TERMS: [f64; 8] = [
        1.0,
        1.0 / 3.0,
        0.2,
        1.0 / 7.0,
        1.0 / 9.0,
        1.0 / 11.0,
        1.0 / 13.0,
        1.0 / 15.0,
    ];
    let power = (x * SQRT_2).exponent_field();
    let fraction = x * 1.0_f64.with_exponent_field((2 * f64::BIAS - power) & 0x7ff);
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let ordinary = (2.0 * LOG2_E * ratio).mul_add(
        polynomial(ratio * ratio, TERMS),
        f64::from(power - f64::BIAS),
    );
    let unusual = if x == 0.0 {
        f64::NEG_INFINITY
    } else if x > 0.0 {
        x
    } else {
        f64::NAN
    };
    if (x > 0.0) & x.is_finite() {
        ordinary
    } else {
        unusual
    }
}

/// Folds into a quarter turn first, so that half and whole turns give exactly 0.
#[inline(always)]
fn sine_of_turns(turns: f64) -> f64 {
    let near = turns - turns.round_ties_even();
    let folded = if near.abs() > 0.25 {
        0.5_f64.copysign(near) - near
    } else {
        near
    };
    folded * polynomial(-folded * folded, const { taylor::<9>(TAU, 1, 2) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_agree_with_the_hosts_library() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let x = (random.f64() - 0.5) * 2.0_f64.powi(random.i32(-20..8));
            let pairs = [
                (exp2(x), x.exp2()),
                (log2(x.abs()), x.abs().log2()),
                (log2(1.0 + x.abs()), (1.0 + x.abs()).log2()),
                (tanh(x), x.tanh()),
                (sine_of_turns(x % 0.4), (x % 0.4 * TAU).sin()),
            ];
            for (index, (ours, theirs)) in pairs.into_iter().enumerate() {
                assert!(
                    (ours / theirs - 1.0).abs() < 2e-12,
                    "{index} at {x}: {ours}, not {theirs}"
                );
            }
        }
    }
}
