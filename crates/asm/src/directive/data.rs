//! Directives that emit numbers and strings.

use std::ops::RangeInclusive;

use base64::Engine;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Double, Single};
use wavesmith_base::Cursor;
use wavesmith_obj::elf::RelocationKind;

use crate::assembler::Assembler;
use crate::emit::{append_leb128, fits};
use crate::expr::Expr;
use crate::fixup::{Field, Fixup};
use crate::report::{Mistake, Outcome, quoted};
use crate::sections::{Filling, Pattern};
use crate::{lexer, number};

#[derive(Clone, Copy)]
pub(crate) enum Real {
    Single,
    Double,
}

impl Real {
    fn read(self, cursor: &mut Cursor<'_>) -> Outcome<Pattern> {
        match self {
            Real::Single => signed_real::<Single>(cursor),
            Real::Double => signed_real::<Double>(cursor),
        }
    }
}

fn signed_real<F: Float>(cursor: &mut Cursor<'_>) -> Outcome<Pattern> {
    let is_negative = !cursor.eat(b'+') && cursor.eat(b'-');
    let mut ahead = *cursor;
    let value = match &ahead.name().to_ascii_lowercase()[..] {
        b"inf" | b"infinity" => F::INFINITY,
        b"nan" => F::qnan(Some(u128::MAX)),
        _ if lexer::at_name(cursor) || !lexer::continues_word(cursor.peek()) => {
            return Err(lexer::expected(cursor, "a floating-point number"));
        }
        _ => {
            ahead = *cursor;
            number::real(&mut ahead)?
        }
    };
    *cursor = ahead;
    cursor.skip_blanks();
    Ok(Pattern {
        value: if is_negative { -value } else { value }.to_bits() as i64,
        size: (F::BITS / 8) as u8,
    })
}

impl Assembler<'_> {
    /// Reads a number that must lie in `bounds`. `what` names it in the message.
    pub fn bounded(
        &mut self,
        bounds: RangeInclusive<i64>,
        what: &str,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<i64> {
        let start = cursor.position();
        let value = self.absolute(cursor)?;
        let rule = match (bounds.start(), bounds.end()) {
            _ if bounds.contains(&value) => return Ok(value),
            (least, &i64::MAX) => format!("at least {least}"),
            (least, most) => format!("from {least} to {most}"),
        };
        let message = format!("{what} must be {rule}, but is {value}");
        Err(Mistake::new(
            lexer::since(start, cursor),
            "out-of-range",
            message,
        ))
    }

    /// Reads how often to do something. A negative count means never, with a warning.
    pub(super) fn count(&mut self, cursor: &mut Cursor<'_>) -> Outcome<u64> {
        let start = cursor.position();
        let count = self.absolute(cursor)?;
        Ok(self.at_least_zero(count, lexer::since(start, cursor)))
    }

    pub(super) fn at_least_zero(&mut self, count: i64, range: std::ops::Range<usize>) -> u64 {
        u64::try_from(count).unwrap_or_else(|_| {
            let message = format!("this is {count}, so nothing is emitted");
            self.report(Mistake::warning(range, "no-effect", message));
            0
        })
    }

    /// `.byte`, `.long` and the like.
    pub(super) fn integers(&mut self, size: u8, cursor: &mut Cursor<'_>) -> Outcome {
        lexer::list(cursor, |cursor| {
            let start = cursor.position();
            let expr = self.expression(cursor)?;
            let range = lexer::since(start, cursor);
            self.emit_value(expr, size, range)
        })
    }

    /// `.octa`
    pub(super) fn wide_integers(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        lexer::list(cursor, |cursor| {
            let value = number::wide_integer(cursor)?;
            cursor.skip_blanks();
            self.emit_bytes(&value.to_le_bytes())
        })
    }

    /// `.float` and `.double`
    pub(super) fn reals(&mut self, real: Real, cursor: &mut Cursor<'_>) -> Outcome {
        lexer::list(cursor, |cursor| self.emit_repeated(1, real.read(cursor)?))
    }

    /// `.ascii` and `.asciz`. Only the first joins strings that have no comma between them.
    pub(super) fn strings(&mut self, terminated: bool, cursor: &mut Cursor<'_>) -> Outcome {
        lexer::list(cursor, |cursor| {
            let mut bytes = lexer::string(cursor)?;
            while !terminated && cursor.peek() == b'"' {
                bytes.extend(lexer::string(cursor)?);
            }
            bytes.extend(terminated.then_some(0));
            self.emit_bytes(&bytes)
        })
    }

    /// `.base64`
    pub(super) fn base64(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        loop {
            let start = cursor.position();
            let decoded = base64::prelude::BASE64_STANDARD.decode(lexer::string(cursor)?);
            let Some(bytes) = decoded.ok().filter(|bytes| !bytes.is_empty()) else {
                let range = lexer::since(start, cursor);
                return Err(Mistake::new(range, "syntax", "this is not valid Base64"));
            };
            self.emit_bytes(&bytes)?;
            if !cursor.eat(b',') {
                return Ok(());
            }
        }
    }

    /// `.uleb128` and `.sleb128`
    pub(super) fn leb128(&mut self, signed: bool, cursor: &mut Cursor<'_>) -> Outcome {
        lexer::list(cursor, |cursor| {
            let start = cursor.position();
            let expr = self.expression(cursor)?;
            let Some(value) = self.value_of(expr) else {
                let (value, site) = (self.stored(expr), self.site(start));
                self.sections
                    .add_gap(Filling::Leb128 { value, signed }, site);
                return Ok(());
            };
            const LONGEST: u64 = 10;
            append_leb128(self.room_for(LONGEST)?, value, signed, 0);
            Ok(())
        })
    }

    /// `.dcb count, value`
    pub(super) fn repeated_integer(&mut self, size: u8, cursor: &mut Cursor<'_>) -> Outcome {
        let count = self.count(cursor)?;
        lexer::comma(cursor)?;
        let start = cursor.position();
        let expr = self.expression(cursor)?;
        let range = lexer::since(start, cursor);
        if let Some(value) = self.value_of(expr).filter(|&value| fits(value, size)) {
            return self.emit_repeated(count, Pattern { value, size });
        }
        self.charge_expansion(
            count.saturating_mul(size_of::<Fixup>() as u64),
            range.clone(),
        )?;
        (0..count).try_for_each(|_| self.emit_value(expr, size, range.clone()))
    }

    /// `.dcb.s count, value`
    pub(super) fn repeated_real(&mut self, real: Real, cursor: &mut Cursor<'_>) -> Outcome {
        let count = self.count(cursor)?;
        lexer::comma(cursor)?;
        self.emit_repeated(count, real.read(cursor)?)
    }

    /// `.reloc offset, type, value`
    pub(super) fn explicit_relocation(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        let site = self.site(cursor.position());
        let offset = self.expression(cursor)?;
        lexer::comma(cursor)?;
        let start = cursor.position();
        let name = lexer::symbol_name(cursor)?;
        let kind = match &*name {
            b"BFD_RELOC_NONE" => Some(RelocationKind::NONE),
            b"BFD_RELOC_32" => Some(RelocationKind::ABS32),
            b"BFD_RELOC_64" => Some(RelocationKind::ABS64),
            name => RelocationKind::from_name(name),
        };
        let Some(kind) = kind else {
            let message = format!("{} is no type of relocation", quoted(&name));
            return Err(Mistake::new(
                lexer::since(start, cursor),
                "relocation",
                message,
            ));
        };
        let value = match cursor.eat(b',') {
            true => self.expression(cursor)?,
            false => Expr::Known(0),
        };
        let offset = self.stored(offset);
        let expression = self.stored(value);
        self.register_symbols_of(expression);
        self.fixups.push(Fixup {
            position: self.here(),
            field: Field::Explicit(kind, offset),
            expression,
            site,
        });
        Ok(())
    }
}
