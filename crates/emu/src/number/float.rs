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

    /// `code`, or a zero of its sign if it is denormal.
    #[inline(always)]
    pub fn flush(self, code: u64) -> u64 {
        if self.exponent(code) == 0 {
            code & self.sign_bit()
        } else {
            code
        }
    }

    /// The lowest positive number that is not denormal.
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
    #[inline]
    pub fn encode(self, value: f64, rounding: Rounding, saturates: bool) -> u64 {
        if self == Layout::F64 {
            return value.to_bits();
        }
        let negative = value.is_sign_negative();
        let sign = if negative { self.sign_bit() } else { 0 };
        if !value.is_finite() {
            return self.special(value, sign);
        }
        let away = rounding
            == if negative {
                Rounding::Down
            } else {
                Rounding::Up
            };
        let (truncated, rest) = self.truncate(value.abs());
        let increases = match rounding {
            Rounding::Nearest => rest > 1 << 63 || (rest == 1 << 63 && truncated & 1 != 0),
            Rounding::Stochastic(random) => ((rest >> 32) as u32).checked_add(random).is_none(),
            _ => away && rest != 0,
        };
        let magnitude = truncated + u64::from(increases);
        if magnitude > self.highest() {
            let may_overflow =
                away || matches!(rounding, Rounding::Nearest | Rounding::Stochastic(_));
            return match may_overflow && !saturates {
                true => self.special(f64::INFINITY, sign),
                false => sign | self.highest(),
            };
        }
        let lacks_sign = magnitude == 0 && self.specials == Specials::NegativeZeroIsNan;
        if lacks_sign { 0 } else { sign | magnitude }
    }

    /// The code at or below `magnitude`, and what is left as a fraction of the last place.
    #[inline(always)]
    fn truncate(self, magnitude: f64) -> (u64, u64) {
        let stored = Layout::F64.exponent(magnitude.to_bits());
        let significand = magnitude.to_bits() & ones(52) | u64::from(stored != 0) << 52;
        let above_least = stored - 1023 + self.bias() - 1;
        let shift = 52 - self.mantissa_bits() + (-above_least).max(0) as u32;
        if shift >= 64 {
            let rest = significand.checked_shr(shift - 64).unwrap_or(0);
            return (0, rest | u64::from(significand != 0));
        }
        let base = (above_least.max(0) as u64) << self.mantissa_bits;
        (base + (significand >> shift), significand << (64 - shift))
    }

    fn special(self, value: f64, sign: u64) -> u64 {
        match self.specials {
            Specials::Ieee => {
                let payload = (value.to_bits() & ones(52)) >> (52 - self.mantissa_bits);
                let quiet = u64::from(value.is_nan()) << (self.mantissa_bits - 1);
                sign | (self.highest() + 1) | payload | quiet
            }
            Specials::HighestIsNan => sign | (self.highest() + 1),
            Specials::NegativeZeroIsNan => self.sign_bit(),
            Specials::None => sign | self.highest(),
        }
    }

    /// 2 to the power that an 8-bit scale stands for.
    pub fn scale(code: u32) -> f64 {
        match code & 0xff {
            0xff => f64::NAN,
            exponent => power_of_two(exponent as i32 - 127),
        }
    }
}

/// 2 to a power in the range of normal doubles.
#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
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
