//! A step of a build that failed.

use std::ffi::OsStr;
use std::fmt::{self, Display};

/// A failed step: the command, and what it printed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The command that was run. For a step done in process, the one that would do the same.
    pub command: Vec<String>,
    /// Its messages.
    pub output: String,
}

impl Error {
    pub(crate) fn new(
        command: impl IntoIterator<Item = impl AsRef<OsStr>>,
        output: impl Display,
    ) -> Error {
        let words = command.into_iter();
        Error {
            command: words
                .map(|word| word.as_ref().to_string_lossy().into_owned())
                .collect(),
            output: output.to_string(),
        }
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.command.iter().map(String::as_str);
        let command = shlex::try_join(words).unwrap_or_else(|_| self.command.join(" "));
        write!(out, "`{command}` failed:\n{}", self.output.trim_end())
    }
}

impl std::error::Error for Error {}
