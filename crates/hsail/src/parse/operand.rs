//! An instruction's operands.

use super::Parser;
use super::scanner::Name;
use crate::brig::{
    Address, CodeOffset, Entry, Field, Instruction, Operand, OperandOffset, Register, Slot,
};
use crate::fault::{Checked, quoted, require};
use crate::table::{Form, Opcode};
use crate::types::Type;
use crate::vocabulary::{RegisterKind, Vocabulary};

impl<'a> Parser<'a> {
    /// The rest of an instruction whose opcode stands at `start`.
    pub(super) fn instruction(&mut self, opcode: &'static Opcode, start: usize) -> Checked {
        let (mut instruction, form) = self.suffixes(opcode)?;
        let mnemonic = start..self.scanner.position;
        self.operands.clear();
        if opcode.family.is_call() {
            self.call_operands(&instruction, form)?;
        } else if opcode.family.is_switch() {
            self.switch_operands(&instruction)?;
        } else if self.scanner.peek() != Some(b';') {
            self.each(|parser| {
                let rule = form.operands.get(parser.operands.len());
                let wanted = rule.map_or(Type::NONE, |rule| rule.data_type(&instruction));
                let operand = parser.operand(wanted, &instruction)?;
                parser.operands.push(operand);
                Ok(())
            })?;
        }
        if let Some(index) = opcode.family.vector_operand {
            // The suffix is not stored, so the validator cannot compare it with the operand.
            let brig = self.builder.view();
            let operand = self.operands.get(index).map(|&it| brig.operand(it));
            let length = match operand {
                Some(Operand::Vector(list)) => brig.operand_list(list).len(),
                _ => 0,
            };
            match instruction[Field::Vector] {
                0 => {
                    require!(
                        length == 0,
                        Operand,
                        mnemonic,
                        "a vector operand needs the suffix `_v2`, `_v3` or `_v4`"
                    );
                }
                stated => {
                    require!(
                        length == stated.into(),
                        Operand,
                        mnemonic,
                        "`_v{stated}` needs a vector of {stated} as operand {}",
                        index + 1
                    );
                }
            }
        }
        if !self.scanner.eat(b';') {
            return Err(self.scanner.unexpected("`,` or `;`"));
        }
        instruction.operands = self.builder.add_list(&self.operands);
        self.add_entry(&Entry::Instruction(instruction), mnemonic);
        Ok(())
    }

    #[inline]
    fn operand(&mut self, wanted: Type, instruction: &Instruction) -> Checked<OperandOffset> {
        match self.scanner.peek() {
            Some(b'[') => self.address(instruction),
            Some(b'(') => self.vector(wanted),
            Some(b'&' | b'%' | b'@') => self.reference(b"&%@").map(|(operand, _)| operand),
            _ => self.value(wanted),
        }
    }

    /// A register, a constant or `WAVESIZE`.
    #[inline]
    fn value(&mut self, wanted: Type) -> Checked<OperandOffset> {
        let start = self.scanner.start();
        match self.scanner.peek() {
            Some(b'$') => self.register(),
            Some(b'W') if self.scanner.eat_keyword("WAVESIZE")? => {
                Ok(self.add_operand(Operand::Wavesize, start))
            }
            Some(b'0'..=b'9' | b'+' | b'-' | b'.' | b'f' | b's' | b'u') => self.scalar(wanted),
            _ => Err(self.scanner.unexpected("an operand")),
        }
    }

    /// A register, whose `$` comes next.
    #[inline]
    pub(super) fn register(&mut self) -> Checked<OperandOffset> {
        let start = self.scanner.position;
        let Some(kind) = self
            .scanner
            .rest()
            .get(1..2)
            .and_then(RegisterKind::from_name)
        else {
            return Err(self
                .scanner
                .unexpected("a `$c`, `$s`, `$d` or `$q` register"));
        };
        self.scanner.position += 2;
        let number = self.scanner.register_number(start)?;
        Ok(self.add_operand(Operand::Register(Register { kind, number }), start))
    }

    fn vector(&mut self, wanted: Type) -> Checked<OperandOffset> {
        let start = self.scanner.position;
        self.scanner.expect(b'(')?;
        let elements = self.list(|parser| parser.value(wanted))?;
        self.scanner.expect(b')')?;
        let list = self.builder.add_list(&elements);
        Ok(self.add_operand(Operand::Vector(list), start))
    }

    /// A name as an operand, and the entry that it stands for.
    pub(super) fn reference(&mut self, sigils: &[u8]) -> Checked<(OperandOffset, CodeOffset)> {
        let name = self.scanner.name(sigils)?;
        let operand = self.add_operand(Operand::Name(CodeOffset::default()), name.place().start);
        let entry = self
            .names
            .refer(Slot::Operand(operand), name, &mut self.builder)?;
        Ok((operand, entry))
    }

    /// `[name][$register + offset]`, of which any part will do.
    fn address(&mut self, instruction: &Instruction) -> Checked<OperandOffset> {
        let start = self.scanner.position;
        self.scanner.expect(b'[')?;
        let name = match self.scanner.peek() {
            Some(b'@') => {
                let (label, _) = self.reference(b"@")?;
                return self.scanner.expect(b']').map(|()| label);
            }
            Some(b'&' | b'%') => Some(self.scanner.name(b"&%")?),
            _ => None,
        };
        if name.is_some() {
            self.scanner.expect(b']')?;
        }
        let end_of_name = self.scanner.position;
        let mut address = Address::default();
        if name.is_none() || self.scanner.eat(b'[') {
            (address.register, address.offset) = self.register_and_offset()?;
        } else {
            self.scanner.position = end_of_name;
        }
        if instruction.segment().address_bits(self.model) == 32 {
            address.offset &= u64::from(u32::MAX);
        }
        let operand = self.add_operand(Operand::Address(address), start);
        if let Some(name) = name {
            let entry = self
                .names
                .refer(Slot::Operand(operand), name, &mut self.builder)?;
            let entry = self.builder.view().entry(entry);
            require!(
                matches!(entry, Entry::Variable(_)),
                Operand,
                name.place(),
                "an address needs a variable, but {} is {}",
                quoted(name.text),
                entry.noun()
            );
        }
        Ok(operand)
    }

    fn register_and_offset(&mut self) -> Checked<(OperandOffset, u64)> {
        let has_register = self.scanner.peek() == Some(b'$');
        let register = has_register.then(|| self.register()).transpose()?;
        let offset = match self.scanner.sign() {
            Some(true) => self.scanner.integer()?.wrapping_neg(),
            None if has_register => 0,
            _ => self.scanner.integer()?,
        };
        self.scanner.expect(b']')?;
        Ok((register.unwrap_or_default(), offset))
    }

    /// `index [@first, @second]`.
    fn switch_operands(&mut self, instruction: &Instruction) -> Checked {
        let index = self.value(instruction.data_type())?;
        let labels = self.targets(b"@")?;
        self.operands.extend([index, labels]);
        Ok(())
    }

    /// `target (outputs) (inputs)`, and the functions or the signature that the target may have.
    fn call_operands(&mut self, instruction: &Instruction, form: &Form) -> Checked {
        let target = self.operand(instruction.data_type(), instruction)?;
        let (outputs, inputs) = (self.arguments()?, self.arguments()?);
        self.operands.extend([outputs, target, inputs]);
        if form.operands.len() > 3 {
            let last = match self.scanner.peek() {
                Some(b'[') => self.targets(b"&")?,
                _ => self.reference(b"&")?.0,
            };
            self.operands.push(last);
        }
        Ok(())
    }

    fn targets(&mut self, sigil: &[u8]) -> Checked<OperandOffset> {
        let start = self.scanner.start();
        self.scanner.expect(b'[')?;
        let names = self.list(|parser| parser.scanner.name(sigil))?;
        self.scanner.expect(b']')?;
        self.add_names(&names, start)
    }

    fn arguments(&mut self) -> Checked<OperandOffset> {
        let start = self.scanner.start();
        self.scanner.expect(b'(')?;
        let mut names = Vec::new();
        while !self.scanner.eat(b')') {
            names.push(self.scanner.name(b"%")?);
            // HSAILasm does not insist on the commas.
            self.scanner.eat(b',');
        }
        self.add_names(&names, start)
    }

    fn add_names(&mut self, names: &[Name<'a>], start: usize) -> Checked<OperandOffset> {
        let list = self
            .builder
            .add_list(&vec![CodeOffset::default(); names.len()]);
        for (index, &name) in names.iter().enumerate() {
            self.names
                .refer(Slot::Element(list, index), name, &mut self.builder)?;
        }
        Ok(self.add_operand(Operand::Names(list), start))
    }
}
