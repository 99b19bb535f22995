//! One operand: a register or a constant, with `-x`, `|x|`, `sext(x)` or `lit(x)` round it.

use arrayvec::ArrayVec;
use wavesmith_base::Cursor;
use wavesmith_isa_layout::{Shape, Slot, SlotFlags, Syntax};

use super::reader::Reader;
use super::{Evaluated, Mnemonic, number, register};
use crate::encode::{Argument, Forced, Kind, Request};
use crate::error::Result;
use crate::{Capability, Encoding};

impl Reader<'_, '_> {
    #[inline]
    pub fn operand(
        &mut self,
        syntax: Syntax,
        shape: &Shape,
        request: &mut Request,
    ) -> Result<Argument> {
        let kind = match syntax {
            Syntax::Coordinates | Syntax::CoordinateList if self.has_address_list() => {
                self.address_list(request)?
            }
            Syntax::HardwareRegister
            | Syntax::Message
            | Syntax::WaitCounts
            | Syntax::DependencyCounts
            | Syntax::Delay
            | Syntax::IndexMode
            | Syntax::Attribute
            | Syntax::Parameter
            | Syntax::ExportTarget => Kind::Integer(self.symbolic(syntax)?),
            _ => match self.register()? {
                Some(register) => register,
                None if self.cursor.peek() == b'o' && knows_off(shape) && self.eat_off() => {
                    Kind::Off
                }
                None => return self.marked_operand(),
            },
        };
        Ok(Argument::of(kind))
    }

    /// Where `-x` is a modifier, `--1` could mean two things.
    pub fn refuse_double_minus(&self, mnemonic: Mnemonic, slot: Option<&Slot>) -> Result<()> {
        let mut ahead = self.cursor;
        let negates = |slot: &Slot| {
            let name = mnemonic.name();
            name.takes_marks(SlotFlags::NEG, slot.role, self.target.gpu)
        };
        if ahead.eat(b'-') && ahead.peek() == b'-' && slot.is_some_and(negates) {
            let error = self.expected("one minus sign");
            return Err(error.with_help("write `neg(-1)` to negate a negative number"));
        }
        Ok(())
    }

    fn eat_off(&mut self) -> bool {
        let mut ahead = self.cursor;
        ahead.name() == b"off" && !self.word().is_empty()
    }

    fn has_address_list(&self) -> bool {
        self.cursor.peek() == b'[' && self.target.gpu.has(Capability::ImageDimensions)
    }

    fn address_list(&mut self, request: &mut Request) -> Result<Kind> {
        self.cursor.eat(b'[');
        loop {
            let start = self.cursor.position();
            let Some(Kind::Registers(entry)) = self.register()? else {
                return Err(self.expected("a VGPR"));
            };
            if request.list.try_push(entry).is_err() {
                return Err(self.invalid(start, "the address has too many entries"));
            }
            if self.cursor.eat(b']') {
                break;
            }
            self.expect(b',')?;
        }
        Ok(match request.list[..] {
            [only] => Kind::Registers(only),
            _ => Kind::List,
        })
    }

    #[inline]
    fn marked_operand(&mut self) -> Result<Argument> {
        match self.cursor.peek() {
            b'-' | b'|' | b'n' | b'a' | b's' | b'l' => self.possibly_marked_operand(),
            _ => Ok(Argument::of(self.constant(false)?)),
        }
    }

    /// The marks nest as `neg(abs(lit(|x|)))`, or as `sext(x)`.
    fn possibly_marked_operand(&mut self) -> Result<Argument> {
        let start = self.cursor.position();
        let mut argument = Argument::OFF;
        let mut closers = ArrayVec::<u8, 5>::new();
        if self.eat_call(b"sext") {
            argument.marks = SlotFlags::SEXT;
            closers.push(b')');
        } else {
            if self.eat_negation() {
                argument.marks = SlotFlags::NEG;
            } else if self.eat_call(b"neg") {
                argument.marks = SlotFlags::NEG;
                closers.push(b')');
            }
            if self.eat_call(b"abs") {
                argument.marks |= SlotFlags::ABS;
                closers.push(b')');
            }
            argument.forced = self.literal_request(&mut closers);
            if !argument.marks.has(SlotFlags::ABS) && self.cursor.eat(b'|') {
                argument.marks |= SlotFlags::ABS;
                closers.push(b'|');
            }
        }
        // Any further in, LLVM reads `lit()` and then forgets it.
        let inner = self.literal_request(&mut closers);
        let is_literal = argument.forced != Forced::No || inner != Forced::No;
        argument.kind = match self.register()? {
            Some(_) if is_literal => return Err(self.invalid(start, "`lit()` takes a number")),
            Some(register) => register,
            None => self.constant(closers.contains(&b'|'))?,
        };
        for &closer in closers.iter().rev() {
            self.expect(closer)?;
        }
        if matches!(argument.kind, Kind::Deferred(_))
            && (is_literal || argument.marks != SlotFlags::NONE)
        {
            return Err(self.invalid(
                start,
                "a value inside `neg()`, `abs()`, `sext()` or `lit()` must be known here",
            ));
        }
        Ok(argument)
    }

    /// Takes `lit(` or `lit64(`, if one is next.
    fn literal_request(&mut self, closers: &mut ArrayVec<u8, 5>) -> Forced {
        let forced = if self.eat_call(b"lit") {
            Forced::Literal
        } else if self.eat_call(b"lit64") {
            Forced::Literal64
        } else {
            return Forced::No;
        };
        closers.push(b')');
        forced
    }

    /// Takes a minus that negates a register or `|x|`. Before a number it belongs to the number.
    fn eat_negation(&mut self) -> bool {
        let mut ahead: Cursor = self.cursor;
        let negates = ahead.eat(b'-')
            && (ahead.peek() == b'|' || register::is_next(ahead) || { ahead }.name() == b"abs");
        if negates {
            self.cursor = ahead;
        }
        negates
    }

    #[inline]
    fn constant(&mut self, one_term: bool) -> Result<Kind> {
        if let Some(value) = number::plain_integer(&mut self.cursor) {
            return Ok(Kind::Integer(value));
        }
        if matches!(self.cursor.peek(), b'0'..=b'9' | b'.' | b'-')
            && let Some(value) = number::float(&mut self.cursor)
        {
            return Ok(Kind::Float(value));
        }
        Ok(match self.evaluate(one_term)? {
            Evaluated::Known(value) => Kind::Integer(value),
            Evaluated::Deferred(expression) => Kind::Deferred(expression),
        })
    }
}

/// Elsewhere `off` is an ordinary symbol.
fn knows_off(shape: &Shape) -> bool {
    use Encoding::*;
    matches!(
        shape.encoding,
        Buffer | Flat | Global | Scratch | Image | Export
    )
}
