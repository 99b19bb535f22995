//! The one literal that follows an instruction, and the operands that share it.

use wavesmith_isa_layout::{Accepts, Slot, SlotFlags, Syntax};

use super::{Argument, Attempt, Forced, Kind, Place};
use crate::constant::{self, LITERAL, LITERAL_64};
use crate::error::Error;
use crate::syntax::{Fixup, FixupKind};
use crate::tables::ShapeParts;
use crate::{Capability, Encoding, Role, Type};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Dword(u32),
    Qword(u64),
    /// The caller's number for the expression, and whether it gets 64 bits.
    Deferred(u32, bool),
}

impl Content {
    /// The number, whatever its size, or else which expression.
    fn value(self) -> Result<u64, u32> {
        match self {
            Content::Dword(value) => Ok(value.into()),
            Content::Qword(value) => Ok(value),
            Content::Deferred(expression, _) => Err(expression),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Literal {
    pub content: Content,
    pub place: Place,
    /// The size in bits of the operands that read it, or `None` if they differ.
    pub read_as: Option<u8>,
    /// LLVM does not count such a one as a second value.
    could_be_inline: bool,
}

impl Attempt<'_> {
    pub(super) fn fill_literal(
        &mut self,
        slot: &Slot,
        argument: &Argument,
        bits: u64,
        could_be_inline: bool,
    ) -> bool {
        let content = match slot.syntax {
            _ if slot.element.is_64_bit() => self.wide_literal(slot, argument, bits),
            Syntax::Constant => Some(Content::Dword(bits as u32)),
            _ => Some(Content::Dword(constant::truncate(bits, slot.element) as u32)),
        };
        let Some(content) = content else { return false };
        self.use_literal(slot, argument.place, content, could_be_inline);
        let signs_integer = argument.marks.has(SlotFlags::NEG | SlotFlags::ABS)
            && matches!(argument.kind, Kind::Integer(_));
        slot.element != Type::F64 || !signs_integer
    }

    /// The literal of a 64-bit operand. In 32 bits it is the high half of a double, and the low
    /// half of an integer.
    fn wide_literal(&mut self, slot: &Slot, argument: &Argument, bits: u64) -> Option<Content> {
        let is_forced = argument.forced != Forced::No && self.target.gpu.has(Capability::Literal64);
        let has_room = slot.flags.has(SlotFlags::LITERAL_64) || is_forced;
        let is_float = matches!(argument.kind, Kind::Float(_));
        let in_32_bits = !is_float && constant::fits(bits as i64, 32);
        if slot.element != Type::F64 {
            let needs_room = argument.forced != Forced::No || bits > i32::MAX as u64;
            return match (is_float, has_room && needs_room) {
                (true, _) => None,
                (false, true) if argument.forced == Forced::Literal => {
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
            let kept = if is_float { high } else { bits as u32 };
            return Some(Content::Qword(kept.into()));
        }
        if has_room && (low != 0 || self.shape.slot(Role::Constant).is_some()) {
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

    /// Before VOP3 had room for a literal, LLVM lets `lit(1)` announce one that is not there.
    #[cold]
    pub(super) fn fill_absent_literal(&mut self, slot: &Slot, argument: &Argument) -> bool {
        self.warn(argument.place, || {
            "this encoding has no room for a literal, so the next instruction is read as one".into()
        });
        self.instruction.words.set(&slot.field, LITERAL);
        self.scalars.add(LITERAL, 1, argument.place);
        !self.target.gpu.has(Capability::Vop3Literal)
            && !slot.element.is_64_bit()
            && matches!(self.shape.encoding, Encoding::E64 | Encoding::Vop3p)
    }

    pub(super) fn fill_deferred(
        &mut self,
        slot: &Slot,
        argument: &Argument,
        expression: u32,
    ) -> bool {
        let wide = slot.flags.has(SlotFlags::LITERAL_64);
        // LLVM takes one for a plain 32-bit source, and on the scalar unit for a 64-bit one.
        let is_scalar = !slot.accepts.has(Accepts::VGPR);
        let takes_symbols = slot.syntax == Syntax::Source
            && !slot.flags.has(SlotFlags::NEG | SlotFlags::NO_SYMBOL)
            && (matches!(slot.element, Type::B32 | Type::F32) || (wide && is_scalar));
        self.use_literal(
            slot,
            argument.place,
            Content::Deferred(expression, wide),
            false,
        );
        takes_symbols && slot.accepts.has(Accepts::LITERAL) && argument.marks == SlotFlags::NONE
    }

    fn use_literal(&mut self, slot: &Slot, place: Place, content: Content, could_be_inline: bool) {
        let wide = matches!(content, Content::Qword(_) | Content::Deferred(_, true));
        self.instruction
            .words
            .set(&slot.field, if wide { LITERAL_64 } else { LITERAL });
        let read_as = Some(if slot.element.is_64_bit() { 64 } else { 32 });
        self.share_literal(Literal {
            content,
            place,
            read_as,
            could_be_inline,
        });
        if let (Syntax::Constant, Some(literal)) = (slot.syntax, &mut self.literal) {
            literal.content = content;
        }
    }

    pub(super) fn share_literal(&mut self, literal: Literal) {
        let Some(earlier) = &mut self.literal else {
            self.literal = Some(literal);
            return;
        };
        if earlier.read_as != literal.read_as {
            earlier.read_as = None;
        }
        if earlier.content.value() == literal.content.value() {
            return;
        }
        if earlier.could_be_inline || literal.could_be_inline {
            self.warn(literal.place, || {
                "an instruction holds one literal, so only one of these values is kept".into()
            });
        } else {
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
