//! The text that a YAML scalar stands for, once quotes, escapes and line folding are undone.

use std::borrow::Cow;

use super::scanner::{Kind, Token, is_blank};
use super::{MetadataError, Result};

#[inline]
pub(super) fn of_token(yaml: &[u8], token: Token) -> Result<Cow<'_, [u8]>> {
    let start = token.start as usize;
    let raw = &yaml[start..token.end as usize];
    match (token.kind, raw) {
        (Kind::Plain, _) => Ok(Cow::Borrowed(raw.trim_ascii_end())),
        (Kind::Block(indent), _) => Ok(Cow::Owned(block(raw, indent.into()))),
        (Kind::Quoted, [quote, inner @ .., _]) => unfold(inner, Some(*quote), start + 1),
        _ => unfold(raw.trim_ascii_end(), None, start),
    }
}

fn unfold(raw: &[u8], quote: Option<u8>, offset: usize) -> Result<Cow<'_, [u8]>> {
    if memchr::memchr3(b'\n', b'\\', b'\'', raw).is_none() {
        return Ok(Cow::Borrowed(raw));
    }
    let mut text = Vec::with_capacity(raw.len());
    let mut rest = raw;
    loop {
        let taken = match (quote, rest) {
            (_, []) => return Ok(Cow::Owned(text)),
            (Some(b'\''), [b'\'', b'\'', ..]) => {
                text.push(b'\'');
                2
            }
            (Some(b'"'), [b'\\', code @ ..]) => {
                let offset = offset + raw.len() - rest.len();
                let unknown = || MetadataError::new(offset, "YAML has no such escape");
                1 + unescape(code, &mut text).ok_or_else(unknown)?
            }
            (_, [byte, ..]) if is_blank(*byte) => fold_blanks(rest, &mut text),
            (_, [byte, ..]) => {
                text.push(*byte);
                1
            }
        };
        rest = &rest[taken..];
    }
}

/// One line break reads as a space, and each further one as itself. Gives the length of the run.
fn fold_blanks(rest: &[u8], text: &mut Vec<u8>) -> usize {
    let length = rest.iter().take_while(|&&byte| is_blank(byte)).count();
    match memchr::memchr_iter(b'\n', &rest[..length]).count() {
        0 => text.extend_from_slice(&rest[..length]),
        1 => text.push(b' '),
        breaks => text.resize(text.len() + breaks - 1, b'\n'),
    }
    length
}

/// Appends what follows a backslash, and gives its length.
fn unescape(code: &[u8], text: &mut Vec<u8>) -> Option<usize> {
    let (character, length) = match *code.first()? {
        b'\n' => {
            let indentation = code[1..].iter().take_while(|byte| b" \t".contains(byte));
            return Some(1 + indentation.count());
        }
        b'x' => code_point(code, 2),
        b'u' => code_point(code, 4),
        b'U' => code_point(code, 8),
        letter => (named_escape(letter)?, 1),
    };
    text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(length)
}

fn code_point(code: &[u8], digit_count: usize) -> (char, usize) {
    let Some(digits) = code.get(1..=digit_count) else {
        return (char::REPLACEMENT_CHARACTER, code.len());
    };
    let append = |number: u32, &digit: &u8| Some(number << 4 | char::from(digit).to_digit(16)?);
    let character = digits.iter().try_fold(0, append).and_then(char::from_u32);
    (
        character.unwrap_or(char::REPLACEMENT_CHARACTER),
        1 + digit_count,
    )
}

fn named_escape(letter: u8) -> Option<char> {
    Some(match letter {
        b'0' => '\0',
        b'a' => '\x07',
        b'b' => '\x08',
        b't' => '\t',
        b'n' => '\n',
        b'v' => '\x0b',
        b'f' => '\x0c',
        b'r' => '\r',
        b'e' => '\x1b',
        b'N' => '\u{85}',
        b'_' => '\u{a0}',
        b'L' => '\u{2028}',
        b'P' => '\u{2029}',
        b' ' | b'\t' | b'"' | b'/' | b'\\' => letter.into(),
        _ => return None,
    })
}

/// The text of a scalar that begins with `|` or `>`.
fn block(raw: &[u8], indent: usize) -> Vec<u8> {
    let mut lines = raw
        .strip_suffix(b"\n")
        .unwrap_or(raw)
        .split(|&byte| byte == b'\n');
    let header = lines.next().unwrap_or_default();
    let header = header
        .split(|&byte| is_blank(byte))
        .next()
        .unwrap_or_default();
    let mut text = Vec::with_capacity(raw.len());
    let mut breaks = 0;
    for line in lines {
        if let Some(content) = line.get(indent..).filter(|content| !content.is_empty()) {
            if header.starts_with(b">") && breaks > 0 && !text.trim_ascii().is_empty() {
                breaks -= 1;
                if breaks == 0 {
                    text.push(if content.trim_ascii().is_empty() {
                        b'\n'
                    } else {
                        b' '
                    });
                }
            }
            text.resize(text.len() + breaks, b'\n');
            text.extend_from_slice(content);
            breaks = 0;
        }
        breaks += 1;
    }
    let kept = if header.contains(&b'+') {
        breaks
    } else {
        usize::from(!header.contains(&b'-') && !text.is_empty())
    };
    text.resize(text.len() + kept, b'\n');
    text
}
