//! Comparisons, logic and selection.
//!
//! A `bool` is 0 or 1 in an SGPR, or else a mask. A mask's bits for inactive lanes mean nothing.

use wavesmith_isa::Operation::{self, *};

use super::{Lowering, Source};
use crate::error::Result;
use crate::expr::{Kind, Operator};
use crate::registers::View;
use crate::{Builder, Class, Expr, Lock, Type, operands};

/// For `==`, `!=`, `<` and `<=`: the scalar instructions if there are any, and the vector ones.
fn comparison(operator: Operator, ty: Type) -> (Option<Operation>, Operation) {
    #[rustfmt::skip]
    let (scalar, vector) = match ty {
        Type::F32 => (None, [VCmpEqF32, VCmpNeqF32, VCmpLtF32, VCmpLeF32]),
        Type::F64 => (None, [VCmpEqF64, VCmpNeqF64, VCmpLtF64, VCmpLeF64]),
        Type::I32 => (Some([SCmpEqI32, SCmpLgI32, SCmpLtI32, SCmpLeI32]), [VCmpEqI32, VCmpNeI32, VCmpLtI32, VCmpLeI32]),
        _         => (Some([SCmpEqU32, SCmpLgU32, SCmpLtU32, SCmpLeU32]), [VCmpEqU32, VCmpNeU32, VCmpLtU32, VCmpLeU32]),
    };
    let column = operator as usize - Operator::Eq as usize;
    (scalar.map(|row| row[column]), vector[column])
}

/// A condition whose operands have been computed.
enum Test {
    /// This scalar comparison, which has not been emitted yet.
    Pending(Operation, [Source; 2]),
    Mask(View),
}

impl Test {
    fn of(truth: Source) -> Test {
        match truth {
            Source::Register(view) if view.class() == Class::Mask => Test::Mask(view),
            _ => Test::Pending(SCmpLgU32, [truth, Source::ZERO]),
        }
    }
}

impl Lowering<'_> {
    fn test(&mut self, condition: &Expr) -> Result<Test> {
        match condition.kind() {
            Kind::Apply(operator, operands)
                if operator.is_comparison() && !self.is_shared(condition) =>
            {
                self.comparison(*operator, operands, None)
            }
            _ => self.lower(condition, None).map(Test::of),
        }
    }

    fn comparison(
        &mut self,
        operator: Operator,
        operands: &[Expr],
        hint: Option<&View>,
    ) -> Result<Test> {
        let (scalar, vector) = comparison(operator, operands[0].known_type());
        let mut sources = self.sources(operands)?;
        if let Some(scalar) = scalar.filter(|_| sources.iter().all(Source::is_scalar)) {
            return Ok(Test::Pending(
                scalar,
                [sources[0].clone(), sources[1].clone()],
            ));
        }
        let mask = self.builder.mask_result(hint);
        self.builder.vector_op(vector, &[&mask], &mut sources)?;
        Ok(Test::Mask(mask))
    }

    pub(super) fn compare(
        &mut self,
        operator: Operator,
        operands: &[Expr],
        hint: Option<&View>,
    ) -> Result<Source> {
        match self.comparison(operator, operands, hint)? {
            Test::Mask(mask) => Ok(Source::Register(mask)),
            pending => {
                let truth = self.builder.result(hint, Class::Scalar, 1);
                self.builder
                    .choose(pending, &truth, [Source::Constant(1), Source::ZERO])?;
                Ok(Source::Register(truth))
            }
        }
    }

    pub(super) fn set_scc(&mut self, condition: &Expr) -> Result {
        let test = self.test(condition)?;
        self.builder.set_scc(test)
    }

    pub(super) fn select(&mut self, operands: &[Expr], hint: Option<&View>) -> Result<Source> {
        let [then, otherwise] = self.lower_all(&operands[1..])?;
        let test = self.test(&operands[0])?;
        let builder = &mut *self.builder;
        if matches!(test, Test::Pending(..)) && then.is_scalar() && otherwise.is_scalar() {
            let result = builder.result(hint, Class::Scalar, 1);
            builder.choose(test, &result, [then, otherwise])?;
            return Ok(Source::Register(result));
        }
        let mask = Source::Register(builder.mask_of(test)?);
        let result = builder.result(hint, Class::Vector, 1);
        builder.vector_op(VCndmaskB32, &[&result], &mut [otherwise, then, mask])?;
        Ok(Source::Register(result))
    }

    pub(super) fn logic(
        &mut self,
        operator: Operator,
        operands: &[Expr],
        hint: Option<&View>,
    ) -> Result<Source> {
        let mut sources = self.sources(operands)?;
        let builder = &mut *self.builder;
        let is_scalar = sources.iter().all(Source::is_scalar);
        for source in sources.iter_mut().filter(|_| !is_scalar) {
            *source = Source::Register(builder.as_mask(source)?);
        }
        if operator == Operator::Not {
            sources.push(Source::Constant(if is_scalar { 1 } else { -1 }));
        }
        let (narrow, wide) = match operator {
            Operator::And => (SAndB32, SAndB64),
            Operator::Or => (SOrB32, SOrB64),
            _ => (SXorB32, SXorB64),
        };
        let (operation, result) = match is_scalar {
            true => (narrow, builder.result(hint, Class::Scalar, 1)),
            false => (builder.for_wave(narrow, wide), builder.mask_result(hint)),
        };
        builder.scalar_op(operation, &[&result], &mut sources)?;
        Ok(Source::Register(result))
    }
}

impl Builder {
    fn mask_result(&mut self, hint: Option<&View>) -> View {
        self.result(hint, Class::Mask, self.wave_size() / 32)
    }

    /// For a mask, SCC tells whether any active lane has its bit.
    fn set_scc(&mut self, test: Test) -> Result {
        match test {
            Test::Pending(operation, mut sources) => self.scalar_op(operation, &[], &mut sources),
            Test::Mask(mask) => {
                let (unused, and) = (self.temporary_mask(), self.for_wave(SAndB32, SAndB64));
                self.op(and, &operands![unused, mask, self.exec()])
            }
        }
    }

    fn choose(&mut self, test: Test, result: &View, mut choices: [Source; 2]) -> Result {
        let select = if result.dwords() == 1 {
            SCselectB32
        } else {
            SCselectB64
        };
        self.locked(Lock::Scc, |builder| {
            builder.set_scc(test)?;
            builder.scalar_op(select, &[result], &mut choices)
        })
    }

    fn mask_of(&mut self, test: Test) -> Result<View> {
        if let Test::Mask(mask) = test {
            return Ok(mask);
        }
        let mask = self.temporary_mask();
        self.choose(test, &mask, [Source::Constant(-1), Source::ZERO])?;
        Ok(mask)
    }

    pub(crate) fn as_mask(&mut self, truth: &Source) -> Result<View> {
        self.mask_of(Test::of(truth.clone()))
    }

    /// Turns a mask into a scalar `bool`, or the reverse.
    pub(crate) fn convert_truth(&mut self, result: &View, truth: &Source) -> Result {
        let yes = Source::Constant(if result.class() == Class::Mask { -1 } else { 1 });
        self.choose(Test::of(truth.clone()), result, [yes, Source::ZERO])
    }
}
