//! Conversions, and correctly rounded division.

use wavesmith_isa::Operation::*;
use wavesmith_isa::{Capability, Modifier};

use super::{Lowering, Source};
use crate::error::{Result, bail};
use crate::registers::View;
use crate::{Builder, Class, Expr, Lock, Operand, Type, operands};

impl Lowering<'_> {
    pub(super) fn convert(
        &mut self,
        to: Type,
        operands: &[Expr],
        hint: Option<&View>,
    ) -> Result<Source> {
        use Type::*;
        let from = operands[0].known_type();
        let is_stochastic = operands.len() == 2;
        let operation = match (from, to) {
            (I32, F32) => VCvtF32I32,
            (U32, F32) => VCvtF32U32,
            (F64, F32) => VCvtF32F64,
            (F16, F32) => VCvtF32F16,
            (Fp8, F32) => VCvtF32Fp8,
            (Bf8, F32) => VCvtF32Bf8,
            (I32, F64) => VCvtF64I32,
            (U32, F64) => VCvtF64U32,
            (F32, F64) => VCvtF64F32,
            (F32, I32) => VCvtI32F32,
            (F32, U32) => VCvtU32F32,
            (F64, I32) => VCvtI32F64,
            (F64, U32) => VCvtU32F64,
            (F32, F16) => VCvtF16F32,
            (F32, Bf16) => VCvtPkBf16F32,
            (F32, Fp8) if is_stochastic => VCvtSrFp8F32,
            (F32, Bf8) if is_stochastic => VCvtSrBf8F32,
            (F32, Fp8) => VCvtPkFp8F32,
            (F32, Bf8) => VCvtPkBf8F32,
            _ => bail!(Expression, "a kernel cannot convert {from} to {to}"),
        };
        if !self.builder.has(operation) {
            bail!(
                Unsupported,
                "{} cannot convert {from} to {to}",
                self.builder.target.gpu
            );
        }
        let mut sources = self.sources(operands)?;
        if matches!(operation, VCvtPkBf16F32 | VCvtPkFp8F32 | VCvtPkBf8F32) {
            sources.push(Source::ZERO);
        }
        let builder = &mut *self.builder;
        let hint = hint.filter(|_| !to.is_fp8());
        let result = builder.result(hint, Class::Vector, to.bits().div_ceil(32));
        if to.is_fp8() {
            // The instruction keeps the rest of the register, and so reads it.
            builder.move_to(&result, &Source::ZERO)?;
        }
        if from.is_fp8() && builder.target.gpu.has(Capability::ShortFp8ConvertFault) {
            let source = builder.held_in(&sources[0], Class::Vector, 1)?;
            let lowest_byte = [(Modifier::Src0Sel, 0)];
            builder.op_with(operation, &operands![&result, &source], &lowest_byte)?;
        } else {
            builder.vector_op(operation, &[&result], &mut sources)?;
        }
        Ok(Source::Register(result))
    }
}

impl Builder {
    /// Newton's method on a reciprocal, with both operands scaled out of the subnormal range.
    pub(super) fn divide_floats(
        &mut self,
        ty: Type,
        [a, b]: [Source; 2],
        hint: Option<&View>,
    ) -> Result<Source> {
        let dwords = ty.bits() / 32;
        let [scale, recip, fma, mul, fmas, fixup] = match ty {
            Type::F64 => [
                VDivScaleF64,
                VRcpF64,
                VFmaF64,
                VMulF64,
                VDivFmasF64,
                VDivFixupF64,
            ],
            _ => [
                VDivScaleF32,
                VRcpF32,
                VFmaF32,
                VMulF32,
                VDivFmasF32,
                VDivFixupF32,
            ],
        };
        let a = self.held_in(&a, Class::Vector, dwords)?;
        let b = self.held_in(&b, Class::Vector, dwords)?;
        let [divisor, inverse, error, dividend, quotient] =
            [(); 5].map(|()| self.temporary(Class::Vector, dwords));
        let (vcc, minus_divisor) = (self.vcc(), || -Operand::from(&divisor));
        self.locked(Lock::Vcc, |builder| {
            builder.op(scale, &operands![&divisor, vcc, &b, &b, &a])?;
            builder.op(recip, &operands![&inverse, &divisor])?;
            for _ in 0..dwords {
                builder.op(fma, &operands![&error, minus_divisor(), &inverse, 1.0])?;
                builder.op(fma, &operands![&inverse, &error, &inverse, &inverse])?;
            }
            builder.op(scale, &operands![&dividend, vcc, &a, &b, &a])?;
            builder.op(mul, &operands![&quotient, &dividend, &inverse])?;
            let remainder = operands![&error, minus_divisor(), &quotient, &dividend];
            builder.op(fma, &remainder)?;
            if ty == Type::F32 {
                builder.op(fma, &operands![&quotient, &error, &inverse, &quotient])?;
                builder.op(fma, &remainder)?;
            }
            builder.op(fmas, &operands![&quotient, &error, &inverse, &quotient])
        })?;
        let result = self.result(hint.or(Some(&quotient)), Class::Vector, dwords);
        self.op(fixup, &operands![&result, &quotient, &b, &a])?;
        Ok(Source::Register(result))
    }
}
