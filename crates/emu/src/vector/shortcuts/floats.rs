//! The host's floating-point operations, where they give what the general code does.

use super::{Kernel, kernel};
use crate::number::{Format, Rounding, narrow_half, widen_half};
use crate::vector::Lane;
use crate::vector::convert::{Convert, Method};
use crate::vector::float::{self, Choice, Float, Transcendental};
use crate::wave::Mode;

#[inline(always)]
fn flush_single(bits: u32, keeps: bool) -> u32 {
    let kept = if keeps { !0 } else { 1 << 31 };
    if bits & 0x7f80_0000 == 0 {
        bits & kept
    } else {
        bits
    }
}

#[inline(always)]
fn flushed(value: f32) -> f32 {
    f32::from_bits(flush_single(value.to_bits(), false))
}

#[inline(always)]
pub(super) fn read_single(raw: u64, mode: Mode) -> f32 {
    f32::from_bits(flush_single(raw as u32, mode.reads_denormals(Format::F32)))
}

#[inline(always)]
fn write_single(value: f32, mode: Mode) -> u64 {
    flush_single(value.to_bits(), mode.writes_denormals(Format::F32)).into()
}

#[inline(always)]
pub(super) fn read_half(raw: u64, _: Mode) -> f32 {
    widen_half(raw as u32)
}

#[inline(always)]
fn write_half(value: f32, _: Mode) -> u64 {
    narrow_half(value).into()
}

#[inline(always)]
pub(super) fn read_double(raw: u64, _: Mode) -> f64 {
    f64::from_bits(raw)
}

#[inline(always)]
fn write_double(value: f64, _: Mode) -> u64 {
    value.to_bits()
}

/// Far from overflow and underflow, where the helpers of division have nothing to do.
#[inline(always)]
fn is_moderate(value: impl Into<f64>) -> bool {
    (1e-12..1e12).contains(&value.into().abs())
}

pub(super) fn is_mixed(float: Float) -> bool {
    let is_f32 = |format| format == Format::F32;
    let is_narrow = |format| matches!(format, Format::F16 | Format::Bf16);
    is_f32(float.working)
        && float
            .sources
            .into_iter()
            .chain([float.finish.format])
            .any(is_narrow)
}

pub(super) fn for_mixed(float: Float) -> Option<Kernel> {
    use Format::{Bf16, F16, F32};
    use float::Function::{DotProduct, Fma};
    macro_rules! fused {
        ($write:ident) => {
            kernel!(false, |lane, mode, setting| {
                let source = |index: usize| match setting.halves[index] {
                    true => read_half(lane.sources[index], mode),
                    false => read_single(lane.sources[index], mode),
                };
                ($write(source(0).mul_add(source(1), source(2)), mode), false)
            })
        };
    }
    Some(match (float.function, float.finish.format) {
        _ if float.sources.contains(&Bf16) => return None,
        (Fma, F32) => fused!(write_single),
        (Fma, F16) => fused!(write_half),
        (DotProduct, F32) => kernel!(false, |Lane {
                                                 sources: [a, b, c], ..
                                             },
                                             mode,
                                             _| {
            let low = read_half(a, mode).mul_add(read_half(b, mode), read_single(c, mode));
            let sum = read_half(a >> 16, mode).mul_add(read_half(b >> 16, mode), low);
            (write_single(sum, mode), false)
        }),
        _ => return None,
    })
}

/// A product with a power of two is rounded once, as `ldexp` is.
fn for_ldexp(format: Format) -> Option<Kernel> {
    Some(match format {
        Format::F32 => kernel!(false, |Lane {
                                           sources: [a, b, _], ..
                                       },
                                       mode,
                                       _| {
            let biased = (b as u32).wrapping_add(127);
            let scaled = read_single(a, mode) * f32::from_bits(biased << 23);
            (write_single(scaled, mode), !(1..255).contains(&biased))
        }),
        Format::F64 => kernel!(true, |Lane {
                                          sources: [a, b, _], ..
                                      },
                                      _,
                                      _| {
            let biased = (b as u32).wrapping_add(1023);
            let scaled = f64::from_bits(a) * f64::from_bits(u64::from(biased) << 52);
            (scaled.to_bits(), !(1..2047).contains(&biased))
        }),
        _ => return None,
    })
}

pub(super) fn for_float(float: Float) -> Option<Kernel> {
    use Choice::*;
    use Transcendental::{Rcp, Rsq, Sqrt};
    use float::Function::*;
    let format = float.working;
    if float.function == Ldexp {
        return for_ldexp(format);
    }
    if float.finish.format != format || float.sources != [format; 3] {
        return None;
    }
    /// `unless` names the lanes that are left.
    macro_rules! host {
        ($read:ident $write:ident, |$a:pat_param, $b:pat_param, $c:pat_param| $value:expr $(, unless $left:expr)?) => {
            kernel!(size_of_val(&$read(0, Mode(0))) == 8, |Lane { sources, .. }, mode, _| {
                let ($a, $b, $c) = ($read(sources[0], mode), $read(sources[1], mode), $read(sources[2], mode));
                ($write($value, mode), false $(|| $left)?)
            })
        };
    }
    macro_rules! lower {
        ($a:expr, $b:expr) => {
            if $a < $b || ($a == $b && $a.is_sign_negative()) {
                $a
            } else {
                $b
            }
        };
    }
    macro_rules! higher {
        ($a:expr, $b:expr) => {
            if $a > $b || ($a == $b && $a.is_sign_positive()) {
                $a
            } else {
                $b
            }
        };
    }
    // An f32 has more than twice the bits of an f16, so rounding twice does no harm to these.
    macro_rules! in_any_format {
        ($read:ident $write:ident) => {
            match float.function {
                Add => host!($read $write, |a, b, _| a + b),
                Sub => host!($read $write, |a, b, _| a - b),
                Subrev => host!($read $write, |a, b, _| b - a),
                Mul => host!($read $write, |a, b, _| a * b),
                Floor => host!($read $write, |a, _, _| a.floor()),
                Ceil => host!($read $write, |a, _, _| a.ceil()),
                Trunc => host!($read $write, |a, _, _| a.trunc()),
                Rndne => host!($read $write, |a, _, _| a.round_ties_even()),
                Choose(Min | Minimum) => host!($read $write,
                    |a, b, _| lower!(a, b), unless a.is_nan() || b.is_nan()),
                Choose(Max | Maximum) => host!($read $write,
                    |a, b, _| higher!(a, b), unless a.is_nan() || b.is_nan()),
                ChooseTwice(Min, Min) => host!($read $write,
                    |a, b, c| lower!(lower!(a, b), c), unless (a + b + c).is_nan()),
                ChooseTwice(Max, Max) => host!($read $write,
                    |a, b, c| higher!(higher!(a, b), c), unless (a + b + c).is_nan()),
                Estimate(Rcp) => host!($read $write, |a, _, _| 1.0 / a, unless !is_moderate(a)),
                Estimate(Sqrt) => host!($read $write,
                    |a, _, _| a.sqrt(), unless !is_moderate(a) || a < 0.0),
                DivisionScale => host!($read $write,
                    |a, b, c| a, unless !is_moderate(b) || !is_moderate(c)),
                _ => return None,
            }
        };
    }
    Some(match (format, float.function) {
        (Format::F32, Fma) => host!(read_single write_single, |a, b, c| a.mul_add(b, c)),
        (Format::F64, Fma) => host!(read_double write_double, |a, b, c| a.mul_add(b, c)),
        (Format::F16, Fma) => host!(read_half write_half, |a, b, c| sum_to_odd(a * b, c)),
        (Format::F32, Mad) => host!(read_single write_single,
            |a, b, c| flushed(flushed(flushed(a) * flushed(b)) + flushed(c))),
        (Format::F32, Estimate(Rsq)) => host!(read_single write_single,
            |a, _, _| (1.0 / f64::from(a).sqrt()) as f32, unless !is_moderate(a) || a < 0.0),
        (Format::F64, Estimate(Rsq)) => host!(read_double write_double,
            |a, _, _| 1.0 / a.sqrt(), unless !is_moderate(a) || a < 0.0),
        (Format::F64, DivisionFma) => kernel!(true, |lane, _, _| {
            let source = |index: usize| f64::from_bits(lane.sources[index]);
            (
                source(0).mul_add(source(1), source(2)).to_bits(),
                lane.condition,
            )
        }),
        (Format::F64, DivisionFixup) => host!(read_double write_double,
            |a, b, c| a.copysign(b * c), unless a.is_nan() || !is_moderate(b) || !is_moderate(c)),
        (Format::F32, DivisionFma) => kernel!(false, |lane, mode, _| {
            let source = |index: usize| f32::from_bits(lane.sources[index] as u32);
            (
                write_single(source(0).mul_add(source(1), source(2)), mode),
                lane.condition,
            )
        }),
        (Format::F32, DivisionFixup) => host!(read_single write_single,
            |a, b, c| a.copysign(b * c), unless a.is_nan() || !is_moderate(b) || !is_moderate(c)),
        (Format::F32, _) => in_any_format!(read_single write_single),
        (Format::F16, _) => in_any_format!(read_half write_half),
        (Format::F64, _) => in_any_format!(read_double write_double),
        _ => return None,
    })
}

/// The sum with its last bit set if it is inexact, so that it can be rounded again.
#[inline(always)]
fn sum_to_odd(a: f32, b: f32) -> f32 {
    let sum = a + b;
    let from_b = sum - a;
    let error = (a - (sum - from_b)) + (b - from_b);
    let toward_zero = sum
        .to_bits()
        .wrapping_sub((sum.to_bits() ^ error.to_bits()) >> 31);
    if error.abs() > 0.0 {
        f32::from_bits(toward_zero | 1)
    } else {
        sum
    }
}

pub(super) fn for_conversion(convert: Convert) -> Option<Kernel> {
    use Format::*;
    macro_rules! host {
        ($wide:literal, |$raw:ident, $mode:pat_param| $value:expr $(, unless $left:expr)?) => {
            kernel!($wide, |Lane { sources: [$raw, ..], .. }, $mode, _| ($value, false $(|| $left)?))
        };
    }
    let is_nearest = matches!(
        convert.method,
        Method::Plain | Method::Rounded(Rounding::Nearest)
    );
    Some(match (convert.finish.format, convert.source) {
        _ if !is_nearest || !convert.finish.is_plain() => return None,
        (F32, I32) => host!(false, |raw, _| (raw as i32 as f32).to_bits().into()),
        (F32, U32) => host!(false, |raw, _| (raw as u32 as f32).to_bits().into()),
        (F32, F16) => host!(false, |raw, _| widen_half(raw as u32).to_bits().into()),
        (F32, F64) => host!(false, |raw, mode| write_single(
            f64::from_bits(raw) as f32,
            mode
        )),
        (F16, F32) => host!(false, |raw, mode| write_half(read_single(raw, mode), mode)),
        (Bf16, F32) => host!(false, |raw, mode| {
            let bits = read_single(raw, mode).to_bits();
            (bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16).into()
        }, unless f32::from_bits(raw as u32).is_nan()),
        (F64, F32) => host!(true, |raw, mode| f64::from(read_single(raw, mode))
            .to_bits()),
        (F64, I32) => host!(true, |raw, _| f64::from(raw as i32).to_bits()),
        (F64, U32) => host!(true, |raw, _| f64::from(raw as u32).to_bits()),
        (I32, F32) => host!(false, |raw, _| (f32::from_bits(raw as u32) as i32 as u32)
            .into()),
        (U32, F32) => host!(false, |raw, _| (f32::from_bits(raw as u32) as u32).into()),
        (I32, F64) => host!(false, |raw, _| (f64::from_bits(raw) as i32 as u32).into()),
        (U32, F64) => host!(false, |raw, _| (f64::from_bits(raw) as u32).into()),
        (U16, U16) => host!(false, |raw, _| raw),
        _ => return None,
    })
}
