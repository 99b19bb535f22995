//! Putting a constant in an operand's place: its bits, and whether they are inline.

use wavesmith_isa_layout::{Accepts, Slot, SlotFlags, Syntax};

use super::{Argument, Attempt, Forced, Kind};
use crate::error::Error;
use crate::{Capability, Encoding, Type, constant};

impl Attempt<'_> {
    #[inline]
    pub(super) fn fill_constant(&mut self, slot: &Slot, argument: &Argument) -> bool {
        if !slot.accepts.has(Accepts::CONSTANT) {
            return false;
        }
        // Where the encoding has no bits for `-x` and `|x|`, they are worked into the number.
        let mut folded = SlotFlags::NONE;
        if argument.marks != SlotFlags::NONE && !self.fill_marks(slot, argument.marks) {
            if !self.can_fold(slot, argument) {
                return false;
            }
            folded = argument.marks;
        }
        let bits = match argument.kind {
            Kind::Integer(integer) => self.integer_bits(slot, integer, folded),
            Kind::Float(float) => float_bits(slot, float, folded),
            Kind::Deferred(expression) => return self.fill_deferred(slot, argument, expression),
            _ => None,
        };
        let Some(bits) = bits else { return false };
        if argument.forced == Forced::Literal64 {
            self.check_wide_literal_exists(slot, argument);
        }
        match self.inline_code(slot, argument, bits) {
            Some(code) if argument.forced == Forced::No => {
                self.instruction.words.set(&slot.field, code);
                let inline_halves = self.target.gpu.has(Capability::InverseTwoPi);
                slot.element != Type::F16 || inline_halves || slot.accepts.has(Accepts::LITERAL)
            }
            inline if slot.accepts.has(Accepts::LITERAL) => {
                self.fill_literal(slot, argument, bits, inline.is_some())
            }
            Some(_) => self.fill_absent_literal(slot, argument),
            None => false,
        }
    }

    /// LLVM reads marks only on operands that take them in some encoding.
    fn can_fold(&self, slot: &Slot, argument: &Argument) -> bool {
        const SIGNS: SlotFlags = SlotFlags::NEG.with(SlotFlags::ABS);
        let has_sign = argument.marks.has(SIGNS);
        let kind = if has_sign { SIGNS } else { SlotFlags::SEXT };
        // The wide encoding of dual issue has a bit for the sign, and is preferred.
        let widens = self.shape.encoding == Encoding::Dual && self.is_inline(slot, argument);
        !slot.flags.has(SIGNS | SlotFlags::SEXT)
            && (slot.accepts.has(Accepts::LITERAL) || !has_sign)
            && !widens
            && self.ever_takes(kind, slot)
    }

    fn ever_takes(&self, marks: SlotFlags, slot: &Slot) -> bool {
        let name = self.instruction.form.name();
        name.takes_marks(marks, slot.role, self.target.gpu)
    }

    fn is_inline(&self, slot: &Slot, argument: &Argument) -> bool {
        let bits = match argument.kind {
            Kind::Integer(integer) => Some(integer as u64),
            Kind::Float(float) => float_bits(slot, float, SlotFlags::NONE),
            _ => None,
        };
        bits.is_some_and(|bits| self.inline_code(slot, argument, bits).is_some())
    }

    /// Without 64-bit literals, LLVM refuses `lit64()` for floats and reads it as `lit()` elsewhere.
    #[cold]
    fn check_wide_literal_exists(&mut self, slot: &Slot, argument: &Argument) {
        let gpu = self.target.gpu;
        if !gpu.has(Capability::Literal64) && self.ever_takes(SlotFlags::NEG, slot) {
            let message = format!("{gpu} has no 64-bit literals");
            self.violate(|| Error::new("invalid-operand", argument.place.range(), message));
        }
    }

    #[inline]
    fn inline_code(&self, slot: &Slot, argument: &Argument, bits: u64) -> Option<u32> {
        if slot.syntax != Syntax::Source || !slot.accepts.has(Accepts::INLINE) {
            return None;
        }
        let code = |bits| constant::inline_code(bits, slot, self.target.gpu);
        code(bits).or_else(|| {
            let is_high_half = slot.element == Type::F64
                && matches!(argument.kind, Kind::Integer(integer) if constant::fits(integer, 32))
                && argument.marks == SlotFlags::NONE;
            code(bits << 32).filter(|_| is_high_half)
        })
    }

    #[inline]
    fn integer_bits(&self, slot: &Slot, integer: i64, folded: SlotFlags) -> Option<u64> {
        let wide = slot.flags.has(SlotFlags::WIDE_CONSTANT) || slot.syntax == Syntax::Integer;
        let (width, fits) = match slot.element {
            Type::F64 => (64, !folded.has(SlotFlags::NEG | SlotFlags::ABS)),
            element if element.is_64_bit() => (64, true),
            element if element.is_16_bit() && !wide => (16, constant::fits(integer, 16)),
            _ => (
                32,
                constant::fits(integer, 32) || slot.syntax == Syntax::Integer,
            ),
        };
        fits.then(|| fold(integer as u64, width, folded))
    }
}

/// Applies `|x|` and `-x` to the sign bit of a number of `width` bits.
#[inline]
fn fold(bits: u64, width: u32, marks: SlotFlags) -> u64 {
    let sign = 1 << (width - 1);
    let bits = if marks.has(SlotFlags::ABS) {
        bits & !sign
    } else {
        bits
    };
    if marks.has(SlotFlags::NEG) {
        bits ^ sign
    } else {
        bits
    }
}

fn float_bits(slot: &Slot, float: f64, folded: SlotFlags) -> Option<u64> {
    let bits = fold(float.to_bits(), 64, folded);
    match slot.element.is_64_bit() {
        true => Some(bits),
        false => constant::narrow_float(f64::from_bits(bits), slot.element),
    }
}
