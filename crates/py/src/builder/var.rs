//! Variables: expressions that live in registers and can be assigned.

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use wavesmith::kernel as core;

use super::expr::{Expr, Term, quotient};
use super::settings::parse;
use super::{Builder, Handle, with};
use crate::errors::Outcome;

/// A value, or an array of them, in registers. They are freed when Python lets go of it.
#[pyclass(extends = Expr, frozen, module = "wavesmith.builder")]
pub struct Var {
    pub var: core::Var,
    builder: Py<Builder>,
}

/// An operand of a raw instruction.
#[derive(FromPyObject)]
pub enum Operand {
    Var(Py<Var>),
    Integer(i64),
    Float(f64),
}

impl From<Operand> for core::Operand {
    fn from(operand: Operand) -> core::Operand {
        match operand {
            Operand::Var(var) => (&var.get().var).into(),
            Operand::Integer(number) => number.into(),
            Operand::Float(number) => number.into(),
        }
    }
}

impl Var {
    pub fn wrap(builder: &Handle<'_>, var: core::Var) -> Outcome<Py<Var>> {
        let expr = PyClassInitializer::from(Expr((&var).into()));
        let (py, builder) = (builder.py(), builder.clone().unbind());
        Ok(Py::new(py, expr.add_subclass(Var { var, builder }))?)
    }

    fn set(&self, py: Python<'_>, value: impl Into<core::Expr>) -> Outcome {
        with(self.builder.bind(py), |builder| {
            builder.assign(&self.var, value)
        })
    }

    fn element(&self, index: u32) -> PyResult<core::Var> {
        let element = self.var.element(index);
        element.map_err(|cause| PyIndexError::new_err(cause.to_string()))
    }
}

#[pymethods]
impl Var {
    /// Set it in the lanes that are active. Python's `=` would only move the name.
    fn assign(&self, py: Python<'_>, value: Term) -> Outcome {
        self.set(py, value)
    }

    /// The same registers as elements of another type.
    fn view_as(&self, py: Python<'_>, r#type: &str) -> Outcome<Py<Var>> {
        Var::wrap(self.builder.bind(py), self.var.view_as(parse(r#type)?)?)
    }

    fn __len__(&self) -> usize {
        self.var.count() as usize
    }

    fn __getitem__(&self, py: Python<'_>, index: u32) -> Outcome<Py<Var>> {
        Var::wrap(self.builder.bind(py), self.element(index)?)
    }

    fn __setitem__(&self, py: Python<'_>, index: u32, value: Term) -> Outcome {
        let element = self.element(index)?;
        with(self.builder.bind(py), |builder| {
            builder.assign(&element, value)
        })
    }

    fn __iadd__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, &self.var + other)
    }

    fn __isub__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, &self.var - other)
    }

    fn __imul__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, &self.var * other)
    }

    fn __imod__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, &self.var % other)
    }

    fn __iand__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, &self.var & other)
    }

    fn __ior__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, &self.var | other)
    }

    fn __ixor__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, &self.var ^ other)
    }

    fn __ilshift__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, &self.var << other)
    }

    fn __irshift__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, &self.var >> other)
    }

    fn __itruediv__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, quotient(&self.var, other, false)?.0)
    }

    fn __ifloordiv__(&self, py: Python<'_>, other: Term) -> Outcome {
        self.set(py, quotient(&self.var, other, true)?.0)
    }
}
