//! The outputs of the steps that are done in process.

use std::io::{self, Write};
use std::path::Path;

use wavesmith_base::{Diagnostic, FileIdentity, OutputFile};

/// Fails if writing `output` would destroy one of `inputs`.
pub(super) fn keep_inputs(
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    output: &Path,
) -> Result<(), Diagnostic> {
    let Some(old) = FileIdentity::of(output) else {
        return Ok(());
    };
    let mut inputs = inputs
        .into_iter()
        .filter_map(|path| FileIdentity::of(path.as_ref()));
    match inputs.any(|input| input == old) {
        true => Err(cannot_write(output, "it is both an input and the output")),
        false => Ok(()),
    }
}

pub(super) fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    write_with(path, OutputFile::create(path), |file| file.write_all(bytes))
}

pub(super) fn write_with(
    path: &Path,
    file: io::Result<OutputFile>,
    fill: impl FnOnce(&mut OutputFile) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    let written = file.and_then(|mut file| {
        fill(&mut file)?;
        file.commit()
    });
    written.map_err(|cause| cannot_write(path, cause))
}

fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("write", format!("cannot write the file: {cause}"))
        .about(path.display().to_string())
}
