//! Flat, global and scratch memory, whose address is a vector, a scalar or both.

use wavesmith_isa_layout::{
    Accepts, Encoding, Field, Implicit, Modifier, Role, Syntax, Trait, Type,
};

use super::{Rules, listed};
use crate::draft::{Draft, Fault};
use crate::operations::Operand;

/// The registers in each part of an address; 0 is `off`.
#[derive(Clone, Copy)]
struct Address {
    vector: u8,
    scalar: u8,
}

/// Where the value that is read goes.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Register,
    Nowhere,
    Lds,
}

pub(super) fn drafts<'a>(rules: &Rules<'a>) -> Result<Vec<Draft<'a>>, Fault> {
    let left_to_rule = |operand: &Operand| operand.role == Role::Saddr && operand.dwords[0] == 0;
    if !rules.operands().any(left_to_rule) {
        return Ok(vec![listed::draft(rules)?]);
    }
    let destinations = [
        (Destination::Register, !rules.lists("without", "return")),
        (
            Destination::Nowhere,
            rules.exists("discard", rules.is("atomic")),
        ),
        (
            Destination::Lds,
            rules.lists("with", "lds") && layout_has(rules, "lds"),
        ),
    ];
    let mut drafts = Vec::new();
    for (destination, _) in destinations.into_iter().filter(|&(_, exists)| exists) {
        for address in addresses(rules) {
            drafts.push(draft(rules, address, destination)?);
        }
    }
    Ok(drafts)
}

fn layout_has(rules: &Rules, field: &str) -> bool {
    rules
        .formats
        .layout(&[rules.format()], rules.scope)
        .has(field)
}

fn addresses(rules: &Rules) -> Vec<Address> {
    let all: &[(u8, u8, bool)] = match rules.format() {
        "flat" => &[(2, 0, true), (1, 2, rules.gpu_has("flat_scalar_address"))],
        "global" => &[(2, 0, true), (1, 2, true)],
        _ => &[
            (0, 0, rules.gpu_has("scratch_no_address")),
            (1, 0, true),
            (0, 1, true),
            (1, 1, rules.gpu_has("scratch_both_addresses")),
        ],
    };
    let present = all.iter().filter(|&&(_, _, exists)| exists);
    present
        .map(|&(vector, scalar, _)| Address { vector, scalar })
        .collect()
}

fn draft<'a>(
    rules: &Rules<'a>,
    address: Address,
    destination: Destination,
) -> Result<Draft<'a>, Fault> {
    let encoding = Encoding::from_name(rules.format()).ok_or("not a flat format")?;
    let mut draft = rules.draft(encoding, &[rules.format()])?;
    draft.shape.reads |= Implicit::EXEC;
    if encoding != Encoding::Global && !rules.gpu_has("architected_scratch") {
        draft.shape.reads |= Implicit::FLAT_SCRATCH;
    }
    for operand in rules.operands() {
        match operand.role {
            Role::Vdst if destination != Destination::Register => {}
            Role::Saddr if address.scalar == 0 && encoding == Encoding::Flat => {}
            Role::Vaddr => add_address(&mut draft, Role::Vaddr, address.vector, Accepts::VGPR)?,
            Role::Saddr => {
                let accepts = scalar_addresses(rules, destination);
                add_address(&mut draft, Role::Saddr, address.scalar, accepts)?;
            }
            Role::Vlds => {
                let field = draft.field(if rules.is("load") { "vdst" } else { "vdata" })?;
                draft.operand_in(field, operand, Accepts::VGPR);
            }
            _ => _ = draft.operand(operand, Accepts::VGPR)?,
        }
    }
    if draft.layout.has("has_vaddr") {
        draft.set("has_vaddr", (address.vector != 0).into())?;
    }
    if draft.layout.has("no_address") && address.vector + address.scalar == 0 {
        draft.set("no_address", u32::MAX)?;
    }
    add_offset(rules, &mut draft);
    let scalable =
        address.vector == 1 && rules.operands().any(|operand| operand.role == Role::Vaddr);
    rules.add_policy(&mut draft, scalable);
    if destination == Destination::Lds {
        draft.required_flag(Modifier::Lds)?;
        draft.shape.traits |= 1 << Trait::ToLds as u8;
        draft.shape.reads |= Implicit::M0;
    }
    Ok(draft)
}

/// Some codes of the field mean `off`, and LLVM refuses their registers in the commonest forms.
fn scalar_addresses(rules: &Rules, destination: Destination) -> Accepts {
    let has = |role| rules.operands().any(|operand| operand.role == role);
    let moves_registers = destination != Destination::Lds && (has(Role::Vdst) || has(Role::Vdata));
    match rules.format() {
        "scratch" => Accepts::SCALAR.without(Accepts::EXEC_HIGH),
        "global" if has(Role::Vaddr) && moves_registers => Accepts::GENERAL.without(Accepts::NULL),
        _ => Accepts::SCALAR,
    }
}

fn add_address(draft: &mut Draft, role: Role, dwords: u8, accepts: Accepts) -> Result<(), Fault> {
    let element = if dwords == 2 { Type::B64 } else { Type::B32 };
    if dwords == 0 {
        let off = Operand::new(role, Syntax::Off, element, 0);
        draft.operand_in(Field::default(), &off, Accepts::NONE);
    } else {
        draft.operand(
            &Operand::new(role, Syntax::Source, element, dwords),
            accepts,
        )?;
    }
    Ok(())
}

fn add_offset(rules: &Rules, draft: &mut Draft) {
    let field = draft.field("offset").unwrap_or_default();
    let highest = (1 << field.width().max(1)) / 2 - 1;
    let signed = rules.format() != "flat" || rules.gpu_has("wide_offsets");
    let lowest = if signed { -highest - 1 } else { 0 };
    draft.modifier_in(field, Modifier::Offset).range = [lowest, highest];
}
