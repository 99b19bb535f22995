//! An instruction's types and modifiers, as the table and the profile allow them.

use super::{Validator, check_count};
use crate::brig::{CodeOffset, Field, Instruction};
use crate::fault::{Checked, Fault, Rule, require};
use crate::table::{Form, Mismatch, Opcode, Table};
use crate::types::Type;
use crate::vocabulary::Round;

/// An instruction that is being checked.
pub struct Subject {
    pub offset: CodeOffset,
    pub opcode: &'static Opcode,
    pub instruction: Instruction,
}

impl Validator<'_> {
    pub(super) fn instruction(&mut self, offset: CodeOffset, stored: &Instruction) -> Checked {
        let opcode = Table::get().of(stored);
        let family = &*opcode.family;
        let mut subject = Subject {
            offset,
            opcode,
            instruction: *stored,
        };
        family.infer_vector(self.brig, &mut subject.instruction);
        if family.is_call() {
            self.pass_arguments(&subject)?;
        }
        if let Some(extension) = family.extension {
            self.extension(extension, offset, opcode.name)?;
        }
        let form = family.form(&subject.instruction, self.header.model);
        let form = form.map_err(|mismatch| self.explain(&subject, &mismatch))?;
        for field in Field::TYPES {
            self.available(Type(stored[field]), offset)?;
        }
        if self.is_base_profile() {
            check_base_profile(&subject, form)?;
        }
        require!(
            !family.traits.top || self.body().block.is_none(),
            Placement,
            offset,
            "`{}` cannot stand in an arg block",
            opcode.name
        );
        let operands = self.brig.operand_list(stored.operands);
        check_count(
            offset,
            opcode.name,
            "operand",
            form.operands.len(),
            operands.len(),
        )?;
        for (at, rule) in operands.zip(&form.operands) {
            self.operand(&subject, at, rule)?;
        }
        match family.is_call() {
            true => self.match_arguments(&subject),
            false => Ok(()),
        }
    }

    #[cold]
    fn explain(&self, subject: &Subject, mismatch: &Mismatch<'_>) -> Box<Fault> {
        let (name, field) = (subject.opcode.name, mismatch.field);
        let (noun, value) = (field.noun(), subject.instruction[field]);
        let mut expected: Vec<_> = mismatch
            .expected
            .iter()
            .filter_map(|it| field.name_of(it))
            .collect();
        if mismatch.expected.contains(0) && field.name_of(0).is_none() {
            expected.push("none");
        }
        let problem = match field.name_of(value) {
            Some(word) => format!("`{name}` cannot have the {noun} `{word}` here"),
            None if value == 0 => format!("`{name}` needs a {noun} here"),
            None => format!("`{name}` cannot have the {noun} {value} here"),
        };
        let model = if mismatch.nearest.depends_on_model() {
            format!(" in the {} machine model", self.header.model)
        } else {
            String::new()
        };
        let message = format!("{problem}; it takes{model}: {}", expected.join(", "));
        Rule::Modifier.broken(subject.offset, message)
    }
}

fn check_base_profile(subject: &Subject, form: &Form) -> Checked {
    let Subject {
        offset,
        opcode,
        instruction,
    } = subject;
    let name = opcode.name;
    require!(
        !opcode.family.traits.full_profile,
        Feature,
        *offset,
        "`{name}` needs the full profile"
    );
    require!(
        instruction[Field::Ftz] != 0 || !form.allows(Field::Ftz, 1),
        Feature,
        *offset,
        "in the base profile `{name}` needs `_ftz`"
    );
    let round = instruction.round();
    let is_plain = matches!(round, Round::NONE | Round::IMPLIED | Round::DEFAULT);
    let cuts_off = matches!(
        round,
        Round::ZEROI | Round::ZEROI_SAT | Round::SZEROI | Round::SZEROI_SAT
    );
    require!(
        is_plain || cuts_off,
        Feature,
        *offset,
        "the rounding `{round}` needs the full profile"
    );
    Ok(())
}
