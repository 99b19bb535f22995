//! The parts of a job that a clang command line describes.

use std::ffi::OsString;
use std::path::PathBuf;

/// What clang can be asked about itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// `--help`
    Help,
    /// `--version`
    Version,
    /// `-dumpversion`
    BareVersion,
    /// `-dumpmachine`
    Triple,
}

/// Which rule for make is to be written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Dependencies {
    /// `-MD`
    pub wanted: bool,
    /// `-MF`
    pub file: Option<PathBuf>,
    /// Each `-MT` and `-MQ`, with whether it is still to be quoted.
    pub targets: Vec<(OsString, bool)>,
    /// `-MP`
    pub phony_targets: bool,
}

/// A file, or a word for the linker.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// What is done with it.
    pub kind: InputKind,
    /// As it was given.
    pub word: OsString,
}

/// Which step an input goes to first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// The assembler.
    Assembly,
    /// The C preprocessor.
    AssemblyWithPreprocessor,
    /// The linker.
    ForLinker,
}

impl InputKind {
    /// That of a file that starts with `contents`: an object or an archive, or else assembly.
    pub fn of_contents(contents: &[u8]) -> InputKind {
        match contents.starts_with(b"\x7fELF") || contents.starts_with(b"!<arch>\n") {
            true => InputKind::ForLinker,
            false => InputKind::Assembly,
        }
    }
}
