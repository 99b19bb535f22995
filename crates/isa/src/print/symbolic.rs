//! Operands that are numbers with a spelling of their own: `hwreg(...)`, wait counts and the like.

use wavesmith_isa_layout::{Slot, Syntax};

use super::{decimal, hex, inline_constant, list, signed_hex};
use crate::names::Names;
use crate::syntax::packed::{self, Message};
use crate::{Capability, CounterField, Gpu, constant};

pub(super) fn print(slot: &Slot, number: i64, gpu: Gpu, out: &mut String) {
    let bits = number as u32;
    match slot.syntax {
        Syntax::Hex | Syntax::UnsignedHex => hex(bits.into(), out),
        Syntax::Version => microcode_version(bits, gpu, out),
        Syntax::Offset | Syntax::UnsignedOffset | Syntax::LiteralOffset => signed_hex(number, out),
        Syntax::Branch => decimal((bits & 0xffff).into(), out),
        Syntax::Integer => match constant::inline_code(bits.into(), slot, gpu) {
            Some(code) => inline_constant(code, slot.element, out),
            None => hex(bits.into(), out),
        },
        Syntax::HardwareRegister => hardware_register(bits, gpu, out),
        Syntax::Message => message(bits, gpu, out),
        Syntax::WaitCounts => counts(Names::WaitCounter, bits, gpu, out),
        Syntax::DependencyCounts
            if bits & !CounterField::no_wait(Names::DependencyCounter, gpu) != 0 =>
        {
            hex(bits.into(), out);
        }
        Syntax::DependencyCounts => counts(Names::DependencyCounter, bits, gpu, out),
        Syntax::Delay => delay(bits, gpu, out),
        Syntax::IndexMode => index_mode(bits, gpu, out),
        Syntax::Attribute => {
            out.push_str("attr");
            decimal((bits >> 2).into(), out);
            out.push('.');
            out.push(char::from(packed::CHANNELS[bits as usize & 3]));
        }
        Syntax::Parameter => name_or(Names::Parameter, bits, "invalid_param_", gpu, out),
        Syntax::ExportTarget => name_or(Names::ExportTarget, bits, "invalid_target_", gpu, out),
        _ => decimal(number, out),
    }
}

/// The name of `value`, or else `prefix` and the number.
pub(super) fn name_or(names: Names, value: u32, prefix: &str, gpu: Gpu, out: &mut String) {
    match names.name_of(value, gpu) {
        Some(name) => out.push_str(name),
        None => {
            out.push_str(prefix);
            decimal(value.into(), out);
        }
    }
}

fn numbers(values: &[u32], out: &mut String) {
    for &value in values {
        out.push_str(", ");
        decimal(value.into(), out);
    }
}

fn hardware_register(bits: u32, gpu: Gpu, out: &mut String) {
    let [register, offset, size] = packed::split_hardware_register(bits);
    out.push_str("hwreg(");
    name_or(Names::HardwareRegister, register, "", gpu, out);
    if (offset, size) != (0, 32) {
        numbers(&[offset, size], out);
    }
    out.push(')');
}

/// `(UC_VERSION_GFX10|UC_VERSION_W64_BIT)|UC_VERSION_MDP_BIT`
fn microcode_version(bits: u32, gpu: Gpu, out: &mut String) {
    const UNNAMED_BITS: u32 = 0x1f00;
    if bits & UNNAMED_BITS != 0 {
        return hex(bits.into(), out);
    }
    let flags = || {
        let all = Names::MicrocodeFlag.on(gpu);
        all.filter(|(_, flag)| bits & flag != 0)
    };
    out.extend(flags().skip(1).map(|_| '('));
    name_or(Names::MicrocodeVersion, bits & 0xff, "", gpu, out);
    for (index, (name, _)) in flags().enumerate() {
        out.extend([if index == 0 { "|" } else { ")|" }, name]);
    }
}

fn message(bits: u32, gpu: Gpu, out: &mut String) {
    let parts = Message::split(bits, gpu);
    let name = Names::Message
        .name_of(parts.id, gpu)
        .filter(|_| parts.is_meaningful(gpu));
    if name.is_none() && parts.join() != bits {
        return decimal(bits.into(), out);
    }
    out.push_str("sendmsg(");
    if let Some(name) = name {
        out.push_str(name);
        if let Some(operations) = parts
            .operations(gpu)
            .filter(|_| gpu.has(Capability::MessageOperations))
        {
            out.push_str(", ");
            name_or(operations, parts.operation, "", gpu, out);
        }
        if parts.has_stream(gpu) {
            numbers(&[parts.stream], out);
        }
    } else {
        decimal(parts.id.into(), out);
        numbers(&[parts.operation, parts.stream], out);
    }
    out.push(')');
}

/// The counters that wait, or all of them if none does.
fn counts(counters: Names, bits: u32, gpu: Gpu, out: &mut String) {
    let waits = |counter: &CounterField| counter.get(bits) != counter.highest();
    let any_waits = CounterField::listed(counters, gpu).any(|counter| waits(&counter));
    let shown = CounterField::listed(counters, gpu).filter(|counter| !any_waits || waits(counter));
    list(shown, " ", out, |counter, out| {
        out.push_str(counter.name());
        out.push('(');
        decimal(counter.get(bits).into(), out);
        out.push(')');
    });
}

fn delay(bits: u32, gpu: Gpu, out: &mut String) {
    let parts =
        packed::DELAY_PARTS.map(|(part, names, shift, mask)| (part, names, bits >> shift & mask));
    let named = parts.map(|(part, names, value)| (part, value, names.name_of(value, gpu)));
    if bits == 0 || bits >> 11 != 0 || named.iter().any(|(_, _, name)| name.is_none()) {
        return decimal(bits.into(), out);
    }
    list(
        named.iter().filter(|(_, value, _)| *value != 0),
        " | ",
        out,
        |(part, _, name), out| {
            out.extend([part, "(", name.unwrap_or_default(), ")"]);
        },
    );
}

fn index_mode(bits: u32, gpu: Gpu, out: &mut String) {
    if bits > 0xf {
        return hex(bits.into(), out);
    }
    out.push_str("gpr_idx(");
    let chosen = Names::IndexMode
        .on(gpu)
        .filter(|(_, mode)| bits & mode != 0);
    list(chosen, ",", out, |(name, _), out| out.push_str(name));
    out.push(')');
}
