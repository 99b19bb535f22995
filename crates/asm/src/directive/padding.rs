//! Directives that align, fill and skip.

use std::ops::Range;

use wavesmith_base::Cursor;
use wavesmith_obj::elf::SectionFlags;

use crate::assembler::Assembler;
use crate::emit::fits;
use crate::expr::Expr;
use crate::lexer;
use crate::report::{Mistake, Outcome};
use crate::sections::{Filling, Pattern};

/// How an alignment is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Bytes,
    PowerOfTwo,
}

impl Assembler<'_> {
    /// `.p2align alignment, fill, most` and its relatives, whose fill has `size` bytes.
    pub(super) fn align(
        &mut self,
        unit: Unit,
        size: u8,
        at: Range<usize>,
        cursor: &mut Cursor<'_>,
    ) -> Outcome {
        if (unit, size) == (Unit::PowerOfTwo, 1) && cursor.at_statement_end() {
            self.report(Mistake::warning(
                at,
                "no-effect",
                "with no operand, this does nothing",
            ));
            return Ok(());
        }
        let alignment = self.alignment(unit, cursor)?;
        let (mut pattern, mut most) = (None, u64::MAX);
        if cursor.eat(b',') {
            if cursor.peek() != b',' {
                pattern = Some(self.pattern(size, cursor)?);
            }
            if cursor.eat(b',') {
                most = self.bounded(1..=i64::MAX, "the most bytes to skip", cursor)? as u64;
            }
        }
        let flags = self.sections.current_section().attributes.flags;
        if !flags.contains(SectionFlags::EXECINSTR) {
            pattern.get_or_insert(Pattern { value: 0, size });
        }
        self.align_to(alignment, most, pattern, at.start);
        Ok(())
    }

    pub fn align_to(&mut self, alignment: u64, most: u64, pattern: Option<Pattern>, at: usize) {
        let section = self.sections.current_section();
        section.alignment = section.alignment.max(alignment);
        let filling = Filling::Align {
            alignment,
            most,
            pattern,
        };
        let site = self.site(at);
        self.sections.add_gap(filling, site);
    }

    pub(super) fn alignment(&mut self, unit: Unit, cursor: &mut Cursor<'_>) -> Outcome<u64> {
        if unit == Unit::PowerOfTwo {
            return Ok(1 << self.bounded(0..=31, "the power of two", cursor)?);
        }
        let start = cursor.position();
        let bytes = self.bounded(0..=1 << 31, "the alignment", cursor)?.max(1) as u64;
        if !bytes.is_power_of_two() {
            let message = format!("an alignment must be a power of two, but this is {bytes}");
            return Err(
                Mistake::new(lexer::since(start, cursor), "alignment", message)
                    .with_note("this directive counts bytes; `.p2align` takes the exponent"),
            );
        }
        Ok(bytes)
    }

    /// Reads the value to fill with.
    fn pattern(&mut self, size: u8, cursor: &mut Cursor<'_>) -> Outcome<Pattern> {
        let start = cursor.position();
        let value = self.absolute(cursor)?;
        if size > 0 && !fits(value, size) {
            let message = format!("{value:#x} is cut to {} bits", 8 * size);
            self.report(Mistake::warning(
                lexer::since(start, cursor),
                "truncated",
                message,
            ));
        }
        Ok(Pattern { value, size })
    }

    fn optional_byte(&mut self, cursor: &mut Cursor<'_>) -> Outcome<Pattern> {
        match cursor.eat(b',') {
            true => self.pattern(1, cursor),
            false => Ok(Pattern::ZERO),
        }
    }

    /// `.fill count, size, value`
    pub(super) fn fill_directive(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        let start = cursor.position();
        let count = self.expression(cursor)?;
        let range = lexer::since(start, cursor);
        let mut pattern = Pattern::ZERO;
        if cursor.eat(b',') {
            let start = cursor.position();
            let size = self.count(cursor)?;
            if size > 8 {
                let range = lexer::since(start, cursor);
                self.report(Mistake::warning(range, "truncated", "the size is cut to 8"));
            }
            pattern.size = size.min(8) as u8;
        }
        let value_start = cursor.position();
        if cursor.eat(b',') {
            pattern = self.pattern(pattern.size, cursor)?;
        }
        let Some(count) = self.value_of(count) else {
            return self.repeat_later(count, pattern, start);
        };
        if pattern.size > 4 && u32::try_from(pattern.value).is_err() {
            let message = "`.fill` keeps only the low 32 bits of its value";
            self.report(Mistake::warning(
                lexer::since(value_start, cursor),
                "truncated",
                message,
            ));
        }
        pattern.value &= i64::from(u32::MAX);
        let count = self.at_least_zero(count, range);
        self.emit_repeated(count, pattern)
    }

    /// `.space count, byte`
    pub(super) fn space(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        let start = cursor.position();
        let count = self.expression(cursor)?;
        let pattern = self.optional_byte(cursor)?;
        match self.value_of(count) {
            Some(count @ 0..) => self.skip_bytes(count as u64, pattern),
            _ => self.repeat_later(count, pattern, start),
        }
    }

    /// Emits filler, which a waiting `.loc` does not describe.
    fn skip_bytes(&mut self, count: u64, pattern: Pattern) -> Outcome {
        let was_waiting = self.dwarf.set_awaits_code(false);
        let outcome = self.emit_repeated(count, pattern);
        self.dwarf.set_awaits_code(was_waiting);
        outcome
    }

    fn repeat_later(&mut self, count: Expr, pattern: Pattern, at: usize) -> Outcome {
        let (count, site) = (self.stored(count), self.site(at));
        self.sections
            .add_gap(Filling::Repeat { count, pattern }, site);
        Ok(())
    }

    /// `.ds count`
    pub(super) fn reserve(&mut self, size: u8, cursor: &mut Cursor<'_>) -> Outcome {
        let count = self.count(cursor)?;
        self.skip_bytes(count.saturating_mul(size.into()), Pattern::ZERO)
    }

    /// `.org offset, byte`
    pub(super) fn origin(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        let start = cursor.position();
        let offset = self.expression(cursor)?;
        let pattern = self.optional_byte(cursor)?;
        self.pad_up_to(offset, pattern, start);
        Ok(())
    }

    pub(super) fn pad_up_to(&mut self, offset: Expr, pattern: Pattern, at: usize) {
        let (offset, site) = (self.stored(offset), self.site(at));
        self.sections
            .add_gap(Filling::UpTo { offset, pattern }, site);
    }
}
