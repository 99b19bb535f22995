//! Exact results in every rounding mode.
//!
//! Values travel as `f64`. A result for a narrower format is rounded to odd, which keeps all that
//! the final rounding needs. A result for `f64` is already final.

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use crate::number::{Format, Layout, Rounding};
use crate::wave::Mode;

/// The number in `raw`, after the mode has flushed denormals.
#[inline]
pub fn read(format: Format, raw: u64, mode: Mode) -> f64 {
    match format.float() {
        Some(layout) if mode.reads_denormals(format) => layout.decode(raw),
        Some(layout) => layout.decode(layout.flush(raw)),
        None if format.is_signed() => format.extend(raw) as i64 as f64,
        None => format.extend(raw) as f64,
    }
}

/// How a value becomes the bits of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finish {
    pub format: Format,
    pub clamp: bool,
    pub omod: u8,
    /// Whether the mode has IEEE and DX10 switches, as before gfx12.
    pub has_switches: bool,
}

impl Finish {
    pub fn is_plain(self) -> bool {
        !self.clamp && self.omod == 0
    }

    pub fn apply(self, value: f64, mode: Mode) -> u64 {
        self.apply_rounding(value, mode.rounding(self.format), mode)
    }

    /// An integer is cut toward zero and saturates, and a NaN gives 0.
    pub fn apply_rounding(self, mut value: f64, rounding: Rounding, mode: Mode) -> u64 {
        let Some(layout) = self.format.float() else {
            return self.format.saturate((value as i64).into());
        };
        let mut flushes = !mode.writes_denormals(self.format);
        if self.omod != 0 && (!self.has_switches || (flushes && !mode.has(Mode::IEEE))) {
            value = value * [1.0, 2.0, 4.0, 0.5][usize::from(self.omod & 3)] + 0.0;
            flushes = true;
        }
        let keeps_nan = self.has_switches && !mode.has(Mode::DX10_CLAMP);
        if self.clamp && !(value.is_nan() && keeps_nan) {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        let saturates = layout.bits() == 16 && mode.has(Mode::HALF_OVERFLOW);
        let code = layout.encode(value, rounding, saturates);
        if flushes { layout.flush(code) } else { code }
    }
}

/// Arithmetic for results of one format.
#[derive(Clone, Copy)]
pub struct Precision {
    pub layout: Layout,
    pub rounding: Rounding,
}

impl Precision {
    pub fn add(self, a: f64, b: f64) -> f64 {
        self.fma(a, 1.0, b, 0)
    }

    pub fn multiply(self, a: f64, b: f64) -> f64 {
        self.fma(a, b, 0.0_f64.copysign(a * b), 0)
    }

    pub fn scale(self, a: f64, exponent: i32) -> f64 {
        self.fma(a, 1.0, 0.0_f64.copysign(a), exponent)
    }

    /// `(a * b + c) * 2^exponent`
    pub fn fma(self, a: f64, b: f64, c: f64, exponent: i32) -> f64 {
        if self.layout != Layout::F64 {
            return self.narrow_sum(a * b, c) * 2.0_f64.powi(exponent.clamp(-400, 400));
        }
        let is_ordinary = self.rounding == Rounding::Nearest && exponent == 0;
        if is_ordinary || ![a, b, c].iter().all(|value| value.is_finite()) {
            return a.mul_add(b, c);
        }
        let [a, b, c]: [Quad; 3] = [a, b, c].map(|value| {
            Double::from_bits(value.to_bits().into())
                .convert(&mut false)
                .value
        });
        let direction = match self.rounding {
            Rounding::Up => Round::TowardPositive,
            Rounding::Down => Round::TowardNegative,
            Rounding::TowardZero => Round::TowardZero,
            _ => Round::NearestTiesToEven,
        };
        let mut sum = a.mul_add_r(b, c, direction);
        if sum.status.contains(Status::INEXACT) {
            sum.value = Quad::from_bits(a.mul_add_r(b, c, Round::TowardZero).value.to_bits() | 1);
        }
        let scaled = sum.value.scalbn(exponent.clamp(-4000, 4000));
        let result: Double = scaled.convert_r(direction, &mut false).value;
        f64::from_bits(result.to_bits() as u64)
    }

    /// The sum rounded to odd, by Knuth's error-free addition.
    fn narrow_sum(self, a: f64, b: f64) -> f64 {
        let sum = a + b;
        if sum == 0.0 && self.rounding == Rounding::Down {
            return -(-a - b);
        }
        let from_b = sum - a;
        match (a - (sum - from_b)) + (b - from_b) {
            _ if sum.to_bits() & 1 != 0 => sum,
            error if error > 0.0 => sum.next_up(),
            error if error < 0.0 => sum.next_down(),
            _ => sum,
        }
    }

    /// The final value in the format.
    pub fn round(self, value: f64) -> f64 {
        self.layout
            .decode(self.layout.encode(value, self.rounding, false))
    }

    /// `value`, or a zero of its sign if the format has it as a denormal.
    pub fn flush(self, value: f64) -> f64 {
        if value.abs() < self.layout.least_normal() {
            0.0_f64.copysign(value)
        } else {
            value
        }
    }
}
