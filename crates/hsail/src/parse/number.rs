//! Integer and floating-point literals, without their sign.

use super::scanner::{Scanner, leading};
use crate::fault::{Checked, Fault, Rule, quoted, require};
use crate::float::{DOUBLE, Float};
use crate::vocabulary::Alignment;

#[derive(Clone, Copy)]
pub enum Number {
    Integer(u64),
    /// A format and the bits of a value.
    Float(Float, u64),
}

fn is_decimal(byte: u8) -> bool {
    byte.is_ascii_digit()
}

fn is_hex(byte: u8) -> bool {
    byte.is_ascii_hexdigit()
}

/// The value of `digits`, if there are some, all are of that radix, and it fits.
#[inline]
fn value_of(digits: &[u8], radix: u32) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0_u64, |value, &digit| {
        let digit = char::from(digit).to_digit(radix)?;
        value.checked_mul(radix.into())?.checked_add(digit.into())
    })
}

/// The digits after a point at the start of `text`, and how many bytes they and the point fill.
fn fraction(text: &[u8], is_digit: fn(u8) -> bool) -> (&[u8], usize) {
    match text {
        [b'.', rest @ ..] => {
            let digits = leading(rest, is_digit);
            (digits, digits.len() + 1)
        }
        _ => (&[], 0),
    }
}

/// The exponent at the start of `text`, such as `e-3`, or nothing.
fn exponent(text: &[u8], letter: u8) -> &[u8] {
    let head = match text {
        [first, ..] if first.to_ascii_lowercase() != letter => return &[],
        [_, b'+' | b'-', b'0'..=b'9', ..] => 2,
        [_, b'0'..=b'9', ..] => 1,
        _ => return &[],
    };
    &text[..head + leading(&text[head..], is_decimal).len()]
}

impl Scanner<'_> {
    pub fn integer(&mut self) -> Checked<u64> {
        let start = self.start();
        if self.rest().first().is_some_and(u8::is_ascii_digit)
            && let Number::Integer(value) = self.number()?
        {
            return Ok(value);
        }
        self.position = start;
        Err(self.unexpected("an integer"))
    }

    /// An integer that fits a `T`.
    pub fn bounded_integer<T: TryFrom<u64>>(&mut self, noun: &str) -> Checked<T> {
        let start = self.start();
        let value = self.integer()?;
        let (place, bits) = (start..self.position, 8 * size_of::<T>());
        let too_large = |_| Rule::Syntax.broken(place, format!("{noun} must fit in {bits} bits"));
        T::try_from(value).map_err(too_large)
    }

    /// The `(N)` after `align`.
    pub fn alignment(&mut self) -> Checked<Alignment> {
        self.expect(b'(')?;
        let start = self.start();
        let Some(alignment) = Alignment::of(self.integer()?) else {
            let message = "an alignment is a power of two up to 256";
            return Err(Rule::Syntax.broken(start..self.position, message));
        };
        self.expect(b')')?;
        Ok(alignment)
    }

    /// Steps over a `+` or a `-`, and tells whether it was a `-`.
    #[inline]
    pub fn sign(&mut self) -> Option<bool> {
        let sign = self.peek().filter(|byte| matches!(byte, b'+' | b'-'))?;
        self.position += 1;
        Some(sign == b'-')
    }

    pub fn number(&mut self) -> Checked<Number> {
        self.peek();
        let parsed = match self.rest() {
            [b'0', b'x' | b'X', ..] => self.hexadecimal(),
            [b'0', letter, rest @ ..] if let Some(float) = Float::lettered(*letter) => {
                let digits = leading(rest, is_hex);
                let bits = value_of(digits, 16).filter(|_| digits.len() == float.digits());
                bits.map(|bits| (Number::Float(float, bits), 2 + digits.len()))
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.decimal(),
            _ => return Err(self.unexpected("a number")),
        };
        let (number, length) = parsed.ok_or_else(|| self.malformed())?;
        self.finish_token(length)?;
        Ok(number)
    }

    #[cold]
    fn malformed(&self) -> Box<Fault> {
        let is_part = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'.';
        let text = leading(self.rest(), is_part);
        let message = format!("the number {} is malformed or too large", quoted(text));
        Rule::Syntax.broken(self.position..self.position + text.len(), message)
    }

    /// The format that the letter at `length` asks for, and the length with that letter.
    fn float_suffix(&self, length: usize) -> (Float, usize) {
        let float = self.rest().get(length).copied().and_then(Float::lettered);
        float.map_or((DOUBLE, length), |float| (float, length + 1))
    }

    fn decimal(&self) -> Option<(Number, usize)> {
        let text = self.rest();
        let whole = leading(text, is_decimal);
        let mut length = whole.len() + fraction(&text[whole.len()..], is_decimal).1;
        length += exponent(&text[length..], b'e').len();
        if length == whole.len() {
            let radix = if whole[0] == b'0' { 8 } else { 10 };
            return Some((Number::Integer(value_of(whole, radix)?), length));
        }
        let digits = str::from_utf8(&text[..length]).ok()?;
        let (float, length) = self.float_suffix(length);
        Some((Number::Float(float, float.read_decimal(digits)?), length))
    }

    fn hexadecimal(&mut self) -> Option<(Number, usize)> {
        let text = self.rest();
        let whole = leading(&text[2..], is_hex);
        let (part, part_length) = fraction(&text[2 + whole.len()..], is_hex);
        let digits_end = 2 + whole.len() + part_length;
        let exponent = exponent(&text[digits_end..], b'p');
        if exponent.is_empty() || whole.is_empty() {
            let value = value_of(whole, 16).filter(|_| part_length == 0)?;
            return Some((Number::Integer(value), digits_end));
        }
        let power: i32 = str::from_utf8(&exponent[1..]).ok()?.parse().ok()?;
        let (mut mantissa, mut scale) = (0_u64, i64::from(power) - 4 * part.len() as i64);
        for digit in whole.iter().chain(part) {
            match mantissa >> 60 {
                0 => mantissa = mantissa << 4 | value_of(&[*digit], 16)?,
                _ => scale += 4,
            }
        }
        let (float, length) = self.float_suffix(digits_end + exponent.len());
        let (bits, is_subnormal) = float.read_hex(mantissa, scale);
        if is_subnormal {
            let message = "a subnormal number in this form gets the wrong value, as in HSAILasm; \
                write it in decimal or as its bits";
            let place = self.position..self.position + length;
            self.warnings.add(*Rule::Surprise.broken(place, message));
        }
        Some((Number::Float(float, bits), length))
    }

    /// The digits of a register, which follow its letter.
    #[inline]
    pub fn register_number(&mut self, start: usize) -> Checked<u16> {
        let digits = leading(self.rest(), is_decimal);
        let number = value_of(digits, 10).filter(|_| digits.len() == 1 || digits[0] != b'0');
        let number = number.and_then(|number| u16::try_from(number).ok());
        require!(
            number.is_some(),
            Syntax,
            start..self.position + digits.len(),
            "a register's number is from 0 to 65535, with no zero in front"
        );
        self.finish_token(digits.len())?;
        Ok(number.unwrap_or_default())
    }
}
