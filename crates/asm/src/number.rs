//! Integer, character and floating-point constants.

use rustc_apfloat::Float;
use wavesmith_base::Cursor;

use crate::lexer;
use crate::report::{Mistake, Outcome, quoted};

/// Reads an integer or a character constant, but not the blanks after it.
pub(crate) fn wide_integer(cursor: &mut Cursor<'_>) -> Outcome<u128> {
    let start = cursor.position();
    let (radix, prefix) = match lexer::rest(cursor) {
        [b'\'', ..] => return character(cursor).map(u128::from),
        [b'0', b'x' | b'X', ..] => (16, 2),
        [b'0', b'b' | b'B', b'0'..=b'9', ..] => (2, 2),
        [b'0', ..] => (8, 0),
        [b'1'..=b'9', ..] => (10, 0),
        _ => return Err(lexer::expected(cursor, "an integer")),
    };
    cursor.advance(prefix);
    let mut value = (cursor.peek().is_ascii_hexdigit()).then_some(0u128);
    while let Some(digit) = char::from(cursor.peek()).to_digit(radix.max(10)) {
        let shifted = value.and_then(|value| value.checked_mul(radix.into()));
        value = shifted.and_then(|value| value.checked_add(digit.into()));
        value = value.filter(|_| digit < radix);
        cursor.advance(1);
    }
    for suffix in b"ull" {
        cursor.advance(cursor.peek().eq_ignore_ascii_case(suffix).into());
    }
    value.ok_or_else(|| {
        let mistake = invalid(start, cursor, "is no valid number");
        match radix {
            8 => mistake.with_note("a number that starts with 0 is octal"),
            _ => mistake,
        }
    })
}

/// As [`wide_integer`], for a value that fits 64 bits.
pub(crate) fn integer(cursor: &mut Cursor<'_>) -> Outcome<i64> {
    let start = cursor.position();
    match u64::try_from(wide_integer(cursor)?) {
        Ok(value) => Ok(value as i64),
        Err(_) => Err(invalid(start, cursor, "does not fit in 64 bits")),
    }
}

fn character(cursor: &mut Cursor<'_>) -> Outcome<u64> {
    let (byte, length) = match *lexer::rest(cursor) {
        [_, b'\\', letter, b'\'', ..] => (lexer::control_character(letter).unwrap_or(letter), 4),
        [_, byte, b'\'', ..] if byte != b'\\' => (byte, 3),
        _ => {
            let start = cursor.position();
            let message = "single quotes hold exactly one character";
            return Err(Mistake::new(start..start + 1, "syntax", message));
        }
    };
    cursor.advance(length);
    Ok(byte as i8 as u64)
}

/// Whether the number that is next has a fraction or an exponent.
pub(crate) fn at_real(cursor: &Cursor<'_>) -> bool {
    let after = |text: &[u8], is_digit: fn(&u8) -> bool| {
        let next = text.iter().find(|byte| !is_digit(byte));
        next.map(u8::to_ascii_lowercase)
    };
    match lexer::rest(cursor) {
        [b'0', b'x' | b'X', digits @ ..] => {
            matches!(after(digits, u8::is_ascii_hexdigit), Some(b'.' | b'p'))
        }
        [b'0', next, ..] => *next == b'.',
        digits => matches!(after(digits, u8::is_ascii_digit), Some(b'.' | b'e')),
    }
}

/// Reads a decimal or hexadecimal floating-point number with no sign, but not the blanks after it.
pub(crate) fn real<F: Float>(cursor: &mut Cursor<'_>) -> Outcome<F> {
    let start = cursor.position();
    let is_hexadecimal = cursor.peek_at(1).eq_ignore_ascii_case(&b'x');
    let exponent = if is_hexadecimal { b'p' } else { b'e' };
    let word = lexer::word(cursor);
    if word.last().map(u8::to_ascii_lowercase) == Some(exponent)
        && matches!(cursor.peek(), b'+' | b'-')
    {
        cursor.advance(1);
        lexer::word(cursor);
    }
    let text = String::from_utf8_lossy(&cursor.text()[start..cursor.position()]);
    // The time to convert grows with the square of the length.
    const LONGEST: usize = 10_000;
    let value = (text.len() <= LONGEST).then(|| text.parse().ok()).flatten();
    value.ok_or_else(|| invalid(start, cursor, "is no valid floating-point number"))
}

#[cold]
fn invalid(start: usize, cursor: &Cursor<'_>, complaint: &str) -> Mistake {
    let range = lexer::since(start, cursor);
    let message = format!("{} {complaint}", quoted(&cursor.text()[range.clone()]));
    Mistake::new(range, "number", message)
}
