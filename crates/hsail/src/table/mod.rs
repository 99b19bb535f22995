//! The instruction set, as `tables/instructions.txt` describes it.
//!
//! The table is read when HSAIL is first used, so that it costs other work nothing.

mod read;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

use hashbrown::HashMap;

use crate::brig::{Brig, Field, Format, Instruction, Operand};
use crate::types::Type;
use crate::vocabulary::{Model, Round};

const FIRST_EXTENSION: u16 = 0x8000;

/// Every opcode.
#[derive(Default)]
pub struct Table {
    opcodes: Vec<Opcode>,
    by_name: HashMap<&'static [u8], usize>,
    /// The standard opcodes, then those from [`FIRST_EXTENSION`] on.
    by_number: [Vec<usize>; 2],
}

pub struct Opcode {
    pub name: &'static str,
    pub number: u16,
    pub family: Arc<Family>,
}

/// What opcodes that are written and checked alike have in common.
#[derive(Default)]
pub struct Family {
    /// The extension that a module must ask for.
    pub extension: Option<&'static str>,
    pub traits: Traits,
    pub suffixes: Vec<Suffix>,
    /// The instruction before its suffixes are read: the format, and each field's default.
    pub blank: Instruction,
    /// The operand whose length the vector suffix gives.
    pub vector_operand: Option<usize>,
    forms: Vec<Form>,
}

/// The traits that the table's introduction explains.
#[derive(Default)]
pub struct Traits {
    pub loads: bool,
    pub stores: bool,
    pub bounded: bool,
    pub top: bool,
    pub full_profile: bool,
}

pub struct Suffix {
    pub field: Field,
    pub is_optional: bool,
}

/// One legal combination of types and modifiers, with its operands.
pub struct Form {
    model: Option<Model>,
    /// Each field that the family has, in the order of [`Field`].
    allowed: Vec<(Field, Values)>,
    pub operands: Vec<OperandRule>,
}

/// A set of a field's values.
#[derive(Clone, Copy, Default)]
pub struct Values([u64; 4]);

#[derive(Clone, Copy)]
pub struct OperandRule {
    pub kind: OperandKind,
    typing: Typing,
    length: Length,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OperandKind {
    Destination,
    Register,
    /// A register, a constant or `WAVESIZE`.
    Source,
    /// A register or a constant.
    Value,
    /// A constant or `WAVESIZE`.
    Known,
    Constant,
    /// A constant below this one.
    Below(u8),
    Address,
    Label,
    Labels,
    Arguments,
    Function,
    Functions,
    Signature,
    Fbarrier,
    FbarrierOrRegister,
}

#[derive(Clone, Copy)]
enum Typing {
    Field(Field),
    Fixed(Type),
    Mask,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Length {
    Scalar,
    Fixed(u8),
    Suffix,
}

/// Why an instruction fits no form.
pub struct Mismatch<'a> {
    /// The first form of those that fit the most fields.
    pub nearest: &'a Form,
    /// The field at which they fail.
    pub field: Field,
    /// What they would take there.
    pub expected: Values,
}

impl Table {
    pub fn get() -> &'static Table {
        static TABLE: LazyLock<Table> =
            LazyLock::new(|| read::table(include_str!("../../tables/instructions.txt")));
        &TABLE
    }

    pub fn named(&self, name: &[u8]) -> Option<&Opcode> {
        self.by_name.get(name).map(|&index| &self.opcodes[index])
    }

    #[inline]
    pub fn numbered(&self, number: u16) -> Option<&Opcode> {
        let range = &self.by_number[usize::from(number / FIRST_EXTENSION)];
        self.opcodes
            .get(*range.get(usize::from(number % FIRST_EXTENSION))?)
    }

    /// The opcode of an instruction that was parsed, or loaded and checked.
    #[inline]
    pub fn of(&self, instruction: &Instruction) -> &Opcode {
        let opcode = self.numbered(instruction.opcode);
        opcode.expect("a module holds only opcodes of the table")
    }
}

impl Family {
    /// Whether an instruction of this family may have `format`. The short format stands for a
    /// longer one whose modifiers are all left out.
    pub fn is_stored_as(&self, format: Format) -> bool {
        format == self.blank.format || (format, self.blank.format) == (Format::BASIC, Format::MOD)
    }

    /// Whether it is written as a target and two lists of arguments.
    pub fn is_call(&self) -> bool {
        self.operand_kind(0) == Some(OperandKind::Arguments)
    }

    /// Whether it is written as an index and a list of labels.
    pub fn is_switch(&self) -> bool {
        self.operand_kind(1) == Some(OperandKind::Labels)
    }

    fn operand_kind(&self, index: usize) -> Option<OperandKind> {
        self.forms[0].operands.get(index).map(|rule| rule.kind)
    }

    /// Fills in the vector suffix, which BRIG does not store.
    pub fn infer_vector(&self, brig: Brig<'_>, instruction: &mut Instruction) {
        let mut operands = brig.operand_list(instruction.operands);
        if let Some(operand) = self.vector_operand.and_then(|index| operands.nth(index))
            && let Operand::Vector(list) = brig.operand(operand)
            && let length @ 2..=4 = brig.operand_list(list).len()
        {
            instruction[Field::Vector] = length as u8;
        }
    }

    fn forms_in(&self, model: Model) -> impl Iterator<Item = &Form> {
        let forms = self.forms.iter();
        forms.filter(move |form| form.model.is_none_or(|only| only == model))
    }

    /// The form that `instruction` has.
    #[inline]
    pub fn form(&self, instruction: &Instruction, model: Model) -> Result<&Form, Mismatch<'_>> {
        let mut forms = self.forms_in(model);
        let form = forms.find(|form| form.objection(instruction).is_none());
        form.ok_or_else(|| self.mismatch(instruction, model))
    }

    /// The form that `instruction` has, or else the one that it comes nearest to.
    pub fn nearest_form(&self, instruction: &Instruction, model: Model) -> &Form {
        let form = self.form(instruction, model);
        form.unwrap_or_else(|mismatch| mismatch.nearest)
    }

    #[cold]
    fn mismatch(&self, instruction: &Instruction, model: Model) -> Mismatch<'_> {
        let objections = || {
            let forms = self.forms_in(model);
            forms.filter_map(|form| Some((form, form.objection(instruction)?)))
        };
        let last = objections().map(|(_, (field, _))| *field).max();
        let field = last.unwrap_or(Field::Type);
        let mut expected = Values::default();
        let mut nearest = None;
        for (form, (_, values)) in objections().filter(|(_, (at, _))| *at == field) {
            expected.extend(values.iter());
            nearest.get_or_insert(form);
        }
        Mismatch {
            nearest: nearest.unwrap_or(&self.forms[0]),
            field,
            expected,
        }
    }
}

impl Form {
    /// The first field whose value this form does not take, with those that it takes.
    #[inline]
    fn objection(&self, instruction: &Instruction) -> Option<&(Field, Values)> {
        let mut allowed = self.allowed.iter();
        allowed.find(|(field, values)| !values.contains(instruction[*field]))
    }

    pub fn depends_on_model(&self) -> bool {
        self.model.is_some()
    }

    /// Whether `field` can have `value`.
    pub fn allows(&self, field: Field, value: u8) -> bool {
        let mut allowed = self.allowed.iter();
        allowed.any(|(own, values)| *own == field && values.contains(value))
    }

    /// The rounding of an instruction that states none.
    pub fn implied_round(&self) -> Round {
        let mut candidates = Round::UNWRITTEN.into_iter();
        let round = candidates.find(|round| self.allows(Field::Round, round.0));
        round.unwrap_or(Round::NONE)
    }
}

impl Values {
    #[inline]
    pub fn contains(&self, value: u8) -> bool {
        self.0[usize::from(value / 64)] >> (value % 64) & 1 != 0
    }

    fn insert(&mut self, value: u8) {
        self.0[usize::from(value / 64)] |= 1 << (value % 64);
    }

    fn extend(&mut self, values: impl IntoIterator<Item = u8>) {
        values.into_iter().for_each(|value| self.insert(value));
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..=u8::MAX).filter(move |&value| self.contains(value))
    }
}

impl Suffix {
    /// How a message shows it, such as `[_ftz]` or `_TYPE`.
    pub fn pattern(&self) -> String {
        let key = self.field.key();
        let text = match self.field {
            field if field.has_parentheses() => format!("_{key}(N)"),
            Field::Ftz | Field::Const | Field::NoNull => format!("_{key}"),
            Field::Vector => "_vN".to_owned(),
            _ => format!("_{}", key.replace('_', "").to_uppercase()),
        };
        if self.is_optional {
            format!("[{text}]")
        } else {
            text
        }
    }
}

impl OperandKind {
    pub fn is_list(self) -> bool {
        matches!(
            self,
            OperandKind::Labels | OperandKind::Arguments | OperandKind::Functions
        )
    }

    /// What a message calls it.
    pub fn description(self) -> &'static str {
        match self {
            OperandKind::Destination | OperandKind::Register => "a register",
            OperandKind::Source => "a register, a constant or `WAVESIZE`",
            OperandKind::Value => "a register or a constant",
            OperandKind::Known => "a constant or `WAVESIZE`",
            OperandKind::Constant | OperandKind::Below(_) => "a constant",
            OperandKind::Address => "an address in brackets",
            OperandKind::Label => "a label",
            OperandKind::Labels => "a list of labels",
            OperandKind::Arguments => "a list of arg variables",
            OperandKind::Function => "a function",
            OperandKind::Functions => "a list of functions",
            OperandKind::Signature => "a signature",
            OperandKind::Fbarrier => "an fbarrier",
            OperandKind::FbarrierOrRegister => "an fbarrier or a register",
        }
    }
}

impl OperandRule {
    /// The operand's type in `instruction`.
    #[inline]
    pub fn data_type(&self, instruction: &Instruction) -> Type {
        match self.typing {
            Typing::Field(field) => Type(instruction[field]),
            Typing::Fixed(data_type) => data_type,
            Typing::Mask => instruction.data_type().unsigned(),
        }
    }

    /// How many elements it has in `instruction`, if it is a vector.
    #[inline]
    pub fn vector_length(&self, instruction: &Instruction) -> Option<usize> {
        match self.length {
            Length::Scalar => None,
            Length::Fixed(length) => Some(length.into()),
            Length::Suffix => Some(instruction[Field::Vector].into()).filter(|&it| it != 0),
        }
    }
}
