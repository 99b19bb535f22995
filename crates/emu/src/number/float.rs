//! Floats of every size, from 4 to 64 bits. Each widens to `f64` exactly.

use super::ones;

/// What to do with a value that lies between two floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// Ties go to the even one.
    Nearest,
    Up,
    Down,
    TowardZero,
    /// Adds this fraction of the last place, in units of 2^-32, and cuts off the rest.
    Stochastic(u32),
}

impl Rounding {
    /// Whether any inexact number of this sign is taken away from zero.
    #[inline(always)]
    fn goes_away(self, negative: bool) -> bool {
        matches!(
            (self, negative),
            (Rounding::Up, false) | (Rounding::Down, true)
        )
    }

    #[inline(always)]
    fn may_overflow(self, negative: bool) -> bool {
        self.goes_away(negative) | matches!(self, Rounding::Nearest | Rounding::Stochastic(_))
    }
}

/// Which codes are not numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The highest exponent is for infinities and NaNs.
    Ieee,
    /// The highest code is NaN.
    HighestIsNan,
    /// What would be -0 is NaN.
    NegativeZeroIsNan,
    None,
}

/// The fields of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    exponent_bits: u8,
    mantissa_bits: u8,
    specials: Specials,
}

/// A float of 8 bits or fewer, as instruction names have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiny {
    Fp8,
    Bf8,
    Fp6,
    Bf6,
    Fp4,
}

impl Tiny {
    /// Its layout on a GPU whose 8-bit floats have, or lack, a single NaN in place of -0.
    pub fn layout(self, unsigned_zero: bool) -> Layout {
        match (self, unsigned_zero) {
            (Tiny::Fp8, true) => Layout::new(4, 3, Specials::NegativeZeroIsNan),
            (Tiny::Bf8, true) => Layout::new(5, 2, Specials::NegativeZeroIsNan),
            (Tiny::Fp8, false) => Layout::new(4, 3, Specials::HighestIsNan),
            (Tiny::Bf8, false) => Layout::new(5, 2, Specials::Ieee),
            (Tiny::Fp6, _) => Layout::new(2, 3, Specials::None),
            (Tiny::Bf6, _) => Layout::new(3, 2, Specials::None),
            (Tiny::Fp4, _) => Layout::new(2, 1, Specials::None),
        }
    }
}

impl Layout {
    pub const F16: Layout = Layout::new(5, 10, Specials::Ieee);
    pub const BF16: Layout = Layout::new(8, 7, Specials::Ieee);
    pub const F32: Layout = Layout::new(8, 23, Specials::Ieee);
    pub const F64: Layout = Layout::new(11, 52, Specials::Ieee);
    /// A scale. Its users leave out the sign.
    pub const E5M3: Layout = Layout::new(5, 3, Specials::HighestIsNan);

    /// An IEEE-like float with a 5-bit exponent, as packed texels have.
    pub const fn texel(mantissa_bits: u8) -> Layout {
        Layout::new(5, mantissa_bits, Specials::Ieee)
    }

    const fn new(exponent_bits: u8, mantissa_bits: u8, specials: Specials) -> Layout {
        Layout {
            exponent_bits,
            mantissa_bits,
            specials,
        }
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        u32::from(1 + self.exponent_bits + self.mantissa_bits)
    }

    #[inline(always)]
    pub fn mantissa_bits(self) -> u32 {
        self.mantissa_bits.into()
    }

    #[inline(always)]
    pub fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - i32::from(self.specials != Specials::NegativeZeroIsNan)
    }

    #[inline(always)]
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The exponent field of `code`.
    #[inline(always)]
    pub fn exponent(self, code: u64) -> i32 {
        (code >> self.mantissa_bits & ones(self.exponent_bits.into())) as i32
    }

    /// The bits of the exponent field.
    #[inline(always)]
    pub fn exponent_mask(self) -> u64 {
        ones(self.exponent_bits.into()) << self.mantissa_bits
    }

    /// The lowest positive number that is not denormal.
    #[inline(always)]
    pub fn least_normal(self) -> f64 {
        power_of_two(1 - self.bias())
    }

    /// The code of the highest finite number.
    #[inline(always)]
    pub fn highest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign_bit() - (1 << self.mantissa_bits) - 1,
            Specials::HighestIsNan => self.sign_bit() - 2,
            Specials::NegativeZeroIsNan | Specials::None => self.sign_bit() - 1,
        }
    }

    /// The value of the low bits of `code`. A NaN keeps its payload, and whether it signals.
    #[inline]
    pub fn decode(self, code: u64) -> f64 {
        if self == Layout::F64 {
            return f64::from_bits(code);
        }
        let sign = u64::from(code & self.sign_bit() != 0) << 63;
        let magnitude = code & (self.sign_bit() - 1);
        let mantissa = magnitude & ones(self.mantissa_bits());
        let aligned = mantissa << (52 - self.mantissa_bits);
        let widened = match self.exponent(code) {
            _ if magnitude > self.highest() => match self.specials {
                Specials::Ieee => f64::INFINITY.to_bits() | aligned,
                _ => f64::NAN.to_bits(),
            },
            0 if mantissa == 0 && sign != 0 && self.specials == Specials::NegativeZeroIsNan => {
                f64::NAN.to_bits()
            }
            0 => {
                let unit = power_of_two(1 - self.bias() - i32::from(self.mantissa_bits));
                (mantissa as f64 * unit).to_bits()
            }
            exponent => power_of_two(exponent - self.bias()).to_bits() | aligned,
        };
        f64::from_bits(sign | widened)
    }

    /// The code for `value`. With `saturates`, a finite value that is too large gives the highest
    /// number; otherwise it gives what an infinity does.
    pub fn encode(self, value: f64, rounding: Rounding, saturates: bool) -> u64 {
        if self == Layout::F64 {
            return value.to_bits();
        }
        let negative = value.is_sign_negative();
        // Scaled so that the last place counts 1, the magnitude is rounded as a whole number.
        let least = self.least_normal();
        let binade = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
        let binade = if binade > least { binade } else { least };
        let unit = power_of_two(self.mantissa_bits.into());
        let scale = unit.to_bits().wrapping_add(1.0_f64.to_bits());
        let scaled = value.abs() * f64::from_bits(scale.wrapping_sub(binade.to_bits()));
        let whole = match rounding {
            Rounding::Nearest => scaled.round_ties_even(),
            Rounding::Stochastic(random) => {
                let carries =
                    scaled - scaled.floor() >= 1.0 - f64::from(random) * power_of_two(-32);
                scaled.floor() + if carries { 1.0 } else { 0.0 }
            }
            _ if rounding.goes_away(negative) => scaled.ceil(),
            _ => scaled.floor(),
        };
        let steps = (whole + power_of_two(52)).to_bits() & ones(32);
        let below = (binade.to_bits() - least.to_bits()) >> (52 - self.mantissa_bits);
        let magnitude = below + steps;
        let is_large = magnitude as i64 > self.highest() as i64;
        let sign = if negative { self.sign_bit() } else { 0 };
        let lacks_sign = (magnitude == 0) & (self.specials == Specials::NegativeZeroIsNan);
        let finite = if is_large { self.highest() } else { magnitude };
        let finite = if lacks_sign { 0 } else { sign | finite };
        let is_special =
            !value.is_finite() | (is_large & rounding.may_overflow(negative) & !saturates);
        if is_special {
            self.special(value, sign)
        } else {
            finite
        }
    }

    /// [`Layout::encode`] for f32s, if the layout has 16 bits or fewer.
    #[inline(always)]
    pub fn narrower(self, saturates: bool) -> Narrower {
        let (sign, highest) = (self.sign_bit() as u32, self.highest() as u32);
        Narrower {
            kept: self.mantissa_bits(),
            least: (128 - self.bias()) as u32,
            sign,
            sign_of_zero: if self.specials == Specials::NegativeZeroIsNan {
                0
            } else {
                sign
            },
            highest,
            overflow: if saturates {
                highest
            } else {
                self.infinity() as u32
            },
            infinity: self.infinity() as u32,
            payload: if self.specials == Specials::Ieee {
                ones(self.mantissa_bits()) as u32
            } else {
                0
            },
        }
    }

    /// The code for a NaN, or else for an infinity.
    fn special(self, value: f64, sign: u64) -> u64 {
        let payload = (value.to_bits() & ones(52) | 1 << 51) >> (52 - self.mantissa_bits);
        let has_payload = value.is_nan() & (self.specials == Specials::Ieee);
        sign | self.infinity() | if has_payload { payload } else { 0 }
    }

    /// What an infinity becomes. Where -0 is the NaN, the code after the highest is that one.
    #[inline(always)]
    fn infinity(self) -> u64 {
        self.highest() + u64::from(self.specials != Specials::None)
    }

    /// 2 to the power that an 8-bit scale stands for.
    #[inline(always)]
    pub fn scale(code: u32) -> f64 {
        match code & 0xff {
            0xff => f64::NAN,
            exponent => power_of_two(exponent as i32 - 127),
        }
    }
}

/// A layout as plain dwords, so that loops that encode for it vectorise.
#[derive(Clone, Copy, Debug)]
pub struct Narrower {
    /// The bits of the mantissa.
    kept: u32,
    /// The exponent field that an f32 has for the least normal number.
    least: u32,
    sign: u32,
    sign_of_zero: u32,
    highest: u32,
    /// What a finite number is rounded up to, at most.
    overflow: u32,
    infinity: u32,
    payload: u32,
}

impl Narrower {
    #[inline(always)]
    pub fn encode(self, value: f32, rounding: Rounding) -> u32 {
        let (bits, negative) = (value.abs().to_bits(), value.is_sign_negative());
        let exponent = (bits >> 23).max(1);
        let significand = bits - ((exponent - 1) << 23);
        let shift = 23 - self.kept + self.least.saturating_sub(exponent);
        let cut =
            (exponent.saturating_sub(self.least) << self.kept) + significand.unbounded_shr(shift);
        let fraction = significand.unbounded_shl(32_u32.wrapping_sub(shift))
            | significand.unbounded_shr(shift.wrapping_sub(32));
        let is_inexact = (fraction != 0) | ((cut == 0) & (bits != 0));
        let rounded = match rounding {
            Rounding::Nearest => self.nearest(bits),
            Rounding::Stochastic(random) => cut + u32::from(fraction > !random),
            _ => cut + u32::from(rounding.goes_away(negative) & is_inexact),
        };
        let limit = if rounding.may_overflow(negative) {
            self.overflow
        } else {
            self.highest
        };
        let payload = if value.is_nan() {
            (bits | 1 << 22) >> (23 - self.kept)
        } else {
            0
        };
        let magnitude = match value.is_finite() {
            true => rounded.min(limit),
            false => self.infinity | payload & self.payload,
        };
        let sign = if magnitude == 0 {
            self.sign_of_zero
        } else {
            self.sign
        };
        magnitude | if negative { sign } else { 0 }
    }

    /// The nearest code for a magnitude, which may be past the highest. See [`narrow_half`].
    #[inline(always)]
    fn nearest(self, bits: u32) -> u32 {
        let dropped = 23 - self.kept;
        let shifter = (self.least + dropped) << 23;
        let denormal = (f32::from_bits(bits) + f32::from_bits(shifter))
            .to_bits()
            .wrapping_sub(shifter);
        let rebiased = bits.wrapping_sub((self.least - 1) << 23);
        let normal =
            rebiased.wrapping_add((1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
        if (bits as i32) < (self.least << 23) as i32 {
            denormal
        } else {
            normal
        }
    }
}

/// 2 to a power in the range of normal doubles.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The f16 in the low bits of `code`, without a branch, so that loops of it vectorise.
#[inline(always)]
pub fn widen_half(code: u32) -> f32 {
    const REBIAS: u32 = (127 - 15) << 23;
    let magnitude = code & 0x7fff;
    let widened = if magnitude >= 0x7c00 {
        magnitude << 13 | 0x7f80_0000
    } else if magnitude >= 0x400 {
        (magnitude << 13) + REBIAS
    } else {
        (magnitude as i32 as f32 / (1 << 24) as f32).to_bits()
    };
    f32::from_bits(widened | (code & 0x8000) << 16)
}

/// The nearest f16, likewise. Adding 0.5 has the host round at the last place of a denormal.
#[inline(always)]
pub fn narrow_half(value: f32) -> u32 {
    const REBIAS: u32 = (127 - 15) << 23;
    let magnitude = value.to_bits() & 0x7fff_ffff;
    let narrowed = if value.is_nan() {
        0x7e00 | magnitude >> 13 & 0x3ff
    } else if magnitude >= REBIAS + (1 << 23) {
        ((magnitude - REBIAS + 0xfff + (magnitude >> 13 & 1)) >> 13).min(0x7c00)
    } else {
        (value.abs() + 0.5).to_bits() - 0.5_f32.to_bits()
    };
    narrowed | value.to_bits() >> 16 & 0x8000
}

/// The nearest bf16, likewise.
#[inline(always)]
pub fn narrow_bfloat(value: f32) -> u32 {
    let bits = value.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    (if value.is_nan() {
        bits | 1 << 22
    } else {
        rounded
    }) >> 16
}

#[cfg(test)]
mod tests {
    use super::{Layout, Rounding::*, Tiny::*};

    #[test]
    fn singles_are_encoded_as_doubles_are() {
        let tiny = [Fp8, Bf8, Fp6, Bf6, Fp4].map(|tiny| [tiny.layout(false), tiny.layout(true)]);
        let others = [Layout::F16, Layout::BF16, Layout::E5M3];
        let mut random = fastrand::Rng::with_seed(1);
        for layout in tiny.into_iter().flatten().chain(others) {
            for _ in 0..20_000 {
                // Few low bits make for ties.
                let bits = random.u32(..) & !0 << random.u32(..24);
                let (single, double) = (f32::from_bits(bits), Layout::F32.decode(bits.into()));
                let saturates = random.bool();
                for rounding in [Nearest, Up, Down, TowardZero, Stochastic(random.u32(..))] {
                    assert_eq!(
                        u64::from(layout.narrower(saturates).encode(single, rounding)),
                        layout.encode(double, rounding, saturates),
                        "{bits:#x} {layout:?} {rounding:?}"
                    );
                }
            }
        }
    }
}
