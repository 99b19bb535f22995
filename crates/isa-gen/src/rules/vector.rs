//! Vector arithmetic: which encodings an operation has, and what its operands accept in each.

use wavesmith_isa_layout::{
    Accepts, Checks, Encoding, Field, Implicit, NO_BIT, Quirks, Role, Sizing, Slot, SlotFlags,
    Syntax, Type,
};

use super::{Rules, listed, vector_modifiers};
use crate::draft::{Draft, Fault};
use crate::operations::Operand;

/// What the first source's marker announces.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extension {
    None,
    Sdwa,
    Dpp16,
    Dpp8,
}

#[derive(Clone, Copy)]
pub(super) struct Variant {
    /// Whether it is built on a 64-bit encoding.
    pub long: bool,
    pub extension: Extension,
    /// Whether 16-bit operands are register halves.
    pub halves: bool,
}

pub(super) fn drafts<'a>(rules: &Rules<'a>) -> Result<Vec<Draft<'a>>, Fault> {
    let has_halves =
        rules.gpu_has("true16") && rules.operands().any(|operand| is_half(rules, operand));
    let mut drafts = Vec::new();
    for (long, extension) in encodings(rules) {
        for (halves, exists) in [(true, has_halves), (false, !rules.is("only_halves"))] {
            if exists {
                drafts.push(draft(
                    rules,
                    Variant {
                        long,
                        extension,
                        halves,
                    },
                )?);
            }
        }
    }
    Ok(drafts)
}

fn has_short_encoding(rules: &Rules) -> bool {
    matches!(rules.format(), "vop1" | "vop2" | "vopc" | "interp")
}

fn is_matrix(rules: &Rules) -> bool {
    rules.format().contains("mfma") || rules.format().contains("wmma")
}

fn is_half(rules: &Rules, operand: &Operand) -> bool {
    operand.element.is_16_bit()
        && operand.dwords == [1, 1]
        && operand.role != Role::Constant
        && !rules.lists("whole", operand.role.name())
}

pub(super) fn is_narrow(rules: &Rules) -> bool {
    rules
        .operands()
        .all(|operand| operand.element == Type::Mask || operand.dwords[0] <= 1)
}

fn has_long_encoding(rules: &Rules) -> bool {
    rules.exists("e64", rules.format() != "interp")
}

fn encodings(rules: &Rules) -> Vec<(bool, Extension)> {
    let short = has_short_encoding(rules);
    let long = has_long_encoding(rules);
    let narrow = is_narrow(rules);
    let extensible = rules.format().starts_with("vop")
        && !rules
            .operands()
            .any(|operand| operand.role == Role::Constant);
    let accumulates = rules.is("updates") && !rules.gpu_has("sdwa_accumulate");
    let usual_sdwa = extensible && narrow && long && !accumulates;
    let sdwa = short && rules.gpu_has("sdwa") && rules.exists("sdwa", usual_sdwa);

    let fits_dpp = extensible && (narrow || rules.gpu_has("dpp_64_bit"));
    let usual_dpp = fits_dpp && (rules.format() != "vopc" || rules.gpu_has("vop3_dpp"));
    let dpp = short && rules.gpu_has("dpp") && rules.exists("dpp", usual_dpp);
    let usual_long_dpp = fits_dpp && rules.format() != "vop3p";
    let long_dpp = long && rules.gpu_has("vop3_dpp") && rules.exists("e64_dpp", usual_long_dpp);
    let eight = rules.gpu_has("dpp8") && rules.exists("dpp8", narrow);

    let all = [
        (false, Extension::None, short),
        (true, Extension::None, long),
        (false, Extension::Sdwa, sdwa),
        (false, Extension::Dpp16, dpp),
        (false, Extension::Dpp8, dpp && eight),
        (true, Extension::Dpp16, long_dpp),
        (true, Extension::Dpp8, long_dpp && eight),
    ];
    let present = all.into_iter().filter(|&(_, _, exists)| exists);
    present
        .map(|(long, extension, _)| (long, extension))
        .collect()
}

fn start<'a>(rules: &Rules<'a>, variant: Variant) -> Result<Draft<'a>, Fault> {
    let promoted = variant.long && has_short_encoding(rules);
    let base = if promoted { "vop3" } else { rules.format() };
    let (encoding, overlay) = match (variant.long, variant.extension) {
        (_, Extension::Sdwa) if base == "vopc" => (Encoding::Sdwa, "sdwa_compare"),
        (_, Extension::Sdwa) => (Encoding::Sdwa, "sdwa"),
        (false, Extension::Dpp16) => (Encoding::Dpp, "dpp16"),
        (false, Extension::Dpp8) => (Encoding::Dpp, "dpp8"),
        (true, Extension::Dpp16) => (Encoding::E64Dpp, "vop3_dpp16"),
        (true, Extension::Dpp8) => (Encoding::E64Dpp, "vop3_dpp8"),
        (false, Extension::None) => (Encoding::E32, ""),
        (true, Extension::None) if is_matrix(rules) => (Encoding::Matrix, ""),
        (true, Extension::None) => (Encoding::from_name(base).unwrap_or(Encoding::E64), ""),
    };
    let mut draft = rules.draft(encoding, &[base, overlay])?;
    if promoted {
        draft.opcode_offset = rules
            .formats
            .layout(&[rules.format()], rules.scope)
            .wide_opcode_offset;
    }
    draft.shape.halves = variant.halves;
    if base == "vopc" && encoding == Encoding::E32 {
        draft.shape.quirks |= Quirks::HALVES_ALWAYS;
    }
    draft.shape.suffixed = is_suffixed(rules, variant);
    draft.shape.reads |= Implicit::EXEC;
    draft.shape.checks |= Checks::CONSTANT_BUS;
    Ok(draft)
}

/// LLVM prints a suffix where there is a choice, with a few gaps.
fn is_suffixed(rules: &Rules, variant: Variant) -> bool {
    let compares = rules.format() == "vopc";
    let has_operands = rules.operands().next().is_some();
    match variant.extension {
        Extension::None if rules.format() == "interp" => rules.gpu_has("dpp"),
        Extension::None if rules.lists("quirk", "no_suffix") => false,
        Extension::None if rules.is("suffixed") => true,
        Extension::None => has_operands && has_short_encoding(rules) && has_long_encoding(rules),
        Extension::Sdwa => has_operands && (!compares || rules.gpu_has("sdwa_scalar")),
        Extension::Dpp16 | Extension::Dpp8 => has_operands && (variant.long || !compares),
    }
}

fn draft<'a>(rules: &Rules<'a>, variant: Variant) -> Result<Draft<'a>, Fault> {
    let mut draft = start(rules, variant)?;
    for operand in rules.operands() {
        if operand.role == Role::Constant {
            listed::add_constant(&mut draft, operand);
        } else if operand.element == Type::Mask {
            add_mask(rules, &mut draft, operand, variant)?;
        } else {
            add_operand(rules, &mut draft, operand, variant)?;
        }
    }
    if rules.format() == "vopc" && variant.long && draft.slots[0].role != Role::Sdst {
        const EXEC: u32 = 126;
        draft.set("sdst", EXEC)?;
    }
    vector_modifiers::add(rules, &mut draft, variant)?;
    if let Some(list) = rules.attribute("sized_by") {
        for (index, name) in list.split(',').enumerate() {
            draft.slots[index + 1].size_field = draft.field(name)?;
            draft.slots[index + 1].sizing = Sizing::MatrixFormat;
        }
    }
    if rules.format().starts_with("mfma") {
        draft.shape.checks |= Checks::ACCUMULATOR;
    }
    let packs_32_bits = |slot: &Slot| slot.element == Type::F32x2;
    if draft.slots.iter().any(packs_32_bits) && rules.gpu_has("packed_scalar_low") {
        draft.shape.checks |= Checks::PACKED_SCALAR;
    }
    Ok(draft)
}

fn add_mask(
    rules: &Rules,
    draft: &mut Draft,
    operand: &Operand,
    variant: Variant,
) -> Result<(), Fault> {
    let has = |role| rules.operands().any(|other| other.role == role);
    if variant.long {
        let carries = operand.role == Role::Sdst && has(Role::Vdst);
        let field = draft.field(if carries {
            "carry"
        } else {
            operand.role.name()
        })?;
        draft.operand_in(field, operand, Accepts::SCALAR);
    } else if let Ok(field) = draft.field("sdwa_mask") {
        draft.operand_in(field, operand, Accepts::SCALAR).syntax = Syntax::SdwaMask;
    } else {
        let slot = draft.operand_in(Field::default(), operand, Accepts::VCC);
        slot.syntax = Syntax::Vcc;
        // The only mask of a comparison or a choice need not be written out; most carries must.
        let plain = variant.extension == Extension::None;
        let optional = match has(Role::Vdst) && has(Role::Sdst) {
            true => rules.is("optional") && (plain || rules.gpu_has("dpp8")),
            false => plain || rules.gpu_has("dpp8"),
        };
        if optional {
            slot.flags |= SlotFlags::OPTIONAL;
        }
    }
    Ok(())
}

fn add_operand(
    rules: &Rules,
    draft: &mut Draft,
    operand: &Operand,
    variant: Variant,
) -> Result<(), Fault> {
    let accepts = accepted(rules, draft, operand, variant);
    let slot = draft.operand(operand, accepts)?;
    if !variant.long && operand.element.is_64_bit() && rules.gpu_has("literal_64") {
        slot.flags |= SlotFlags::LITERAL_64;
    }
    if rules.gpu_has("true16") && is_half(rules, operand) {
        if variant.halves {
            slot.flags |= SlotFlags::HALF;
        }
        if !variant.long {
            slot.flags |= SlotFlags::LOW_128;
        }
        if variant.halves && !variant.long {
            slot.half_bit = slot.field.pieces[0].0 + 7;
        }
    }
    if operand.role.name().starts_with("src") && operand.syntax == Syntax::Source {
        add_source_modifiers(rules, draft, operand, variant);
    }
    Ok(())
}

fn accepted(rules: &Rules, draft: &Draft, operand: &Operand, variant: Variant) -> Accepts {
    let anything = Accepts::VGPR | Accepts::SCALAR | Accepts::CONSTANT;
    let usual = match operand.role {
        Role::Vdst => Accepts::VGPR,
        Role::Sdst => Accepts::SCALAR,
        Role::Src3 | Role::Src4 => anything,
        _ if operand.dwords[0] > 2 || rules.format() == "interp" => Accepts::VGPR,
        _ if is_matrix(rules) => Accepts::VGPR,
        Role::Src1 if !variant.long && variant.extension != Extension::Sdwa => Accepts::VGPR,
        Role::Src0 if operand.dwords[0] == 1 => anything | Accepts::LDS_DIRECT,
        _ => anything,
    };
    let mut accepts = operand.accepts.unwrap_or(usual);
    let scalar_too = match (variant.extension, operand.role) {
        (Extension::None, _) => true,
        (Extension::Sdwa, _) => rules.gpu_has("sdwa_scalar"),
        (_, role) if rules.lists("dpp_vector", role.name()) => false,
        (_, Role::Src1) => variant.long && rules.gpu_has("dpp_scalar_source"),
        (_, role) => role == Role::Src2,
    };
    if !scalar_too {
        accepts = Accepts(accepts.0 & Accepts::VECTOR.0);
    }
    if variant.extension != Extension::None {
        accepts = accepts.without(Accepts::LITERAL | Accepts::LDS_DIRECT);
    }
    if !rules.gpu_has("lds_direct_source") {
        accepts = accepts.without(Accepts::LDS_DIRECT);
    }
    if variant.long && !rules.gpu_has("vop3_literal") {
        accepts = accepts.without(Accepts::LITERAL);
    }
    // The first GPU with MFMA has no bit to choose: it accumulates in AGPRs.
    if rules.format() == "mfma" && draft.bit(operand, "acc") == NO_BIT {
        accepts = accepts.without(Accepts::VGPR);
    }
    if rules.format() == "mfma" && !rules.gpu_has("mfma_inline_source") {
        accepts = accepts.without(Accepts::INLINE);
    }
    if is_matrix(rules) && accepts.has(Accepts::INLINE) {
        accepts |= Accepts::STATUS | Accepts::NULL;
    }
    accepts
}

fn add_source_modifiers(rules: &Rules, draft: &mut Draft, operand: &Operand, variant: Variant) {
    let role = operand.role.name();
    let by_type = operand.element.is_float()
        && rules.format() != "vop3p"
        && !is_matrix(rules)
        && !rules.lists("plain", role);
    let signed = by_type || rules.lists("signed", role);
    let has_carry = variant.long
        && draft.slots.iter().any(|slot| slot.role == Role::Sdst)
        && draft.slots[0].role == Role::Vdst;
    let neg_bit = draft.bit(operand, "neg");
    let abs_bit = if has_carry {
        NO_BIT
    } else {
        draft.bit(operand, "abs")
    };
    let sext_bit = draft.bit(operand, "sext");
    let extends = match variant.extension {
        Extension::Sdwa => !signed || rules.lists("sext", role),
        Extension::Dpp16 if !variant.long => {
            !signed
                && rules.operands().any(|other| {
                    (other.element.is_float() && other.role != Role::Vdst)
                        || (variant.halves && other.element.is_16_bit())
                })
        }
        _ => variant.long && rules.lists("sext", role),
    };
    let slot = draft
        .slots
        .last_mut()
        .expect("the operand has just been added");
    if signed && neg_bit != NO_BIT {
        slot.flags |= SlotFlags::NEG;
        slot.neg_bit = neg_bit;
    }
    if signed && (abs_bit != NO_BIT || rules.lists("ignores_abs", role)) {
        slot.flags |= SlotFlags::ABS;
        slot.abs_bit = abs_bit;
    }
    if extends {
        slot.flags |= SlotFlags::SEXT;
        slot.sext_bit = sext_bit;
    }
}
