//! Dual issue. Each operation of a pair is a form of its own, with its share of the bits.

use wavesmith_isa_layout::{Accepts, Encoding, Field, Implicit, Modifier, Role, SlotFlags, Type};

use super::{Rules, listed};
use crate::draft::{Draft, Fault};

pub(super) fn drafts<'a>(rules: &Rules<'a>) -> Result<Vec<Draft<'a>>, Fault> {
    let wide = rules.gpu_has("wide_dual_issue");
    let mut places = [
        ("x", "dual_x", true),
        ("y", "dual_y", true),
        ("wide_x", "wide_dual_x", wide),
        ("wide_y", "wide_dual_y", wide),
    ];
    if rules.lists("quirk", "wide_first") {
        places.reverse();
    }
    let present = places
        .into_iter()
        .filter(|&(place, _, usual)| rules.exists(place, usual));
    present.map(|(_, format, _)| draft(rules, format)).collect()
}

fn draft<'a>(rules: &Rules<'a>, format: &str) -> Result<Draft<'a>, Fault> {
    let mut draft = rules.draft(Encoding::Dual, &[format])?;
    let wide = draft.layout.has("src2");
    draft.shape.second_of_pair = format.ends_with('y');
    draft.shape.reads |= Implicit::EXEC;
    for operand in rules.operands() {
        let constants = if wide {
            Accepts::INLINE
        } else {
            Accepts::CONSTANT
        };
        let accepts = match (operand.role, operand.element) {
            (Role::Constant, _) => {
                listed::add_constant(&mut draft, operand);
                continue;
            }
            (_, Type::Mask) if !wide => {
                draft.shape.reads |= Implicit::VCC;
                continue;
            }
            (_, Type::Mask) => Accepts::SCALAR,
            (Role::Src0, Type::F64) => Accepts::VGPR | Accepts::SCALAR | constants,
            (Role::Src0, _) => Accepts::VGPR | Accepts::SCALAR | Accepts::LDS_DIRECT | constants,
            _ => Accepts::VGPR,
        };
        let neg_bit = draft.bit(operand, "neg");
        let signed = matches!(operand.element, Type::F32 | Type::F64)
            || rules.lists("signed", operand.role.name());
        let slot = draft.operand(operand, accepts)?;
        if wide && signed && operand.role != Role::Vdst {
            slot.flags |= SlotFlags::NEG;
            slot.neg_bit = neg_bit;
        }
    }
    if rules.is("bitop3") {
        let field: Field = draft.field("bitop3")?;
        draft.modifier_in(field, Modifier::Bitop3);
    }
    Ok(draft)
}
