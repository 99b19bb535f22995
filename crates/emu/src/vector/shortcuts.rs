//! Common computations on all lanes at once, with the host's vector instructions.
//!
//! An integer shortcut is the computation's own code with its function and format known. A float
//! shortcut is the host's operation, in the modes where the two agree, and leaves the lanes with
//! unusual values to the general code. A test compares each with the general code.

mod floats;
#[cfg(test)]
mod tests;

use self::floats::{
    for_conversion, for_float, for_mixed, is_mixed, read_double, read_half, read_single,
};
use super::compare::{self, Relation};
use super::integer::{self, Integer};
use super::media::{self, Media};
use super::{Computation, Inputs, Lane, Outcome, Pair};
use crate::number::Format;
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
    /// Which sources of mixed precision are f16.
    halves: [bool; 3],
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
            halves: [false; 3],
        };
        let (kernel, formats) = match *computation {
            Computation::Integer(integer) => {
                setting.truth_table = integer.truth_table;
                (for_integer(integer)?, [Format::U32; 2])
            }
            Computation::Float(float) if !float.finish.is_plain() => return None,
            Computation::Float(float) if is_mixed(float) => {
                setting.halves = float.sources.map(|format| format == Format::F16);
                (for_mixed(float)?, [Format::F32, Format::F16])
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
            Computation::Media(media) => (for_media(media)?, [Format::U32; 2]),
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
    // Each pass keeps only its half of the work, and most operations have no flags at all.
    let [low, high] = result;
    for lane in 0..LANES {
        let (value, _) = work(inputs.lane(lane));
        low[lane] = value as u32;
        if wide {
            high[lane] = (value >> 32) as u32;
        }
    }
    mask_where(
        #[inline(always)]
        |lane| work(inputs.lane(lane)).1,
    )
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
                    $crate::vector::shortcuts::each_lane(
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
use kernel;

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
            CountLowerLanes(32) Reverse TrailingZeros BitMask Alignbyte
            ShiftLeft ShiftRight Add Sub Subrev Add3 XorAdd AddLshl LshlAdd Mul
            MulHigh Mad Min Max Min3 Max3 Med3;
        I32 from I32: Extract ShiftRight Add Sub MulHigh Min Max Min3 Max3 Med3;
        U32 from U24: Mul MulHigh Mad;
        I32 from I24: Mul MulHigh Mad;
        U64 from U64: Move ShiftLeft ShiftRight LshlAdd Add Sub Mul;
        I64 from I64: ShiftRight;
        U64 from U32: Mad;
        I64 from I32: Mad;
        U16 from U16: Move Select And Or Xor ShiftLeft ShiftRight Add Sub Mul Mad Min Max;
        I16 from I16: ShiftRight Add Sub Min Max;
    })
}

/// Dot products of four bytes.
fn for_media(media: Media) -> Option<Kernel> {
    macro_rules! dot {
        ($byte:ty) => {
            kernel!(false, |Lane {
                                sources: [a, b, c], ..
                            },
                            _,
                            _| {
                let byte = |bytes: u64, shift: u32| i32::from((bytes as u32 >> shift) as $byte);
                let product = |shift| byte(a, shift) * byte(b, shift);
                let sum = product(0) + product(8) + product(16) + product(24);
                ((c as u32).wrapping_add_signed(sum).into(), false)
            })
        };
    }
    Some(match (media.function, media.clamp, media.signed) {
        (media::Function::Dot(8, _), false, [true, true]) => dot!(i8),
        (media::Function::Dot(8, _), false, [false, false]) => dot!(u8),
        _ => return None,
    })
}

fn for_comparison(format: Format) -> Option<Kernel> {
    macro_rules! lanes_where {
        (|$lane:ident| $test:expr) => {
            #[inline(always)]
            || {
                mask_where(
                    #[inline(always)]
                    |$lane| $test,
                )
            }
        };
    }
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
                            lanes_where!(|lane| source(lane, 0) < source(lane, 1)),
                            lanes_where!(|lane| source(lane, 0) == source(lane, 1)),
                            lanes_where!(|lane| source(lane, 0) > source(lane, 1)),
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
    macro_rules! of {
        ($format:expr) => {
            kernel!(false, |Lane { sources, .. }, _, _| {
                let class = compare::class($format, sources[0]);
                (0, sources[1] as u32 >> class & 1 != 0)
            })
        };
    }
    Some(match format {
        Format::F32 => of!(Format::F32),
        Format::F64 => of!(Format::F64),
        _ => return None,
    })
}
