//! Arrays in global memory, in buffers and in the LDS.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use wavesmith::kernel as core;

use super::expr::Term;
use super::settings::parse;
use super::{Builder, Handle, Var, new_var, with};
use crate::errors::Outcome;

/// Elements in memory. `array[i]` loads one, and `array[i] = value` stores.
#[pyclass(frozen, mapping, module = "wavesmith.builder")]
pub struct Array {
    array: core::Array,
    builder: Py<Builder>,
}

impl Array {
    pub fn make(
        builder: &Handle<'_>,
        work: impl FnOnce(&mut core::Builder) -> core::Result<core::Array>,
    ) -> Outcome<Array> {
        Ok(Array {
            array: with(builder, work)?,
            builder: builder.clone().unbind(),
        })
    }
}

#[pymethods]
impl Array {
    fn __getitem__(&self, py: Python<'_>, index: Term) -> Outcome<Py<Var>> {
        self.load(py, index, 1)
    }

    fn __setitem__(&self, py: Python<'_>, index: Term, value: Term) -> Outcome {
        with(self.builder.bind(py), |builder| {
            builder.store(&self.array.at(index), value)
        })
    }

    fn __iter__(&self) -> PyResult<()> {
        Err(PyTypeError::new_err("an array has no length: index it"))
    }

    /// Load `count` consecutive elements into one variable, which can be stored whole.
    fn load(&self, py: Python<'_>, index: Term, count: u32) -> Outcome<Py<Var>> {
        new_var(self.builder.bind(py), |builder| {
            builder.load_many(&self.array.at(index), count)
        })
    }

    /// Add to an element in one step.
    fn atomic_add(&self, py: Python<'_>, index: Term, value: Term) -> Outcome {
        with(self.builder.bind(py), |builder| {
            builder.atomic_add(&self.array.at(index), value)
        })
    }

    /// The same memory as elements of another type.
    fn view_as(&self, py: Python<'_>, r#type: &str) -> Outcome<Array> {
        let ty = parse(r#type)?;
        Array::make(self.builder.bind(py), |_| Ok(self.array.view_as(ty)))
    }

    /// Its first `count` elements as a buffer: past them, loads give zero and stores do nothing.
    fn bounded(&self, py: Python<'_>, count: Term) -> Outcome<Array> {
        let element = self.array.element_type();
        let bytes = core::Expr::from(count) * element.bytes();
        Array::make(self.builder.bind(py), |builder| {
            builder.buffer(self.array.base(), bytes, element)
        })
    }
}
