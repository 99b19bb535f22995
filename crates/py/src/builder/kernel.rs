//! Finished kernels, and the GEMM generator.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use wavesmith::kernel::{self as core, Gemm, Value};

use super::settings::{self, parse};
use crate::errors::Outcome;
use crate::options::Keywords;

/// A finished kernel.
#[pyclass(frozen, module = "wavesmith.builder")]
pub struct Kernel(pub core::Kernel);

/// The value of a parameter. The first variant that fits is taken.
#[derive(FromPyObject)]
enum Number {
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
}

impl From<&Number> for Value {
    fn from(number: &Number) -> Value {
        match *number {
            Number::Bool(truth) => truth.into(),
            Number::Unsigned(number) => number.into(),
            Number::Signed(number) => number.into(),
            Number::Float(number) => number.into(),
        }
    }
}

#[pymethods]
impl Kernel {
    #[getter]
    fn name(&self) -> &str {
        &self.0.description().name
    }

    /// A code object that the HIP or HSA runtime can load.
    fn code_object(&self, py: Python<'_>) -> Outcome<Vec<u8>> {
        Ok(py.detach(|| self.0.code_object())?)
    }

    /// An object, to be linked with others.
    fn relocatable(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.object())
    }

    /// Assembly that makes the same code object.
    fn listing(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.listing())
    }

    /// What a runtime needs to launch it with these parameters. An array is given by its address.
    fn launch(&self, py: Python<'_>, parameters: BTreeMap<String, Number>) -> Outcome<Py<PyAny>> {
        let values = Vec::from_iter(
            parameters
                .iter()
                .map(|(name, number)| (name.as_str(), number.into())),
        );
        let launch = self.0.description().launch(&values)?;
        let [groups, group_size] = [launch.groups, launch.group_size].map(<(u32, u32, u32)>::from);
        let fields = (launch.kernarg, groups, group_size, launch.dynamic_lds);
        Ok(py
            .import("wavesmith.builder")?
            .call_method1("Launch", fields)?
            .unbind())
    }

    /// The type of the elements of the array with this name.
    fn _element(&self, name: &str) -> Option<&'static str> {
        Some(self.0.description().argument(name)?.element?.name())
    }

    /// The offset and the size of each argument.
    fn _layout(&self) -> Vec<(u32, u32)> {
        let arguments = self.0.description().arguments.iter();
        arguments
            .map(|argument| (argument.offset, argument.size))
            .collect()
    }
}

/// A kernel for `d = alpha * a @ b + beta * c`, with the parameters of those names and `m`, `n`, `k`.
#[pyfunction]
#[pyo3(signature = (target, r#type="f32", **options))]
pub fn gemm(
    py: Python<'_>,
    target: &str,
    r#type: &str,
    options: Option<&Bound<'_, PyDict>>,
) -> Outcome<Kernel> {
    let (mut gemm, keywords) = (Gemm::new(parse(r#type)?), Keywords::new(options)?);
    keywords.set("name", &mut gemm.name)?;
    keywords.set("tile", &mut gemm.tile)?;
    keywords.set("waves", &mut gemm.waves)?;
    keywords.set("transpose_a", &mut gemm.transpose_a)?;
    keywords.set("transpose_b", &mut gemm.transpose_b)?;
    keywords.set("matrix_instructions", &mut gemm.matrix_instructions)?;
    if let Some(policy) = keywords.take::<String>("policy")? {
        gemm.policy = parse(&policy)?;
    }
    let (target, options) = settings::read(target, keywords)?;
    Ok(Kernel(py.detach(|| gemm.build_with(target, options))?))
}
