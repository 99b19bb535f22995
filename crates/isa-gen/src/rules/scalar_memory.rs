//! Scalar memory, whose offset is a number, a register or both.

use wavesmith_isa_layout::{
    Accepts, Encoding, Field, Modifier, Notation, Role, SlotFlags, Syntax, Type,
};

use super::Rules;
use crate::draft::{Draft, Fault};
use crate::operations::Operand;

#[derive(Clone, Copy, PartialEq)]
enum Offset {
    Number,
    Literal,
    Register,
    Both,
}

pub(super) fn drafts<'a>(rules: &Rules<'a>) -> Result<Vec<Draft<'a>>, Fault> {
    let start = || {
        let mut draft = rules.draft(Encoding::Smem, &["smem"])?;
        for operand in rules.operands() {
            add_listed(rules, &mut draft, operand)?;
        }
        Ok::<_, Fault>(draft)
    };
    let mut bare = start()?;
    let has = |role| rules.operands().any(|operand| operand.role == role);
    if !has(Role::Sbase) || has(Role::Soffset) {
        if !has(Role::Soffset) && bare.layout.has("soffset") {
            bare.set("soffset", 0)?;
        }
        return Ok(vec![bare]);
    }
    // The order decides how a `null` register with or without a number is printed.
    let offsets = [
        (Offset::Register, !rules.gpu_has("wide_offsets")),
        (Offset::Number, true),
        (Offset::Literal, bare.layout.has("literal_marker")),
        (Offset::Both, bare.layout.has("offset")),
    ];
    let with_offset = |(offset, _)| {
        let mut draft = start()?;
        add_offset(rules, &mut draft, offset)?;
        if ["load", "store", "atomic"]
            .iter()
            .any(|kind| rules.is(kind))
        {
            rules.add_policy(&mut draft, !is_buffer(rules));
        }
        Ok(draft)
    };
    offsets
        .into_iter()
        .filter(|&(_, exists)| exists)
        .map(with_offset)
        .collect()
}

fn is_buffer(rules: &Rules) -> bool {
    rules
        .operands()
        .any(|operand| operand.role == Role::Sbase && operand.dwords[0] == 4)
}

fn add_listed(rules: &Rules, draft: &mut Draft, operand: &Operand) -> Result<(), Fault> {
    let accepts = match operand.role {
        Role::Sdst | Role::Sdata => Accepts::GENERAL,
        Role::Sbase if is_buffer(rules) => Accepts::SGPR,
        _ => Accepts::SCALAR,
    };
    let slot = draft.operand(operand, accepts)?;
    if operand.role == Role::Sdata && rules.is("atomic") {
        slot.flags |= SlotFlags::RETURNED;
    }
    if slot.syntax == Syntax::Offset {
        slot.flags |= SlotFlags::OPTIONAL;
    }
    if slot.syntax == Syntax::Offset && is_buffer(rules) {
        slot.syntax = Syntax::UnsignedOffset;
    }
    Ok(())
}

fn add_offset(rules: &Rules, draft: &mut Draft, offset: Offset) -> Result<(), Fault> {
    let operand = |role, syntax| Operand::new(role, syntax, Type::B32, 1);
    let signed = draft.layout.has("offset") && !is_buffer(rules);
    // A field that could be signed keeps its top bit clear when it is not.
    let mut number_field = draft.field("simm")?;
    if draft.layout.has("offset") && !signed {
        number_field.pieces[0].1 -= 1;
    }
    if draft.layout.has("immediate") {
        draft.set(
            "immediate",
            matches!(offset, Offset::Number | Offset::Both).into(),
        )?;
    }
    match offset {
        Offset::Number => {
            let syntax = if signed {
                Syntax::Offset
            } else {
                Syntax::UnsignedOffset
            };
            let slot = draft.operand_in(number_field, &operand(Role::Simm, syntax), Accepts::NONE);
            slot.flags |= SlotFlags::OPTIONAL;
        }
        Offset::Literal => {
            draft.set("literal_marker", 0xff)?;
            let literal = operand(Role::Simm, Syntax::LiteralOffset);
            draft.operand_in(Field::default(), &literal, Accepts::LITERAL);
        }
        Offset::Register => {
            let field = draft
                .field("offset_register")
                .or_else(|_| draft.field("soffset"))?;
            draft.operand_in(
                field,
                &operand(Role::Soffset, Syntax::Source),
                Accepts::SCALAR,
            );
        }
        Offset::Both => {
            draft.operand(&operand(Role::Soffset, Syntax::Source), Accepts::SCALAR)?;
            if draft.layout.has("both_offsets") {
                draft.set("both_offsets", 1)?;
            }
            let slot = draft.modifier_in(number_field, Modifier::Offset);
            slot.notation = Notation::Hex;
            slot.always_printed = true;
            if signed {
                slot.range = [-(slot.range[1] / 2) - 1, slot.range[1] / 2];
            }
        }
    }
    Ok(())
}
