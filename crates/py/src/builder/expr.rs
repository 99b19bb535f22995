//! Expressions, with Python's operators.

use pyo3::basic::CompareOp;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use wavesmith::kernel::{self as core, Type};

use super::settings::parse;
use crate::errors::Outcome;

/// A typed expression. Building one emits no code; a bare number takes the type of what it meets.
#[pyclass(subclass, frozen, from_py_object, module = "wavesmith.builder")]
#[derive(Clone)]
pub struct Expr(pub core::Expr);

/// What can stand in an expression. The first variant that fits is taken.
#[derive(FromPyObject)]
pub enum Term {
    Expr(Expr),
    Bool(bool),
    I32(i32),
    I64(i64),
    U64(u64),
    Float(f64),
}

impl Term {
    /// The type of a variable that starts as this.
    pub fn natural_type(&self) -> Outcome<Type> {
        Ok(match self {
            Term::Expr(expr) => expr.0.ty()?,
            Term::Bool(_) => Type::Bool,
            Term::I32(_) => Type::I32,
            Term::I64(_) => Type::I64,
            Term::U64(_) => Type::U64,
            Term::Float(_) => Type::F32,
        })
    }
}

impl From<Term> for core::Expr {
    fn from(term: Term) -> core::Expr {
        match term {
            Term::Expr(expr) => expr.0,
            Term::Bool(truth) => truth.into(),
            Term::I32(number) => number.into(),
            Term::I64(number) => number.into(),
            Term::U64(number) => number.into(),
            // Where it meets no type, it should not bring in double precision without need.
            Term::Float(number) if f64::from(number as f32) == number => (number as f32).into(),
            Term::Float(number) => number.into(),
        }
    }
}

/// Raises a mistake in `expr` now, so that the traceback shows the line that made it.
pub fn checked(expr: core::Expr) -> Outcome<Expr> {
    expr.ty()?;
    Ok(Expr(expr))
}

/// A quotient, which as in Python is written `/` for floats and `//` for integers.
pub fn quotient(
    left: impl Into<core::Expr>,
    right: impl Into<core::Expr>,
    of_integers: bool,
) -> Outcome<Expr> {
    let quotient = left.into() / right.into();
    if quotient.ty()?.is_integer() != of_integers {
        return Err(PyTypeError::new_err("divide floats with / and integers with //").into());
    }
    Ok(Expr(quotient))
}

/// A number of exactly this type.
#[pyfunction]
pub fn constant(value: Term, r#type: &str) -> Outcome<Expr> {
    checked(core::Expr::from(value).cast(parse(r#type)?).simplified())
}

#[pymethods]
impl Expr {
    /// Its type, such as "f32".
    #[getter]
    fn r#type(&self) -> Outcome<&'static str> {
        Ok(self.0.ty()?.name())
    }

    /// Its number as another type.
    fn cast(&self, r#type: &str) -> Outcome<Expr> {
        checked(self.0.cast(parse(r#type)?))
    }

    /// Its bits as another type of the same width.
    fn bitcast(&self, r#type: &str) -> Outcome<Expr> {
        checked(self.0.bitcast(parse(r#type)?))
    }

    /// `then` where it is true, and `otherwise` elsewhere. Both are computed.
    fn select(&self, then: Term, otherwise: Term) -> Outcome<Expr> {
        checked(self.0.select(then, otherwise))
    }

    /// `self * factor + term`, rounded once.
    fn mul_add(&self, factor: Term, term: Term) -> Outcome<Expr> {
        checked(self.0.mul_add(factor, term))
    }

    /// `width` bits from bit `first` on.
    fn extract(&self, first: u32, width: u32) -> Outcome<Expr> {
        checked(self.0.extract(first, width))
    }

    /// The smaller of the two.
    fn min(&self, other: Term) -> Outcome<Expr> {
        checked(self.0.min(other))
    }

    /// The larger of the two.
    fn max(&self, other: Term) -> Outcome<Expr> {
        checked(self.0.max(other))
    }

    /// The quotient of unsigned integers, rounded up.
    fn div_ceil(&self, other: Term) -> Outcome<Expr> {
        checked(self.0.div_ceil(other))
    }

    /// The upper half of the full product.
    fn mul_high(&self, other: Term) -> Outcome<Expr> {
        checked(self.0.mul_high(other))
    }

    /// Its square root.
    fn sqrt(&self) -> Outcome<Expr> {
        checked(self.0.sqrt())
    }

    /// One over it.
    fn recip(&self) -> Outcome<Expr> {
        checked(self.0.recip())
    }

    /// e to its power.
    fn exp(&self) -> Outcome<Expr> {
        checked(self.0.exp())
    }

    /// Two to its power.
    fn exp2(&self) -> Outcome<Expr> {
        checked(self.0.exp2())
    }

    /// Its logarithm to base two.
    fn log2(&self) -> Outcome<Expr> {
        checked(self.0.log2())
    }

    fn __abs__(&self) -> Outcome<Expr> {
        checked(self.0.abs())
    }

    fn __neg__(&self) -> Outcome<Expr> {
        checked(-&self.0)
    }

    fn __invert__(&self) -> Outcome<Expr> {
        checked(!&self.0)
    }

    fn __add__(&self, other: Term) -> Outcome<Expr> {
        checked(&self.0 + other)
    }

    fn __radd__(&self, other: Term) -> Outcome<Expr> {
        checked(core::Expr::from(other) + &self.0)
    }

    fn __sub__(&self, other: Term) -> Outcome<Expr> {
        checked(&self.0 - other)
    }

    fn __rsub__(&self, other: Term) -> Outcome<Expr> {
        checked(core::Expr::from(other) - &self.0)
    }

    fn __mul__(&self, other: Term) -> Outcome<Expr> {
        checked(&self.0 * other)
    }

    fn __rmul__(&self, other: Term) -> Outcome<Expr> {
        checked(core::Expr::from(other) * &self.0)
    }

    fn __mod__(&self, other: Term) -> Outcome<Expr> {
        checked(&self.0 % other)
    }

    fn __rmod__(&self, other: Term) -> Outcome<Expr> {
        checked(core::Expr::from(other) % &self.0)
    }

    fn __and__(&self, other: Term) -> Outcome<Expr> {
        checked(&self.0 & other)
    }

    fn __rand__(&self, other: Term) -> Outcome<Expr> {
        checked(core::Expr::from(other) & &self.0)
    }

    fn __or__(&self, other: Term) -> Outcome<Expr> {
        checked(&self.0 | other)
    }

    fn __ror__(&self, other: Term) -> Outcome<Expr> {
        checked(core::Expr::from(other) | &self.0)
    }

    fn __xor__(&self, other: Term) -> Outcome<Expr> {
        checked(&self.0 ^ other)
    }

    fn __rxor__(&self, other: Term) -> Outcome<Expr> {
        checked(core::Expr::from(other) ^ &self.0)
    }

    fn __lshift__(&self, other: Term) -> Outcome<Expr> {
        checked(&self.0 << other)
    }

    fn __rlshift__(&self, other: Term) -> Outcome<Expr> {
        checked(core::Expr::from(other) << &self.0)
    }

    fn __rshift__(&self, other: Term) -> Outcome<Expr> {
        checked(&self.0 >> other)
    }

    fn __rrshift__(&self, other: Term) -> Outcome<Expr> {
        checked(core::Expr::from(other) >> &self.0)
    }

    fn __truediv__(&self, other: Term) -> Outcome<Expr> {
        quotient(&self.0, other, false)
    }

    fn __rtruediv__(&self, other: Term) -> Outcome<Expr> {
        quotient(other, &self.0, false)
    }

    fn __floordiv__(&self, other: Term) -> Outcome<Expr> {
        quotient(&self.0, other, true)
    }

    fn __rfloordiv__(&self, other: Term) -> Outcome<Expr> {
        quotient(other, &self.0, true)
    }

    fn __richcmp__(&self, other: Term, comparison: CompareOp) -> Outcome<Expr> {
        checked(match comparison {
            CompareOp::Lt => self.0.lt(other),
            CompareOp::Le => self.0.le(other),
            CompareOp::Eq => self.0.equals(other),
            CompareOp::Ne => self.0.not_equals(other),
            CompareOp::Gt => self.0.gt(other),
            CompareOp::Ge => self.0.ge(other),
        })
    }

    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err(
            "an expression has no value until the kernel runs: \
             write `with builder.if_(...)`, and &, | and ~ for `and`, `or` and `not`",
        ))
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }

    /// Makes numpy's scalars leave their operators to ours.
    #[classattr]
    fn __array_ufunc__() -> Option<bool> {
        None
    }
}
