//! Inputs and outputs. The path `-` is standard input or output, and errors name the file.

use std::io;
use std::path::Path;

use wavesmith_base::{InputFile, Limits, OutputFile};

use crate::failure::{Failure, Outcome};

/// Whether `path` stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call the input at `path`.
pub fn input_name(path: &Path) -> String {
    match is_standard_stream(path) {
        true => "<stdin>".to_owned(),
        false => path.display().to_string(),
    }
}

/// The whole of an input, within the default limits.
pub fn read(path: &Path) -> Outcome<InputFile> {
    Ok(InputFile::read(path, &Limits::default())?)
}

/// Replaces the file at `path` in one step: whatever happens, it is the old one or the new one.
pub fn write(path: &Path, bytes: &[u8]) -> Outcome {
    wavesmith_base::write_output(path, bytes).map_err(|cause| write_failure(path, cause))
}

/// Like [`write`] for a code object, which linkers mark as executable. `fill` writes its bytes.
pub fn write_executable(
    path: &Path,
    fill: impl FnOnce(&mut OutputFile) -> io::Result<()>,
) -> Outcome {
    let written = OutputFile::create_executable(path).and_then(|mut file| {
        fill(&mut file)?;
        file.commit()
    });
    written.map_err(|cause| write_failure(path, cause))
}

/// Writes to standard output. Use it for `println!`, which panics at a closed pipe.
pub fn print(text: impl AsRef<[u8]>) -> Outcome {
    write(Path::new("-"), text.as_ref())
}

fn write_failure(path: &Path, cause: io::Error) -> Failure {
    if cause.kind() == io::ErrorKind::BrokenPipe {
        // The reader has had enough, as `head` does: stop, but do not complain.
        return Failure::silent(1);
    }
    match is_standard_stream(path) {
        true => Failure::input(format!("cannot write to standard output: {cause}")),
        false => Failure::input(format!("cannot write {}: {cause}", path.display())),
    }
}
