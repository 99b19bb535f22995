//! How a command fails, and the exit status that follows.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

/// What every command returns.
pub type Outcome<T = ()> = Result<T, Failure>;

/// Why a command stopped. `?` turns any error into one with status 1.
#[derive(Debug)]
pub struct Failure {
    message: Option<String>,
    status: u8,
}

impl Failure {
    /// Bad input: status 1. Drop-ins use it for bad flags too, as their originals do.
    pub fn input(message: impl Display) -> Self {
        Failure {
            message: Some(message.to_string()),
            status: 1,
        }
    }

    /// A command line that makes no sense: status 2.
    pub fn usage(message: impl Display) -> Self {
        Failure {
            status: 2,
            ..Failure::input(message)
        }
    }

    /// Ends with `status` and no message, because all has been said.
    pub fn silent(status: u8) -> Self {
        Failure {
            message: None,
            status,
        }
    }

    /// Prints the message and gives the exit status.
    pub fn report(self) -> ExitCode {
        if let Some(message) = self.message {
            print_to_stderr(format_args!("wavesmith: error: {message}\n"));
        }
        ExitCode::from(self.status)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Failure::input(error)
    }
}

/// Prints a warning that belongs to no source line.
pub fn warn(message: impl Display) {
    print_to_stderr(format_args!("wavesmith: warning: {message}\n"));
}

/// Like `eprint!`, but in one write, so that parallel jobs do not interleave, and with no panic
/// if nobody listens.
pub fn print_to_stderr(text: impl Display) {
    let _ = io::stderr().write_all(text.to_string().as_bytes());
}
