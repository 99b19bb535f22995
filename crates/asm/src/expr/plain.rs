//! The commonest expressions, read without recursion: sums of products of numbers and constants.
//!
//! Nothing here changes a symbol, so after `None` the text can be read again. Each function gives
//! a value and how many bytes it took.

use std::num::NonZeroUsize;

use wavesmith_base::Cursor;

use crate::lexer;
use crate::memo::Memo;
use crate::names::NameId;
use crate::symbols::Symbols;

type Reading = Option<(i64, NonZeroUsize)>;

/// Reads up to the first byte that is neither blank nor part of such a sum.
#[inline(never)]
pub(crate) fn sum(text: &[u8], symbols: &Symbols, memo: &mut Memo) -> Reading {
    offset_constant(text, symbols, memo).or_else(|| any_sum(text, symbols, memo))
}

/// What stands in most brackets: a number or a constant, with numbers added and no blanks.
#[inline(always)]
fn offset_constant(text: &[u8], symbols: &Symbols, memo: &mut Memo) -> Reading {
    let mut cursor = Cursor::new(text, 0);
    let mut sum = if Cursor::starts_name(cursor.peek()) {
        let (name, length) = symbols.names.guess_word(text)?;
        cursor.advance(length);
        value_of(name, symbols, memo)?
    } else {
        cursor.few_digits()?.cast_signed()
    };
    while cursor.peek() == b'+' {
        cursor.advance(1);
        sum = sum.wrapping_add_unsigned(cursor.few_digits()?);
    }
    let length = NonZeroUsize::new(cursor.position())?;
    matches!(cursor.peek(), b']' | b':' | b',').then_some((sum, length))
}

#[inline(never)]
fn any_sum(text: &[u8], symbols: &Symbols, memo: &mut Memo) -> Reading {
    let mut cursor = Cursor::new(text, 0);
    let (mut sum, mut product) = (0i64, 1i64);
    loop {
        let factor = match cursor.peek() {
            b'0'..=b'9' => cursor.plain_number()?.cast_signed(),
            b'-' => {
                cursor.advance(1);
                cursor.plain_number()?.cast_signed().wrapping_neg()
            }
            _ => {
                let (value, length) = constant(lexer::rest(&cursor), symbols, memo)?;
                cursor.advance(length.get());
                value
            }
        };
        product = product.wrapping_mul(factor);
        cursor.skip_blanks();
        match cursor.peek() {
            b'+' => (sum, product) = (sum.wrapping_add(product), 1),
            b'-' => (sum, product) = (sum.wrapping_add(product), -1),
            b'*' => {}
            _ => break,
        }
        cursor.advance(1);
        cursor.skip_blanks();
    }
    let length = NonZeroUsize::new(cursor.position())?;
    Some((sum.wrapping_add(product), length))
}

/// Reads a name that stands for a number.
#[inline(never)]
pub(super) fn constant(text: &[u8], symbols: &Symbols, memo: &mut Memo) -> Reading {
    if !Cursor::starts_name(*text.first()?) {
        return None;
    }
    let (name, length) = symbols.names.find_word(text)?;
    Some((value_of(name, symbols, memo)?, NonZeroUsize::new(length)?))
}

#[inline(always)]
fn value_of(name: NameId, symbols: &Symbols, memo: &mut Memo) -> Option<i64> {
    let value = symbols.constant(name)?;
    memo.note_read(name, value);
    Some(value)
}
