//! The helpers of correctly rounded division, and of range reduction.
//!
//! The manuals' pseudocode for `v_div_scale` and `v_div_fmas` does not give right quotients: it
//! scales a huge denominator up, and undoes 2^64 with 2^32. These follow what the compiler's
//! sequence needs, and the flags that tinygrad's tests expect of RDNA3.

use super::rounding::Precision;
use crate::number::{Layout, Rounding};

/// The power of two that `v_div_scale` multiplies by.
fn step(layout: Layout) -> i32 {
    if layout == Layout::F64 { 128 } else { 64 }
}

fn exponent(value: f64, layout: Layout) -> i32 {
    layout.exponent(layout.encode(value, Rounding::TowardZero, false))
}

/// `value`, which is one of the other two, scaled to keep the steps of a division normal; and
/// whether the quotient then needs scaling back.
pub fn scale(value: f64, denominator: f64, numerator: f64, precision: Precision) -> (f64, bool) {
    if numerator == 0.0 || denominator == 0.0 {
        return (f64::NAN, true);
    }
    let layout = precision.layout;
    let is_tiny = |value: f64| value.abs() < layout.least_normal();
    let (up, only) = (step(layout), |chosen: f64| i32::from(value == chosen));
    let nearly_overflows = if layout == Layout::F64 { 768 } else { 96 };
    let lowest_safe = if layout == Layout::F64 { 54 } else { 24 };
    let distance = exponent(numerator, layout) - exponent(denominator, layout);
    let may_underflow = distance <= 1 - layout.bias() || is_tiny(numerator / denominator);
    let (by, flag) = match (is_tiny(1.0 / denominator), may_underflow) {
        _ if distance >= nearly_overflows => (up * only(denominator), true),
        _ if is_tiny(denominator) => (up, false),
        (true, true) => (-up * only(denominator), true),
        (true, false) => (-up, false),
        (false, true) => (up * only(numerator), true),
        _ if exponent(numerator, layout) < lowest_safe => (up, false),
        _ => (0, false),
    };
    (precision.scale(value, by), flag)
}

/// The last step, which scales back: up if the quotient so far is large, and else down.
pub fn fma(a: f64, b: f64, quotient: f64, was_scaled: bool, precision: Precision) -> f64 {
    let direction = if quotient.abs() >= 2.0 { 1 } else { -1 };
    precision.fma(
        a,
        b,
        quotient,
        i32::from(was_scaled) * direction * step(precision.layout),
    )
}

/// The quotient with its sign, or what the special cases of division give.
pub fn fix_up(quotient: f64, denominator: f64, numerator: f64, precision: Precision) -> f64 {
    let is_ordinary = |value: f64| value.is_finite() && value != 0.0;
    let plain = numerator / denominator;
    let layout = precision.layout;
    let vanishes = -(layout.bias() + layout.mantissa_bits() as i32);
    match () {
        () if numerator.is_nan() => numerator + 0.0,
        () if denominator.is_nan() => denominator + 0.0,
        () if plain.is_nan() => -f64::NAN,
        () if !is_ordinary(numerator) || !is_ordinary(denominator) => plain,
        () if exponent(numerator, layout) - exponent(denominator, layout) < vanishes => {
            0.0_f64.copysign(plain)
        }
        // The steps before overflowed.
        () if quotient.is_nan() => f64::INFINITY.copysign(plain),
        () => quotient.copysign(plain),
    }
}

/// The bits of 2/π after the binary point, from Machin's formula.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// The 53 bits of 2/π that matter to `angle`, or a later run of 53.
pub fn two_over_pi(angle: f64, segment: u32) -> f64 {
    let exponent = Layout::F64.exponent(angle.to_bits());
    let skipped = (segment & 31) as usize * 53 + (exponent - 1077).max(0) as usize;
    let word = |step: usize| u128::from(*TWO_OVER_PI.get(skipped / 64 + step).unwrap_or(&0));
    let bits = (word(0) << 64 | word(1)) << (skipped % 64) >> (128 - 53);
    let boost = if exponent >= 1968 { 128 } else { 0 };
    let precision = Precision {
        layout: Layout::F64,
        rounding: Rounding::TowardZero,
    };
    precision.scale(bits as f64, boost - 53 - skipped as i32)
}
