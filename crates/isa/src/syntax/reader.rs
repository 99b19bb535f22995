//! The list of operands and modifiers, and the small steps that all their readers share.
//!
//! Every method starts at a token and leaves the cursor at the next one, past any blanks.

use std::ops::{Range, RangeInclusive};

use wavesmith_base::Cursor;
use wavesmith_isa_layout::{Shape, Syntax};

use super::{Evaluated, Expressions, Mnemonic, RegistersNamed, number};
use crate::encode::{self, Argument, Place, Request};
use crate::error::{Error, Result};
use crate::names::Names;
use crate::tables::ShapeParts;
use crate::{Encoding, Modifier, Target};

pub(super) struct Reader<'a, 'text> {
    pub target: &'a Target,
    pub cursor: Cursor<'text>,
    expressions: &'a mut dyn Expressions,
    pub registers: RegistersNamed,
}

impl<'a, 'text> Reader<'a, 'text> {
    #[inline]
    pub fn new(
        target: &'a Target,
        cursor: Cursor<'text>,
        expressions: &'a mut dyn Expressions,
    ) -> Self {
        Reader {
            target,
            cursor,
            expressions,
            registers: RegistersNamed::default(),
        }
    }

    pub fn mnemonic(&mut self, request: &mut Request) -> Result<Mnemonic> {
        let start = self.cursor.position();
        let name = self.cursor.name();
        request.name = self.place_from(start);
        Mnemonic::find(name).ok_or_else(|| {
            let message = format!("`{}` is not an instruction", String::from_utf8_lossy(name));
            let error = Error::new("unknown-instruction", request.name.range(), message);
            match Mnemonic::nearest(name, self.target) {
                Some(nearest) => error.with_help(format!("did you mean `{nearest}`?")),
                None => error,
            }
        })
    }

    /// Reads up to the end of the statement or `::`. Commas are optional, as in LLVM.
    #[inline]
    pub fn operands(&mut self, mnemonic: Mnemonic, request: &mut Request) -> Result<Encoding> {
        // An operand with a spelling of its own has the same place in every form.
        let first_form = mnemonic.forms(self.target).next();
        let shape = first_form
            .ok_or_else(|| encode::unsupported(self.target, mnemonic, request.name))?
            .shape();
        let mut slots = shape.slots();
        self.cursor.skip_blanks();
        while !self.cursor.at_statement_end() && self.cursor.peek() != b':' {
            let start = self.cursor.position();
            let may_be_modifier = slots.len() <= 1 || shape.encoding == Encoding::Buffer;
            if !(may_be_modifier && self.modifier(mnemonic, request)?) {
                let slot = slots.next();
                if self.cursor.peek() == b'-' {
                    self.refuse_double_minus(mnemonic, slot)?;
                }
                let syntax = slot.map_or(Syntax::Source, |slot| slot.syntax);
                let mut argument = self.operand(syntax, shape, request)?;
                argument.place = self.place_from(start);
                self.add_argument(argument, shape, request)?;
            }
            self.cursor.eat(b',');
        }
        Ok(shape.encoding)
    }

    #[inline]
    fn add_argument(&self, argument: Argument, shape: &Shape, request: &mut Request) -> Result<()> {
        // Only a typed buffer's format may come before the last operand.
        let early = request
            .settings
            .iter()
            .find(|setting| setting.modifier != Modifier::Format);
        let message = match early {
            None if request.arguments.try_push(argument).is_ok() => return Ok(()),
            Some(_) if request.arguments.len() < shape.slots().len() => {
                "operands come before modifiers"
            }
            _ => "this is neither an operand nor a modifier of the instruction",
        };
        Err(Error::new(
            "invalid-operand",
            argument.place.range(),
            message,
        ))
    }

    #[inline]
    pub fn expect_end(&self) -> Result<()> {
        if self.cursor.at_statement_end() {
            Ok(())
        } else {
            Err(self.expected("the end of the instruction"))
        }
    }

    /// From `start` to the cursor. The blanks at its end are cut off only if it is reported.
    #[inline]
    pub fn place_from(&self, start: usize) -> Place {
        Place {
            start,
            end: self.cursor.position(),
        }
    }

    pub fn range_from(&self, start: usize) -> Range<usize> {
        self.place_from(start).range()
    }

    #[cold]
    pub fn invalid(&self, start: usize, message: impl Into<String>) -> Box<Error> {
        Error::new("invalid-operand", self.range_from(start), message)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<Error> {
        let (start, mut ahead) = (self.cursor.position(), self.cursor);
        let length = if ahead.at_statement_end() {
            0
        } else {
            ahead.name().len().max(1)
        };
        Error::new(
            "operand-syntax",
            start..start + length,
            format!("expected {what}"),
        )
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.cursor.eat(byte) {
            Ok(())
        } else {
            Err(self.expected_byte(byte))
        }
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Box<Error> {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    /// Takes a name and the blanks after it.
    #[inline]
    pub fn word(&mut self) -> &'text [u8] {
        let name = self.cursor.name();
        self.cursor.skip_blanks();
        name
    }

    /// Takes `name` and an opening parenthesis, if they are next.
    #[inline]
    pub fn eat_call(&mut self, name: &[u8]) -> bool {
        let starts_alike = self.cursor.peek() == name[0] && self.cursor.peek_at(1) == name[1];
        starts_alike && self.eat_likely_call(name)
    }

    fn eat_likely_call(&mut self, name: &[u8]) -> bool {
        let start = self.cursor;
        let found = self.word() == name && self.cursor.eat(b'(');
        if !found {
            self.cursor = start;
        }
        found
    }

    /// An integer expression, or only one term of it.
    #[inline]
    pub fn evaluate(&mut self, one_term: bool) -> Result<Evaluated> {
        if let Some(value) = number::plain_integer(&mut self.cursor) {
            return Ok(Evaluated::Known(value));
        }
        let start = self.cursor.position();
        let value = match one_term {
            true => self.expressions.term(&mut self.cursor),
            false => self.expressions.expression(&mut self.cursor),
        };
        value.ok_or_else(|| Error::in_expression(start..start))
    }

    /// An expression whose value must be known now.
    #[inline]
    pub fn integer(&mut self) -> Result<i64> {
        let start = self.cursor.position();
        match self.evaluate(false)? {
            Evaluated::Known(value) => Ok(value),
            Evaluated::Deferred(_) => {
                let error = Error::new(
                    "unknown-value",
                    self.range_from(start),
                    "this value must be known here",
                );
                Err(error.with_help("set its symbols before this line"))
            }
        }
    }

    pub fn integer_in(&mut self, range: RangeInclusive<u32>, what: &str) -> Result<u32> {
        let start = self.cursor.position();
        let value = self.integer()?;
        u32::try_from(value)
            .ok()
            .filter(|value| range.contains(value))
            .ok_or_else(|| {
                self.invalid(
                    start,
                    format!(
                        "{what} goes from {} to {}, and is {value} here",
                        range.start(),
                        range.end()
                    ),
                )
            })
    }

    /// Takes one of `names` if it is next. A name that only other GPUs have is an error.
    pub fn try_name(&mut self, names: Names) -> Result<Option<u32>> {
        let (start, gpu) = (self.cursor, self.target.gpu);
        let name = self.word();
        if let Some(value) = names.value_of(name, gpu) {
            return Ok(Some(value));
        }
        if names.knows(name) {
            return Err(self.invalid(
                start.position(),
                format!("{gpu} has no `{}`", String::from_utf8_lossy(name)),
            ));
        }
        self.cursor = start;
        Ok(None)
    }

    pub fn name(&mut self, names: Names) -> Result<u32> {
        self.try_name(names)?
            .ok_or_else(|| self.expected_one_of(names))
    }

    #[cold]
    pub fn expected_one_of(&self, names: Names) -> Box<Error> {
        let known: Vec<_> = names.on(self.target.gpu).map(|(name, _)| name).collect();
        self.expected(&format!("one of {}", known.join(", ")))
    }

    /// `[a,b,c]`, packed with `width` bits for each entry.
    pub fn entries(&mut self, counts: RangeInclusive<u32>, width: u32) -> Result<u32> {
        self.expect(b'[')?;
        let mut packed = 0;
        for index in 0..*counts.end() {
            packed |= self.integer_in(0..=(1 << width) - 1, "an entry")? << (index * width);
            if counts.contains(&(index + 1)) && self.cursor.eat(b']') {
                return Ok(packed);
            }
            if index + 1 < *counts.end() {
                self.expect(b',')?;
            }
        }
        Err(self.expected("`]`"))
    }
}
