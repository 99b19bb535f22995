//! The modifiers of vector arithmetic in each of its encodings.

use wavesmith_isa_layout::{
    Checks, Encoding, Field, Modifier, ModifierSlot, NO_BIT, Piece, Quirks, Role, SlotFlags,
    Syntax, Type,
};

use super::Rules;
use super::vector::{Extension, Variant, is_narrow};
use crate::draft::{ANY_VALUE, Draft, Fault};

/// The selection of a whole dword in SDWA.
const DWORD: i32 = 6;
const UNUSED_PRESERVE: i32 = 2;

pub(super) fn add(rules: &Rules, draft: &mut Draft, variant: Variant) -> Result<(), Fault> {
    if variant.long {
        add_listed(rules, draft, variant)?;
    }
    if variant.halves && rules.lists("without", "op_sel") {
        draft.remove_modifier(Modifier::OpSel);
    }
    match variant.extension {
        Extension::None => {}
        Extension::Sdwa => add_sdwa(rules, draft),
        Extension::Dpp16 | Extension::Dpp8 => add_dpp(rules, draft),
    }
    Ok(())
}

fn has_float_result(draft: &Draft) -> bool {
    draft
        .slots
        .first()
        .is_some_and(|slot| slot.element.is_float())
}

fn add_listed(rules: &Rules, draft: &mut Draft, variant: Variant) -> Result<(), Fault> {
    if variant.halves && !rules.is("op_sel") {
        if rules.format() == "vop2" && rules.is("updates") {
            draft.shape.quirks |= Quirks::SELECTS_ACCUMULATOR;
            add_selection(rules, draft, "11x1")?;
        } else {
            add_selection(rules, draft, "")?;
        }
    }
    for (modifier, value) in rules.listed_modifiers() {
        match modifier {
            Modifier::OpSel if variant.halves && !value.contains('0') => {
                add_selection(rules, draft, "")?
            }
            Modifier::OpSel if !draft.layout.has("op_sel_hi") => {
                add_selection(rules, draft, value)?
            }
            Modifier::OpSel | Modifier::NegLo | Modifier::NegHi | Modifier::Neg => {
                add_packed_bits(draft, modifier, value)?;
            }
            Modifier::OpSelHi if value == "low" => _ = add_packed_bits(draft, modifier, "")?,
            Modifier::OpSelHi => {
                let slot = add_packed_bits(draft, modifier, value)?;
                match value {
                    "" => slot.default = slot.range[1],
                    _ => slot.always_printed = true,
                }
            }
            Modifier::Clamp => add_clamp(rules, draft)?,
            Modifier::ByteSel => {
                let name = if value == "result" {
                    "result_byte"
                } else {
                    "source_byte"
                };
                draft.modifier_in(draft.field(name)?, modifier);
            }
            Modifier::IndexKey => {
                let mut field = draft.field("index_key")?;
                field.pieces[0].1 = if value == "3" { 2 } else { 1 };
                draft.modifier_in(field, modifier);
                draft.shape.checks |= Checks::SPARSE_INDEX;
            }
            _ => {
                let slot = draft.modifier_in(draft.field(modifier.name())?, modifier);
                slot.always_printed = modifier == Modifier::WaitExp;
                if matches!(modifier, Modifier::Cbsz | Modifier::Abid | Modifier::Blgp) {
                    slot.range = ANY_VALUE;
                }
            }
        }
    }
    Ok(())
}

fn add_clamp(rules: &Rules, draft: &mut Draft) -> Result<(), Fault> {
    if !has_float_result(draft) && !rules.gpu_has("integer_clamp") {
        return Ok(());
    }
    let mut field = draft.field("clamp")?;
    // On the first GPUs a carry lies over the bit, and LLVM lets the modifier pass unheard.
    let Piece(low, width) = draft.field("carry").unwrap_or_default().pieces[0];
    let has_carry = draft
        .slots
        .get(1)
        .is_some_and(|slot| slot.element == Type::Mask);
    if has_carry && (low..low + width).contains(&field.pieces[0].0) {
        field = Field::default();
    }
    draft.modifier_in(field, Modifier::Clamp);
    Ok(())
}

fn source_count(draft: &Draft) -> usize {
    let is_source = |role| matches!(role, Role::Src0 | Role::Src1 | Role::Src2 | Role::Attribute);
    draft
        .slots
        .iter()
        .filter(|slot| is_source(slot.role))
        .count()
}

/// A list of bits. In `pattern`, 1 is an entry that is stored, x one that is ignored, and 0 one
/// that is refused.
fn add_bits<'d>(
    draft: &'d mut Draft,
    modifier: Modifier,
    bits: &[u8],
    pattern: &str,
) -> &'d mut ModifierSlot {
    let mut field = Field::default();
    let mut refused = 0;
    for (index, &bit) in bits.iter().enumerate() {
        let letter = pattern.as_bytes().get(index).copied().unwrap_or(b'1');
        field.pieces[index] = Piece(if letter == b'1' { bit } else { NO_BIT }, 1);
        refused |= u8::from(letter == b'0') << index;
    }
    let slot = draft.modifier_in(field, modifier);
    slot.refused = refused;
    slot
}

fn add_packed_bits<'d>(
    draft: &'d mut Draft,
    modifier: Modifier,
    pattern: &str,
) -> Result<&'d mut ModifierSlot, Fault> {
    let bits = draft.field(modifier.name())?.pieces.map(|piece| piece.0);
    let count = source_count(draft);
    Ok(add_bits(draft, modifier, &bits[..count], pattern))
}

/// `op_sel` outside packed maths: an entry for each source, then one for the result.
fn add_selection(rules: &Rules, draft: &mut Draft, pattern: &str) -> Result<(), Fault> {
    let [src0, src1, src2, vdst] = draft.field("op_sel")?.pieces.map(|piece| piece.0);
    let mut bits = vec![src0, src1, src2];
    // A pattern of four has an entry for a third source, even if there is none.
    if pattern.len() != 4 {
        bits.truncate(source_count(draft));
    }
    let names_mask = draft.slots[0].role == Role::Sdst && draft.shape.encoding != Encoding::E64Dpp;
    if rules.format() != "vopc" || names_mask {
        bits.push(vdst);
    }
    let taken = match rules.attribute("byte_sel") {
        Some("result") => [src2, vdst],
        Some(_) => [src0, src1],
        None if rules.format() == "vopc" => [vdst; 2],
        None => [NO_BIT; 2],
    };
    bits.iter_mut()
        .filter(|bit| taken.contains(bit))
        .for_each(|bit| *bit = NO_BIT);

    // These select something else: the lanes that v_permlane16_b32 reads.
    if pattern == "110" {
        add_bits(draft, Modifier::OpSel, &bits[..2], "").refused = 0b1100;
        return Ok(());
    }
    let stored = add_bits(draft, Modifier::OpSel, &bits, pattern)
        .field
        .pieces
        .map(|piece| piece.0);
    for slot in draft
        .slots
        .iter_mut()
        .filter(|slot| slot.syntax == Syntax::Source)
    {
        let bit = match slot.role {
            Role::Src0 => src0,
            Role::Src1 => src1,
            Role::Src2 => src2,
            _ => vdst,
        };
        if stored.contains(&bit) && (slot.element.is_16_bit() || slot.flags.has(SlotFlags::HALF)) {
            slot.half_bit = bit;
        }
    }
    Ok(())
}

fn add_sdwa(rules: &Rules, draft: &mut Draft) {
    let has = |draft: &Draft, role| draft.slots.iter().any(|slot| slot.role == role);
    if draft.slots.is_empty() {
        return;
    }
    draft.modifier(Modifier::Clamp);
    if has_float_result(draft) {
        draft.modifier(Modifier::Omod);
    }
    if has(draft, Role::Vdst) && !rules.lists("without", "dst_sel") {
        let only_whole = rules.is("updates") && rules.gpu_has("sdwa_accumulate");
        if let Some(slot) = draft.printed_modifier(Modifier::DstSel, DWORD) {
            slot.range = [if only_whole { DWORD } else { 0 }, DWORD];
        }
        if let Some(slot) = draft.printed_modifier(Modifier::DstUnused, UNUSED_PRESERVE) {
            slot.range = [0, UNUSED_PRESERVE];
        }
    } else if has(draft, Role::Vdst) {
        draft
            .set("dst_sel", DWORD as u32)
            .expect("SDWA with a result has the field");
    }
    for (role, modifier) in [
        (Role::Src0, Modifier::Src0Sel),
        (Role::Src1, Modifier::Src1Sel),
    ] {
        if has(draft, role)
            && let Some(slot) = draft.printed_modifier(modifier, DWORD)
        {
            slot.range = [0, DWORD];
        }
    }
}

fn add_dpp(rules: &Rules, draft: &mut Draft) {
    for pattern in [Modifier::DppControl, Modifier::Dpp8] {
        if draft.printed_modifier(pattern, 0).is_some() {
            draft.shape.required.insert(pattern);
        }
    }
    for mask in [Modifier::RowMask, Modifier::BankMask] {
        if let Some(slot) = draft.printed_modifier(mask, 0xf) {
            slot.range = ANY_VALUE;
        }
    }
    draft.modifier(Modifier::BoundCtrl);
    if let Some(slot) = draft.modifier(Modifier::Fi) {
        slot.range = [0, 1];
    }
    if rules.exists("wide_dpp", !is_narrow(rules)) && rules.gpu_has("dpp_64_bit") {
        draft.shape.checks |= Checks::WIDE_DPP;
    }
}
