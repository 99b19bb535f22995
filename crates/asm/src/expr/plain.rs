//! The commonest expressions, read without recursion: sums of products of numbers and constants.

use std::num::NonZeroUsize;

use wavesmith_base::Cursor;

use crate::lexer;
use crate::memo::Memo;
use crate::symbols::Symbols;

/// Reads up to the first byte that is no part of such a sum. It changes no symbol, so after
/// `None` the text can be read again.
#[inline(never)]
pub(crate) fn sum(start: &mut Cursor<'_>, symbols: &Symbols, memo: &mut Memo) -> Option<i64> {
    let cursor = &mut { *start };
    let (mut sum, mut product) = (0i64, 1i64);
    loop {
        let factor = match cursor.peek() {
            b'0'..=b'9' => cursor.plain_number()?.cast_signed(),
            b'-' => {
                cursor.advance(1);
                cursor.plain_number()?.cast_signed().wrapping_neg()
            }
            _ => {
                let (value, length) = constant(lexer::rest(cursor), symbols, memo)?;
                cursor.advance(length.get());
                value
            }
        };
        product = product.wrapping_mul(factor);
        // Inside brackets there is seldom a blank, and a test costs less than a skip.
        if !matches!(cursor.peek(), b'+' | b']' | b':' | b',') {
            cursor.skip_blanks();
        }
        match cursor.peek() {
            b'+' => (sum, product) = (sum.wrapping_add(product), 1),
            b'-' => (sum, product) = (sum.wrapping_add(product), -1),
            b'*' => {}
            _ => {
                *start = *cursor;
                return Some(sum.wrapping_add(product));
            }
        }
        cursor.advance(1);
        if !cursor.peek().is_ascii_digit() {
            cursor.skip_blanks();
        }
    }
}

/// The value and the length of the name that `text` starts with, if that stands for a number.
#[inline(never)]
pub(super) fn constant(
    text: &[u8],
    symbols: &Symbols,
    memo: &mut Memo,
) -> Option<(i64, NonZeroUsize)> {
    if !Cursor::starts_name(*text.first()?) {
        return None;
    }
    let (name, length) = symbols.names.find_word(text)?;
    let value = symbols.constant(name)?;
    memo.note_read(name, value);
    Some((value, NonZeroUsize::new(length)?))
}
