//! Instructions and their operands.

use super::Printer;
use crate::brig::{Address, DataOffset, Field, Instruction, Operand, OperandOffset};
use crate::table::{Family, Table};
use crate::vocabulary::{Round, Vocabulary};

impl Printer<'_> {
    pub fn instruction(&mut self, instruction: &Instruction) {
        let family = &Table::get().of(instruction).family;
        self.mnemonic(instruction);
        let mut operands = self.brig.operand_list(instruction.operands);
        if operands.len() > 0 {
            self.put("\t");
        }
        if family.is_call() && operands.len() >= 3 {
            let [outputs, target, inputs] = [(); 3].map(|()| operands.next().unwrap_or_default());
            self.separated([target, outputs, inputs].into_iter(), " ", Printer::operand);
            self.targets(operands);
        } else if family.is_switch()
            && let Some(index) = operands.next()
        {
            self.operand(index);
            self.targets(operands);
        } else {
            self.separated(operands, ", ", Printer::operand);
        }
        self.put(";");
    }

    /// The operands after those of a call or the index of a switch, where lists have brackets.
    fn targets(&mut self, operands: impl Iterator<Item = OperandOffset>) {
        for operand in operands {
            self.put(" ");
            match self.brig.operand(operand) {
                Operand::Names(list) => self.names("[", list, "]"),
                _ => self.operand(operand),
            }
        }
    }

    pub fn mnemonic(&mut self, stored: &Instruction) {
        let opcode = Table::get().of(stored);
        let family = &opcode.family;
        let mut instruction = *stored;
        family.infer_vector(self.brig, &mut instruction);
        self.put(opcode.name);
        for suffix in &family.suffixes {
            let (field, value) = (suffix.field, instruction[suffix.field]);
            if suffix.is_optional && self.goes_without_saying(family, &instruction, field) {
                continue;
            }
            match field.name_of(value) {
                None if field == Field::Equiv => write!(self, "_equiv({value})"),
                None => {}
                Some(word) if field.has_parentheses() => write!(self, "_{}({word})", field.key()),
                Some(word) => {
                    self.put("_");
                    self.put(word);
                }
            }
        }
    }

    fn goes_without_saying(
        &mut self,
        family: &Family,
        instruction: &Instruction,
        field: Field,
    ) -> bool {
        match (field, instruction.round()) {
            (Field::Round, Round::ZEROI) => {
                family
                    .nearest_form(instruction, self.model())
                    .implied_round()
                    == Round::ZEROI
            }
            (Field::Round, Round::DEFAULT) => true,
            _ => instruction[field] == family.blank[field],
        }
    }

    pub fn operand(&mut self, offset: OperandOffset) {
        let brig = self.brig;
        match brig.operand(offset) {
            Operand::Absent => {}
            Operand::Register(register) => {
                self.put("$");
                self.put(register.kind.word());
                self.decimal(register.number.into());
            }
            Operand::Wavesize => self.put("WAVESIZE"),
            Operand::Address(address) => self.address(&address),
            Operand::Name(entry) => self.put(brig.name(entry)),
            Operand::Names(list) => self.names("(", list, ")"),
            Operand::Vector(list) => {
                self.put("(");
                self.separated(brig.operand_list(list), ", ", Printer::operand);
                self.put(")");
            }
            Operand::Bytes(constant) => self.constant_bytes(constant),
            Operand::Constants(constant) => self.constant_list(constant),
            Operand::Image(image) => self.image(&image),
            Operand::Sampler(sampler) => self.sampler(&sampler),
            Operand::String(text) => self.string(text),
            // HSAILasm leaves this one out, but not its comma.
            Operand::Align(alignment) if alignment.bytes() == 1 && self.options.as_hsailasm => {}
            Operand::Align(alignment) => write!(self, "align({alignment})"),
        }
    }

    fn names(&mut self, opening: &str, list: DataOffset, closing: &str) {
        let brig = self.brig;
        self.put(opening);
        self.separated(
            brig.code_list(list).map(|it| brig.name(it)),
            ", ",
            Printer::put,
        );
        self.put(closing);
    }

    fn address(&mut self, address: &Address) {
        let variable = self.brig.variable(address.variable);
        let bits = match (self.brig.operand(address.register), variable) {
            (Operand::Register(register), _) => register.kind.bits(),
            (_, Some(variable)) => variable.segment.address_bits(self.model()),
            _ => 64,
        };
        let offset = match bits {
            32 => i64::from(address.offset as i32),
            _ => address.offset as i64,
        };
        if let Some(variable) = variable {
            self.put("[");
            self.put(self.brig.text(variable.name));
            self.put("]");
        }
        let has_register = address.register.0 != 0;
        if variable.is_some() && !has_register && offset == 0 {
            return;
        }
        self.put("[");
        self.operand(address.register);
        match offset {
            _ if variable.is_none() && !has_register => self.decimal(address.offset),
            0 => {}
            i64::MIN if self.options.as_hsailasm => write!(self, "-{offset}"),
            _ if has_register => write!(self, "{offset:+}"),
            _ => write!(self, "{offset}"),
        }
        self.put("]");
    }
}
