//! Putting a constant in an operand's place, inline or as the instruction's one literal.

use wavesmith_isa_layout::{Accepts, Slot, SlotFlags, Syntax};

use super::{Argument, Attempt, Forced, Kind, Place};
use crate::constant::{self, LITERAL, LITERAL_64};
use crate::error::Error;
use crate::syntax::{Fixup, FixupKind};
use crate::{Capability, Type};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Dword(u32),
    Qword(u64),
    /// The caller's number for the expression, and whether it gets 64 bits.
    Deferred(u32, bool),
}

#[derive(Clone, Copy)]
pub(super) struct Literal {
    pub content: Content,
    pub place: Place,
    /// The size in bits of the operands that read it, or `None` if they differ.
    pub read_as: Option<u8>,
}

impl Attempt<'_> {
    #[inline]
    pub(super) fn fill_constant(&mut self, slot: &Slot, argument: &Argument) -> bool {
        if !slot.accepts.has(Accepts::CONSTANT) {
            return false;
        }
        // Where the encoding has no bits for `-x` and `|x|`, they are worked into the number.
        let mut folded = SlotFlags::NONE;
        if argument.marks != SlotFlags::NONE && !self.fill_marks(slot, argument.marks) {
            let has_own_marks = slot
                .flags
                .has(SlotFlags::NEG | SlotFlags::ABS | SlotFlags::SEXT);
            if has_own_marks || !slot.accepts.has(Accepts::LITERAL) {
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
        let gpu = self.target.gpu;
        let may_be_inline = slot.syntax == Syntax::Source && argument.forced == Forced::No;
        match constant::inline_code(bits, slot, gpu)
            .filter(|_| may_be_inline && slot.accepts.has(Accepts::INLINE))
        {
            Some(code) => {
                self.instruction.words.set(&slot.field, code);
                let half_float = slot.element == Type::F16 && !gpu.has(Capability::InverseTwoPi);
                !half_float || slot.accepts.has(Accepts::LITERAL)
            }
            None => slot.accepts.has(Accepts::LITERAL) && self.fill_literal(slot, argument, bits),
        }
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

    fn fill_literal(&mut self, slot: &Slot, argument: &Argument, bits: u64) -> bool {
        let content = match slot.element.is_64_bit() {
            true => self.wide_literal(slot, argument, bits),
            false => Some(Content::Dword(constant::truncate(bits, slot.element) as u32)),
        };
        content
            .map(|content| self.use_literal(slot, argument.place, content))
            .is_some()
    }

    /// The literal of a 64-bit operand. In 32 bits it is the high half of a double, and the low
    /// half of an integer.
    fn wide_literal(&mut self, slot: &Slot, argument: &Argument, bits: u64) -> Option<Content> {
        let has_room = slot.flags.has(SlotFlags::LITERAL_64);
        let is_float = matches!(argument.kind, Kind::Float(_));
        let in_32_bits = !is_float && constant::fits(bits as i64, 32);
        if slot.element != Type::F64 {
            let needs_room = argument.forced != Forced::No || bits > i32::MAX as u64;
            return match (is_float, has_room && needs_room) {
                (true, _) => None,
                (false, true) if argument.forced == Forced::Literal && !in_32_bits => {
                    Some(Content::Qword(bits & 0xffff_ffff))
                }
                (false, true) => Some(Content::Qword(bits)),
                (false, false) => in_32_bits.then_some(Content::Dword(bits as u32)),
            };
        }
        if has_room && argument.forced == Forced::Literal64 {
            return Some(Content::Qword(bits));
        }
        let double = if in_32_bits { bits << 32 } else { bits };
        let (high, low) = ((double >> 32) as u32, double as u32);
        if has_room && argument.forced == Forced::Literal {
            return Some(Content::Qword(high.into()));
        }
        if has_room && (low != 0 || slot.syntax == Syntax::Constant) {
            return Some(Content::Qword(double));
        }
        if low != 0 && is_float {
            self.warn(argument.place, || {
                "a literal holds only the high half of a double; the low half is dropped".into()
            });
        }
        let exact = low == 0 && self.target.gpu.has(Capability::Literal64);
        (is_float || in_32_bits || exact).then_some(Content::Dword(high))
    }

    fn fill_deferred(&mut self, slot: &Slot, argument: &Argument, expression: u32) -> bool {
        let wide = slot.flags.has(SlotFlags::LITERAL_64);
        let takes_symbols = matches!(slot.element, Type::B32 | Type::F32) || wide;
        self.use_literal(slot, argument.place, Content::Deferred(expression, wide));
        takes_symbols && slot.accepts.has(Accepts::LITERAL) && argument.marks == SlotFlags::NONE
    }

    fn use_literal(&mut self, slot: &Slot, place: Place, content: Content) {
        let wide = matches!(content, Content::Qword(_) | Content::Deferred(_, true));
        self.instruction
            .words
            .set(&slot.field, if wide { LITERAL_64 } else { LITERAL });
        let read_as = Some(if slot.element.is_64_bit() { 64 } else { 32 });
        self.share_literal(Literal {
            content,
            place,
            read_as,
        });
    }

    pub(super) fn share_literal(&mut self, literal: Literal) {
        let Some(earlier) = &mut self.literal else {
            self.literal = Some(literal);
            return;
        };
        if earlier.read_as != literal.read_as {
            earlier.read_as = None;
        }
        if earlier.content != literal.content {
            let message = "an instruction holds one literal, and this is a second value";
            let error = || Error::new("second-literal", literal.place.range(), message);
            self.violate(|| error().with_help("put one of them in a register first"));
        }
    }

    #[inline]
    pub(super) fn append_literal(&mut self) {
        let Some(literal) = self.literal else { return };
        let start = self.instruction.length;
        let (value, dwords) = match literal.content {
            Content::Dword(value) => (value.into(), 1),
            Content::Qword(value) => (value, 2),
            Content::Deferred(expression, wide) => {
                let kind = if wide {
                    FixupKind::Literal64
                } else {
                    FixupKind::Literal32
                };
                self.fixup = Some(Fixup {
                    kind,
                    offset: 4 * start,
                    expression,
                });
                (0, 1 + u8::from(wide))
            }
        };
        let words = &mut self.instruction.words.0[usize::from(start)..];
        words[0] = value as u32;
        words[1] = (value >> 32) as u32;
        self.instruction.length += dwords;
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
