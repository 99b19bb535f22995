//! The modifiers after an instruction's operands.

use wavesmith_isa_layout::{ModifierSlot, Notation, Quirks};

use super::symbolic::name_or;
use super::{Voice, decimal, hex, list, signed_hex};
use crate::names::{self, Names};
use crate::syntax::packed::{self, Hint, swizzle};
use crate::{Capability, Gpu, Instruction, Modifier};

pub(super) fn print(
    instruction: &Instruction,
    slot: &ModifierSlot,
    voice: Voice,
    out: &mut String,
) {
    let value = instruction.modifier_in(slot);
    if value == slot.default && !slot.always_printed {
        return;
    }
    let (bits, gpu) = (value as u32, instruction.gpu);
    out.push(' ');
    match slot.modifier {
        Modifier::Omod => return out.push_str(packed::OUTPUT_MODIFIERS[bits as usize]),
        Modifier::DppControl => return lane_pattern(bits, gpu, out),
        modifier => out.push_str(modifier.name()),
    }
    if slot.notation == Notation::Flag {
        return;
    }
    out.push(':');
    match (slot.notation, slot.modifier) {
        (Notation::Hex, _) => signed_hex(value.into(), out),
        (_, Modifier::OpSel) if voice == Voice::Assembler && selects_accumulator(instruction) => {
            let result_half = bits >> 3;
            entries(bits | result_half << 2, 4, 1, out);
        }
        (Notation::Bits, _) => entries(bits, slot.field.width(), 1, out),
        (Notation::Swizzle, _) => swizzle_pattern(bits, gpu, out),
        (_, Modifier::Dim) => name_or(
            Names::Dimension,
            bits,
            "",
            gpu,
            prefixed(names::DIMENSION_PREFIX, out),
        ),
        (Notation::Choice, modifier) => name_or(Names::of_modifier(modifier), bits, "", gpu, out),
        (_, Modifier::Dpp8) => entries(bits, 8, 3, out),
        (_, Modifier::Bitop3) if value > 10 => hex(bits.into(), out),
        (_, Modifier::Format) => buffer_format(bits, gpu, out),
        (_, Modifier::Th) => temporal_hint(instruction, bits, out),
        _ => decimal(value.into(), out),
    }
}

fn selects_accumulator(instruction: &Instruction) -> bool {
    instruction.shape().quirks.has(Quirks::SELECTS_ACCUMULATOR)
}

fn prefixed<'a>(prefix: &str, out: &'a mut String) -> &'a mut String {
    out.push_str(prefix);
    out
}

/// `[1,0,1]`
fn entries(bits: u32, count: u32, width: u32, out: &mut String) {
    out.push('[');
    let values = (0..count).map(|index| i64::from(bits >> (index * width) & ((1 << width) - 1)));
    list(values, ",", out, decimal);
    out.push(']');
}

fn lane_pattern(bits: u32, gpu: Gpu, out: &mut String) {
    let counted = [Names::ShiftingPattern, Names::SharingPattern].into_iter();
    if bits <= 0xff {
        entries(bits, 4, 2, prefixed("quad_perm:", out));
    } else if let Some(name) = Names::SinglePattern.name_of(bits, gpu) {
        out.push_str(name);
    } else if let Some(name) = counted
        .filter_map(|names| names.name_of(bits & !0xf, gpu))
        .next()
    {
        out.extend([name, ":"]);
        decimal((bits & 0xf).into(), out);
    } else {
        hex(bits.into(), prefixed("invalid_dpp_control:", out));
    }
}

fn buffer_format(bits: u32, gpu: Gpu, out: &mut String) {
    if !gpu.has(Capability::UnifiedFormats) {
        let (data, number) = (bits & 0xf, bits >> 4);
        let parts = [
            (
                names::DATA_FORMAT_PREFIX,
                Names::DataFormat,
                data,
                data != 1,
            ),
            (
                names::NUMBER_FORMAT_PREFIX,
                Names::NumberFormat,
                number,
                number != 0,
            ),
        ];
        out.push('[');
        list(
            parts.into_iter().filter(|part| part.3),
            ",",
            out,
            |(prefix, names, value, _), out| {
                name_or(names, value, "", gpu, prefixed(prefix, out));
            },
        );
        out.push(']');
    } else if bits == 0 {
        out.extend(["[", names::UNIFIED_FORMAT_PREFIX, "INVALID]"]);
    } else if let Some((data, number)) = names::unified_formats(gpu).nth(bits as usize - 1) {
        out.extend(["[", names::UNIFIED_FORMAT_PREFIX, data, "_", number, "]"]);
    } else {
        decimal(bits.into(), out);
    }
}

fn temporal_hint(instruction: &Instruction, bits: u32, out: &mut String) {
    let scope = instruction.modifier(Modifier::Scope).unwrap_or(0);
    let names = Hint::names_for(instruction.shape());
    let mut spellings = names
        .on(instruction.gpu)
        .filter(|&(_, value)| value == bits);
    let spelling = match names {
        Names::AtomicHint if bits >= 4 && scope < Hint::DEVICE_SCOPE => None,
        Names::LoadHint | Names::StoreHint if scope == Hint::SYSTEM_SCOPE => spellings.last(),
        _ => spellings.next(),
    };
    match spelling {
        Some((name, _)) => out.push_str(name),
        None => hex(bits.into(), out),
    }
}

fn swizzle_pattern(bits: u32, gpu: Gpu, out: &mut String) {
    let mut call = |name: &str, arguments: &[u32]| {
        out.extend(["swizzle(", name, ","]);
        list(
            arguments.iter().map(|&argument| i64::from(argument)),
            ",",
            out,
            decimal,
        );
        out.push(')');
    };
    let [and, or, xor] = [0, 5, 10].map(|shift| bits >> shift & swizzle::LANE_MASK);
    let group = swizzle::LANE_MASK - and + 1;
    if bits >= swizzle::FFT && gpu.has(Capability::SwizzleRotate) {
        call("FFT", &[and]);
    } else if bits >= swizzle::ROTATE && gpu.has(Capability::SwizzleRotate) {
        call("ROTATE", &[xor & 1, or]);
    } else if bits & 0xff00 == swizzle::QUAD_PERM {
        call("QUAD_PERM", &[0, 2, 4, 6].map(|shift| bits >> shift & 3));
    } else if bits >= swizzle::QUAD_PERM {
        decimal(bits.into(), out);
    } else if and == swizzle::LANE_MASK && or == 0 && xor.is_power_of_two() {
        call("SWAP", &[xor]);
    } else if and == swizzle::LANE_MASK && or == 0 && xor > 0 && (xor + 1).is_power_of_two() {
        call("REVERSE", &[xor + 1]);
    } else if group > 1 && group.is_power_of_two() && or < group && xor == 0 {
        call("BROADCAST", &[group, or]);
    } else {
        // What each bit of the lane number becomes: 0, 1, preserved or inverted.
        let (from_zeros, from_ones) = (or ^ xor, (and | or) ^ xor);
        let letter = |bit: u32| {
            ['0', 'p', 'i', '1'][((from_zeros >> bit & 1) << 1 | from_ones >> bit & 1) as usize]
        };
        out.push_str("swizzle(BITMASK_PERM,\"");
        out.extend((0..5).rev().map(letter));
        out.push_str("\")");
    }
}
