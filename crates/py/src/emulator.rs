//! The emulated GPU behind `wavesmith.emulator`, which turns numpy arrays into its buffers.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use wavesmith::emu::{self, Launch, Module, WaveId};
use wavesmith::obj::elf;
use wavesmith::{BuildOptions, Diagnostics};

use crate::errors::{Outcome, warn};
use crate::jobs::SOURCE_NAME;
use crate::options::{Keywords, Text};

/// How often a run looks for signals, such as Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "wavesmith._native")]
pub struct Device(emu::Device);

#[pyclass(frozen, module = "wavesmith._native")]
pub struct Buffer(emu::Buffer);

#[pymethods]
impl Buffer {
    #[getter]
    fn address(&self) -> u64 {
        self.0.address()
    }
}

#[derive(FromPyObject)]
enum Argument {
    Buffer(Py<Buffer>),
    Value(PyBackedBytes),
    Lds { lds_bytes: u32 },
}

impl From<&Argument> for emu::Argument {
    fn from(argument: &Argument) -> emu::Argument {
        match argument {
            Argument::Buffer(buffer) => buffer.get().0.into(),
            Argument::Value(bytes) => emu::Argument::Bytes(bytes.to_vec()),
            Argument::Lds { lds_bytes } => emu::Argument::Lds(*lds_bytes),
        }
    }
}

impl Device {
    /// Loads a code object, or else builds source in such a way that faults name its lines.
    fn load(&self, py: Python<'_>, code: &[u8], keywords: &Keywords<'_>) -> Outcome<Module> {
        if elf::File::has_magic(code) {
            return Ok(py.detach(|| self.0.load(code))?);
        }
        let target: Option<String> = keywords.take("target")?;
        let assembler = keywords.assembler(target.as_deref(), code)?;
        let mut options = BuildOptions::new(assembler.target);
        (options.name, options.assembler) = (keywords.name(SOURCE_NAME)?, assembler);
        options.assembler.address_table = true;
        let (module, built) = py.detach(|| {
            let built = wavesmith::build_with(code, &options)?;
            Ok::<_, Diagnostics>((self.0.load(&built.code_object)?, built))
        })?;
        warn(py, &built.warnings)?;
        Ok(module.with_sources(move |address| built.source_of(address)))
    }
}

fn launch(kernel: &emu::Kernel, keywords: &Keywords<'_>) -> Outcome<Launch> {
    let mut launch = Launch::new([1; 3], [kernel.target().wave_size.lanes(), 1, 1]);
    keywords.set("groups", &mut launch.groups)?;
    keywords.set("group_size", &mut launch.group_size)?;
    keywords.set("cluster_size", &mut launch.cluster_size)?;
    keywords.set("lds", &mut launch.lds)?;
    keywords.set("stack", &mut launch.stack)?;
    keywords.set("strict", &mut launch.strict)?;
    for code in keywords.take::<Vec<String>>("allow")?.unwrap_or_default() {
        launch.allow.push(code.parse()?);
    }
    // Python only waits, so nothing that it does can end a deadlock.
    launch.patience = Some(Launch::PATIENCE);
    keywords.set("compute_units", &mut launch.compute_units)?;
    keywords.set("trace_limit", &mut launch.trace_limit)?;
    keywords.set("seed", &mut launch.seed)?;
    keywords.set("step_limit", &mut launch.step_limit)?;
    keywords.set("threads", &mut launch.threads)?;
    keywords.set("profile", &mut launch.profile)?;
    if let Some((group, wave)) = keywords.take("trace")? {
        launch.trace.push(WaveId { group, wave });
    }
    Ok(launch)
}

#[pymethods]
impl Device {
    #[new]
    fn new() -> Device {
        Device(emu::Device::new())
    }

    fn upload(&self, bytes: &[u8]) -> Outcome<Buffer> {
        Ok(Buffer(self.0.upload(bytes)?))
    }

    fn read(&self, buffer: &Buffer) -> Outcome<Vec<u8>> {
        Ok(self.0.read(buffer.0)?)
    }

    /// Gives the count of instructions, the profile and the trace.
    fn run(
        &self,
        py: Python<'_>,
        code: Text,
        arguments: Vec<Argument>,
        options: &Bound<'_, PyDict>,
    ) -> Outcome<(u64, Option<String>, Vec<String>)> {
        let keywords = Keywords::new(Some(options))?;
        let module = self.load(py, code.bytes(), &keywords)?;
        let kernel = match keywords.take::<String>("kernel")? {
            Some(name) => module.kernel(&name)?,
            None => module.only_kernel()?,
        };
        let launch = launch(&kernel, &keywords)?;
        keywords.finish()?;

        let arguments = Vec::from_iter(arguments.iter().map(emu::Argument::from));
        let running = self.0.start(&kernel, &launch, &arguments)?;
        while !py.detach(|| running.ends_within(SIGNAL_INTERVAL)) {
            // An exception drops the launch, which cancels it.
            py.check_signals()?;
        }
        let report = running.wait()?;
        let profile = report.profile.map(|profile| profile.to_string());
        Ok((report.instructions, profile, report.trace))
    }
}
