//! Images and rays, whose address is one range of registers or a list.

use wavesmith_isa_layout::{
    Accepts, Checks, Encoding, Field, Implicit, Modifier, Piece, Quirks, Role, Sizing, SlotFlags,
    Syntax,
};

use super::Rules;
use crate::draft::{ANY_VALUE, Draft, Fault};
use crate::operations::Operand;

pub(super) fn drafts<'a>(rules: &Rules<'a>) -> Result<Vec<Draft<'a>>, Fault> {
    let has_lists = rules.gpu_has("image_dimensions");
    // With three dwords there is room for the list in the instruction itself.
    let only_lists = rules
        .draft(Encoding::Image, &[rules.format()])?
        .shape
        .dwords
        == 3;
    let addresses = [
        (Syntax::Coordinates, !only_lists),
        (Syntax::CoordinateList, has_lists),
    ];
    let mut drafts = Vec::new();
    for (address, _) in addresses.into_iter().filter(|&(_, exists)| exists) {
        drafts.push(draft(rules, address, false)?);
        if has_lists && rules.lists("with", "discard") {
            drafts.push(draft(rules, address, true)?);
        }
    }
    Ok(drafts)
}

fn draft<'a>(rules: &Rules<'a>, address: Syntax, discard: bool) -> Result<Draft<'a>, Fault> {
    let mut draft = rules.draft(Encoding::Image, &[rules.format()])?;
    draft.shape.reads |= Implicit::EXEC;
    for operand in rules.operands() {
        match operand.role {
            Role::Vdst if discard => {
                let off = Operand {
                    syntax: Syntax::Off,
                    ..*operand
                };
                draft.operand_in(Field::default(), &off, Accepts::NONE);
            }
            Role::Vdst | Role::Vdata => {
                let slot = draft.operand(operand, Accepts::VGPR)?;
                if operand.dwords[0] == 0 {
                    slot.sizing = Sizing::Texels;
                }
                if rules.is("atomic") {
                    slot.flags |= SlotFlags::RETURNED;
                }
            }
            Role::Vaddr => add_address(rules, &mut draft, operand, address)?,
            _ => _ = draft.operand(operand, Accepts::SGPR)?,
        }
    }
    if rules.format() == "ray" {
        if rules.is("a16") {
            draft.required_flag(Modifier::A16)?;
        }
    } else {
        add_modifiers(rules, &mut draft);
    }
    Ok(draft)
}

fn add_address(
    rules: &Rules,
    draft: &mut Draft,
    operand: &Operand,
    syntax: Syntax,
) -> Result<(), Fault> {
    let more = draft.field("more_addresses").ok();
    let most_entries = match more {
        Some(_) if !rules.gpu_has("partial_address_lists") => 13,
        None if draft.layout.has("ssamp") => 4,
        _ => 5,
    };
    let slot = draft.operand(&Operand { syntax, ..*operand }, Accepts::VGPR)?;
    let parts = rules.attribute("parts").unwrap_or_default();
    for (part, digit) in slot.parts.iter_mut().zip(parts.bytes()) {
        *part = digit - b'0';
    }
    if syntax == Syntax::CoordinateList {
        slot.dwords = [most_entries; 2];
        slot.size_field = more.unwrap_or_default();
        let rest_of_list = match more {
            Some(count) => vec![count.pieces[0]],
            None if most_entries == 4 => vec![Piece(72, 24)],
            None => vec![Piece(72, 24), Piece(56, 8)],
        };
        draft.layout.shared.extend(rest_of_list);
        let samples = rules.operands().any(|other| other.role == Role::Ssamp);
        if more.is_some() && samples && draft.slots[0].syntax != Syntax::Off {
            draft.shape.quirks |= Quirks::TWO_BLANKS;
        }
    }
    Ok(())
}

fn add_modifiers(rules: &Rules, draft: &mut Draft) {
    use Modifier::*;
    draft.shape.checks |= Checks::IMAGE;
    if let Some(channels) = draft.modifier(Dmask) {
        channels.range = ANY_VALUE;
    }
    if draft.printed_modifier(Dim, 0).is_some() {
        draft.shape.required.insert(Dim);
    }
    draft.modifier(Unorm);
    rules.add_policy(draft, false);
    for flag in [R128, A16, Tfe, Lwe, Da] {
        draft.modifier(flag);
    }
    if rules.is("d16") {
        draft.modifier(D16);
    }
}
