//! Words, names, strings and punctuation. The parser asks for what it expects next.
//!
//! Comments are not skipped: in HSAIL they are statements, and BRIG keeps them.

use std::ops::Range;

use crate::brig::{continues_name, is_name};
use crate::fault::{Checked, Fault, Faults, Rule, quoted, require};
use crate::vocabulary::Vocabulary;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Scanner<'a> {
    text: &'a [u8],
    pub position: usize,
    pub warnings: Faults,
}

/// A name with its sigil.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a [u8],
    start: usize,
}

impl Name<'_> {
    pub fn place(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

/// The start of `text` whose bytes all satisfy `belongs`.
#[inline]
pub fn leading(text: &[u8], belongs: impl Fn(u8) -> bool) -> &[u8] {
    let length = text.iter().position(|&byte| !belongs(byte));
    &text[..length.unwrap_or(text.len())]
}

fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Scanner<'a> {
        let rest = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        Scanner {
            text,
            position: text.len() - rest.len(),
            warnings: Faults::unlimited(),
        }
    }

    /// What is left, with any space before it.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    /// What has been read from `start` on.
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.text[start..self.position]
    }

    /// Skips space and gives the next byte.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.position)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.position += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Skips space and gives the position of the next token.
    #[inline]
    pub fn start(&mut self) -> usize {
        self.peek();
        self.position
    }

    #[inline]
    pub fn eat(&mut self, mark: u8) -> bool {
        let is_there = self.peek() == Some(mark);
        self.position += usize::from(is_there);
        is_there
    }

    #[inline]
    pub fn expect(&mut self, mark: u8) -> Checked {
        match self.eat(mark) {
            true => Ok(()),
            false => Err(self.unexpected(&quoted([mark]))),
        }
    }

    /// The error for finding something other than `expected`.
    #[cold]
    pub fn unexpected(&mut self, expected: &str) -> Box<Fault> {
        let start = self.start();
        let (length, found) = match self.rest() {
            [] => (0, "the end of the file".to_owned()),
            [b'/', b'/' | b'*', ..] => (
                2,
                "a comment, which can only stand between statements".into(),
            ),
            [b'$' | b'%' | b'&' | b'@', rest @ ..] => {
                self.token(1 + leading(rest, continues_name).len())
            }
            rest => self.token(leading(rest, continues_word).len().max(1)),
        };
        let message = format!("expected {expected}, found {found}");
        Rule::Syntax.broken(start..start + length, message)
    }

    fn token(&self, length: usize) -> (usize, String) {
        (length, quoted(&self.rest()[..length]))
    }

    /// Steps over a token of `length` bytes that ends in a letter or a digit.
    #[inline]
    pub fn finish_token(&mut self, length: usize) -> Checked {
        self.position += length;
        match self.rest().first() {
            Some(&next) if continues_name(next) || b"&%$@\"".contains(&next) => {
                Err(self.run_together(next))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn run_together(&self, next: u8) -> Box<Fault> {
        let message = format!("expected a space or punctuation before {}", quoted([next]));
        Rule::Syntax.broken(self.position..self.position + 1, message)
    }

    /// The letters, digits and underscores that come next.
    #[inline]
    pub fn peek_word(&mut self) -> &'a [u8] {
        self.peek();
        leading(self.rest(), continues_word)
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> Checked<bool> {
        let is_there = self.peek_word() == keyword.as_bytes();
        if is_there {
            self.finish_token(keyword.len())?;
        }
        Ok(is_there)
    }

    /// One of the words of `V`.
    pub fn choice<V: Vocabulary>(&mut self, noun: &str) -> Checked<V> {
        let word = self.peek_word();
        let Some(value) = V::from_name(word) else {
            return Err(self.unexpected(&format!("{noun} ({})", V::choices())));
        };
        self.finish_token(word.len())?;
        Ok(value)
    }

    /// A name that starts with one of `sigils`.
    #[inline]
    pub fn name(&mut self, sigils: &[u8]) -> Checked<Name<'a>> {
        let (start, rest) = (self.start(), self.rest());
        let text = match rest {
            [sigil, tail @ ..] if sigils.contains(sigil) => {
                &rest[..=leading(tail, continues_name).len()]
            }
            _ => &[],
        };
        if !is_name(text) {
            return Err(
                self.unexpected(&format!("a name that starts with {}", quoted(&sigils[..1])))
            );
        }
        self.finish_token(text.len())?;
        Ok(Name { text, start })
    }

    /// The text between `opening`, which comes next, and `closing`.
    pub fn enclosed(&mut self, opening: &str, closing: &str) -> Checked<&'a [u8]> {
        let start = self.start();
        let inside = &self.rest()[opening.len()..];
        let Some(length) = memchr::memmem::find(inside, closing.as_bytes()) else {
            let message = format!("this `{opening}` has no `{closing}`");
            return Err(Rule::Syntax.broken(start..start + opening.len(), message));
        };
        self.position += opening.len() + length + closing.len();
        Ok(&inside[..length])
    }

    /// All up to the end of the line.
    #[inline]
    pub fn rest_of_line(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    /// One string, or several side by side.
    pub fn string(&mut self) -> Checked<Vec<u8>> {
        let mut bytes = Vec::new();
        if self.peek() != Some(b'"') {
            return Err(self.unexpected("a string"));
        }
        while self.eat(b'"') {
            let start = self.position - 1;
            loop {
                let plain = leading(self.rest(), |byte| !b"\"\\\r\n".contains(&byte));
                bytes.extend_from_slice(plain);
                self.position += plain.len();
                match self.rest().first() {
                    Some(b'"') => break,
                    Some(b'\\') => bytes.push(self.escape()?),
                    _ => {
                        return Err(Rule::Syntax
                            .broken(start..self.position, "the string does not end on its line"));
                    }
                }
            }
            self.position += 1;
        }
        Ok(bytes)
    }

    fn escape(&mut self) -> Checked<u8> {
        let start = self.position;
        let rest = &self.rest()[1..];
        let digits = |text: &[u8], radix: u32, most: usize| {
            let digits = text
                .iter()
                .take(most)
                .map_while(|&it| char::from(it).to_digit(radix));
            digits.fold((0, 0), |(count, value), digit| {
                (count + 1, value * radix + digit)
            })
        };
        let (length, value) = match rest {
            [b'0'..=b'7', ..] => digits(rest, 8, 3),
            [b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => {
                let (count, value) = digits(&rest[1..], 16, 2);
                (count + 1, value)
            }
            [b'f', ..] => {
                let message =
                    "`\\f` gives the byte 6, as in HSAILasm; write `\\x0c` for a form feed";
                self.warnings
                    .add(*Rule::Surprise.broken(start..start + 2, message));
                (1, 6)
            }
            [same @ (b'\\' | b'\'' | b'"' | b'?'), ..] => (1, u32::from(*same)),
            [b'a', ..] => (1, 7),
            [b'b', ..] => (1, 8),
            [b't', ..] => (1, 9),
            [b'n', ..] => (1, 10),
            [b'v', ..] => (1, 11),
            [b'r', ..] => (1, 13),
            _ => return Err(Rule::Syntax.broken(start..start + 2, "this is no escape sequence")),
        };
        self.position += 1 + length;
        require!(
            value <= 255,
            Syntax,
            start..self.position,
            "a character code is at most 255"
        );
        Ok(value as u8)
    }
}
