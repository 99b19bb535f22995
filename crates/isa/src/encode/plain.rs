//! Encoding for the [quick reader](crate::syntax::PlainReader).
//!
//! A form is plain if each operand has one field to itself, and no rule but the simplest holds
//! between them. What is known of such a form is gathered once, so that filling it is a few steps
//! for each operand. Anything that the full encoder might refuse or warn of is [`NotPlain`].

use arrayvec::ArrayVec;
use wavesmith_isa_layout::{
    Accepts, Checks, Field, Implicit, ModifierSet, NO_BIT, Piece, Quirks, Sizing, Slot, SlotFlags,
    Syntax, Words,
};

use super::checks::constant_bus_limit;
use crate::register::FIRST_VECTOR_CODE;
use crate::tables::{Form, ShapeParts};
use crate::{
    Encoding, Gpu, Instruction, Modifier, RegisterFile, Registers, Special, Target, Trait, Type,
    constant,
};

const MOST_OPERANDS: usize = 5;

/// The statement is one for the full encoder.
pub(crate) struct NotPlain;

/// A bit for each size of register operand in each file, and one for the inline integers.
type Kinds = u64;

const INLINE_INTEGER: Kinds = 1;
/// No operand has between this many registers and 32.
const LARGEST_SIZE: u8 = 19;

#[inline(always)]
fn kind_of(file: RegisterFile, count: u8) -> Kinds {
    1 << ((file as u8 * (LARGEST_SIZE + 1) + count.min(LARGEST_SIZE)) % 64)
}

#[derive(Clone, Copy)]
pub(crate) struct Operand {
    /// Its bit, if it has one.
    kind: Kinds,
    /// Of an integer that is not inline, the low 32 bits.
    code: u32,
    /// Which kind of register, or [`Accepts::CONSTANT`]. `off` has none.
    class: Accepts,
    /// How many registers, or [`ANY_SIZE`].
    dwords: u8,
    special: Option<Special>,
}

const ANY_SIZE: u8 = u8::MAX;

impl Operand {
    pub const OFF: Operand = Operand {
        kind: 0,
        code: 0,
        class: Accepts::NONE,
        dwords: 0,
        special: None,
    };

    /// `registers` are no trap temporaries.
    #[inline(always)]
    pub fn registers(registers: Registers) -> Operand {
        let first_code = u32::from(registers.file != RegisterFile::Sgpr) * FIRST_VECTOR_CODE;
        Operand {
            kind: kind_of(registers.file, registers.count),
            code: first_code + u32::from(registers.first),
            class: registers.file.class(),
            dwords: registers.count,
            ..Operand::OFF
        }
    }

    #[inline(always)]
    pub fn integer(value: i64) -> Option<Operand> {
        let code = constant::inline_integer_code(value);
        constant::fits(value, 32).then(|| Operand {
            kind: code.map_or(0, |_| INLINE_INTEGER),
            code: code.unwrap_or(value as u32),
            class: Accepts::CONSTANT,
            ..Operand::OFF
        })
    }

    /// An integer's low 32 bits.
    fn bits(&self) -> u32 {
        let inline = (self.kind == INLINE_INTEGER).then(|| constant::inline_integer(self.code));
        inline.flatten().map_or(self.code, |value| value as u32)
    }

    /// `special`, if `gpu` has it and it is of one of `classes`.
    pub fn special(special: Special, classes: Accepts, gpu: Gpu) -> Option<Operand> {
        let row = special.row(gpu).filter(|row| classes.has(row.class))?;
        Some(Operand {
            code: row.code.into(),
            class: row.class,
            dwords: row.dwords,
            special: Some(special),
            ..Operand::OFF
        })
    }
}

/// The operands and then the modifiers of a statement.
#[derive(Default)]
pub(crate) struct Statement {
    operands: ArrayVec<Operand, MOST_OPERANDS>,
    modifiers: ArrayVec<(Modifier, i64), 6>,
}

impl Statement {
    #[inline(always)]
    pub fn add(&mut self, operand: Operand) -> Option<()> {
        let is_in_order = self.modifiers.is_empty();
        is_in_order.then(|| self.operands.try_push(operand).ok())?
    }

    /// Adds a modifier, if at least `after` operands have come.
    pub fn modify(&mut self, modifier: Modifier, value: i64, after: usize) -> Option<()> {
        let is_in_order = self.operands.len() >= after;
        is_in_order.then(|| self.modifiers.try_push((modifier, value)).ok())?
    }
}

/// Where an operand goes, and what may stand there.
struct Place {
    slot: &'static Slot,
    /// The operands whose code goes straight into the field.
    takes: Kinds,
    /// The bit for accumulation registers, or 0.
    acc_bit: u64,
    /// The bits of a code that are stored, in which 64 bits of the instruction, and how far up.
    stored: u32,
    half: u8,
    rotation: u8,
    /// The operands that count against the constant bus.
    on_bus: Accepts,
}

impl Place {
    /// `taken` has the bits that are in use so far, which this operand must stay out of.
    fn new(slot: &'static Slot, blank: &Instruction, taken: &mut Words) -> Option<Place> {
        use Syntax::*;
        let Field { pieces, shift, .. } = slot.field;
        let Piece(low, width) = pieces[0];
        let is_plain = matches!(
            slot.syntax,
            Source | Vcc | Off | Offset | UnsignedOffset | Hex | UnsignedHex | Integer
        ) && !slot
            .flags
            .has(SlotFlags::HALF | SlotFlags::LOW_128 | SlotFlags::EVEN)
            && (pieces[1].1, slot.field.bias, slot.field.invert) == (0, 0, 0)
            && taken.piece(pieces[0]) == 0
            && low < 128
            && (slot.acc_bit == NO_BIT || slot.acc_bit < 64 && !blank.words.bit(slot.acc_bit));
        taken.set_piece(pieces[0], u32::MAX);
        is_plain.then(|| Place {
            slot,
            takes: kinds_taken(slot, blank),
            acc_bit: 1u64.checked_shl(slot.acc_bit.into()).unwrap_or(0),
            stored: (((1u64 << width) - 1) << shift) as u32,
            half: low / 64,
            rotation: low.wrapping_sub(shift) % 64,
            on_bus: match slot.access.reads() {
                true => Accepts::SCALAR,
                false => Accepts::NONE,
            },
        })
    }

    /// The code of an operand that it does not simply take, or `None` if that does not fit.
    #[inline(never)]
    fn code_of(
        &self,
        operand: &Operand,
        instruction: &Instruction,
        literal: &mut Option<u32>,
    ) -> Result<Option<u32>, NotPlain> {
        let slot = self.slot;
        let dwords = || instruction.dwords_in(slot);
        Ok(match (slot.syntax, operand.class) {
            (Syntax::Source, Accepts::CONSTANT) => {
                return constant_code(slot, operand.bits(), instruction.gpu, literal);
            }
            (Syntax::Source, Accepts::NONE) => (dwords() == 0).then_some(0),
            (Syntax::Source, class) => {
                let has_size = || operand.dwords == dwords() || operand.dwords == ANY_SIZE;
                (slot.accepts.has(class) && has_size()).then_some(operand.code)
            }
            (Syntax::Off, class) => (class == Accepts::NONE).then_some(0),
            (Syntax::Vcc, _) => (operand.special == Some(instruction.vcc())).then_some(0),
            // This much fits whether the field is signed or not.
            (_, Accepts::CONSTANT) if operand.bits() <= self.stored / 2 => Some(operand.bits()),
            (_, Accepts::CONSTANT) => return Err(NotPlain),
            _ => None,
        })
    }
}

fn kinds_taken(slot: &Slot, blank: &Instruction) -> Kinds {
    if slot.syntax != Syntax::Source || slot.sizing != Sizing::Fixed {
        return 0;
    }
    // The oldest GPUs have no inline f16.
    let takes_integers = slot.accepts.has(Accepts::INLINE) && slot.element != Type::F16;
    let mut kinds = INLINE_INTEGER * Kinds::from(takes_integers);
    let dwords = blank.dwords_in(slot);
    for file in [RegisterFile::Sgpr, RegisterFile::Vgpr, RegisterFile::Agpr] {
        if slot.accepts.has(file.class()) && dwords > 0 {
            kinds |= kind_of(file, dwords);
        }
    }
    kinds
}

#[inline(always)]
fn constant_code(
    slot: &Slot,
    bits: u32,
    gpu: Gpu,
    literal: &mut Option<u32>,
) -> Result<Option<u32>, NotPlain> {
    if !slot.accepts.has(Accepts::CONSTANT) {
        return Ok(None);
    }
    if !matches!(slot.element, Type::B32 | Type::F32) {
        return Err(NotPlain);
    }
    let inline = constant::inline_code(bits.into(), slot, gpu);
    match inline.filter(|_| slot.accepts.has(Accepts::INLINE)) {
        Some(code) => Ok(Some(code)),
        None if !slot.accepts.has(Accepts::LITERAL) => Ok(None),
        None if literal.replace(bits).is_some() => Err(NotPlain),
        None => Ok(Some(constant::LITERAL)),
    }
}

/// The bits of an instruction, and how many bytes of them count.
pub(crate) type Code = (u128, u8);

pub(crate) struct PlainForm {
    /// The instruction with its opcode and no operands.
    blank: Instruction,
    places: ArrayVec<Place, MOST_OPERANDS>,
    /// How many scalar sources and literals its operands may have, repeated ones counted again.
    most_scalars: u8,
    /// Whether its result and its addend must be the same registers, or apart.
    accumulates: bool,
    has_optional_operand: bool,
}

impl PlainForm {
    pub fn new(target: &Target, form: Form) -> Option<PlainForm> {
        let shape = form.shape();
        let simple_checks = Checks::CONSTANT_BUS | Checks::POLICY | Checks::ACCUMULATOR;
        let harmless_quirks = Quirks::TWO_BLANKS | Quirks::HALVES_ALWAYS;
        let is_plain = shape.checks.without(simple_checks) == Checks::NONE
            && !(shape.checks.has(Checks::POLICY) && shape.is(Trait::Atomic))
            && shape.quirks.without(harmless_quirks) == Quirks::NONE
            && shape.required == ModifierSet::default()
            && shape.encoding != Encoding::Dual
            && shape.dwords < 4
            && !target.both_wave_sizes;
        if !is_plain {
            return None;
        }
        let blank = Instruction::blank(target, form);
        let mut taken = blank.words;
        let mut places = ArrayVec::new();
        for slot in shape.slots() {
            places
                .try_push(Place::new(slot, &blank, &mut taken)?)
                .ok()?;
        }
        let names_vcc = |slot: &Slot| slot.syntax == Syntax::Vcc && slot.access.reads();
        let reads_vcc = shape.reads.has(Implicit::VCC) && !shape.slots().any(names_vcc);
        let implied = u8::from(reads_vcc) + u8::from(shape.reads.has(Implicit::M0));
        let is_optional = |place: &Place| place.slot.flags.has(SlotFlags::OPTIONAL);
        Some(PlainForm {
            blank,
            most_scalars: match shape.checks.has(Checks::CONSTANT_BUS) {
                true => constant_bus_limit(shape, target.gpu).checked_sub(implied)?,
                false => u8::MAX,
            },
            accumulates: shape.checks.has(Checks::ACCUMULATOR),
            has_optional_operand: places.iter().any(is_optional),
            places,
        })
    }

    /// The code of the statement, or `None` if it does not fit this form.
    #[inline(always)]
    pub fn encode(&self, statement: &Statement) -> Result<Option<Code>, NotPlain> {
        let operands = &statement.operands[..];
        if operands.len() != self.places.len() {
            return match self.has_optional_operand {
                true => Err(NotPlain),
                false => Ok(None),
            };
        }
        let (mut instruction, mut modified) = (&self.blank, None);
        if !statement.modifiers.is_empty() {
            let modified = modified.insert(self.blank);
            if !set_modifiers(modified, statement)? {
                return Ok(None);
            }
            instruction = modified;
        }
        let (mut halves, mut literal) = ([0u64; 2], None);
        let (mut scalars, mut classes) = (0, Accepts::NONE);
        for (place, operand) in self.places.iter().zip(operands) {
            let code = match place.takes & operand.kind != 0 {
                true => operand.code,
                false => match place.code_of(operand, instruction, &mut literal)? {
                    Some(code) => code,
                    None => return Ok(None),
                },
            };
            let field = u64::from(code & place.stored).rotate_left(place.rotation.into());
            halves[0] |= field * u64::from(1 - place.half);
            halves[1] |= field * u64::from(place.half);
            scalars += u8::from(operand.class.has(place.on_bus));
            classes |= operand.class;
        }
        if scalars + u8::from(literal.is_some()) > self.most_scalars {
            return Err(NotPlain);
        }
        if classes.has(Accepts::AGPR) || self.accumulates {
            halves[0] |= self.accumulator_bits(operands)?;
        }
        let [first, second, third, ..] = instruction.words.0.map(u128::from);
        let bits = first | second << 32 | third << 64;
        let bits = bits | u128::from(halves[0]) | u128::from(halves[1]) << 64;
        let size = 4 * instruction.length;
        Ok(Some(match literal {
            Some(literal) => (bits | u128::from(literal) << (8 * size), size + 4),
            None => (bits, size),
        }))
    }

    /// The bits that make vector registers accumulation registers.
    #[inline(never)]
    fn accumulator_bits(&self, operands: &[Operand]) -> Result<u64, NotPlain> {
        let (mut in_agprs, mut in_vgprs) = (0, 0);
        for (place, operand) in self.places.iter().zip(operands) {
            match operand.class {
                Accepts::AGPR => in_agprs |= place.acc_bit,
                Accepts::VGPR => in_vgprs |= place.acc_bit,
                _ => {}
            }
        }
        match in_agprs & in_vgprs != 0 || self.accumulates && overlap_in_part(operands) {
            true => Err(NotPlain),
            false => Ok(in_agprs),
        }
    }
}

/// Gives whether the form has all of the statement's modifiers.
#[inline(never)]
fn set_modifiers(instruction: &mut Instruction, statement: &Statement) -> Result<bool, NotPlain> {
    let shape = instruction.shape();
    let (mut rank, mut given) = (0, ModifierSet::default());
    for &(modifier, value) in &statement.modifiers {
        let Some(slot) = shape.modifier_slot(modifier) else {
            return Ok(false);
        };
        instruction.words.set(&slot.field, value as u32);
        let [lowest, highest] = slot.range.map(i64::from);
        let is_kept = (lowest..=highest).contains(&value)
            && i64::from(instruction.modifier_in(slot)) == value;
        if !is_kept || slot.rank < rank || given.has(modifier) {
            return Err(NotPlain);
        }
        rank = slot.rank;
        given.insert(modifier);
    }
    Ok(true)
}

/// Whether a matrix instruction's addend has some of its result's registers, but not just those.
fn overlap_in_part(operands: &[Operand]) -> bool {
    let [result, _, _, addend, ..] = operands else {
        return true;
    };
    let end = |operand: &Operand| operand.code + u32::from(operand.dwords);
    result.class == addend.class
        && (result.code, result.dwords) != (addend.code, addend.dwords)
        && result.code < end(addend)
        && addend.code < end(result)
}
