//! Operands that are numbers with a spelling of their own: `hwreg(...)`, wait counts and the like.

use wavesmith_isa_layout::Syntax;

use super::packed::{self, Message};
use super::reader::Reader;
use crate::CounterField;
use crate::error::Result;
use crate::names::Names;

impl Reader<'_, '_> {
    pub fn symbolic(&mut self, syntax: Syntax) -> Result<i64> {
        let mut ahead = self.cursor;
        let is_call = !ahead.name().is_empty() && {
            ahead.skip_blanks();
            ahead.peek() == b'('
        };
        let bits = match syntax {
            Syntax::WaitCounts if is_call => self.counts(Names::WaitCounter)?,
            Syntax::DependencyCounts if is_call => self.counts(Names::DependencyCounter)?,
            Syntax::Delay if is_call => self.delay()?,
            Syntax::HardwareRegister if self.eat_call(b"hwreg") => self.hardware_register()?,
            Syntax::HardwareRegister if self.cursor.eat(b'{') => self.hardware_register_fields()?,
            Syntax::Message if self.eat_call(b"sendmsg") => self.message()?,
            Syntax::HardwareRegister | Syntax::Message => {
                self.integer_in(0..=0xffff, "the operand")?
            }
            Syntax::IndexMode if self.eat_call(b"gpr_idx") => self.index_mode()?,
            Syntax::IndexMode => self.integer_in(0..=0xf, "the mode")?,
            Syntax::Attribute => self.attribute()?,
            Syntax::Parameter => self.name(Names::Parameter)?,
            Syntax::ExportTarget => self.name(Names::ExportTarget)?,
            _ => return self.integer(),
        };
        Ok(bits.into())
    }

    /// `vmcnt(0) & lgkmcnt(1)`. A counter that is left out does not wait.
    fn counts(&mut self, counters: Names) -> Result<u32> {
        let gpu = self.target.gpu;
        let mut bits = CounterField::no_wait(counters, gpu);
        let mut given = 0;
        loop {
            let start = self.cursor;
            let word = self.word();
            let saturating = word
                .strip_suffix(b"_sat")
                .filter(|_| counters == Names::WaitCounter);
            let name = saturating.unwrap_or(word);
            let Some(counter) =
                CounterField::listed(counters, gpu).find(|known| known.name().as_bytes() == name)
            else {
                self.cursor = start;
                return Err(self.expected_one_of(counters));
            };
            if counters == Names::DependencyCounter && counter.get(given) != 0 {
                return Err(self.invalid(start.position(), "this counter is given twice"));
            }
            self.expect(b'(')?;
            let count = match saturating {
                Some(_) => (self.integer()? as u64).min(counter.highest().into()) as u32,
                None => self.integer_in(0..=counter.highest(), counter.name())?,
            };
            self.expect(b')')?;
            (bits, given) = (counter.set(bits, count), counter.set(given, 1));
            let separated = self.cursor.eat(b'&') || self.cursor.eat(b',');
            if !separated && self.cursor.at_statement_end() {
                return Ok(bits);
            }
        }
    }

    /// `instid0(VALU_DEP_1) | instskip(NEXT)`
    fn delay(&mut self) -> Result<u32> {
        let mut bits = 0;
        loop {
            let part = packed::DELAY_PARTS
                .into_iter()
                .find(|(name, ..)| self.eat_call(name.as_bytes()));
            let (_, names, shift, _) =
                part.ok_or_else(|| self.expected("`instid0(`, `instskip(` or `instid1(`"))?;
            bits |= self.name(names)? << shift;
            self.expect(b')')?;
            if !self.cursor.eat(b'|') {
                return Ok(bits);
            }
        }
    }

    fn name_or_integer(&mut self, names: Names, highest: u32, what: &str) -> Result<u32> {
        match self.try_name(names)? {
            Some(value) => Ok(value),
            None => self.integer_in(0..=highest, what),
        }
    }

    /// Reads part 0, 1 or 2 of a hardware register's operand.
    fn hardware_register_part(&mut self, index: usize) -> Result<u32> {
        match index {
            0 => self.name_or_integer(Names::HardwareRegister, 63, "a hardware register"),
            1 => self.integer_in(0..=31, "the first bit"),
            _ => self.integer_in(1..=32, "the number of bits"),
        }
    }

    fn hardware_register(&mut self) -> Result<u32> {
        let mut parts = [self.hardware_register_part(0)?, 0, 32];
        if self.cursor.eat(b',') {
            parts[1] = self.hardware_register_part(1)?;
            self.expect(b',')?;
            parts[2] = self.hardware_register_part(2)?;
        }
        self.expect(b')')?;
        Ok(packed::join_hardware_register(parts))
    }

    /// `{id: 1, offset: 2, size: 3}`
    fn hardware_register_fields(&mut self) -> Result<u32> {
        let mut parts = [None; 3];
        while parts == [None; 3] || self.cursor.eat(b',') {
            let start = self.cursor.position();
            let name = self.word();
            let index = ["id", "offset", "size"]
                .iter()
                .position(|known| known.as_bytes() == name);
            let index = index.filter(|&index| parts[index].is_none());
            let index = index.ok_or_else(|| {
                self.invalid(start, "the fields are `id`, `offset` and `size`, each once")
            })?;
            self.expect(b':')?;
            parts[index] = Some(self.hardware_register_part(index)?);
        }
        self.expect(b'}')?;
        let [register, offset, size] = parts;
        Ok(packed::join_hardware_register([
            register.unwrap_or(0),
            offset.unwrap_or(0),
            size.unwrap_or(32),
        ]))
    }

    /// A message that is named must make sense; a numbered one need only fit.
    fn message(&mut self) -> Result<u32> {
        let (start, gpu) = (self.cursor.position(), self.target.gpu);
        let named = self.try_name(Names::Message)?;
        let id = named.map_or_else(
            || self.integer_in(0..=Message::highest_id(gpu), "a message"),
            Ok,
        )?;
        let mut message = Message {
            id,
            ..Message::default()
        };
        let mut parts = 1;
        if self.cursor.eat(b',') {
            let operations = message.operations(gpu).unwrap_or(Names::GeometryOperation);
            message.operation = self.name_or_integer(operations, 7, "an operation")?;
            parts += 1;
        }
        if self.cursor.eat(b',') {
            message.stream = self.integer_in(0..=3, "a stream")?;
            parts += 1;
        }
        let fewest = 1 + usize::from(message.operations(gpu).is_some());
        let most = fewest + usize::from(message.has_stream(gpu));
        if named.is_some() && !((fewest..=most).contains(&parts) && message.is_meaningful(gpu)) {
            return Err(self.invalid(start, "the operation and stream do not suit this message"));
        }
        self.expect(b')')?;
        Ok(message.join())
    }

    fn index_mode(&mut self) -> Result<u32> {
        let mut modes = 0;
        while !self.cursor.eat(b')') {
            if modes != 0 {
                self.expect(b',')?;
            }
            let start = self.cursor.position();
            let mode = self.name(Names::IndexMode)?;
            if modes & mode != 0 {
                return Err(self.invalid(start, "this mode is given twice"));
            }
            modes |= mode;
        }
        Ok(modes)
    }

    /// `attr0.x` to `attr32.w`
    fn attribute(&mut self) -> Result<u32> {
        let start = self.cursor.position();
        let parts = self.word().strip_prefix(b"attr").and_then(|rest| {
            let [digits @ .., b'.', letter] = rest else {
                return None;
            };
            let number: u32 = std::str::from_utf8(digits).ok()?.parse().ok()?;
            let channel = packed::CHANNELS.iter().position(|known| known == letter)?;
            (number <= 32).then_some(number << 2 | channel as u32)
        });
        parts.ok_or_else(|| {
            self.invalid(start, "expected an attribute, from `attr0.x` to `attr32.w`")
        })
    }
}
