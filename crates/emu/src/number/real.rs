//! The host's floats, as what a meaning computes with.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// `f32` or `f64`. No method branches, so loops of them vectorise.
pub trait Real:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const BITS: u32;
    const BIAS: i32;

    fn of(value: f64) -> Self;
    fn of_single(value: f32) -> Self;
    fn of_signed(value: i32) -> Self;
    fn of_unsigned(value: u32) -> Self;
    fn double(self) -> f64;
    fn single(self) -> f32;

    fn abs(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn trunc(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn sqrt(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    fn is_nan(self) -> bool;
    fn is_signalling(self) -> bool;
    fn quieted(self) -> Self;
    fn exponent_field(self) -> i32;
    fn with_exponent_field(self, field: i32) -> Self;
    /// Whether its exponent field is at least `distance` above that of `other`.
    fn is_above(self, other: Self, distance: i32) -> bool;
    /// An integer that is in the order of the numbers, with -0 below +0.
    fn rank(self) -> impl Ord;
    /// The sum with its last bit set if it is inexact, so that it can be rounded again.
    fn add_to_odd(self, other: Self) -> Self;

    #[inline(always)]
    fn is_finite(self) -> bool {
        self.abs() < Self::of(f64::INFINITY)
    }

    /// It stays a NaN.
    #[inline(always)]
    fn within(self, lowest: f64, highest: f64) -> Self {
        let raised = if self < Self::of(lowest) {
            Self::of(lowest)
        } else {
            self
        };
        if raised > Self::of(highest) {
            Self::of(highest)
        } else {
            raised
        }
    }
}

macro_rules! forward {
    ($float:ty: $($name:ident($($argument:ident),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self),*) -> $result {
            <$float>::$name(self, $($argument),*)
        }
    )*};
}

macro_rules! convert {
    ($($name:ident($source:ty);)*) => {$(
        #[inline(always)]
        fn $name(value: $source) -> Self {
            value as Self
        }
    )*};
}

macro_rules! real {
    ($float:ty, $unsigned:ty, $signed:ty) => {
        impl Real for $float {
            const BITS: u32 = <$unsigned>::BITS;
            const BIAS: i32 = <$float>::MAX_EXP - 1;

            convert! { of(f64); of_single(f32); of_signed(i32); of_unsigned(u32); }

            forward! { $float:
                abs() -> Self; floor() -> Self; ceil() -> Self; trunc() -> Self;
                round_ties_even() -> Self; sqrt() -> Self; copysign(sign) -> Self;
                mul_add(factor, addend) -> Self; is_nan() -> bool;
            }

            #[inline(always)]
            fn double(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn single(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn is_signalling(self) -> bool {
                self.is_nan() & (self.to_bits() != self.quieted().to_bits())
            }

            #[inline(always)]
            fn quieted(self) -> Self {
                Self::from_bits(self.to_bits() | 1 << (Self::MANTISSA_DIGITS - 2))
            }

            #[inline(always)]
            fn exponent_field(self) -> i32 {
                (self.abs().to_bits() >> (Self::MANTISSA_DIGITS - 1)) as i32
            }

            #[inline(always)]
            fn with_exponent_field(self, field: i32) -> Self {
                let others = self.to_bits() & !Self::INFINITY.to_bits();
                Self::from_bits(others | (field as $unsigned) << (Self::MANTISSA_DIGITS - 1))
            }

            #[inline(always)]
            fn is_above(self, other: Self, distance: i32) -> bool {
                let field = |value: Self| (value.to_bits() & Self::INFINITY.to_bits()) as $signed;
                field(self) - field(other)
                    >= <$signed>::from(distance) << (Self::MANTISSA_DIGITS - 1)
            }

            #[inline(always)]
            fn rank(self) -> impl Ord {
                let bits = self.to_bits() as $signed;
                if bits < 0 {
                    bits ^ <$signed>::MAX
                } else {
                    bits
                }
            }

            /// By Knuth's error-free addition.
            #[inline(always)]
            fn add_to_odd(self, other: Self) -> Self {
                let sum = self + other;
                let from_other = sum - self;
                let error = (self - (sum - from_other)) + (other - from_other);
                let is_too_far = (sum.to_bits() ^ error.to_bits()) >> (<$unsigned>::BITS - 1);
                let odd = Self::from_bits(sum.to_bits().wrapping_sub(is_too_far) | 1);
                if error.abs() > 0.0 { odd } else { sum }
            }
        }
    };
}

real!(f32, u32, i32);
real!(f64, u64, i64);
