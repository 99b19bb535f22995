//! What type a YAML scalar has. LLVM decides by the text alone, quoted or not: `'12'` is a
//! number, `010` is 8, and whatever C's `strtod` reads to the end is a float, even `''`.

use std::borrow::Cow;

use super::value::Value;

/// The value of a scalar that has no tag.
#[inline]
pub(super) fn untagged(text: Cow<'_, [u8]>) -> Value<'_> {
    non_string(&text).unwrap_or(Value::String(text))
}

/// The value of a scalar with a tag such as `!str`, or `None` if the text does not suit the tag.
pub(super) fn tagged<'a>(text: Cow<'a, [u8]>, tag: &[u8]) -> Option<Value<'a>> {
    match tag {
        b"" | b"!" | b"!!str" => Some(untagged(text)),
        b"!int" => integer(&text),
        b"!float" => float(&text).map(Value::Float),
        b"!bool" => boolean_word(&text).map(Value::Boolean),
        b"!nil" => Some(Value::Nil),
        _ => Some(Value::String(text)),
    }
}

/// The number or boolean that untagged text stands for.
#[inline]
pub(super) fn non_string(text: &[u8]) -> Option<Value<'static>> {
    match text {
        b"true" => Some(Value::Boolean(true)),
        b"false" => Some(Value::Boolean(false)),
        [b'i' | b'I', b'n' | b'N', ..] | [b'n' | b'N', b'a' | b'A', ..] => {
            float(text).map(Value::Float)
        }
        // Most text is a key such as `.name`, or a word.
        [b'.', b'A'..=b'z', ..] | [b'A'..=b'z', ..] => None,
        _ => integer(text).or_else(|| float(text).map(Value::Float)),
    }
}

fn boolean_word(text: &[u8]) -> Option<bool> {
    match text {
        b"y" | b"Y" | b"yes" | b"Yes" | b"YES" | b"on" | b"On" | b"ON" => Some(true),
        b"n" | b"N" | b"no" | b"No" | b"NO" | b"off" | b"Off" | b"OFF" => Some(false),
        b"true" | b"True" | b"TRUE" => Some(true),
        b"false" | b"False" | b"FALSE" => Some(false),
        _ => None,
    }
}

fn integer(text: &[u8]) -> Option<Value<'static>> {
    match text.strip_prefix(b"-") {
        Some(digits) => 0i64
            .checked_sub_unsigned(magnitude(digits)?)
            .map(Value::Signed),
        None => magnitude(text).map(Value::Unsigned),
    }
}

fn magnitude(text: &[u8]) -> Option<u64> {
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', b'o', digits @ ..] => (8, digits),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let append = |number: u64, &digit: &u8| {
        let digit = char::from(digit).to_digit(radix)?;
        number.checked_mul(radix.into())?.checked_add(digit.into())
    };
    digits
        .iter()
        .try_fold(0, append)
        .filter(|_| !digits.is_empty())
}

fn float(text: &[u8]) -> Option<f64> {
    // To C, the text ends at a zero byte.
    let text = text.split(|&byte| byte == 0).next()?;
    if text.is_empty() {
        return Some(0.0);
    }
    let text = str::from_utf8(text).ok()?.to_ascii_lowercase();
    let text = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let size = if let Some(digits) = unsigned.strip_prefix("0x") {
        hexadecimal_float(digits)?
    } else if let Some(rest) = unsigned.strip_prefix("nan(") {
        nan_with_payload(rest.strip_suffix(')')?)?
    } else {
        text.parse::<f64>().ok()?.abs()
    };
    Some(if text.starts_with('-') { -size } else { size })
}

fn nan_with_payload(payload: &str) -> Option<f64> {
    let is_word = payload
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let bits = magnitude(payload.as_bytes()).unwrap_or(0) & ((1 << 51) - 1);
    is_word.then_some(f64::from_bits(0x7ff8 << 48 | bits))
}

/// The value of text such as `1.8p3`.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // A digit past the precision matters only to rounding.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    // Two steps, since the power of two alone may be out of range.
    let exponent = exponent.clamp(-2000, 2000) as i32;
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}
