//! Matrix instructions.

use pyo3::prelude::*;
use wavesmith::kernel as core;

use super::expr::{Expr, checked};
use super::{Builder, Handle, Var, new_var, with};
use crate::errors::Outcome;

/// An instruction for `D += A B`, where D has 16 by 16 floats. Lane `l` holds a part of row
/// `l % 16` of A, and of column `l % 16` of B and of D.
#[pyclass(frozen, module = "wavesmith.builder")]
pub struct MatrixUnit {
    unit: core::MatrixUnit,
    builder: Py<Builder>,
}

impl MatrixUnit {
    pub fn new(builder: &Handle<'_>, unit: core::MatrixUnit) -> MatrixUnit {
        let builder = builder.clone().unbind();
        MatrixUnit { unit, builder }
    }
}

#[pymethods]
impl MatrixUnit {
    /// The columns of A, which are the rows of B.
    #[getter]
    fn depth(&self) -> u32 {
        self.unit.depth()
    }

    /// How many elements of A, and of B, a lane holds.
    #[getter]
    fn inputs_per_lane(&self) -> u32 {
        self.unit.inputs_per_lane()
    }

    /// Where along the depth a lane's inputs begin.
    fn first_input(&self, lane: &Expr) -> Outcome<Expr> {
        checked(self.unit.first_input(&lane.0))
    }

    /// The row of A that a lane should hold, for its results to be the consecutive rows of D from
    /// `lane // 16 * len(d)` on.
    fn row_for_consecutive_results(&self, lane: &Expr) -> Outcome<Expr> {
        checked(self.unit.row_for_consecutive_results(&lane.0))
    }

    /// Registers for D, set to zero.
    fn accumulators(&self, py: Python<'_>) -> Outcome<Py<Var>> {
        new_var(self.builder.bind(py), |builder| {
            builder.define(self.unit.accumulators(), 0.0f32)
        })
    }

    /// `d += a b`. All lanes must be active.
    fn multiply(&self, py: Python<'_>, d: &Var, a: &Var, b: &Var) -> Outcome {
        with(self.builder.bind(py), |builder| {
            builder.multiply_matrices(self.unit, &d.var, &a.var, &b.var)
        })
    }
}
