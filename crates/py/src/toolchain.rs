//! The steps behind `wavesmith.toolchain`. Its classes keep their settings in Python, where
//! pickle can reach them.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use wavesmith::WaveSize;
use wavesmith::flags::ClangFlags;
use wavesmith::toolchain::{self, Assembler, Bundler, Compiler, Linker};

use crate::errors::{Outcome, bad_value};

/// The attributes of a `wavesmith.toolchain.Assembler`.
#[derive(FromPyObject)]
pub struct AssemblerSettings {
    path: PathBuf,
    #[pyo3(attribute("_version_number"))]
    code_object_version: u32,
    debug: bool,
}

#[pyfunction]
pub fn assemble_file(
    py: Python<'_>,
    settings: AssemblerSettings,
    target: &str,
    lanes: u32,
    features: Vec<String>,
    source: PathBuf,
    output: PathBuf,
) -> Outcome<String> {
    let mut assembler = Assembler::new(settings.code_object_version);
    (assembler.program, assembler.debug) = (settings.path, settings.debug);
    assembler.features = features;
    let wave_size = WaveSize::from_lanes(lanes).map_err(bad_value)?;
    Ok(py.detach(|| assembler.assemble(target, wave_size, &source, &output))?)
}

#[pyfunction]
pub fn link_files(
    py: Python<'_>,
    flags: Vec<OsString>,
    objects: Vec<PathBuf>,
    output: PathBuf,
) -> Outcome<String> {
    let mut linker = Linker::default();
    linker.options = ClangFlags::parse(flags)
        .and_then(|flags| flags.linker())
        .map_err(bad_value)?;
    Ok(py.detach(|| linker.link(&objects, &output))?)
}

#[pyfunction]
pub fn list_file(py: Python<'_>, file: PathBuf) -> Outcome<Vec<String>> {
    Ok(py.detach(|| Bundler::new().targets(&file))?)
}

#[pyfunction]
pub fn compress_file(py: Python<'_>, source: PathBuf, output: PathBuf, target: &str) -> Outcome {
    Ok(py.detach(|| Bundler::new().compress(&source, &output, target))?)
}

#[pyfunction]
pub fn unbundle_file(py: Python<'_>, target: &str, file: PathBuf, output: PathBuf) -> Outcome {
    Ok(py.detach(|| Bundler::new().unbundle(target, &file, &output))?)
}

/// The launcher, and the whole start of a command, which includes it.
#[pyfunction]
pub fn compiler_arguments(
    path: PathBuf,
    build_id_kind: &str,
    address_sanitizer: bool,
    save_temps: bool,
) -> (Vec<OsString>, Vec<OsString>) {
    let mut compiler = Compiler::new(path, build_id_kind);
    (compiler.address_sanitizer, compiler.save_temps) = (address_sanitizer, save_temps);
    (compiler.launcher.clone(), compiler.default_arguments())
}

#[pyfunction]
pub fn compile_file(
    py: Python<'_>,
    arguments: Vec<OsString>,
    include_folder: PathBuf,
    targets: Vec<String>,
    source: PathBuf,
    output: PathBuf,
) -> Outcome<String> {
    Ok(py.detach(|| {
        Compiler::compile_with(arguments, &include_folder, &targets, &source, &output)
    })?)
}

#[pyfunction]
pub fn compiler_version(py: Python<'_>, path: PathBuf) -> Outcome<String> {
    Ok(py.detach(|| Compiler::new(path, "").version())?.to_string())
}

#[pyfunction]
pub fn rocm_version(py: Python<'_>) -> Outcome<String> {
    let text = py.detach(toolchain::hip_version)?;
    Ok(toolchain::Version::parse(&text).map_or(text, |version| version.to_string()))
}
