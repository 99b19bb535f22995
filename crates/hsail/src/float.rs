//! Floating-point constants, between their bits and their text.
//!
//! Literals get the bits that HSAILasm gives them, which are not always the nearest.

use crate::types::Type;

/// One of the three binary formats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Float {
    pub data_type: Type,
    /// The letter of `0F3f800000` and of `1.0f`.
    pub letter: u8,
    fraction_bits: u32,
    bias: i64,
}

pub const HALF: Float = Float {
    data_type: Type::F16,
    letter: b'h',
    fraction_bits: 10,
    bias: 15,
};
pub const SINGLE: Float = Float {
    data_type: Type::F32,
    letter: b'f',
    fraction_bits: 23,
    bias: 127,
};
pub const DOUBLE: Float = Float {
    data_type: Type::F64,
    letter: b'd',
    fraction_bits: 52,
    bias: 1023,
};
const ALL: [Float; 3] = [HALF, SINGLE, DOUBLE];

impl Float {
    pub fn of(data_type: Type) -> Option<Float> {
        ALL.into_iter().find(|it| it.data_type == data_type)
    }

    pub fn lettered(letter: u8) -> Option<Float> {
        let letter = letter.to_ascii_lowercase();
        ALL.into_iter().find(|it| it.letter == letter)
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.data_type.bits() - 1)
    }

    /// How many hexadecimal digits its bits fill.
    pub fn digits(self) -> usize {
        2 * self.data_type.bytes()
    }

    fn infinity(self) -> u64 {
        (2 * self.bias as u64 + 1) << self.fraction_bits
    }

    /// The exponent, without its bias, and the fraction.
    fn split(self, bits: u64) -> (i64, u64) {
        let exponent = (bits & !self.sign_bit()) >> self.fraction_bits;
        (exponent as i64 - self.bias, self.fraction(bits))
    }

    fn fraction(self, bits: u64) -> u64 {
        bits & ((1 << self.fraction_bits) - 1)
    }

    fn join(self, exponent: i64, fraction: u64) -> u64 {
        ((exponent + self.bias) as u64) << self.fraction_bits | self.fraction(fraction)
    }

    pub fn is_finite(self, bits: u64) -> bool {
        bits & self.infinity() != self.infinity()
    }

    pub fn is_subnormal(self, bits: u64) -> bool {
        bits & self.infinity() == 0 && self.fraction(bits) != 0
    }

    /// The bits of an unsigned decimal literal, unless it is too large.
    pub fn read_decimal(self, digits: &str) -> Option<u64> {
        if self == DOUBLE {
            let value = digits.parse::<f64>().ok()?;
            return value.is_finite().then_some(value.to_bits());
        }
        let value = digits.parse::<f32>().ok().filter(|it| it.is_finite())?;
        let bits = u64::from(value.to_bits());
        Some(if self == HALF { halve(bits) } else { bits })
    }

    /// The bits of `mantissa` × 2^`scale`, cut off and not rounded, and whether the value is below
    /// the normal range. There HSAILasm shifts one place too few.
    pub fn read_hex(self, mantissa: u64, scale: i64) -> (u64, bool) {
        let Some(top) = mantissa.checked_ilog2() else {
            return (0, false);
        };
        let exponent = scale + i64::from(top);
        let significand = mantissa << (63 - top) >> (63 - self.fraction_bits);
        match -self.bias - exponent {
            _ if exponent > self.bias => (self.infinity(), false),
            ..0 => (self.join(exponent, significand), false),
            shift => (self.fraction(significand >> shift.min(63)), true),
        }
    }

    fn value(self, bits: u64) -> f64 {
        let magnitude = match self {
            DOUBLE => return f64::from_bits(bits),
            SINGLE => f32::from_bits(bits as u32).into(),
            _ => match self.split(bits) {
                (16, 0) => f64::INFINITY,
                (16, _) => f64::NAN,
                (-15, fraction) => fraction as f64 * 2_f64.powi(-24),
                (exponent, fraction) => (fraction + 1024) as f64 * 2_f64.powi(exponent as i32 - 10),
            },
        };
        let sign = if bits & self.sign_bit() == 0 {
            1.0
        } else {
            -1.0
        };
        f64::copysign(magnitude, sign)
    }

    fn suffix(self) -> &'static str {
        match self {
            HALF => "h",
            SINGLE => "f",
            _ => "",
        }
    }

    fn sign(self, bits: u64) -> &'static str {
        if bits & self.sign_bit() == 0 { "" } else { "-" }
    }

    /// A finite value in as few decimal digits as give it back.
    pub fn decimal(self, bits: u64) -> String {
        match self {
            DOUBLE => format!("{:?}", self.value(bits)),
            _ => format!("{:?}{}", self.value(bits) as f32, self.suffix()),
        }
    }

    /// Six decimal digits, as C's `%#g` gives them.
    pub fn six_digits(self, bits: u64) -> String {
        let value = self.value(bits).abs();
        let scientific = format!("{value:.5e}");
        let (sign, magnitude) = match scientific.split_once('e') {
            Some((digits, exponent)) => {
                let magnitude = match exponent.parse().unwrap_or(0_i32) {
                    5 => format!("{value:.0}."),
                    exponent @ -4..5 => format!("{value:.0$}", (5 - exponent) as usize),
                    exponent => format!("{digits}e{exponent:+03}"),
                };
                (self.sign(bits), magnitude)
            }
            None if value.is_nan() && self == HALF => ("-", "nan".to_owned()),
            None => (self.sign(bits), scientific.to_lowercase()),
        };
        format!("{sign}{magnitude}{}", self.suffix())
    }

    /// The form of C99. HSAILasm `drops_zeros` after the point of a normal number.
    pub fn hex(self, bits: u64, drops_zeros: bool) -> String {
        let (sign, suffix) = (self.sign(bits), self.suffix());
        if bits & !self.sign_bit() == 0 {
            return format!("{sign}0.0{suffix}");
        }
        let (exponent, fraction) = self.split(bits);
        let is_normal = !self.is_subnormal(bits);
        let all_digits = format!("{:016X}", fraction << (64 - self.fraction_bits));
        let mut digits = all_digits.trim_end_matches('0');
        if is_normal && drops_zeros {
            digits = digits.trim_start_matches('0');
        }
        let whole = u8::from(is_normal);
        format!("{sign}0x{whole}.{digits:0<1}p{exponent}{suffix}")
    }
}

/// The half that is nearest to a positive single. A tie goes up.
fn halve(single: u64) -> u64 {
    let (exponent, fraction) = SINGLE.split(single);
    if exponent > HALF.bias {
        return HALF.infinity();
    }
    // One bit is kept to round by, and a carry out of the fraction raises the exponent.
    let extra_bits = i64::from(SINGLE.fraction_bits - HALF.fraction_bits - 1);
    let lowest = 1 - HALF.bias;
    let shift = (extra_bits + (lowest - exponent).max(0)).min(63);
    let significand = (((fraction | 1 << SINGLE.fraction_bits) >> shift) + 1) >> 1;
    (((exponent.max(lowest) - lowest) as u64) << HALF.fraction_bits) + significand
}
