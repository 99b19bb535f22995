//! What scalar instructions compute, as far as jumps and branch conditions depend on it.

use wavesmith_isa::{Gpu, Instruction, Operand, Operation, Role, Value};

use crate::registers::Range;

/// A dword that an instruction reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Constant(u32),
    /// The scalar register with this code.
    Register(u8),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Move,
    Add,
    AddSigned,
    AddWithCarry,
    Subtract,
    SubtractSigned,
    SubtractWithBorrow,
    Magnitude,
    SignExtend16,
    And,
    Select,
}

/// The orderings of two numbers for which a comparison holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relation {
    orderings: u8,
    is_signed: bool,
}

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;

impl Relation {
    pub const EQUAL: Relation = Relation::unsigned(EQUAL);
    pub const UNEQUAL: Relation = Relation::unsigned(LESS | GREATER);

    const fn unsigned(orderings: u8) -> Relation {
        Relation {
            orderings,
            is_signed: false,
        }
    }

    const fn signed(orderings: u8) -> Relation {
        Relation {
            orderings,
            is_signed: true,
        }
    }

    #[inline]
    pub fn holds(self, left: u32, right: u32) -> bool {
        let ordering = match self.is_signed {
            true => (left as i32).cmp(&(right as i32)),
            false => left.cmp(&right),
        };
        self.orderings & 1 << (ordering as i8 + 1) != 0
    }

    pub fn negated(mut self) -> Relation {
        self.orderings ^= LESS | EQUAL | GREATER;
        self
    }

    /// The same comparison with its sides exchanged.
    pub fn mirrored(mut self) -> Relation {
        if self.orderings & (LESS | GREATER) != LESS | GREATER && self.orderings != EQUAL {
            self.orderings ^= LESS | GREATER;
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Computation {
    Other,
    Narrow {
        operator: Operator,
        result: u8,
        sources: [Source; 2],
    },
    /// The sum of two 64-bit numbers, each as its low and high half. A move adds 0.
    WideSum {
        result: u8,
        sources: [[Source; 2]; 2],
    },
    ProgramCounter {
        result: u8,
    },
    Compare {
        relation: Relation,
        sources: [Source; 2],
    },
    /// Compares the bits `mask` of a source with 0.
    TestBits {
        relation: Relation,
        source: Source,
        mask: u32,
    },
    /// Branches if `scc` has this value.
    BranchIf(bool),
    /// Goes to, or by, the number with these halves.
    Jump([Source; 2]),
}

impl Computation {
    pub fn of(instruction: &Instruction) -> Computation {
        Computation::known(instruction).unwrap_or(Computation::Other)
    }

    fn known(instruction: &Instruction) -> Option<Computation> {
        use Operation::*;
        let gpu = instruction.gpu();
        let (mut first, mut second) = ([Source::Unknown; 2], [Source::Unknown; 2]);
        let (mut result, mut number) = (None, None);
        for operand in instruction.operands() {
            match (operand.role, operand.value) {
                (Role::Src0, _) => first = halves(&operand, gpu),
                (Role::Src1, _) => second = halves(&operand, gpu),
                (Role::Sdst, _) => result = Some(halves(&operand, gpu)[0]),
                (Role::Simm, Value::Immediate(value)) => number = Some(value as u16),
                _ => {}
            }
        }
        let result = || match result {
            Some(Source::Register(code)) => Some(code),
            _ => None,
        };
        let operation = instruction.operation();
        let constant = |is_signed| match is_signed {
            true => Source::Constant(number.unwrap_or(0) as i16 as u32),
            false => Source::Constant(number.unwrap_or(0).into()),
        };
        let test_bit = |relation| match second[0] {
            Source::Constant(bit) => Some(Computation::TestBits {
                relation,
                source: first[0],
                mask: 1 << (bit % 32),
            }),
            _ => None,
        };
        if let Some(mut relation) = relation(operation) {
            let right = match number {
                Some(_) => constant(relation.is_signed),
                None => second[0],
            };
            relation.is_signed &= relation.mirrored() != relation;
            return Some(Computation::Compare {
                relation,
                sources: [first[0], right],
            });
        }
        Some(match operation {
            SCbranchScc0 => Computation::BranchIf(false),
            SCbranchScc1 => Computation::BranchIf(true),
            SSetpcB64 | SSwappcB64 | SAddPcI64 => Computation::Jump(first),
            SGetpcB64 => Computation::ProgramCounter { result: result()? },
            SBitcmp0B32 => test_bit(Relation::EQUAL)?,
            SBitcmp1B32 => test_bit(Relation::UNEQUAL)?,
            SMovB64 => Computation::WideSum {
                result: result()?,
                sources: [first, [Source::Constant(0); 2]],
            },
            SAddNcU64 => Computation::WideSum {
                result: result()?,
                sources: [first, second],
            },
            SMovkI32 => Computation::Narrow {
                operator: Operator::Move,
                result: result()?,
                sources: [constant(true); 2],
            },
            _ => Computation::Narrow {
                operator: operator(operation)?,
                result: result()?,
                sources: [first[0], second[0]],
            },
        })
    }
}

fn halves(operand: &Operand, gpu: Gpu) -> [Source; 2] {
    let range = match operand.value {
        Value::Inline(bits) | Value::Literal(bits) => {
            return [bits, bits >> 32].map(|half| Source::Constant(half as u32));
        }
        Value::Registers(registers) => Some(Range::numbered(registers, gpu)),
        Value::Special(special) => Range::named(special, operand.dwords, gpu),
        _ => None,
    };
    range.map_or([Source::Unknown; 2], |range| {
        [range.first, range.first + 1].map(|code| Source::Register(code as u8))
    })
}

fn operator(operation: Operation) -> Option<Operator> {
    use Operation::*;
    Some(match operation {
        SMovB32 => Operator::Move,
        SAddU32 => Operator::Add,
        SAddI32 => Operator::AddSigned,
        SAddcU32 => Operator::AddWithCarry,
        SSubU32 => Operator::Subtract,
        SSubI32 => Operator::SubtractSigned,
        SSubbU32 => Operator::SubtractWithBorrow,
        SAbsI32 => Operator::Magnitude,
        SSextI32I16 => Operator::SignExtend16,
        SAndB32 => Operator::And,
        SCselectB32 => Operator::Select,
        _ => return None,
    })
}

fn relation(operation: Operation) -> Option<Relation> {
    use Operation::*;
    Some(match operation {
        SCmpEqU32 | SCmpkEqU32 => Relation::EQUAL,
        SCmpLgU32 | SCmpkLgU32 => Relation::UNEQUAL,
        SCmpLtU32 | SCmpkLtU32 => Relation::unsigned(LESS),
        SCmpLeU32 | SCmpkLeU32 => Relation::unsigned(LESS | EQUAL),
        SCmpGtU32 | SCmpkGtU32 => Relation::unsigned(GREATER),
        SCmpGeU32 | SCmpkGeU32 => Relation::unsigned(GREATER | EQUAL),
        SCmpEqI32 | SCmpkEqI32 => Relation::signed(EQUAL),
        SCmpLgI32 | SCmpkLgI32 => Relation::signed(LESS | GREATER),
        SCmpLtI32 | SCmpkLtI32 => Relation::signed(LESS),
        SCmpLeI32 | SCmpkLeI32 => Relation::signed(LESS | EQUAL),
        SCmpGtI32 | SCmpkGtI32 => Relation::signed(GREATER),
        SCmpGeI32 | SCmpkGeI32 => Relation::signed(GREATER | EQUAL),
        _ => return None,
    })
}

impl Operator {
    /// The result, and the `scc` that goes with it if that is of use.
    pub fn apply(
        self,
        left: Option<u32>,
        right: Option<u32>,
        scc: Option<bool>,
    ) -> Option<(u32, Option<bool>)> {
        let with_carry = |(value, carry)| (value, Some(carry));
        Some(match self {
            Operator::Move => (left?, None),
            Operator::Add => with_carry(left?.overflowing_add(right?)),
            Operator::AddSigned => (left?.wrapping_add(right?), None),
            Operator::AddWithCarry => with_carry(left?.carrying_add(right?, scc?)),
            Operator::Subtract => with_carry(left?.overflowing_sub(right?)),
            Operator::SubtractSigned => (left?.wrapping_sub(right?), None),
            Operator::SubtractWithBorrow => with_carry(left?.borrowing_sub(right?, scc?)),
            Operator::Magnitude => ((left? as i32).unsigned_abs(), None),
            Operator::SignExtend16 => (left? as i16 as u32, None),
            Operator::And => (left? & right?, Some(left? & right? != 0)),
            Operator::Select => (if scc? { left? } else { right? }, None),
        })
    }
}
