//! The real GPU behind `wavesmith.hip`, which turns arrays into its buffers.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use wavesmith::hip;

use crate::errors::Outcome;

#[pyclass(frozen, module = "wavesmith._native")]
pub struct HipDevice(hip::Device);

#[pyclass(frozen, module = "wavesmith._native")]
pub struct HipBuffer(hip::Buffer);

#[pyclass(frozen, module = "wavesmith._native")]
pub struct HipKernel(hip::Kernel);

#[pymethods]
impl HipDevice {
    #[new]
    fn new(py: Python<'_>, number: u32) -> Outcome<HipDevice> {
        Ok(HipDevice(py.detach(|| hip::Device::open(number))?))
    }

    #[getter]
    fn target(&self) -> String {
        self.0.target().to_string()
    }

    fn upload(&self, py: Python<'_>, bytes: &[u8]) -> Outcome<HipBuffer> {
        Ok(HipBuffer(py.detach(|| self.0.upload(bytes))?))
    }

    fn read<'py>(&self, py: Python<'py>, buffer: &HipBuffer) -> Outcome<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| buffer.0.read())?))
    }

    fn load(&self, py: Python<'_>, code: &[u8], name: &str) -> Outcome<HipKernel> {
        Ok(HipKernel(py.detach(|| self.0.load(code, name))?))
    }
}

#[pymethods]
impl HipBuffer {
    #[getter]
    fn address(&self) -> u64 {
        self.0.address()
    }
}

#[pymethods]
impl HipKernel {
    fn run(
        &self,
        py: Python<'_>,
        arguments: &[u8],
        groups: [u32; 3],
        group_size: [u32; 3],
        lds: u32,
    ) -> Outcome {
        Ok(py.detach(|| self.0.run(arguments, groups, group_size, lds))?)
    }
}
