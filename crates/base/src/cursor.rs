//! A reading position in assembly text.
//!
//! There is no token stream: parsers look at the next byte and take what they expect. The end
//! of the text reads as a line end, so no parser needs a separate test for it.

use wide::u8x16;

/// A position in borrowed source bytes. Copy it to look ahead.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    text: &'a [u8],
    position: usize,
}

const NAME_START: u8 = 1;
const NAME_PART: u8 = 2;

static BYTE_CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < 256 {
        classes[index] = match index as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => NAME_START | NAME_PART,
            b'0'..=b'9' | b'$' | b'?' => NAME_PART,
            _ => 0,
        };
        index += 1;
    }
    classes
};

impl<'a> Cursor<'a> {
    /// A cursor at byte `position` of `text`.
    #[inline]
    pub fn new(text: &'a [u8], position: usize) -> Self {
        Cursor { text, position }
    }

    /// Whether a name can begin with `byte`.
    #[inline]
    pub fn starts_name(byte: u8) -> bool {
        BYTE_CLASSES[usize::from(byte)] & NAME_START != 0
    }

    /// Whether `byte` can stand inside a name.
    #[inline]
    pub fn continues_name(byte: u8) -> bool {
        BYTE_CLASSES[usize::from(byte)] & NAME_PART != 0
    }

    /// The whole text, including what has been read.
    #[inline]
    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// The offset of the next byte.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The next byte.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    /// The byte that is `distance` past the next one.
    #[inline]
    pub fn peek_at(&self, distance: usize) -> u8 {
        *self.text.get(self.position + distance).unwrap_or(&b'\n')
    }

    /// Moves past `count` bytes.
    #[inline]
    pub fn advance(&mut self, count: usize) {
        self.position += count;
    }

    /// Moves past spaces, tabs and block comments. It stops at a block comment that never ends.
    #[inline(always)]
    pub fn skip_blanks(&mut self) {
        // There is nearly always one space or none.
        self.position += usize::from(self.peek() == b' ');
        if matches!(self.peek(), b' ' | b'\t' | b'/') {
            self.position = self.after_blanks();
        }
    }

    #[inline(never)]
    fn after_blanks(mut self) -> usize {
        loop {
            match self.peek() {
                b' ' if self.peek_at(1) == b' ' => {
                    self.position += space_count(&self.text[self.position..])
                }
                b' ' | b'\t' => self.position += 1,
                b'/' if self.peek_at(1) == b'*' => {
                    match comment_length(&self.text[self.position..]) {
                        Some(length) => self.position += length,
                        None => return self.position,
                    }
                }
                _ => return self.position,
            }
        }
    }

    /// Whether a line end or a line comment is next.
    #[inline]
    pub fn at_statement_end(&self) -> bool {
        match self.peek() {
            b'\n' | b'\r' | b';' => true,
            b'/' => self.peek_at(1) == b'/',
            _ => false,
        }
    }

    /// Takes `byte` and the blanks after it, if it is next.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.position += 1;
            self.skip_blanks();
        }
        found
    }

    /// Takes the commonest kind of number, a short decimal one with no suffix, but not the blanks
    /// after it.
    #[inline(always)]
    pub fn short_decimal(&mut self) -> Option<u64> {
        const SAFE_DIGITS: usize = 18;
        let (mut value, mut length) = (0, 0);
        while let digit @ b'0'..=b'9' = self.peek_at(length)
            && length < SAFE_DIGITS
        {
            value = value * 10 + u64::from(digit - b'0');
            length += 1;
        }
        let is_octal = length > 1 && self.peek() == b'0';
        if length == 0 || is_octal || Self::continues_name(self.peek_at(length)) {
            return None;
        }
        self.position += length;
        Some(value)
    }

    /// Takes the name that is next, but not the blanks after it. Empty if there is none.
    #[inline]
    pub fn name(&mut self) -> &'a [u8] {
        match Self::starts_name(self.peek()) {
            true => self.name_bytes_or(b'_'),
            false => &[],
        }
    }

    /// Takes bytes for as long as they can stand inside a name or are `extra`.
    #[inline(always)]
    pub fn name_bytes_or(&mut self, extra: u8) -> &'a [u8] {
        let rest = self.text.get(self.position..).unwrap_or_default();
        let length = match rest.first_chunk().map(|window| name_length(window, extra)) {
            Some(length @ ..WINDOW) => length,
            _ => long_name_length(rest, extra),
        };
        self.position += length;
        &rest[..length]
    }
}

/// The length of the block comment that `text` starts with, if it ends.
fn comment_length(text: &[u8]) -> Option<usize> {
    Some(memchr::memmem::find(&text[2..], b"*/")? + 4)
}

/// How many of the spaces that `text` starts with can be passed in one step.
#[inline]
fn space_count(text: &[u8]) -> usize {
    let Some(window) = text.first_chunk::<WINDOW>() else {
        return 1;
    };
    let mut spaces = 0;
    for (index, &chunk) in window.as_chunks::<16>().0.iter().enumerate() {
        spaces |= u8x16::from_array(chunk)
            .simd_eq(u8x16::splat(b' '))
            .to_bitmask()
            << (16 * index);
    }
    spaces.trailing_ones() as usize
}

/// Most names are shorter than this, and are measured with no branch to mispredict.
const WINDOW: usize = 32;

#[inline(always)]
fn name_length(window: &[u8; WINDOW], extra: u8) -> usize {
    let mut in_name = 0;
    for (index, &chunk) in window.as_chunks::<16>().0.iter().enumerate() {
        let bytes = u8x16::from_array(chunk);
        let is = |byte| bytes.simd_eq(u8x16::splat(byte));
        let within = |bytes: u8x16, first: u8, last: u8| {
            let distance = bytes - u8x16::splat(first);
            distance.min(u8x16::splat(last - first)).simd_eq(distance)
        };
        let letters = within(bytes | u8x16::splat(b'a' - b'A'), b'a', b'z');
        let signs = is(b'_') | is(b'.') | is(b'$') | is(b'?') | is(extra);
        in_name |= (letters | within(bytes, b'0', b'9') | signs).to_bitmask() << (16 * index);
    }
    in_name.trailing_ones() as usize
}

#[inline(never)]
fn long_name_length(text: &[u8], extra: u8) -> usize {
    let belongs = |&&byte: &&u8| Cursor::continues_name(byte) || byte == extra;
    text.iter().take_while(belongs).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_ends_at_the_same_bytes_wherever_they_stand() {
        for byte in 0..=u8::MAX {
            for place in [1, 15, 16, 31, 32, 39] {
                let mut text = [b'a'; 40];
                text[place] = byte;
                let belongs = byte.is_ascii_alphanumeric() || b"_.$?".contains(&byte);
                let length = if belongs { text.len() } else { place };
                assert_eq!(Cursor::new(&text, 0).name().len(), length);
            }
        }
    }
}
