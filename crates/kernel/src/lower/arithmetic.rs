//! The operators that are one instruction, and 64-bit sums.

use arrayvec::ArrayVec;
use wavesmith_isa::Operation::{self, *};

use super::{Lowering, Source};
use crate::error::{Result, error};
use crate::expr::Operator::{self, *};
use crate::registers::View;
use crate::{Builder, Class, Expr, Lock, Type, operands};

/// The scalar instruction if there is one, and the vector instruction.
#[rustfmt::skip]
fn instructions(operator: Operator, ty: Type) -> Option<(Option<Operation>, Operation)> {
    use Type::{F32, F64, I32, I64, U32};
    Some(match (operator, ty) {
        (Add, F32)      => (None,             VAddF32),
        (Sub, F32)      => (None,             VSubF32),
        (Mul, F32)      => (None,             VMulF32),
        (Min, F32)      => (None,             VMinF32),
        (Max, F32)      => (None,             VMaxF32),
        (MulAdd, F32)   => (None,             VFmaF32),
        (Exp2, F32)     => (None,             VExpF32),
        (Log2, F32)     => (None,             VLogF32),
        (Sqrt, F32)     => (None,             VSqrtF32),
        (Recip, F32)    => (None,             VRcpF32),
        (Add, F64)      => (None,             VAddF64),
        (Mul, F64)      => (None,             VMulF64),
        (Min, F64)      => (None,             VMinF64),
        (Max, F64)      => (None,             VMaxF64),
        (MulAdd, F64)   => (None,             VFmaF64),
        (Shl, I32 | U32) => (Some(SLshlB32),  VLshlrevB32),
        (Shl, _)        => (Some(SLshlB64),   VLshlrevB64),
        (Shr, U32)      => (Some(SLshrB32),   VLshrrevB32),
        (Shr, I32)      => (Some(SAshrI32),   VAshrrevI32),
        (Shr, I64)      => (Some(SAshrI64),   VAshrrevI64),
        (Shr, _)        => (Some(SLshrB64),   VLshrrevB64),
        _ if ty != I32 && ty != U32 => return None,
        (Add, _)        => (Some(SAddU32),    VAddU32),
        (Sub, _)        => (Some(SSubU32),    VSubU32),
        (Mul, _)        => (Some(SMulI32),    VMulLoU32),
        (MulHigh, U32)  => (Some(SMulHiU32),  VMulHiU32),
        (MulHigh, _)    => (Some(SMulHiI32),  VMulHiI32),
        (Min, U32)      => (Some(SMinU32),    VMinU32),
        (Min, _)        => (Some(SMinI32),    VMinI32),
        (Max, U32)      => (Some(SMaxU32),    VMaxU32),
        (Max, _)        => (Some(SMaxI32),    VMaxI32),
        (And, _)        => (Some(SAndB32),    VAndB32),
        (Or, _)         => (Some(SOrB32),     VOrB32),
        (Xor, _)        => (Some(SXorB32),    VXorB32),
        (Not, _)        => (Some(SNotB32),    VNotB32),
        (Extract, U32)  => (Some(SBfeU32),    VBfeU32),
        (Extract, _)    => (Some(SBfeI32),    VBfeI32),
        (ShiftAdd, _)   => (None,             VLshlAddU32),
        (AddShift, _)   => (None,             VAddLshlU32),
        (ShiftOr, _)    => (None,             VLshlOrB32),
        (Add3, _)       => (None,             VAdd3U32),
        (Random, _)     => (None,             VPrngB32),
        _ => return None,
    })
}

/// The instruction that does the same with its two sources exchanged.
fn exchanged(operator: Operator, operation: Operation) -> Option<Operation> {
    match operation {
        VSubU32 => Some(VSubrevU32),
        VSubF32 => Some(VSubrevF32),
        _ => operator.is_commutative().then_some(operation),
    }
}

impl Lowering<'_> {
    /// The sources of an instruction with up to three.
    pub(super) fn sources(&mut self, operands: &[Expr]) -> Result<ArrayVec<Source, 3>> {
        let mut sources: ArrayVec<Source, 3> = match operands.len() {
            1 => self.lower_all::<1>(operands)?.into_iter().collect(),
            2 => self.lower_all::<2>(operands)?.into_iter().collect(),
            _ => self.lower_all::<3>(operands)?.into(),
        };
        for (source, operand) in sources.iter_mut().zip(operands) {
            if operand.known_type().is_wide() {
                *source = self.builder.wide_operand(source.clone())?;
            }
        }
        Ok(sources)
    }

    pub(super) fn arithmetic(
        &mut self,
        operator: Operator,
        ty: Type,
        operands: &[Expr],
        hint: Option<&View>,
    ) -> Result<Source> {
        let name = operator.name();
        let (scalar, mut vector) = instructions(operator, ty)
            .ok_or_else(|| error!(Expression, "a kernel cannot compute `{name}` for {ty}"))?;
        let mut sources = self.sources(operands)?;
        let (builder, dwords) = (&mut *self.builder, ty.bits() / 32);
        if let Some(scalar) = scalar.filter(|_| sources.iter().all(Source::is_scalar)) {
            if let [_, Source::Constant(first), Source::Constant(width)] = sources[..] {
                // `s_bfe` takes both in one operand.
                sources[1] = Source::Constant(width << 16 | first);
                sources.truncate(2);
            }
            let result = builder.result(hint, Class::Scalar, dwords);
            builder.scalar_op(scalar, &[&result], &mut sources)?;
            return Ok(Source::Register(result));
        }
        if matches!(operator, Shl | Shr) {
            sources.reverse();
        } else if let [first, second] = &mut sources[..]
            && second.is_scalar()
            && let Some(other) = exchanged(operator, vector)
        {
            std::mem::swap(first, second);
            vector = other;
        }
        let result = builder.result(hint, Class::Vector, dwords);
        builder.vector_op(vector, &[&result], &mut sources)?;
        Ok(Source::Register(result))
    }
}

impl Builder {
    pub(super) fn add_wide(
        &mut self,
        operator: Operator,
        halves: [Source; 4],
        hint: Option<&View>,
    ) -> Result<Source> {
        let is_scalar = halves.iter().all(Source::is_scalar);
        let [a_low, a_high, b_low, b_high] = halves;
        let spares_the_upper_halves = |view: &&View| {
            let low = Source::Register(view.dword(0));
            a_high != low && b_high != low
        };
        let class = if is_scalar {
            Class::Scalar
        } else {
            Class::Vector
        };
        let result = self.result(hint.filter(spares_the_upper_halves), class, 2);
        let (low, high) = (result.dword(0), result.dword(1));
        let (first, second) = match (operator == AddWide, is_scalar) {
            (true, true) => (SAddU32, SAddcU32),
            (false, true) => (SSubU32, SSubbU32),
            (true, false) => (VAddCoU32, VAddcCoU32),
            (false, false) => (VSubCoU32, VSubbCoU32),
        };
        if is_scalar {
            self.locked(Lock::Scc, |builder| {
                builder.scalar_op(first, &[&low], &mut [a_low, b_low])?;
                builder.scalar_op(second, &[&high], &mut [a_high, b_high])
            })?;
        } else {
            let carry = self.temporary_mask();
            self.vector_op(first, &[&low, &carry], &mut [a_low, b_low])?;
            let mut sources = [a_high, b_high, Source::Register(carry.clone())];
            self.vector_op(second, &[&high, &carry], &mut sources)?;
        }
        Ok(Source::Register(result))
    }

    pub(super) fn count_lanes(&mut self, hint: Option<&View>) -> Result<Source> {
        let lane = self.result(hint, Class::Vector, 1);
        self.op(VMbcntLoU32B32, &operands![&lane, -1, 0])?;
        if self.wave_size() == 64 {
            self.op(VMbcntHiU32B32, &operands![&lane, -1, &lane])?;
        }
        Ok(Source::Register(lane))
    }
}
