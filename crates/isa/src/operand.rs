//! What an instruction reads and writes, taken from its bits.

use arrayvec::ArrayVec;
use wavesmith_isa_layout::{Accepts, Implicit, Sizing, Slot, SlotFlags, Syntax};

use crate::register::FIRST_VECTOR_CODE;
use crate::tables::ShapeParts;
use crate::{
    Access, Capability, Instruction, RegisterFile, Registers, Role, Special, Type, WaveSize,
    constant, image,
};

/// The bit of an SDWA comparison's result that says it is not `vcc`.
pub(crate) const SDWA_MASK_GIVEN: u32 = 0x80;

/// What stands in an operand's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value {
    /// Numbered registers.
    Registers(Registers),
    /// A named register.
    Special(Special),
    /// An inline constant, as the bits that the operation receives.
    Inline(u64),
    /// A literal, as the bits that the operation receives.
    Literal(u64),
    /// A number in a field of its own: an offset, a count, a branch distance in dwords. Only
    /// offsets and distances are sign-extended.
    Immediate(i64),
}

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// What it is to the instruction.
    pub role: Role,
    /// What stands there.
    pub value: Value,
    /// What its bits stand for.
    pub element: Type,
    /// Its size in registers.
    pub dwords: u8,
    /// Whether it is read or written. A result that a modifier confines to part of a register
    /// (`dst_sel`, `op_sel`, DPP) still counts as written.
    pub access: Access,
    /// `-x`
    pub neg: bool,
    /// `|x|`
    pub abs: bool,
    /// `sext(x)`
    pub sext: bool,
    /// Whether a 16-bit operand is the high half of its register, by `.h` or by `op_sel`.
    pub high_half: bool,
}

/// The bits of a slot name nothing that may stand there.
pub(crate) struct Invalid;

impl Instruction {
    /// Its registers and numbers in the order of the text, then the implicit registers. An `off`
    /// is left out. For dual issue, those of both operations.
    pub fn operands(&self) -> impl Iterator<Item = Operand> + use<> {
        let mut all = ArrayVec::<Operand, 20>::new();
        for part in self.parts() {
            for slot in part.shape().slots() {
                if matches!(slot.syntax, Syntax::Coordinates | Syntax::CoordinateList) {
                    let entries = image::address(&part, slot).into_iter();
                    all.extend(entries.map(|entry| part.operand_of(slot, Value::Registers(entry))));
                } else if let Ok(Some(value)) = part.value_in(slot) {
                    all.push(part.operand_of(slot, value));
                }
            }
            all.extend(part.implicit_operands());
        }
        all.into_iter()
    }

    /// Its first operand with this role, unless that is `off`.
    pub fn operand(&self, role: Role) -> Option<Operand> {
        self.operands().find(|operand| operand.role == role)
    }

    fn operand_of(&self, slot: &Slot, value: Value) -> Operand {
        let returned = slot.flags.has(SlotFlags::RETURNED) && self.returns_old_value();
        let is_vector = matches!(value, Value::Registers(registers) if registers.file.is_vector());
        Operand {
            role: slot.role,
            value,
            element: slot.element,
            dwords: match value {
                Value::Registers(registers) => registers.count,
                _ => self.dwords_in(slot),
            },
            access: if returned {
                Access::Update
            } else {
                slot.access
            },
            neg: self.words.bit(slot.neg_bit),
            abs: self.words.bit(slot.abs_bit),
            sext: self.words.bit(slot.sext_bit),
            high_half: self.words.bit(slot.half_bit)
                && (is_vector || !slot.flags.has(SlotFlags::LOW_128)),
        }
    }

    fn implicit_operands(&self) -> impl Iterator<Item = Operand> + use<> {
        let shape = self.shape();
        let mask_dwords = (self.wave_size.lanes() / 32) as u8;
        let exec = if self.wave_size == WaveSize::Wave32 {
            Special::ExecLo
        } else {
            Special::Exec
        };
        let registers = [
            (Implicit::SCC, Special::Scc, Type::B32, 1),
            (Implicit::VCC, self.vcc(), Type::Mask, mask_dwords),
            (Implicit::EXEC, exec, Type::Mask, mask_dwords),
            (Implicit::M0, Special::M0, Type::B32, 1),
            (Implicit::FLAT_SCRATCH, Special::FlatScratch, Type::B64, 2),
        ];
        registers
            .into_iter()
            .filter_map(|(flag, special, element, dwords)| {
                let access = match (shape.reads.has(flag), shape.writes.has(flag)) {
                    (true, true) => Access::Update,
                    (true, false) => Access::Read,
                    (false, true) => Access::Write,
                    (false, false) => return None,
                };
                Some(Operand {
                    role: Role::Implicit,
                    value: Value::Special(special),
                    element,
                    dwords,
                    access,
                    neg: false,
                    abs: false,
                    sext: false,
                    high_half: false,
                })
            })
    }

    pub(crate) fn vcc(&self) -> Special {
        match self.wave_size {
            WaveSize::Wave32 => Special::VccLo,
            WaveSize::Wave64 => Special::Vcc,
        }
    }

    /// How many registers stand in `slot`. The modifiers must be in place.
    #[inline]
    pub(crate) fn dwords_in(&self, slot: &Slot) -> u8 {
        let stated = slot.dwords[usize::from(self.wave_size == WaveSize::Wave64)];
        match slot.sizing {
            Sizing::Fixed => stated,
            Sizing::PlusSetBits => stated + self.words.get(&slot.size_field).count_ones() as u8,
            Sizing::MatrixFormat => match self.words.get(&slot.size_field) {
                2 | 3 => stated / 4 * 3,
                4 => stated / 2,
                _ => stated,
            },
            Sizing::Texels => image::data_dwords(self),
        }
    }

    /// What stands in `slot`; `None` for `off`. An image address gives its first entry.
    pub(crate) fn value_in(&self, slot: &Slot) -> Result<Option<Value>, Invalid> {
        let bits = self.words.get(&slot.field);
        let literal = || self.literal().map_or(0, |(_, value)| value);
        let value = match slot.syntax {
            Syntax::Off => return Ok(None),
            Syntax::Source if self.dwords_in(slot) == 0 => return Ok(None),
            Syntax::ExportSource if self.words.get(&slot.size_field) == 0 => return Ok(None),
            Syntax::ExportSource => self.source(slot, self.exported_register(slot))?,
            Syntax::Source => self.source(slot, bits)?,
            Syntax::Vcc => Value::Special(self.vcc()),
            Syntax::SdwaMask => match bits.checked_sub(SDWA_MASK_GIVEN) {
                Some(code) => self.source(slot, code)?,
                None => Value::Special(self.vcc()),
            },
            Syntax::Constant => Value::Literal(literal()),
            Syntax::Coordinates | Syntax::CoordinateList => {
                Value::Registers(*image::address(self, slot).first().ok_or(Invalid)?)
            }
            _ if slot.accepts.has(Accepts::LITERAL) && slot.field.is_empty() => {
                Value::Immediate(literal() as i64)
            }
            Syntax::Branch | Syntax::Offset => {
                let unused = 32 - slot.field.width();
                Value::Immediate(((bits << unused) as i32 >> unused).into())
            }
            _ => Value::Immediate(bits.into()),
        };
        Ok(Some(value))
    }

    /// With `compr`, the four sources of an export are two registers, each named twice.
    fn exported_register(&self, slot: &Slot) -> u32 {
        let holder = match slot.role {
            _ if !self.has(crate::Modifier::Compr) => slot.role,
            Role::Src0 | Role::Src1 => Role::Src0,
            _ => Role::Src1,
        };
        self.shape()
            .slot(holder)
            .map_or(0, |holder| self.words.get(&holder.field))
    }

    /// The code in a source's field, with 256 added if the field can only name vector registers.
    #[inline]
    pub(crate) fn source_code(slot: &Slot, bits: u32) -> u32 {
        let only_vectors = slot.accepts.has(Accepts::VECTOR) && slot.field.width() < 9;
        if only_vectors {
            bits + FIRST_VECTOR_CODE
        } else {
            bits
        }
    }

    fn source(&self, slot: &Slot, bits: u32) -> Result<Value, Invalid> {
        let (code, count) = (Self::source_code(slot, bits), self.dwords_in(slot));
        let (value, class) = if code >= FIRST_VECTOR_CODE {
            let registers = self.vector_registers(slot, code - FIRST_VECTOR_CODE, count)?;
            (Value::Registers(registers), registers.file.class())
        } else if let Some(registers) = Registers::from_scalar_code(code, count, self.gpu) {
            (Value::Registers(registers), Accepts::SGPR)
        } else if constant::is_inline(code, self.gpu) {
            (
                Value::Inline(constant::inline_bits(code, slot)),
                Accepts::INLINE,
            )
        } else if self.literal_dwords(slot, code) != 0 {
            (
                Value::Literal(self.literal_bits(slot, code)),
                Accepts::LITERAL,
            )
        } else {
            let special = Special::from_code(code, count, self.gpu).ok_or(Invalid)?;
            (
                Value::Special(special),
                special.as_operand(count, self.gpu).ok_or(Invalid)?.1,
            )
        };
        slot.accepts.has(class).then_some(value).ok_or(Invalid)
    }

    fn vector_registers(&self, slot: &Slot, number: u32, count: u8) -> Result<Registers, Invalid> {
        let accumulates = self.words.bit(slot.acc_bit) || !slot.accepts.has(Accepts::VGPR);
        let file = if accumulates {
            RegisterFile::Agpr
        } else {
            RegisterFile::Vgpr
        };
        let narrow = slot.flags.has(SlotFlags::LOW_128);
        let names_half = narrow && slot.flags.has(SlotFlags::HALF);
        let first = if names_half { number % 128 } else { number };
        let registers = Registers {
            file,
            first: first as u16,
            count,
        };
        let exist = count != 0 && file.holds(registers.first, registers.end(), self.gpu);
        let fit = !narrow || first < 128;
        (exist && fit).then_some(registers).ok_or(Invalid)
    }

    /// The dwords of literal that `code` announces in `slot`.
    #[inline]
    pub(crate) fn literal_dwords(&self, slot: &Slot, code: u32) -> u8 {
        match code {
            constant::LITERAL => 1,
            constant::LITERAL_64
                if slot.element.is_64_bit() && self.gpu.has(Capability::Literal64) =>
            {
                2
            }
            _ => 0,
        }
    }

    fn literal_bits(&self, slot: &Slot, code: u32) -> u64 {
        let stored = self.literal().map_or(0, |(_, value)| value);
        match slot.element {
            _ if code == constant::LITERAL_64 => stored,
            Type::F64 => stored << 32,
            Type::I64 => stored as i32 as u64,
            element => constant::truncate(stored & 0xffff_ffff, element),
        }
    }
}
