//! Calls: their arg blocks, and their arguments against those of what they call.
//!
//! A call's operands are its outputs, its target, its inputs, and what the target can be.

use super::instruction::Subject;
use super::{Validator, check_count};
use crate::brig::{CodeOffset, DataOffset, Operand, OperandOffset, Variable};
use crate::fault::{Checked, Rule, quoted, require};

impl Validator<'_> {
    /// The outputs and the inputs of a call, each as an operand and its list.
    fn argument_lists(&self, call: &Subject) -> [(OperandOffset, DataOffset); 2] {
        [0, 2].map(|index| {
            let at = self.brig.operand_list(call.instruction.operands).nth(index);
            let at = at.unwrap_or_default();
            match self.brig.operand(at) {
                Operand::Names(list) => (at, list),
                _ => (at, DataOffset::default()),
            }
        })
    }

    /// Notes the call in its arg block, with the variables that it uses up.
    pub(super) fn pass_arguments(&mut self, call: &Subject) -> Checked {
        let (brig, lists) = (self.brig, self.argument_lists(call));
        let Some(block) = &mut self.body().block else {
            return Err(
                Rule::Call.broken(call.offset, "a call must stand in an arg block: `{ ... }`")
            );
        };
        let had_call = std::mem::replace(&mut block.has_call, true);
        require!(
            !had_call,
            Call,
            call.offset,
            "an arg block can have only one call"
        );
        for (at, list) in lists {
            for argument in brig.code_list(list) {
                require!(
                    block.unpassed.remove(&argument),
                    Call,
                    at,
                    "{} must be a variable of this arg block, and be passed only once",
                    quoted(brig.name(argument))
                );
            }
        }
        Ok(())
    }

    pub(super) fn match_arguments(&self, call: &Subject) -> Checked {
        let brig = self.brig;
        let mut operands = brig.operand_list(call.instruction.operands);
        let (target, choices) = (operands.nth(1), operands.nth(1));
        let mut callees = match brig.operand(choices.or(target).unwrap_or_default()) {
            Operand::Name(callee) => vec![callee],
            Operand::Names(list) => brig.code_list(list).collect(),
            _ => Vec::new(),
        };
        callees.sort();
        callees.dedup();
        callees
            .into_iter()
            .try_for_each(|callee| self.match_callee(call, callee))
    }

    fn match_callee(&self, call: &Subject, callee: CodeOffset) -> Checked {
        let brig = self.brig;
        let name = brig.name(callee);
        let executable = brig.entry(callee).executable().copied().unwrap_or_default();
        let kinds = [
            ("output", executable.output_count),
            ("input", executable.input_count),
        ];
        let lists = self
            .argument_lists(call)
            .into_iter()
            .zip(brig.formal_arguments(callee));
        for (((at, list), formals), (noun, count)) in lists.zip(kinds) {
            let actuals = brig.code_list(list);
            check_count(at, name, noun, count.into(), actuals.len())?;
            let actuals = actuals.filter_map(|actual| brig.variable(actual));
            for (actual, (_, formal)) in actuals.zip(brig.variables(formals)) {
                if let Some(aspect) = difference(&actual, &formal) {
                    let (actual, name) = (quoted(brig.bytes(actual.name)), quoted(name));
                    let message =
                        format!("{actual} differs in its {aspect} from the {noun} of {name}");
                    return Err(Rule::Call.broken(at, message));
                }
            }
        }
        Ok(())
    }
}

fn difference(actual: &Variable, formal: &Variable) -> Option<&'static str> {
    if actual.data_type != formal.data_type {
        Some("type")
    } else if actual.alignment != formal.alignment {
        Some("alignment")
    } else {
        (actual.length != formal.length && !formal.is_flexible()).then_some("length")
    }
}
