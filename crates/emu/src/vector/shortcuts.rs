//! Common computations on all lanes at once, with the host's vector instructions.
//!
//! An integer shortcut is the computation's own code with its function and format known. A float
//! shortcut is the host's operation, in the modes where the two agree, and leaves the lanes with
//! unusual values to the general code. A test compares each with the general code.

use super::compare::{self, Relation};
use super::convert::{Convert, Method};
use super::float::{self, Choice, Float, Transcendental};
use super::integer::{self, Integer};
use super::{Computation, Inputs, Lane, Outcome, Pair};
use crate::number::{Format, Layout, Rounding, narrow_half, widen_half};
use crate::row::{LANES, mask_where};
use crate::simd::Simd;
use crate::wave::Mode;

/// Gives the lanes' flags.
type Kernel = fn(&Inputs<'_>, &mut Pair, Simd, Setting) -> u64;

/// What a kernel takes from its instruction at run time.
#[derive(Clone, Copy, Debug)]
struct Setting {
    relation: Relation,
    truth_table: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Shortcut {
    kernel: Kernel,
    setting: Setting,
    /// It holds when these bits of the mode have these values.
    mode_bits: u32,
    mode_values: u32,
    /// Whether a flag means that the lane is left to the general code.
    flags_leftovers: bool,
}

impl Shortcut {
    pub(super) fn find(computation: &Computation) -> Option<Shortcut> {
        let mut setting = Setting {
            relation: Relation::F,
            truth_table: 0,
        };
        let (kernel, formats) = match *computation {
            Computation::Integer(integer) => {
                setting.truth_table = integer.truth_table;
                (for_integer(integer)?, [Format::U32; 2])
            }
            Computation::Float(float) => (for_float(float)?, [float.working; 2]),
            Computation::Convert(convert) => (
                for_conversion(convert)?,
                [convert.source, convert.finish.format],
            ),
            Computation::Compare(compare::Meaning::Compare(relation, format)) => {
                setting.relation = relation;
                (for_comparison(format)?, [format; 2])
            }
            Computation::Compare(compare::Meaning::Classify(format)) => {
                (for_class(format)?, [Format::U32; 2])
            }
            Computation::Media(_) => return None,
        };
        let [(bits, values), (more_bits, more_values)] = formats.map(mode_needed);
        Some(Shortcut {
            kernel,
            setting,
            mode_bits: bits | more_bits,
            mode_values: values | more_values,
            flags_leftovers: matches!(computation, Computation::Float(_) | Computation::Convert(_)),
        })
    }

    /// The flags, and the lanes that are left to do.
    #[inline(always)]
    pub(super) fn run(&self, inputs: &Inputs<'_>, result: &mut Pair, simd: Simd) -> (u64, u64) {
        if inputs.mode.0 & self.mode_bits != self.mode_values {
            return (0, !0);
        }
        let flags = (self.kernel)(inputs, result, simd, self.setting);
        if self.flags_leftovers {
            (0, flags)
        } else {
            (flags, 0)
        }
    }
}

/// Rounding to nearest; and for all but f32, whose kernels flush, keeping denormals.
fn mode_needed(format: Format) -> (u32, u32) {
    const DENORMALS: u32 = 0xc << Mode::DENORMAL_SHIFT;
    match format {
        Format::F32 => (3 << Mode::ROUNDING_SHIFT, 0),
        Format::F16 | Format::Bf16 | Format::F64 => (
            0xc << Mode::ROUNDING_SHIFT | DENORMALS | Mode::HALF_OVERFLOW,
            DENORMALS,
        ),
        _ => (0, 0),
    }
}

#[inline(always)]
fn each_lane(
    inputs: &Inputs<'_>,
    result: &mut Pair,
    wide: bool,
    work: impl Fn(Lane) -> Outcome,
) -> u64 {
    let mut flags = [0_u32; LANES];
    for (lane, flag) in flags.iter_mut().enumerate() {
        let outcome = work(inputs.lane(lane));
        result[0][lane] = outcome.0 as u32;
        if wide {
            result[1][lane] = (outcome.0 >> 32) as u32;
        }
        *flag = u32::from(outcome.1).wrapping_neg();
    }
    mask_where(|lane| (flags[lane] as i32) < 0)
}

/// A kernel from what one lane does.
macro_rules! kernel {
    ($wide:expr, |$lane:pat_param, $mode:pat_param, $setting:pat_param| $outcome:expr) => {
        |inputs, result, simd, $setting| {
            simd.run(
                inputs,
                result,
                #[inline(always)]
                |inputs, result| {
                    let $mode = inputs.mode;
                    each_lane(
                        inputs,
                        result,
                        $wide,
                        #[inline(always)]
                        |$lane| $outcome,
                    )
                },
            )
        }
    };
}

fn for_integer(integer: Integer) -> Option<Kernel> {
    use Format::*;
    use integer::Function::*;
    macro_rules! known {
        ($($result:ident from $factors:ident: $($function:ident $(($detail:literal))?)*;)*) => {
            match (integer.function, integer.result, integer.factors) {
                $($(($function $(($detail))?, $result, $factors) if !integer.clamp => {
                    kernel!($result.bits() == 64, |lane, _, setting| {
                        let known = Integer::new($function $(($detail))?, $result, $factors);
                        Integer { truth_table: setting.truth_table, ..known }.wrapping(lane)
                    })
                })*)*
                _ => return None,
            }
        };
    }
    Some(known! {
        U32 from U32: Move Select Not And Or Xor Xnor Or3 Xor3 AndOr Insert LshlOr Alignbit
            PermuteBytes TruthTable Extract LeadingBits CountOnes CountLowerLanes(0)
            CountLowerLanes(32) ShiftLeft ShiftRight Add Sub Subrev Add3 XorAdd AddLshl LshlAdd Mul
            MulHigh Mad Min Max Min3 Max3;
        I32 from I32: Extract ShiftRight Add Sub MulHigh Min Max Min3 Max3 Med3;
        U32 from U24: Mul Mad;
        I32 from I24: Mul Mad;
        U64 from U64: Move ShiftLeft ShiftRight LshlAdd Add Sub Mul;
        I64 from I64: ShiftRight;
        U64 from U32: Mad;
        I64 from I32: Mad;
        U16 from U16: Move Select And Or Xor ShiftLeft ShiftRight Add Sub Mul Mad Min Max;
        I16 from I16: ShiftRight Add Sub Min Max;
    })
}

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
fn read_single(raw: u64, mode: Mode) -> f32 {
    f32::from_bits(flush_single(raw as u32, mode.reads_denormals(Format::F32)))
}

#[inline(always)]
fn write_single(value: f32, mode: Mode) -> u64 {
    flush_single(value.to_bits(), mode.writes_denormals(Format::F32)).into()
}

#[inline(always)]
fn read_half(raw: u64, _: Mode) -> f32 {
    widen_half(raw as u32)
}

#[inline(always)]
fn write_half(value: f32, _: Mode) -> u64 {
    narrow_half(value).into()
}

#[inline(always)]
fn read_double(raw: u64, _: Mode) -> f64 {
    f64::from_bits(raw)
}

#[inline(always)]
fn write_double(value: f64, _: Mode) -> u64 {
    value.to_bits()
}

/// Far from overflow and underflow, where the helpers of division have nothing to do.
#[inline(always)]
fn is_moderate(value: f32) -> bool {
    (1e-12..1e12).contains(&value.abs())
}

fn for_float(float: Float) -> Option<Kernel> {
    use float::Function::*;
    let format = float.working;
    if !float.finish.is_plain() || float.finish.format != format || float.sources != [format; 3] {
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
    // An f32 has more than twice the bits of an f16, so rounding twice does no harm to these.
    macro_rules! in_any_format {
        ($read:ident $write:ident) => {
            match float.function {
                Add => host!($read $write, |a, b, _| a + b),
                Sub => host!($read $write, |a, b, _| a - b),
                Subrev => host!($read $write, |a, b, _| b - a),
                Mul => host!($read $write, |a, b, _| a * b),
                Floor => host!($read $write, |a, _, _| a.floor()),
                Trunc => host!($read $write, |a, _, _| a.trunc()),
                Rndne => host!($read $write, |a, _, _| a.round_ties_even()),
                Choose(Choice::Min) => host!($read $write,
                    |a, b, _| if a < b || (a == b && a.is_sign_negative()) { a } else { b },
                    unless a.is_nan() || b.is_nan()),
                Choose(Choice::Max) => host!($read $write,
                    |a, b, _| if a > b || (a == b && a.is_sign_positive()) { a } else { b },
                    unless a.is_nan() || b.is_nan()),
                _ => return None,
            }
        };
    }
    Some(match (format, float.function) {
        (Format::F32, Fma) => host!(read_single write_single, |a, b, c| a.mul_add(b, c)),
        (Format::F64, Fma) => host!(read_double write_double, |a, b, c| a.mul_add(b, c)),
        (Format::F16, Fma) => host!(read_half write_half, |a, b, c| sum_to_odd(a * b, c)),
        (Format::F32, Estimate(Transcendental::Rcp)) => {
            host!(read_single write_single, |a, _, _| 1.0 / a, unless !is_moderate(a))
        }
        (Format::F32, Estimate(Transcendental::Sqrt)) => {
            host!(read_single write_single, |a, _, _| a.sqrt(), unless !is_moderate(a) || a < 0.0)
        }
        (Format::F32, DivisionScale) => {
            host!(read_single write_single, |a, b, c| a, unless !is_moderate(b) || !is_moderate(c))
        }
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

fn for_conversion(convert: Convert) -> Option<Kernel> {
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
        (U16, U16) => host!(false, |raw, _| raw),
        _ => return None,
    })
}

fn for_comparison(format: Format) -> Option<Kernel> {
    macro_rules! on {
        (|$raw:ident, $mode:pat_param| $value:expr) => {
            |inputs, result, simd, setting| {
                simd.run(
                    inputs,
                    result,
                    #[inline(always)]
                    |inputs, _| {
                        let $mode = inputs.mode;
                        let source = |lane: usize, index: usize| {
                            let $raw = inputs.lane(lane).sources[index];
                            $value
                        };
                        setting.relation.among(
                            mask_where(
                                #[inline(always)]
                                |lane| source(lane, 0) < source(lane, 1),
                            ),
                            mask_where(
                                #[inline(always)]
                                |lane| source(lane, 0) == source(lane, 1),
                            ),
                            mask_where(
                                #[inline(always)]
                                |lane| source(lane, 0) > source(lane, 1),
                            ),
                        )
                    },
                )
            }
        };
    }
    Some(match format {
        Format::U16 => on!(|raw, _| raw as u16),
        Format::I16 => on!(|raw, _| raw as i16),
        Format::U32 => on!(|raw, _| raw as u32),
        Format::I32 => on!(|raw, _| raw as i32),
        Format::U64 => on!(|raw, _| raw),
        Format::I64 => on!(|raw, _| raw as i64),
        Format::F16 => on!(|raw, mode| read_half(raw, mode)),
        Format::F32 => on!(|raw, mode| read_single(raw, mode)),
        Format::F64 => on!(|raw, mode| read_double(raw, mode)),
        _ => return None,
    })
}

fn for_class(format: Format) -> Option<Kernel> {
    (format.float() == Some(Layout::F32)).then_some(kernel!(false, |Lane { sources, .. }, _, _| {
        (
            0,
            sources[1] as u32 >> compare::class(Format::F32, sources[0]) & 1 != 0,
        )
    }))
}
