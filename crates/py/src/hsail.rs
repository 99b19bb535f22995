//! HSAIL modules.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use wavesmith::Diagnostics;
use wavesmith::hsail::{self, Container, Executable, FloatStyle, TextOptions, Variable};

use crate::errors::{Outcome, one_of, warn};
use crate::options::{Keywords, Text};

/// Where the named tuples that describe a module's parts are.
const MODULE: &str = "wavesmith.hsail";

/// An HSAIL module, held as BRIG.
#[pyclass(frozen, module = "wavesmith.hsail")]
pub struct Module(hsail::Module);

impl Module {
    fn create(
        py: Python<'_>,
        validate: bool,
        options: Option<&Bound<'_, PyDict>>,
        read: impl FnOnce(&hsail::Options) -> Result<hsail::Module, Diagnostics> + Send,
    ) -> Outcome<Module> {
        let keywords = Keywords::new(options)?;
        let mut options = hsail::Options::default();
        (options.name, options.limits) = (keywords.take("name")?, keywords.limits()?);
        keywords.finish()?;
        let module = Module(py.detach(|| read(&options))?);
        warn(py, module.0.warnings())?;
        if validate {
            module.validate(py)?;
        }
        Ok(module)
    }
}

#[pymethods]
impl Module {
    /// Assemble HSAIL text.
    #[staticmethod]
    #[pyo3(signature = (text, *, validate=true, **options))]
    fn from_text(
        py: Python<'_>,
        text: Text,
        validate: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> Outcome<Module> {
        Module::create(py, validate, options, |how| {
            hsail::Module::parse(text.bytes(), how)
        })
    }

    /// Load BRIG, plain or inside ELF.
    #[staticmethod]
    #[pyo3(signature = (brig, *, validate=true, **options))]
    fn from_brig(
        py: Python<'_>,
        brig: PyBackedBytes,
        validate: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> Outcome<Module> {
        Module::create(py, validate, options, |how| {
            hsail::Module::load(&*brig, how)
        })
    }

    /// Read a file of HSAIL text or of BRIG.
    #[staticmethod]
    #[pyo3(signature = (path, *, validate=true, **options))]
    fn from_file(
        py: Python<'_>,
        path: PathBuf,
        validate: bool,
        options: Option<&Bound<'_, PyDict>>,
    ) -> Outcome<Module> {
        Module::create(py, validate, options, |how| hsail::Module::read(path, how))
    }

    /// Raise an `Error` if the module breaks a rule of the language.
    fn validate(&self, py: Python<'_>) -> Outcome {
        Ok(py.detach(|| self.0.validate())?)
    }

    /// The module as BRIG: plain, as an HSA finalizer takes it, or inside "elf32" or "elf64".
    #[pyo3(signature = (container="brig"))]
    fn to_brig(&self, container: &str) -> PyResult<Vec<u8>> {
        let containers = [
            ("brig", Container::Brig),
            ("elf32", Container::Elf32),
            ("elf64", Container::Elf64),
        ];
        Ok(self
            .0
            .to_bytes(one_of(container, &containers)?)
            .into_owned())
    }

    /// The module as HSAIL text, with floats as their "bits", in "hex" or in "decimal".
    #[pyo3(signature = (floats="bits"))]
    fn disassemble(&self, py: Python<'_>, floats: &str) -> PyResult<String> {
        let mut options = TextOptions::default();
        let styles = [
            ("bits", FloatStyle::Bits),
            ("hex", FloatStyle::Hex),
            ("decimal", FloatStyle::Decimal),
        ];
        options.floats = one_of(floats, &styles)?;
        Ok(py.detach(|| self.0.disassemble_with(&options)))
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn profile(&self) -> &str {
        self.0.profile()
    }

    #[getter]
    fn machine_model(&self) -> &str {
        self.0.machine_model()
    }

    #[getter]
    fn kernels(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        self.0.kernels().map(|one| executable(py, one)).collect()
    }

    #[getter]
    fn functions(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        self.0.functions().map(|one| executable(py, one)).collect()
    }

    #[getter]
    fn variables(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        variables(py, self.0.variables())
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}

fn executable(py: Python<'_>, code: Executable<'_>) -> PyResult<Py<PyAny>> {
    let fields = (
        code.name(),
        code.is_definition(),
        variables(py, code.inputs())?,
        variables(py, code.outputs())?,
        variables(py, code.variables())?,
        Vec::from_iter(code.instructions().map(|one| one.to_string())),
    );
    Ok(py
        .import(MODULE)?
        .call_method1("Executable", fields)?
        .unbind())
}

fn variables<'a>(
    py: Python<'_>,
    all: impl Iterator<Item = Variable<'a>>,
) -> PyResult<Vec<Py<PyAny>>> {
    let class = py.import(MODULE)?.getattr("Variable")?.unbind();
    all.map(|one| {
        let (element, length) = (one.element_type(), one.array_length());
        class.call1(
            py,
            (
                one.name(),
                one.segment(),
                element,
                length,
                one.size(),
                one.alignment(),
            ),
        )
    })
    .collect()
}
