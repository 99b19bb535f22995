//! Registers: `v0`, `v0.h`, `s[base+2:base+3]`, `[s0,s1]` and `vcc`.

use wavesmith_base::Cursor;

use super::reader::Reader;
use crate::encode::Kind;
use crate::error::{Error, Result};
use crate::target::Setting;
use crate::{RegisterFile, Registers, Special};

/// How a name begins a register.
enum Start {
    /// `v5` or `v5.h`
    Numbered(RegisterFile, i64, Option<bool>),
    /// `v`, with `[` next.
    Range(RegisterFile),
    Named(Special),
}

/// Takes the name that begins a register, if one is next.
#[inline(always)]
fn start(cursor: &mut Cursor) -> Option<Start> {
    let file = match cursor.peek() {
        b'v' => RegisterFile::Vgpr,
        b's' => RegisterFile::Sgpr,
        b'a'..=b'z' => return any_start(cursor),
        _ => return None,
    };
    // Nearly all registers are spelt `v[`, or `v` and a few digits.
    if cursor.peek_at(1) == b'[' {
        cursor.advance(1);
        return Some(Start::Range(file));
    }
    let (mut number, mut length) = (0, 1);
    while let digit @ b'0'..=b'9' = cursor.peek_at(length)
        && length <= 3
    {
        number = number * 10 + i64::from(digit - b'0');
        length += 1;
    }
    if length == 1 || Cursor::continues_name(cursor.peek_at(length)) {
        return any_start(cursor);
    }
    cursor.advance(length);
    cursor.skip_blanks();
    Some(Start::Numbered(file, number, None))
}

fn any_start(cursor: &mut Cursor) -> Option<Start> {
    let mut ahead = *cursor;
    let name = ahead.name();
    ahead.skip_blanks();
    let numbered = match name {
        [b'v', rest @ ..] => Some((RegisterFile::Vgpr, rest)),
        [b's', rest @ ..] => Some((RegisterFile::Sgpr, rest)),
        [b'a', b'c', b'c', rest @ ..] | [b'a', rest @ ..] => Some((RegisterFile::Agpr, rest)),
        [b't', b't', b'm', b'p', rest @ ..] => Some((RegisterFile::Ttmp, rest)),
        _ => None,
    };
    let found = match numbered {
        Some((file, [])) => (ahead.peek() == b'[').then_some(Start::Range(file)),
        Some((file, rest @ [b'0'..=b'9', ..])) => {
            number(rest).map(|(number, half)| Start::Numbered(file, number, half))
        }
        _ => Special::from_name(name).map(Start::Named),
    };
    found.inspect(|_| *cursor = ahead)
}

#[inline]
fn number(text: &[u8]) -> Option<(i64, Option<bool>)> {
    let (digits, half) = match text {
        [digits @ .., b'.', letter @ (b'l' | b'h')] => (digits, Some(*letter == b'h')),
        _ => (text, None),
    };
    let add_digit = |number: u32, digit: &u8| {
        number
            .checked_mul(10)?
            .checked_add(char::from(*digit).to_digit(10)?)
    };
    Some((digits.iter().try_fold(0, add_digit)?.into(), half))
}

/// Whether a register, or a list of them, is next.
pub(super) fn is_next(mut cursor: Cursor) -> bool {
    cursor.eat(b'[');
    start(&mut cursor).is_some()
}

impl Reader<'_, '_> {
    /// Takes a register or a list that makes up one range, if one is next.
    #[inline(always)]
    pub fn register(&mut self) -> Result<Option<Kind>> {
        if self.cursor.peek() == b'[' && is_next(self.cursor) {
            return self.consecutive_list().map(Some);
        }
        self.single_register()
    }

    #[inline]
    pub fn single_register(&mut self) -> Result<Option<Kind>> {
        let position = self.cursor.position();
        let (file, first, last, half) = match start(&mut self.cursor) {
            None => return Ok(None),
            Some(Start::Named(special)) => return self.named(special, position).map(Some),
            Some(Start::Numbered(file, number, half)) => (file, number, number, half),
            Some(Start::Range(file)) => {
                self.cursor.eat(b'[');
                let first = self.integer()?;
                let last = if self.cursor.eat(b':') {
                    self.integer()?
                } else {
                    first
                };
                self.expect(b']')?;
                (file, first, last, self.half_suffix(first == last))
            }
        };
        let registers = self.existing(file, first, last, position)?;
        Ok(Some(match half {
            None => Kind::Registers(registers),
            Some(high) if file == RegisterFile::Vgpr => Kind::Half(registers, high),
            Some(_) => return Err(self.invalid(position, "only a VGPR has halves")),
        }))
    }

    #[inline]
    fn half_suffix(&mut self, single: bool) -> Option<bool> {
        if !single || self.cursor.peek() != b'.' {
            return None;
        }
        let before = self.cursor;
        match self.word() {
            [b'.', letter @ (b'l' | b'h')] => Some(*letter == b'h'),
            _ => {
                self.cursor = before;
                None
            }
        }
    }

    fn named(&self, special: Special, start: usize) -> Result<Kind> {
        let gpu = self.target.gpu;
        let is_mask = matches!(
            special,
            Special::XnackMask | Special::XnackMaskLo | Special::XnackMaskHi
        );
        if special.code(gpu).is_some() && !(is_mask && self.target.xnack == Setting::Unsupported) {
            return Ok(Kind::Special(special));
        }
        Err(Error::new(
            "invalid-register",
            self.range_from(start),
            format!("{gpu} has no `{}`", special.name()),
        ))
    }

    #[inline(always)]
    fn existing(
        &mut self,
        file: RegisterFile,
        first: i64,
        last: i64,
        start: usize,
    ) -> Result<Registers> {
        let registers = Registers::spanning(file, first, last, self.target.gpu)
            .ok_or_else(|| self.no_such_registers(file, first, last, start))?;
        self.registers.cover(registers);
        Ok(registers)
    }

    #[cold]
    fn no_such_registers(
        &self,
        file: RegisterFile,
        first: i64,
        last: i64,
        start: usize,
    ) -> Box<Error> {
        let (prefix, gpu) = (file.prefix(), self.target.gpu);
        let size = i64::from(file.size(gpu));
        let reason = if size == 0 {
            format!("{gpu} has no such registers")
        } else if first > last {
            "its first register comes after its last".into()
        } else if first < 0 || last >= size {
            format!("{gpu} has {prefix}0 to {prefix}{}", size - 1)
        } else if !matches!(last - first + 1, 1..=12 | 16 | 32) {
            "a range has 1 to 12, 16 or 32 registers".into()
        } else {
            let registers = Registers {
                file,
                first: 0,
                count: (last - first + 1) as u8,
            };
            format!(
                "it must start at a multiple of {}",
                registers.scalar_alignment()
            )
        };
        let value = if first == last {
            format!("{prefix}[{first}]")
        } else {
            format!("{prefix}[{first}:{last}]")
        };
        Error::new(
            "invalid-register",
            self.range_from(start),
            format!("this is `{value}`, but {reason}"),
        )
    }

    fn list_entry(&mut self) -> Result<Kind> {
        self.single_register()?
            .ok_or_else(|| self.expected("a register"))
    }

    /// `[s0,s1]`, which is `s[0:1]`.
    fn consecutive_list(&mut self) -> Result<Kind> {
        let start = self.cursor.position();
        self.cursor.eat(b'[');
        let mut whole = self.list_entry()?;
        let mut valid = !matches!(whole, Kind::Registers(registers) if registers.count != 1);
        while valid && self.cursor.eat(b',') {
            let longer = match (whole, self.list_entry()?) {
                (Kind::Special(low), Kind::Special(high)) => {
                    Special::pair(low, high).map(Kind::Special)
                }
                (Kind::Registers(range), Kind::Registers(next)) => {
                    let follows = next
                        == Registers {
                            first: range.end(),
                            count: 1,
                            ..range
                        };
                    follows.then_some(Kind::Registers(Registers {
                        count: range.count.saturating_add(1),
                        ..range
                    }))
                }
                _ => None,
            };
            (valid, whole) = (longer.is_some(), longer.unwrap_or(whole));
        }
        if !valid {
            return Err(self.invalid(
                start,
                "a list names single registers that follow one another",
            ));
        }
        self.expect(b']')?;
        if let Kind::Registers(range) = whole {
            self.existing(
                range.file,
                range.first.into(),
                i64::from(range.end()) - 1,
                start,
            )?;
        }
        Ok(whole)
    }
}
