//! Buffers, plain and typed.

use wavesmith_isa_layout::{
    Accepts, Encoding, Field, Implicit, Modifier, Role, Sizing, SlotFlags, Syntax, Trait, Type,
};

use super::{Rules, listed};
use crate::draft::{Draft, Fault};
use crate::operations::Operand;

pub(super) fn drafts<'a>(rules: &Rules<'a>) -> Result<Vec<Draft<'a>>, Fault> {
    let mut bare = rules.draft(Encoding::Buffer, &[rules.format()])?;
    if rules.operands().next().is_none() {
        listed::add_modifiers(rules, &mut bare)?;
        return Ok(vec![bare]);
    }
    let addressed = rules.operands().any(|operand| operand.role == Role::Vaddr);
    let mut drafts = Vec::new();
    for lds in [false, true] {
        let exists = match lds {
            false => !rules.is("lds"),
            true => rules.is("lds") || (rules.lists("with", "lds") && bare.layout.has("lds")),
        };
        if exists {
            drafts.push(draft(rules, lds, false)?);
        }
        if exists && addressed && bare.layout.has("addr64") {
            drafts.push(draft(rules, lds, true)?);
        }
    }
    Ok(drafts)
}

fn draft<'a>(rules: &Rules<'a>, lds: bool, addr64: bool) -> Result<Draft<'a>, Fault> {
    let mut draft = rules.draft(Encoding::Buffer, &[rules.format()])?;
    draft.shape.reads |= Implicit::EXEC;
    let usual_tfe = rules.is("load") && rules.format() == "buffer" && !lds;
    let tfe = draft.layout.has("tfe") && rules.exists("tfe", usual_tfe);

    if let Some(format) = draft.modifier(Modifier::Format) {
        format.default = 1;
    }
    for operand in rules.operands() {
        match operand.role {
            Role::Vdst if lds => {}
            Role::Vdst | Role::Vdata => add_data(rules, &mut draft, operand, tfe)?,
            Role::Vaddr => add_address(&mut draft, addr64)?,
            Role::Srsrc => _ = draft.operand(operand, Accepts::SGPR)?,
            _ if rules.gpu_has("wide_offsets") => _ = draft.operand(operand, Accepts::SCALAR)?,
            _ => _ = draft.operand(operand, Accepts::SCALAR | Accepts::INLINE)?,
        }
    }
    // LLVM takes 16 bits where the field has 12.
    let highest = if rules.gpu_has("wide_offsets") {
        0x7f_ffff
    } else {
        0xffff
    };
    draft
        .modifier_in(draft.field("offset")?, Modifier::Offset)
        .range = [0, highest];
    if rules.is("lds") {
        draft.required_flag(Modifier::Lds)?;
    }
    rules.add_policy(&mut draft, false);
    if lds && !rules.is("lds") {
        draft.required_flag(Modifier::Lds)?;
        draft.shape.traits |= 1 << Trait::ToLds as u8;
    }
    if lds {
        draft.shape.reads |= Implicit::M0;
    }
    if tfe {
        draft.modifier(Modifier::Tfe);
    }
    if rules.lists("without", "return") {
        let returning = draft
            .modifiers
            .iter_mut()
            .filter(|slot| slot.modifier == Modifier::Glc);
        returning.for_each(|slot| slot.range = [0, 0]);
    }
    Ok(draft)
}

fn add_data(rules: &Rules, draft: &mut Draft, operand: &Operand, tfe: bool) -> Result<(), Fault> {
    let status = if tfe { Some(draft.field("tfe")?) } else { None };
    let slot = draft.operand(operand, Accepts::VGPR)?;
    if let Some(dwords) = rules
        .attribute("unpacked")
        .filter(|_| rules.gpu_has("unpacked_d16"))
    {
        slot.dwords = [dwords.parse().map_err(|_| "`unpacked` takes a number")?; 2];
    }
    if let Some(field) = status {
        slot.sizing = Sizing::PlusSetBits;
        slot.size_field = field;
    }
    if rules.is("atomic") {
        slot.flags |= SlotFlags::RETURNED;
    }
    Ok(())
}

fn add_address(draft: &mut Draft, addr64: bool) -> Result<(), Fault> {
    if addr64 {
        draft.operand(
            &Operand::new(Role::Vaddr, Syntax::Source, Type::B64, 2),
            Accepts::VGPR,
        )?;
        return draft.required_flag(Modifier::Addr64);
    }
    let mut both = Field::default();
    for (piece, flag) in both
        .pieces
        .iter_mut()
        .zip([Modifier::Idxen, Modifier::Offen])
    {
        *piece = draft.field(flag.name())?.pieces[0];
        draft.modifier(flag);
    }
    let slot = draft.operand(
        &Operand::new(Role::Vaddr, Syntax::Source, Type::B32, 0),
        Accepts::VGPR,
    )?;
    slot.sizing = Sizing::PlusSetBits;
    slot.size_field = both;
    Ok(())
}
