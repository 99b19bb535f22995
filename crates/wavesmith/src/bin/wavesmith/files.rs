//! Inputs and outputs. The path `-` is standard input or output, and errors name the file.

use std::io::{self, Read, Write};
use std::path::Path;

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

/// The whole of an input.
pub fn read(path: &Path) -> Outcome<Vec<u8>> {
    let contents = if is_standard_stream(path) {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(path)
    };
    contents.map_err(|cause| Failure::input(format!("cannot read {}: {cause}", input_name(path))))
}

/// Replaces the file at `path` in one step: whatever happens, it is the old one or the new one.
pub fn write(path: &Path, bytes: &[u8]) -> Outcome {
    if is_standard_stream(path) {
        return print(bytes);
    }
    std::fs::write(path, bytes)
        .map_err(|cause| Failure::input(format!("cannot write {}: {cause}", path.display())))
}

/// Writes to standard output. Use it for `println!`, which panics at a closed pipe.
pub fn print(text: impl AsRef<[u8]>) -> Outcome {
    let mut out = io::stdout().lock();
    let written = out.write_all(text.as_ref()).and_then(|()| out.flush());
    written.map_err(|cause| match cause.kind() {
        // The reader has had enough, as `head` does: stop, but do not complain.
        io::ErrorKind::BrokenPipe => Failure::silent(1),
        _ => Failure::input(format!("cannot write to standard output: {cause}")),
    })
}
