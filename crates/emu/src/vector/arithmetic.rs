//! The two arithmetics that a float meaning is built for.
//!
//! [`Host`] is the processor's own, for the usual mode. [`Exact`] has every mode: its values travel
//! as `f64`, and a result for a narrower format is rounded to odd, which keeps all that the final
//! rounding needs. Neither flushes denormals, which is done to whole rows before and after.

use std::marker::PhantomData;

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use crate::number::{
    Format, Layout, Real, Rounding, narrow_bfloat, narrow_half, power_of_two, widen_half,
};
use crate::wave::Mode;

/// Operations whose results are for one format.
pub trait Arithmetic {
    type Real: Real;

    fn layout(&self) -> Layout;
    /// The number in the low bits of `raw`.
    fn read(&self, format: Format, raw: u64) -> Self::Real;
    /// The bits of a result, rounded as the mode says unless `rounding` does. An integer is cut
    /// toward zero and saturates, and a NaN gives 0.
    fn write(&self, format: Format, value: Self::Real, rounding: Option<Rounding>) -> u64;
    fn add(&mut self, a: Self::Real, b: Self::Real) -> Self::Real;
    fn multiply(&mut self, a: Self::Real, b: Self::Real) -> Self::Real;
    fn fma(&mut self, a: Self::Real, b: Self::Real, c: Self::Real) -> Self::Real;
    /// `a * b + c`, and if it `scales`, times `2^exponent` before it is rounded.
    fn scaled_fma(&mut self, sources: [Self::Real; 3], scales: bool, exponent: i32) -> Self::Real;
    /// `a * 2^exponent`
    fn scale(&mut self, a: Self::Real, exponent: i32) -> Self::Real;
    /// The final value in the format.
    fn round(&self, value: Self::Real) -> Self::Real;

    /// `value`, or a zero of its sign if the format has it as a denormal.
    #[inline(always)]
    fn flush(&self, value: Self::Real) -> Self::Real {
        flush(value, self.layout())
    }
}

#[inline(always)]
pub fn flush<R: Real>(value: R, layout: Layout) -> R {
    if value.abs() < R::of(layout.least_normal()) {
        R::of(0.0).copysign(value)
    } else {
        value
    }
}

#[inline(always)]
fn write_integer(format: Format, value: f64) -> u64 {
    // Adding this leaves a whole number in the low bits, where `as` would not vectorise.
    const SHIFTER: f64 = (3_u64 << 51) as f64;
    let (lowest, highest) = format.limits();
    let number = if value.is_nan() { 0.0 } else { value };
    ((number.within(lowest as f64, highest as f64).trunc() + SHIFTER).to_bits() as u32).into()
}

/// Rounds to nearest. `R` is `f32` for the 16-bit formats too: it has over twice their bits, so
/// rounding a sum, a product or a quotient twice does no harm.
pub struct Host<R> {
    format: Format,
    /// Whether an operation has met numbers that it may get wrong.
    pub is_doubtful: bool,
    real: PhantomData<R>,
}

impl<R> Host<R> {
    #[inline(always)]
    pub fn new(format: Format) -> Host<R> {
        Host {
            format,
            is_doubtful: false,
            real: PhantomData,
        }
    }
}

impl<R: Real> Arithmetic for Host<R> {
    type Real = R;

    #[inline(always)]
    fn layout(&self) -> Layout {
        self.format.float().unwrap_or(Layout::F32)
    }

    #[inline(always)]
    fn read(&self, format: Format, raw: u64) -> R {
        match format {
            Format::F64 => R::of(f64::from_bits(raw)),
            Format::F32 => R::of_single(f32::from_bits(raw as u32)),
            Format::F16 => R::of_single(widen_half(raw as u32)),
            Format::Bf16 => R::of_single(f32::from_bits((raw as u32) << 16)),
            Format::U32 => R::of_unsigned(raw as u32),
            _ => R::of_signed(format.extend(raw) as i32),
        }
    }

    #[inline(always)]
    fn write(&self, format: Format, value: R, rounding: Option<Rounding>) -> u64 {
        match (format.float(), rounding) {
            (None, _) => write_integer(format, value.double()),
            (Some(_), None | Some(Rounding::Nearest)) => match format {
                Format::F64 => value.double().to_bits(),
                Format::F16 => narrow_half(value.single()).into(),
                Format::Bf16 => narrow_bfloat(value.single()).into(),
                _ => value.single().to_bits().into(),
            },
            (Some(layout), Some(rounding)) if R::BITS == 32 && format.bits() == 16 => layout
                .narrower(false)
                .encode(value.single(), rounding)
                .into(),
            (Some(layout), Some(rounding)) => layout.encode(value.double(), rounding, false),
        }
    }

    #[inline(always)]
    fn add(&mut self, a: R, b: R) -> R {
        a + b
    }

    #[inline(always)]
    fn multiply(&mut self, a: R, b: R) -> R {
        a * b
    }

    #[inline(always)]
    fn scaled_fma(&mut self, [a, b, c]: [R; 3], scales: bool, _: i32) -> R {
        let sum = self.fma(a, b, c);
        self.is_doubtful |= scales & !sum.is_nan();
        sum
    }

    #[inline(always)]
    fn fma(&mut self, a: R, b: R, c: R) -> R {
        let product = a * b;
        let sum = if self.format.bits() == 16 {
            product.add_to_odd(c)
        } else {
            a.mul_add(b, c)
        };
        if self.format == Format::Bf16 {
            // Its exponents are those of an f32, in which a product of two need not fit.
            let size = product.abs();
            let fits = (size > R::of(1e-30)) & (size < R::of(1e30));
            let is_ordinary = |factor: R| (factor != R::of(0.0)) & factor.is_finite();
            self.is_doubtful |= !fits & is_ordinary(a) & is_ordinary(b);
        }
        sum
    }

    #[inline(always)]
    fn scale(&mut self, a: R, exponent: i32) -> R {
        if R::BITS == 32 {
            return R::of(a.double() * power_of_two(exponent.clamp(-400, 400)));
        }
        // A step down stays 53 bits above the denormals, so that only the last one rounds.
        let (mut scaled, mut rest) = (a, exponent);
        for _ in 0..2 {
            let step =
                if rest < -1022 { 53 - 1022 } else { 0 } + if rest > 1023 { 1023 } else { 0 };
            (scaled, rest) = (scaled * R::of(power_of_two(step)), rest - step);
        }
        scaled * R::of(power_of_two(rest.clamp(-1022, 1023)))
    }

    #[inline(always)]
    fn round(&self, value: R) -> R {
        if self.format != Format::F16 {
            return self.read(self.format, self.write(self.format, value, None));
        }
        // Adding this has the host round at the last place of an f16.
        let binade = f32::from_bits(value.single().to_bits() & f32::INFINITY.to_bits());
        let shifter = binade.within(Layout::F16.least_normal(), 65536.0) * 8192.0;
        let size = value.single().abs() + shifter - shifter;
        R::of_single(if size >= 65536.0 { f32::INFINITY } else { size }).copysign(value)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Exact {
    layout: Layout,
    rounding: Rounding,
    /// Whether a result that is too large gives the highest number.
    saturates: bool,
}

impl Exact {
    pub fn nearest(layout: Layout) -> Exact {
        Exact {
            layout,
            rounding: Rounding::Nearest,
            saturates: false,
        }
    }

    pub fn new(format: Format, mode: Mode) -> Exact {
        match format.float() {
            Some(layout) => Exact {
                layout,
                rounding: mode.rounding(format),
                saturates: format.bits() == 16 && mode.has(Mode::HALF_OVERFLOW),
            },
            None => Exact::nearest(Layout::F32),
        }
    }

    /// Whether [`Host`] gives the same.
    pub fn is_usual(self) -> bool {
        self.rounding == Rounding::Nearest && !self.saturates
    }

    fn fma_in_quads(self, sources: [f64; 3], exponent: i32) -> f64 {
        let [a, b, c]: [Quad; 3] = sources.map(|value| {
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
}

impl Arithmetic for Exact {
    type Real = f64;

    fn layout(&self) -> Layout {
        self.layout
    }

    fn read(&self, format: Format, raw: u64) -> f64 {
        match format.float() {
            Some(layout) => layout.decode(raw),
            None => format.extend(raw) as i64 as f64,
        }
    }

    fn write(&self, format: Format, value: f64, rounding: Option<Rounding>) -> u64 {
        match format.float() {
            Some(layout) => layout.encode(value, rounding.unwrap_or(self.rounding), self.saturates),
            None => write_integer(format, value),
        }
    }

    fn add(&mut self, a: f64, b: f64) -> f64 {
        self.fma(a, 1.0, b)
    }

    fn multiply(&mut self, a: f64, b: f64) -> f64 {
        self.fma(a, b, 0.0_f64.copysign(a * b))
    }

    fn fma(&mut self, a: f64, b: f64, c: f64) -> f64 {
        self.scaled_fma([a, b, c], false, 0)
    }

    fn scaled_fma(&mut self, [a, b, c]: [f64; 3], scales: bool, exponent: i32) -> f64 {
        let exponent = if scales { exponent } else { 0 };
        if self.layout != Layout::F64 {
            let sum = match (a * b).add_to_odd(c) {
                0.0 if self.rounding == Rounding::Down => -(-(a * b) - c),
                sum => sum,
            };
            return sum * power_of_two(exponent.clamp(-400, 400));
        }
        let is_ordinary = self.rounding == Rounding::Nearest && exponent == 0;
        match is_ordinary || ![a, b, c].iter().all(|value| value.is_finite()) {
            true => a.mul_add(b, c),
            false => self.fma_in_quads([a, b, c], exponent),
        }
    }

    fn scale(&mut self, a: f64, exponent: i32) -> f64 {
        self.scaled_fma([a, 1.0, 0.0_f64.copysign(a)], true, exponent)
    }

    fn round(&self, value: f64) -> f64 {
        self.layout
            .decode(self.layout.encode(value, self.rounding, false))
    }
}
