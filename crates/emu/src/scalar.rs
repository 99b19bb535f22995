//! Integer and bitwise operations of the scalar unit.

use wavesmith_isa::{Operation, Special};

use crate::number::{Format, extend, ones};
use crate::operands::Operands;
use crate::vector::compare::Relation;
use crate::vector::integer::leading_bits;
use crate::wave::{Place, Wave, code};

#[derive(Clone, Copy, Debug)]
pub enum Function {
    Move,
    MoveIf,
    Select,
    Extend(u32),
    Add,
    Sub,
    AddCarry,
    SubBorrow,
    ShiftAdd(u32),
    Mul,
    MulHigh,
    Min,
    Max,
    Abs,
    Distance,
    And,
    Or,
    Xor,
    Nand,
    Nor,
    Xnor,
    Andn1,
    Andn2,
    Orn1,
    Orn2,
    Not,
    Reverse,
    WholeQuads,
    Quadmask,
    ShiftLeft,
    ShiftRight,
    Extract,
    BitMask,
    ClearBit,
    SetBit,
    CountZeros,
    CountOnes,
    FirstZero,
    FirstOne,
    LeadingBits,
    DoubleBits,
    Compare(Relation),
    BitIsClear,
    BitIsSet,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Value(Function, Format),
    /// The result is also the second source.
    Update(Function),
    Exec(Function, Format, bool),
}

pub fn meaning(operation: Operation) -> Option<Meaning> {
    use {Format::*, Function::*, Meaning::*, Relation::*};
    include!(concat!(env!("OUT_DIR"), "/scalar.rs"))
}

#[derive(Debug)]
pub struct Scalar {
    function: Function,
    format: Format,
    /// A function of one source has the old result as its second.
    sources: [Place; 2],
    result: Place,
    wide: bool,
    sets_scc: bool,
    /// For those that write `exec`, whether the result is its old value.
    saves_exec: Option<bool>,
}

impl Scalar {
    pub fn new(meaning: Meaning, operands: &Operands) -> Scalar {
        let (function, format, saves_exec) = match meaning {
            Meaning::Value(function, format) => (function, format, None),
            Meaning::Update(function) => (function, Format::I32, None),
            Meaning::Exec(function, format, saves) => (function, format, Some(saves)),
        };
        let result = operands.result_place();
        let mut sources = [
            result,
            saves_exec.map_or(result, |_| Place::Scalar(code::EXEC)),
        ];
        for (slot, source) in sources.iter_mut().zip(operands.sources()) {
            *slot = match (source.operand.role, source.place) {
                (wavesmith_isa::Role::Simm, Place::Constant(bits)) => {
                    Place::Constant(extend(bits, 16, format.is_signed()))
                }
                (_, place) => place,
            };
        }
        Scalar {
            function,
            format,
            sources,
            result,
            wide: operands
                .result()
                .is_some_and(|result| result.operand.dwords == 2),
            sets_scc: operands.writes_implicitly(&[Special::Scc]),
            saves_exec,
        }
    }

    #[inline(always)]
    pub fn execute(&self, wave: &mut Wave) {
        let (a, b) = (wave.uniform(self.sources[0]), wave.uniform(self.sources[1]));
        let (function, scc) = (self.function, wave.scc());
        // With the format known, its masks and extensions cost nothing.
        let (mut value, scc) = match self.format {
            Format::U32 => evaluate(function, Format::U32, a, b, scc),
            Format::I32 => evaluate(function, Format::I32, a, b, scc),
            format => evaluate(function, format, a, b, scc),
        };
        if let Some(saves) = self.saves_exec {
            wave.set_uniform(Place::Scalar(code::EXEC), value, self.wide);
            value = if saves { b } else { value };
        }
        wave.set_uniform(self.result, value, self.wide);
        if self.sets_scc {
            wave.set_scc(scc);
        }
    }
}

/// The result, and what `scc` becomes if the operation writes it.
#[inline(always)]
fn evaluate(function: Function, format: Format, a: u64, b: u64, scc: bool) -> (u64, bool) {
    use Function::*;
    let (a, b) = (format.extend(a), format.extend(b));
    let (bits, all) = (format.bits(), ones(format.bits()));
    let position = |number: u64| number as u32 & (bits - 1);
    let with_overflow = |exact: u64| (exact, exact != format.extend(exact));
    let is_less = |a: u64, b: u64| format.integer(a) < format.integer(b);
    let value = match function {
        Move => a,
        MoveIf | Select => {
            if scc {
                a
            } else {
                b
            }
        }
        Extend(width) => extend(a, width, true),
        Add => return with_overflow(a.wrapping_add(b)),
        Sub => return with_overflow(a.wrapping_sub(b)),
        AddCarry => return with_overflow(a.wrapping_add(b).wrapping_add(scc.into())),
        SubBorrow => return with_overflow(a.wrapping_sub(b).wrapping_sub(scc.into())),
        ShiftAdd(shift) => return with_overflow((a << shift).wrapping_add(b)),
        Mul => a.wrapping_mul(b),
        MulHigh => a.wrapping_mul(b) >> 32,
        Min => return if is_less(a, b) { (a, true) } else { (b, false) },
        Max => return if is_less(b, a) { (a, true) } else { (b, false) },
        Abs => (a as i32).unsigned_abs().into(),
        Distance => (a.wrapping_sub(b) as i32).unsigned_abs().into(),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Nand => !(a & b),
        Nor => !(a | b),
        Xnor => !(a ^ b),
        Andn1 => !a & b,
        Andn2 => a & !b,
        Orn1 => !a | b,
        Orn2 => a | !b,
        Not => !a,
        Reverse => a.reverse_bits() >> (64 - bits),
        WholeQuads => ((a | a >> 1 | a >> 2 | a >> 3) & 0x1111_1111_1111_1111) * 0xf,
        Quadmask => (0..16)
            .map(|quad| u64::from(a >> (4 * quad) & 0xf != 0) << quad)
            .sum(),
        ShiftLeft => a << position(b),
        ShiftRight if format.is_signed() => (a as i64 >> position(b)) as u64,
        ShiftRight => a >> position(b),
        Extract if format.is_signed() => extend(
            (a as i64 >> position(b)) as u64,
            b as u32 >> 16 & 0x7f,
            true,
        ),
        Extract => a >> position(b) & ones(b as u32 >> 16 & 0x7f),
        BitMask => ones(position(a)) << position(b),
        ClearBit => b & !(1 << position(a)),
        SetBit => b | 1 << position(a),
        CountZeros => (bits - a.count_ones()).into(),
        CountOnes => a.count_ones().into(),
        FirstZero => {
            if a == all {
                !0
            } else {
                a.trailing_ones().into()
            }
        }
        FirstOne => {
            if a == 0 {
                !0
            } else {
                a.trailing_zeros().into()
            }
        }
        LeadingBits => leading_bits(a, format).into(),
        DoubleBits => (0..32).map(|bit| (3 * (a >> bit & 1)) << (2 * bit)).sum(),
        Compare(relation) => relation.holds(format.integer(a), format.integer(b)).into(),
        BitIsClear => !a >> position(b) & 1,
        BitIsSet => a >> position(b) & 1,
    };
    (value, value & all != 0)
}
