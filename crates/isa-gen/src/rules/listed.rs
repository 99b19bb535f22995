//! Formats with one encoding, whose operands and modifiers are those that the header lists:
//! scalar arithmetic and control, the data shares, exports and tensors.

use wavesmith_isa_layout::{
    Accepts, Checks, Encoding, Field, Implicit, Modifier, Notation, Role, SlotFlags, Syntax,
};

use super::Rules;
use crate::draft::{Draft, Fault};
use crate::operations::Operand;

pub(super) fn draft<'a>(rules: &Rules<'a>) -> Result<Draft<'a>, Fault> {
    let encoding = match rules.format() {
        "gws" => Encoding::Ds,
        name => Encoding::from_name(name).ok_or(format!("no rule knows the format `{name}`"))?,
    };
    let mut draft = rules.draft(encoding, &[rules.format()])?;
    for operand in rules.operands() {
        add_operand(rules, &mut draft, operand)?;
    }
    add_modifiers(rules, &mut draft)?;
    match encoding {
        Encoding::Ds => complete_data_share(rules, &mut draft),
        Encoding::LdsDirect => draft.shape.reads |= Implicit::EXEC,
        Encoding::Export => {
            draft.shape.reads |= Implicit::EXEC;
            draft.shape.checks |= Checks::EXPORT;
            let enable = draft.field("enable")?.pieces[0];
            draft.layout.shared.push(enable);
            for (slot, bit) in draft.slots[1..].iter_mut().zip(enable.0..) {
                slot.dwords = [1, 1];
                slot.accepts = Accepts::VGPR;
                slot.size_field.pieces[0] = wavesmith_isa_layout::Piece(bit, 1);
            }
        }
        _ => {}
    }
    Ok(draft)
}

fn add_operand(rules: &Rules, draft: &mut Draft, operand: &Operand) -> Result<(), Fault> {
    if operand.role == Role::Constant {
        add_constant(draft, operand);
        return Ok(());
    }
    let usual = match operand.role {
        Role::Src0 | Role::Src1 => Accepts::SCALAR | Accepts::CONSTANT,
        Role::Sdst | Role::Saddr => Accepts::SCALAR,
        _ => Accepts::VGPR,
    };
    let slot = draft.operand(operand, operand.accepts.unwrap_or(usual))?;
    if operand.syntax == Syntax::Optional {
        slot.flags |= SlotFlags::OPTIONAL;
    }
    if operand.element.is_64_bit() && rules.gpu_has("literal_64") {
        slot.flags |= SlotFlags::LITERAL_64;
    }
    Ok(())
}

/// An operand that is always the literal.
pub(super) fn add_constant(draft: &mut Draft, operand: &Operand) {
    let slot = draft.operand_in(Field::default(), operand, Accepts::LITERAL);
    if slot.syntax == Syntax::Source {
        slot.syntax = Syntax::Constant;
    }
    if slot.element.is_64_bit() {
        slot.flags |= SlotFlags::LITERAL_64;
    }
}

pub(super) fn add_modifiers(rules: &Rules, draft: &mut Draft) -> Result<(), Fault> {
    for (modifier, value) in rules.listed_modifiers() {
        if value == "required" {
            draft.required_flag(modifier)?;
        } else if let Some(slot) = draft.modifier(modifier) {
            if value == "swizzle" {
                slot.notation = Notation::Swizzle;
            }
            if value == "signed" {
                slot.range = [-(slot.range[1] / 2) - 1, slot.range[1] / 2];
            }
            slot.always_printed = modifier.name().starts_with("wait_");
        }
    }
    if rules.is("policy") {
        rules.add_policy(draft, false);
    }
    Ok(())
}

fn complete_data_share(rules: &Rules, draft: &mut Draft) {
    draft.shape.reads |= Implicit::EXEC;
    if rules.gpu_has("lds_needs_m0") {
        draft.shape.reads |= Implicit::M0;
    }
    if !rules.is("gds") && rules.exists("gds", rules.gpu_has("gds")) {
        draft.modifier(Modifier::Gds);
    }
    if rules.format() == "gws" && rules.gpu_has("aligned_vgprs") {
        draft
            .slots
            .iter_mut()
            .for_each(|slot| slot.flags |= SlotFlags::EVEN);
    }
}
