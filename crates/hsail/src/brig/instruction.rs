//! Instructions: an opcode, a list of operands, and the fields that the suffixes fill.

use std::ops::{Index, IndexMut};

use super::field::Field;
use super::wire::{DataOffset, Kinded, Reader, Wire};
use crate::types::Type;
use crate::vocabulary::{Round, Segment, vocabulary};

vocabulary! {
    /// Which fields an instruction stores. The entry's kind is this plus [`FIRST_KIND`].
    Format {
        0 "addr" ADDR, 1 "atomic" ATOMIC, 2 "basic" BASIC, 3 "br" BR, 4 "cmp" CMP, 5 "cvt" CVT,
        6 "image" IMAGE, 7 "lane" LANE, 8 "mem" MEM, 9 "mem_fence" MEM_FENCE, 10 "mod" MOD,
        11 "query_image" QUERY_IMAGE, 12 "query_sampler" QUERY_SAMPLER, 13 "queue" QUEUE,
        14 "seg" SEG, 15 "seg_cvt" SEG_CVT, 16 "signal" SIGNAL, 17 "source_type" SOURCE_TYPE,
    }
}

const FIRST_KIND: u16 = 0x2000;

impl Format {
    /// The fields after the opcode, the type and the operands.
    pub fn fields(self) -> Option<&'static [Field]> {
        use Field::*;
        Some(match self {
            Format::BASIC => &[],
            Format::ADDR | Format::SEG => &[Segment],
            Format::ATOMIC => &[Segment, Order, Scope, Operation, Equiv],
            Format::BR => &[Width],
            Format::CMP => &[Source, Ftz, Compare, Pack],
            Format::CVT => &[Source, Ftz, Round],
            Format::IMAGE => &[Handle, Coord, Geometry, Equiv],
            Format::LANE => &[Source, Width],
            Format::MEM => &[Segment, Align, Equiv, Width, Const],
            // One scope for global memory and one for group memory, which must be the same.
            Format::MEM_FENCE => &[Order, Scope, Scope],
            // The manual's struct has the last two the other way round.
            Format::MOD => &[Ftz, Round, Pack],
            Format::QUERY_IMAGE => &[Handle, Geometry, ImageQuery],
            Format::QUERY_SAMPLER => &[SamplerQuery],
            Format::QUEUE => &[Segment, Order],
            Format::SEG_CVT => &[Source, Segment, NoNull],
            Format::SIGNAL => &[Handle, Order, Operation],
            Format::SOURCE_TYPE => &[Source],
            _ => return None,
        })
    }
}

/// An instruction. Indexing it with a [`Field`] gives that field's value, which is zero if the
/// format lacks it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    pub format: Format,
    pub opcode: u16,
    pub operands: DataOffset,
    fields: [u8; Field::ALL.len()],
}

impl Instruction {
    pub fn data_type(&self) -> Type {
        Type(self[Field::Type])
    }

    pub fn segment(&self) -> Segment {
        Segment(self[Field::Segment])
    }

    pub fn round(&self) -> Round {
        Round(self[Field::Round])
    }
}

impl Index<Field> for Instruction {
    type Output = u8;

    fn index(&self, field: Field) -> &u8 {
        &self.fields[field as usize]
    }
}

impl IndexMut<Field> for Instruction {
    fn index_mut(&mut self, field: Field) -> &mut u8 {
        &mut self.fields[field as usize]
    }
}

impl Kinded for Instruction {
    #[inline]
    fn decode(kind: u16, body: &[u8]) -> Option<Instruction> {
        let reader = &mut Reader::new(body);
        let mut instruction = Instruction {
            format: Format(kind.checked_sub(FIRST_KIND)?.try_into().ok()?),
            opcode: Wire::read(reader)?,
            ..Instruction::default()
        };
        instruction[Field::Type] = Type::read(reader)?.0;
        instruction.operands = Wire::read(reader)?;
        if instruction.format == Format::BASIC {
            instruction[Field::Round] = Round::IMPLIED.0;
        }
        for &field in instruction.format.fields()? {
            instruction[field] = match field.is_type() {
                true => Type::read(reader)?.0,
                false => u8::read(reader)?,
            };
        }
        Some(instruction)
    }

    #[inline]
    fn encode(&self, section: &mut Vec<u8>) -> u16 {
        self.opcode.write(section);
        self.data_type().write(section);
        self.operands.write(section);
        for &field in self.format.fields().unwrap_or_default() {
            match field.is_type() {
                true => Type(self[field]).write(section),
                false => self[field].write(section),
            }
        }
        FIRST_KIND + u16::from(self.format.0)
    }
}
