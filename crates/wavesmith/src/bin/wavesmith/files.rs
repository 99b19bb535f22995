//! Inputs and outputs. The path `-` is standard input or output, and errors name the file.

use std::io;
use std::path::{Path, PathBuf};

use wavesmith_base::{InputFile, Limits, OutputFile};

use crate::failure::{Failure, Outcome, print_to_stderr};
use crate::heap;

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
    read_within(path, &Limits::default())
}

/// The whole of an input.
pub fn read_within(path: &Path, limits: &Limits) -> Outcome<InputFile> {
    let file = InputFile::read(path, limits)?;
    if file.len() >= heap::LARGE_INPUT {
        heap::expect_much();
    }
    Ok(file)
}

/// Whether `contents` start as an object or an archive does.
pub fn is_for_the_linker(contents: &[u8]) -> bool {
    contents.starts_with(b"\x7fELF") || contents.starts_with(b"!<arch>\n")
}

/// The default output for `input`: its name with another ending, in the current folder.
pub fn named_after(input: &Path, ending: &str) -> PathBuf {
    Path::new(input.file_name().unwrap_or_default()).with_extension(ending)
}

/// Fails if writing `output` would destroy one of `inputs`.
pub fn refuse_to_overwrite(output: &Path, inputs: &[impl AsRef<Path>]) -> Outcome {
    let Some(existing) = output
        .is_file()
        .then(|| output.canonicalize().ok())
        .flatten()
    else {
        return Ok(());
    };
    let is_output = |input: &Path| input.canonicalize().is_ok_and(|file| file == existing);
    if inputs.iter().map(AsRef::as_ref).any(is_output) {
        let message = format!("{} is both an input and the output", output.display());
        return Err(Failure::usage(message));
    }
    Ok(())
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

/// Prints what `.print` asked for: to standard output, unless `output` goes there.
pub fn print_beside(output: &Path, text: &[u8]) -> Outcome {
    if is_standard_stream(output) || output == "/dev/stdout" {
        print_to_stderr(String::from_utf8_lossy(text));
        return Ok(());
    }
    print(text)
}

/// The failure for an output that could not be written.
pub fn write_failure(path: &Path, cause: io::Error) -> Failure {
    if cause.kind() == io::ErrorKind::BrokenPipe {
        // The reader has had enough, as `head` does: stop, but do not complain.
        return Failure::silent(1);
    }
    match is_standard_stream(path) {
        true => Failure::input(format!("cannot write to standard output: {cause}")),
        false => Failure::input(format!("cannot write {}: {cause}", path.display())),
    }
}
