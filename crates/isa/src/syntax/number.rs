//! Numbers that need no reader of expressions: floats, and integers that stand alone.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;
use wavesmith_base::Cursor;

use super::{Evaluated, Expressions};

/// Takes a decimal or hexadecimal integer that no operator follows, and the blanks after it.
#[inline(always)]
pub(super) fn plain_integer(cursor: &mut Cursor) -> Option<i64> {
    let mut ahead = *cursor;
    let value = unsigned(&mut ahead)?;
    ahead.skip_blanks();
    let ends = matches!(ahead.peek(), b',' | b']' | b':' | b')') || ahead.at_statement_end();
    ends.then(|| *cursor = ahead).map(|()| value as i64)
}

#[inline(always)]
fn unsigned(cursor: &mut Cursor) -> Option<u64> {
    match cursor.peek().is_ascii_digit() {
        true => cursor.plain_number().or_else(|| long_decimal(cursor)),
        false => None,
    }
}

#[cold]
fn long_decimal(cursor: &mut Cursor) -> Option<u64> {
    let digits = cursor.name_bytes_or(b'_');
    let value = str::from_utf8(digits).ok()?.parse().ok();
    value.filter(|_| !digits.starts_with(b"0"))
}

/// Takes a float with its sign, and the blanks after it.
#[inline]
pub(super) fn float(cursor: &mut Cursor) -> Option<f64> {
    let mut ahead = *cursor;
    let negative = ahead.eat(b'-');
    let rest = ahead.text().get(ahead.position()..)?;
    let text = std::str::from_utf8(&rest[..float_length(rest)?]).ok()?;
    let magnitude = match text.parse::<f64>() {
        Ok(decimal) => decimal,
        Err(_) => f64::from_bits(text.parse::<Double>().ok()?.to_bits() as u64),
    };
    ahead.advance(text.len());
    ahead.skip_blanks();
    *cursor = ahead;
    Some(if negative { -magnitude } else { magnitude })
}

/// The length of the float that `text` starts with: digits with a point, an exponent or both.
#[inline]
fn float_length(text: &[u8]) -> Option<usize> {
    let is_hex = matches!(text, [b'0', b'x' | b'X', ..]);
    let (start, radix, exponent) = if is_hex { (2, 16, b'p') } else { (0, 10, b'e') };
    let after_digits = |from: usize, radix| {
        from + text[from..]
            .iter()
            .take_while(|&&byte| char::from(byte).is_digit(radix))
            .count()
    };
    let whole = after_digits(start, radix);
    let mut end = if text.get(whole) == Some(&b'.') {
        after_digits(whole + 1, radix)
    } else {
        whole
    };
    if whole == start && end <= whole + 1 {
        return None;
    }
    if text.get(end).map(u8::to_ascii_lowercase) == Some(exponent) {
        let signed = matches!(text.get(end + 1), Some(b'+' | b'-'));
        end = after_digits(end + 1 + usize::from(signed), 10);
    }
    // `.5x` is a name.
    let is_name = whole == 0
        && text
            .get(end)
            .is_some_and(|&byte| Cursor::continues_name(byte));
    (end > whole && !is_name).then_some(end)
}

/// Reads integers with a sign, and nothing else.
pub(super) struct PlainNumbers;

impl Expressions for PlainNumbers {
    fn expression(&mut self, cursor: &mut Cursor<'_>) -> Option<Evaluated> {
        let negative = cursor.eat(b'-');
        let value = unsigned(cursor)? as i64;
        cursor.skip_blanks();
        Some(Evaluated::Known(if negative {
            value.wrapping_neg()
        } else {
            value
        }))
    }

    fn term(&mut self, cursor: &mut Cursor<'_>) -> Option<Evaluated> {
        self.expression(cursor)
    }
}
