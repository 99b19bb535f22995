//! From bytes to an instruction.
//!
//! Decoding is strict: every bit that no field of the form claims has the value that encoding
//! gives it, and every operand is one that the form accepts.

use wavesmith_isa_layout::{Accepts, Checks, Slot, SlotFlags, Syntax, Words};

use crate::tables::{Form, ShapeParts};
use crate::{Encoding, Instruction, Role, Target, Trait, image};

impl Instruction {
    /// The instruction that `bytes` start with, if `target` has one that is encoded so.
    pub fn decode(target: &Target, bytes: &[u8]) -> Option<Instruction> {
        let words = words_of(bytes);
        let first = |second_of_pair| {
            let forms = Form::with_opcode_in(&words, target.gpu);
            let mut wanted = forms.filter(|form| form.shape().second_of_pair == second_of_pair);
            wanted.find_map(|form| {
                as_form(form, words, target).filter(|found| found.size() <= bytes.len())
            })
        };
        let mut instruction = first(false)?;
        if instruction.encoding() == Encoding::Dual {
            let second = first(true)?;
            instruction.second = Some(second.form);
            instruction.length = instruction.length.max(second.length);
        }
        instruction.words.0[usize::from(instruction.length)..].fill(0);
        Some(instruction)
    }

    /// Like [`Instruction::decode`], but as the hardware reads memory and dual-issue instructions:
    /// whatever stands in a field that the operation does not use is cleared first.
    pub fn decode_ignoring_unused(target: &Target, bytes: &[u8]) -> Option<Instruction> {
        use Encoding::{Buffer, Ds, Dual, Flat, Global, Scratch, Smem};
        Instruction::decode(target, bytes).or_else(|| {
            let words = words_of(bytes);
            let cleaned = Form::with_opcode_in(&words, target.gpu).filter_map(|form| {
                let shape = form.shape();
                // In a memory instruction, the first dword tells the forms apart.
                let first = match shape.encoding {
                    Dual => 0,
                    Buffer | Ds | Flat | Global | Scratch | Smem => 1,
                    _ => return None,
                };
                let (mut cleaned, mut changes) = (words.0, 0);
                let used = cleaned.iter_mut().enumerate().take(shape.dwords.into());
                for (index, word) in used.skip(first) {
                    let stray = (*word ^ shape.initial.0[index]) & shape.fixed.0[index];
                    *word ^= stray;
                    changes += stray.count_ones();
                }
                let cleaned = cleaned.map(u32::to_le_bytes);
                let cleaned = cleaned.as_flattened();
                let found = Instruction::decode(target, cleaned)?;
                (found.size() <= bytes.len()).then_some((changes, found))
            });
            Some(cleaned.min_by_key(|&(changes, _)| changes)?.1)
        })
    }
}

#[inline]
fn words_of(bytes: &[u8]) -> Words {
    let mut words = Words::default();
    for (word, chunk) in words.0.iter_mut().zip(bytes.as_chunks().0) {
        *word = u32::from_le_bytes(*chunk);
    }
    words
}

fn as_form(form: Form, words: Words, target: &Target) -> Option<Instruction> {
    let shape = form.shape();
    let differs =
        |index: usize| (words.0[index] ^ shape.initial.0[index]) & shape.fixed.0[index] != 0;
    if (0..usize::from(shape.dwords)).any(differs) || (shape.halves && !target.true16) {
        return None;
    }
    let mut instruction = Instruction {
        words,
        form,
        second: None,
        length: shape.dwords,
        gpu: target.gpu,
        wave_size: target.wave_size,
    };
    let trailing = shape
        .slots()
        .map(|slot| trailing_dwords(&instruction, slot));
    instruction.length += trailing.max().unwrap_or(0);

    let in_range = shape
        .modifier_slots()
        .all(|slot| (slot.range[0]..=slot.range[1]).contains(&instruction.modifier_in(slot)));
    let valid = usize::from(instruction.length) <= words.0.len()
        && in_range
        && shape.slots().all(|slot| instruction.value_in(slot).is_ok())
        && !(shape.checks.has(Checks::POLICY) && instruction.disagrees_about_returning());
    valid.then_some(instruction)
}

/// The dwords that `slot` needs after the instruction's own: a literal, or more of an address.
fn trailing_dwords(instruction: &Instruction, slot: &Slot) -> u8 {
    if slot.syntax == Syntax::CoordinateList {
        instruction.words.get(&slot.size_field) as u8
    } else if !slot.accepts.has(Accepts::LITERAL) || image::has_address(instruction.shape()) {
        0
    } else if slot.field.is_empty() {
        1 + u8::from(slot.flags.has(SlotFlags::LITERAL_64))
    } else if slot.syntax == Syntax::Source {
        instruction.literal_dwords(slot, instruction.words.get(&slot.field))
    } else {
        0
    }
}

impl Instruction {
    /// A flat atomic has a result exactly when its cache policy says that it returns one.
    pub(crate) fn disagrees_about_returning(&self) -> bool {
        matches!(self.encoding(), Encoding::Flat | Encoding::Global)
            && self.is(Trait::Atomic)
            && self.shape().slot(Role::Vdst).is_some() != self.returns_old_value()
    }
}
