//! From an operation's operands and modifiers to its bits.
//!
//! As in LLVM, the forms of a mnemonic are tried in order and the first whose operands fit is
//! taken. If that one then breaks a rule, such as the constant bus limit, no other is tried.

mod argument;
mod checks;
mod constants;
mod dual;
mod explain;
mod literal;
mod memory_checks;
mod operands;
pub(crate) mod plain;

pub use argument::Argument;
pub(crate) use argument::{Forced, Kind, Place, Request, Setting};
pub(crate) use dual::encode_pair;
pub(crate) use explain::unsupported;
use wavesmith_isa_layout::{ModifierSlot, Notation, Shape, SlotFlags};

use self::checks::ScalarReads;
use self::literal::Literal;
use crate::error::{Error, Result};
use crate::syntax::{Fixup, Mnemonic};
use crate::tables::{Form, Name, ShapeParts};
use crate::{Instruction, Modifier, Operation, Target};

/// An instruction, and what else its text led to.
pub(crate) struct Encoded {
    pub instruction: Instruction,
    pub fixup: Option<Fixup>,
    pub warning: Option<Box<Error>>,
}

/// Why a form does not fit. It is put into words only if no form does.
#[derive(Clone, Copy)]
enum Misfit {
    TooFewOperands,
    /// The argument with this index is one too many.
    TooManyOperands(usize),
    /// The argument with the first index does not suit the slot with the second.
    Operand(usize, usize),
    /// The form lacks a modifier that was given, or needs one that was not.
    Modifiers,
    /// The setting with this index comes too late.
    Order(usize),
    /// The setting with this index has a value that the form does not take.
    Value(usize),
}

/// One form while it is being filled.
struct Attempt<'a> {
    target: &'a Target,
    request: &'a Request,
    shape: &'static Shape,
    instruction: Instruction,
    literal: Option<Literal>,
    scalars: ScalarReads,
    /// The bits for accumulation registers that an operand has decided.
    decided: u128,
    fixup: Option<Fixup>,
    /// The first rule that is broken. It counts only if all operands fit.
    violation: Option<Box<Error>>,
    warning: Option<Box<Error>>,
}

impl Instruction {
    /// `operation` in the first encoding that takes these operands, as the assembler would choose.
    ///
    /// Operands come in the order of the text, and one with a spelling of its own, such as a
    /// branch distance or the counts of a wait, is given as its number. Modifiers come in any
    /// order, with the values that [`Instruction::modifier`] returns.
    pub fn new(
        target: &Target,
        operation: Operation,
        operands: &[Argument],
        modifiers: &[(Modifier, i64)],
    ) -> Result<Instruction> {
        let missing = || {
            Error::new(
                "unsupported-instruction",
                0..0,
                format!("{} has no `{operation:?}`", target.gpu),
            )
        };
        let name = Name::of(operation, target.gpu).ok_or_else(missing)?;
        let mut request = Request {
            any_order: true,
            ..Request::default()
        };
        if request.arguments.try_extend_from_slice(operands).is_err() {
            return Err(Error::new(
                "operand-count",
                0..0,
                "no instruction has this many operands",
            ));
        }
        for &(modifier, value) in modifiers {
            request.add(Setting {
                modifier,
                value,
                place: Place::default(),
            })?;
        }
        Ok(encode(target, Mnemonic::plain(name), &request)?.instruction)
    }

    /// `form` with its opcode and the defaults of its modifiers, but no operands.
    #[inline]
    pub(crate) fn blank(target: &Target, form: Form) -> Instruction {
        let shape = form.shape();
        let mut words = shape.initial;
        words.set(&shape.opcode, form.opcode());
        Instruction {
            words,
            form,
            second: None,
            length: shape.dwords,
            gpu: target.gpu,
            wave_size: target.wave_size,
        }
    }
}

impl Request {
    #[inline]
    pub fn add(&mut self, setting: Setting) -> Result<()> {
        let problem = if self.given.has(setting.modifier) {
            "is given twice"
        } else if self.settings.try_push(setting).is_err() {
            "is one modifier too many"
        } else {
            self.given.insert(setting.modifier);
            return Ok(());
        };
        let message = format!("`{}` {problem}", setting.modifier.name());
        Err(Error::new(
            "invalid-modifier",
            setting.place.range(),
            message,
        ))
    }
}

#[inline]
pub(crate) fn encode(target: &Target, mnemonic: Mnemonic, request: &Request) -> Result<Encoded> {
    for form in mnemonic.forms(target) {
        let shape = form.shape();
        if !request.given.is_within(shape.allowed) || !shape.required.is_within(request.given) {
            continue;
        }
        let mut attempt = Attempt::new(target, form, request);
        if attempt.fill().is_ok() {
            return attempt.finish();
        }
    }
    Err(explain::nearest_misfit(
        target,
        mnemonic.forms(target),
        request,
    ))
}

impl<'a> Attempt<'a> {
    #[inline]
    fn new(target: &'a Target, form: Form, request: &'a Request) -> Self {
        Attempt {
            target,
            request,
            shape: form.shape(),
            instruction: Instruction::blank(target, form),
            literal: None,
            scalars: ScalarReads::default(),
            decided: 0,
            fixup: None,
            violation: None,
            warning: None,
        }
    }

    /// The modifiers go first, because the sizes of some operands follow from them.
    #[inline]
    fn fill(&mut self) -> std::result::Result<(), Misfit> {
        if !self.request.settings.is_empty() {
            self.fill_modifiers()?;
        }
        self.fill_operands()
    }

    fn fill_modifiers(&mut self) -> std::result::Result<(), Misfit> {
        let mut rank = 0;
        for (index, setting) in self.request.settings.iter().enumerate() {
            let slot = self
                .shape
                .modifier_slot(setting.modifier)
                .ok_or(Misfit::Modifiers)?;
            if slot.rank < rank && !self.request.any_order {
                return Err(Misfit::Order(index));
            }
            rank = slot.rank;
            if !self.fill_modifier(slot, setting) {
                return Err(Misfit::Value(index));
            }
        }
        Ok(())
    }

    fn fill_modifier(&mut self, slot: &ModifierSlot, setting: &Setting) -> bool {
        let [lowest, highest] = slot.range.map(i64::from);
        let takes = match slot.notation {
            Notation::Bits => setting.value as u8 & slot.refused == 0,
            _ => slot.range[0] == i32::MIN || (lowest..=highest).contains(&setting.value),
        };
        self.instruction
            .words
            .set(&slot.field, setting.value as u32);
        let stored = i64::from(self.instruction.modifier_in(slot));
        if takes && stored != setting.value && slot.notation != Notation::Bits {
            let name = slot.modifier.name();
            self.warn(setting.place, || {
                format!(
                    "`{name}` is {} here, but the instruction holds {stored}",
                    setting.value
                )
            });
        }
        takes
    }

    #[inline]
    fn fill_operands(&mut self) -> std::result::Result<(), Misfit> {
        let arguments = &self.request.arguments;
        let slots = self.shape.slots();
        if arguments.len() > slots.len() {
            return Err(Misfit::TooManyOperands(slots.len()));
        }
        // The optional operands are all written, or all left out.
        let leaves_out = arguments.len() < slots.len();
        let mut next = 0;
        for (slot_index, slot) in slots.enumerate() {
            if leaves_out && slot.flags.has(SlotFlags::OPTIONAL) {
                self.leave_out(slot);
                continue;
            }
            let argument = arguments.get(next).ok_or(Misfit::TooFewOperands)?;
            if !self.fill_operand(slot, argument) {
                return Err(Misfit::Operand(next, slot_index));
            }
            next += 1;
        }
        if next < arguments.len() {
            return Err(Misfit::TooFewOperands);
        }
        Ok(())
    }

    #[inline]
    fn finish(mut self) -> Result<Encoded> {
        if let Some(violation) = self.violation.take() {
            return Err(violation);
        }
        self.check()?;
        self.append_literal();
        Ok(Encoded {
            instruction: self.instruction,
            fixup: self.fixup,
            warning: self.warning,
        })
    }

    #[cold]
    fn violate(&mut self, error: impl FnOnce() -> Box<Error>) {
        self.violation.get_or_insert_with(error);
    }

    /// Notes a value that LLVM cuts short in silence.
    #[cold]
    fn warn(&mut self, place: Place, message: impl FnOnce() -> String) {
        self.warning
            .get_or_insert_with(|| Error::new("value-cut-short", place.range(), message()));
    }
}
