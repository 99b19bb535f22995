//! Each shortcut against the general code, with every set of host instructions.

use fastrand::Rng;
use wavesmith_isa::Operation;

use super::Shortcut;
use crate::number::{Format, Rounding};
use crate::row::{LANES, Row, is_set, join};
use crate::simd::Simd;
use crate::vector::rounding::Finish;
use crate::vector::{Computation, Inputs, Meaning, Pair, compare, convert, float, integer, media};
use crate::wave::Mode;

/// A computation, and the formats of its sources and of its result.
type Case = (Computation, [Format; 3], Option<Format>);

fn finish(format: Format) -> Finish {
    Finish {
        format,
        clamp: false,
        omod: 0,
        has_switches: true,
    }
}

fn padded(formats: &[Format]) -> [Format; 3] {
    std::array::from_fn(|index| *formats.get(index).unwrap_or(&formats[0]))
}

fn case_of(meaning: Meaning) -> Option<Case> {
    use Format::{F32, U32};
    let of_floats = |function, sources, working, result| {
        let float = float::Float {
            function,
            sources,
            working,
            finish: finish(result),
        };
        (Computation::Float(float), sources, Some(result))
    };
    Some(match meaning {
        Meaning::Integer(integer::Meaning::Each(function, result, sources)) => {
            use integer::Function::{ShiftLeft, ShiftRight};
            let is_shift = matches!(function, ShiftLeft | ShiftRight);
            let mut integer =
                integer::Integer::new(function, result, if is_shift { result } else { sources[0] });
            integer.truth_table = 0x6c;
            (Computation::Integer(integer), padded(sources), Some(result))
        }
        Meaning::Float(float::Meaning::Each(function, result, sources)) => {
            of_floats(function, padded(sources), result, result)
        }
        Meaning::Float(float::Meaning::Mixed(function, narrow, half)) => of_floats(
            function,
            [narrow, F32, narrow],
            F32,
            half.map_or(F32, |_| narrow),
        ),
        Meaning::Float(float::Meaning::Dot(result, element)) => of_floats(
            float::Function::DotProduct,
            [element, element, result],
            result,
            result,
        ),
        Meaning::Convert(
            convert::Meaning::One(method, result, source)
            | convert::Meaning::Two(method, result, source),
        ) => {
            let convert = convert::Convert {
                method,
                source,
                finish: finish(result),
            };
            (Computation::Convert(convert), [source; 3], Some(result))
        }
        Meaning::Compare(
            meaning @ (compare::Meaning::Compare(_, format) | compare::Meaning::Classify(format)),
        ) => (Computation::Compare(meaning), [format; 3], None),
        Meaning::Media(function) => {
            let signed = [matches!(function, media::Function::Dot(_, true)); 2];
            let media = media::Media {
                function,
                clamp: false,
                signed,
            };
            (Computation::Media(media), [U32; 3], Some(U32))
        }
        _ => return None,
    })
}

/// Any bits, an ordinary number, or one at an edge of the format.
fn sample(format: Format, random: &mut Rng) -> u64 {
    let (kind, sign) = (
        random.u8(..4),
        u64::from(random.bool()) << (format.bits() - 1),
    );
    match format.float() {
        _ if kind == 0 => random.u64(..),
        Some(layout) if kind == 1 => {
            let (least_normal, highest) = (1 << layout.mantissa_bits(), layout.highest());
            let edges = [
                0,
                0,
                1,
                least_normal - 1,
                least_normal,
                highest,
                highest + 1,
                highest + 2,
            ];
            sign | edges[random.usize(..edges.len())]
        }
        Some(layout) => sign | layout.encode(8.0 * random.f64(), Rounding::Nearest, false),
        None if kind == 1 => sign.wrapping_sub(random.u64(..2)),
        None => random.i64(-160..160) as u64,
    }
}

fn is_same(format: Format, a: u64, b: u64) -> bool {
    let is_nan = |raw| {
        format
            .float()
            .is_some_and(|layout| layout.decode(raw).is_nan())
    };
    format.extend(a) == format.extend(b) || (is_nan(a) && is_nan(b))
}

fn compare_with_general_code(
    (computation, sources, result): Case,
    shortcut: Shortcut,
    mode: Mode,
    random: &mut Rng,
) {
    let rows: [Pair; 3] = sources.map(|format| {
        let values: [u64; LANES] = std::array::from_fn(|_| sample(format, random));
        [0, 32].map(|shift| Row::from_fn(|lane| (values[lane] >> shift) as u32))
    });
    let inputs = Inputs {
        rows: rows.each_ref().map(Pair::each_ref),
        condition: random.u64(..),
        mode,
    };
    for simd in Simd::available() {
        let mut found = [Row::ZERO; 2];
        let (flags, left) = shortcut.run(&inputs, &mut found, simd);
        for index in (0..LANES).filter(|&index| !is_set(left, index)) {
            let lane = inputs.lane(index);
            let (value, flag) = computation.evaluate(lane, mode);
            let found = join(found[0][index], found[1][index]);
            assert!(
                flag == is_set(flags, index)
                    && result.is_none_or(|format| is_same(format, value, found)),
                "{computation:?} of {:x?} in {mode:x?} is {value:x}, but {found:x} with {simd:?}",
                lane.sources
            );
        }
    }
}

#[test]
fn shortcuts_agree_with_the_general_code() {
    let (mut random, mut count) = (Rng::with_seed(1), 0);
    for case in Operation::all()
        .filter_map(crate::vector::meaning)
        .filter_map(case_of)
    {
        let Some(shortcut) = Shortcut::find(&case.0) else {
            continue;
        };
        count += 1;
        // Every handling of f32 denormals, and then modes that most shortcuts must decline.
        for mode in [0xc0, 0xd0, 0xe0, 0x3f0, 0x3f0, 0x30, 0xf1, 0xf4] {
            compare_with_general_code(case, shortcut, Mode(mode), &mut random);
        }
    }
    assert!(count > 400, "only {count} operations have a shortcut");
}
