//! Floating-point arithmetic.

use std::f64::consts::TAU;

use wavesmith_isa::Operation;

use super::rounding::{Finish, Precision, read};
use super::{Lane, Outcome, division};
use crate::number::{Format, Layout, Rounding};
use crate::wave::Mode;

/// `Min` and `Max` pass over a NaN; `Minimum` and `Maximum` give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Min,
    Max,
    Minimum,
    Maximum,
}

/// What the hardware approximates, and the emulator rounds from a double.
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

/// In the `Legacy` ones, 0 times anything is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Add,
    Sub,
    Subrev,
    Mul,
    Fma,
    Mad,
    MulLegacy,
    MadLegacy,
    FmaLegacy,
    Choose(Choice),
    ChooseTwice(Choice, Choice),
    Median,
    Floor,
    Ceil,
    Trunc,
    Rndne,
    Fract,
    Mantissa,
    Exponent,
    Ldexp,
    Estimate(Transcendental),
    TwoOverPi,
    DivisionScale,
    DivisionFma,
    DivisionFixup,
    Cube(usize),
    Lighting,
    /// The first two sources are pairs.
    DotProduct,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Each(Function, Format, &'static [Format]),
    Packed(Function, Format, usize),
    Mixed(Function, Format, Option<u32>),
    Dot(Format, Format),
}

pub fn meaning(operation: Operation) -> Option<Meaning> {
    use {Choice::*, Format::*, Function::*, Meaning::*, Transcendental::*};
    include!(concat!(env!("OUT_DIR"), "/float.rs"))
}

#[derive(Clone, Copy, Debug)]
pub struct Float {
    pub function: Function,
    pub sources: [Format; 3],
    /// The format that is rounded to first. Only mixed precision has a result of another.
    pub working: Format,
    pub finish: Finish,
}

impl Float {
    pub fn evaluate(&self, lane: Lane, mode: Mode) -> Outcome {
        let precision = Precision {
            layout: self.working.float().unwrap_or(Layout::F32),
            rounding: mode.rounding(self.working),
        };
        let mut flag = false;
        let mut value = self.value(lane, mode, precision, &mut flag);
        if self.working != self.finish.format {
            value = precision.round(value);
        }
        (self.finish.apply(value, mode), flag)
    }

    fn value(&self, lane: Lane, mode: Mode, precision: Precision, flag: &mut bool) -> f64 {
        use Function::*;
        let source = |index: usize| read(self.sources[index], lane.sources[index], mode);
        let (a, b, c) = (source(0), source(1), source(2));
        let signals = self.finish.has_switches && mode.has(Mode::IEEE);
        let choose = |choice, a, b| choose(choice, a, b, signals);
        let is_zero_product = a == 0.0 || b == 0.0;
        match self.function {
            Add => precision.add(a, b),
            Sub => precision.add(a, -b),
            Subrev => precision.add(b, -a),
            MulLegacy if is_zero_product => 0.0,
            FmaLegacy if is_zero_product => c,
            MadLegacy if is_zero_product => precision.add(0.0, c),
            Mul | MulLegacy => precision.multiply(a, b),
            Fma | FmaLegacy => precision.fma(a, b, c, 0),
            Mad | MadLegacy => {
                let settle = |value| precision.flush(precision.round(value));
                let product = settle(precision.multiply(precision.flush(a), precision.flush(b)));
                settle(precision.add(product, precision.flush(c)))
            }
            Choose(choice) => choose(choice, a, b),
            ChooseTwice(first, second) => choose(second, choose(first, a, b), c),
            Median if a.is_nan() || b.is_nan() || c.is_nan() => {
                choose(Choice::Min, choose(Choice::Min, a, b), c)
            }
            Median => match choose(Choice::Max, choose(Choice::Max, a, b), c) {
                highest if highest == a => choose(Choice::Max, b, c),
                highest if highest == b => choose(Choice::Max, a, c),
                _ => choose(Choice::Max, a, b),
            },
            Floor => a.floor(),
            Ceil => a.ceil(),
            Trunc => a.trunc(),
            Rndne => a.round_ties_even(),
            Fract => {
                let below_one = 1.0 - 0.5_f64.powi(precision.layout.mantissa_bits() as i32 + 1);
                precision.add(a, -a.floor()).clamp(0.0, below_one)
            }
            Mantissa => split(a).0,
            Exponent => split(a).1.into(),
            Ldexp => precision.scale(a, b as i32),
            Estimate(function) => estimate(function, a, precision),
            TwoOverPi => division::two_over_pi(a, b as u32),
            DivisionScale => {
                let scaled;
                (scaled, *flag) = division::scale(a, b, c, precision);
                scaled
            }
            DivisionFma => {
                // Its sources are never flushed.
                let [a, b, c] = lane.sources.map(|raw| precision.layout.decode(raw));
                division::fma(a, b, c, lane.condition, precision)
            }
            DivisionFixup => division::fix_up(a, b, c, precision),
            Cube(part) => cube(a, b, c)[part],
            Lighting if b > -f64::from(f32::MAX) && c > 0.0 => {
                if is_zero_product {
                    0.0
                } else {
                    a * b
                }
            }
            Lighting => -f64::from(f32::MAX),
            DotProduct => {
                let single = Precision {
                    layout: Layout::F32,
                    rounding: Rounding::Nearest,
                };
                [0, 16].into_iter().fold(c, |sum, shift| {
                    let half = |index: usize| {
                        read(self.sources[index], lane.sources[index] >> shift, mode)
                    };
                    single.round(single.fma(half(0), half(1), sum, 0))
                })
            }
        }
    }
}

/// With `signals`, a signalling NaN is not passed over. -0 is less than +0.
pub fn choose(choice: Choice, a: f64, b: f64, signals: bool) -> f64 {
    const QUIET: u64 = 1 << 51;
    let is_signalling = |value: f64| value.is_nan() && value.to_bits() & QUIET == 0;
    let quieted = |value: f64| f64::from_bits(value.to_bits() | QUIET);
    let keeps_nan = matches!(choice, Choice::Minimum | Choice::Maximum);
    let wants_higher = matches!(choice, Choice::Max | Choice::Maximum);
    match (a.is_nan(), b.is_nan()) {
        (false, false) => {
            if a.total_cmp(&b).is_gt() == wants_higher {
                a
            } else {
                b
            }
        }
        _ if (signals || keeps_nan) && is_signalling(a) => quieted(a),
        _ if (signals || keeps_nan) && is_signalling(b) => quieted(b),
        (true, true) => quieted(a),
        (a_is_nan, _) => {
            if a_is_nan == keeps_nan {
                a
            } else {
                b
            }
        }
    }
}

/// A fraction in [0.5, 1) and an exponent, as `frexp` gives them.
fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let boost = if value.is_normal() { 0 } else { 64 };
    let bits = (value * 2.0_f64.powi(boost)).to_bits();
    let fraction = f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52);
    (fraction, Layout::F64.exponent(bits) - 1022 - boost)
}

fn estimate(function: Transcendental, x: f64, precision: Precision) -> f64 {
    use Transcendental::*;
    // In single precision these flush denormals whatever the mode says.
    let flushes = precision.layout == Layout::F32 && !matches!(function, Sin | Cos | Tanh);
    let flush = |value| {
        if flushes {
            precision.flush(value)
        } else {
            value
        }
    };
    let x = flush(x);
    let result = flush(match function {
        Rcp => 1.0 / x,
        Rsq => 1.0 / x.sqrt(),
        Sqrt => x.sqrt(),
        Exp => x.exp2(),
        Log => x.log2(),
        Sin if x == 0.0 => x,
        Sin => sine_of_turns(x),
        Cos => sine_of_turns(0.25 - (x - x.round()).abs()),
        Tanh => x.tanh(),
    });
    // The manuals give a NaN with its sign set for a source outside the domain.
    if result.is_nan() && !x.is_nan() {
        -f64::NAN
    } else {
        result
    }
}

/// Folds into a quarter turn first, so that half and whole turns give exactly 0.
fn sine_of_turns(turns: f64) -> f64 {
    let near = turns - turns.round();
    let folded = if near.abs() > 0.25 {
        0.5_f64.copysign(near) - near
    } else {
        near
    };
    (folded * TAU).sin()
}

/// The face of a cube map, the two coordinates on it, and twice the major axis.
fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    let face = |first: f64, axis: f64| if axis < 0.0 { first + 1.0 } else { first };
    let turned = |value: f64, axis: f64| if axis < 0.0 { -value } else { value };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [face(4.0, z), turned(x, z), -y, 2.0 * z]
    } else if y.abs() >= x.abs() {
        [face(2.0, y), x, turned(z, y), 2.0 * y]
    } else {
        [face(0.0, x), turned(-z, x), -y, 2.0 * x]
    }
}
