//! How a command fails, and the exit status that follows.

use std::any::Any;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use indicatif::ProgressBar;
use wavesmith_base::{Diagnostic, Diagnostics};

static PROGRESS_BAR: OnceLock<ProgressBar> = OnceLock::new();

/// What every command returns.
pub type Outcome<T = ()> = Result<T, Failure>;

/// Why a command stopped. `?` turns any error, diagnostics included, into one with status 1.
#[derive(Debug)]
pub struct Failure {
    /// All that is left to print.
    text: String,
    status: u8,
}

impl Failure {
    /// Bad input: status 1. Drop-ins use it for bad flags too, as their originals do.
    pub fn input(message: impl Display) -> Self {
        Failure {
            text: format!("wavesmith: error: {message}\n"),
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

    /// The same message with status 1, which is all that the originals of the drop-ins know.
    pub fn into_bad_input(self) -> Self {
        Failure { status: 1, ..self }
    }

    /// Ends with `status` and no message, because all has been said.
    pub fn silent(status: u8) -> Self {
        Failure {
            text: String::new(),
            status,
        }
    }

    /// All the values of `outcomes`, or one failure that tells of all their failures.
    pub fn gather<T>(outcomes: impl IntoIterator<Item = Outcome<T>>) -> Outcome<Vec<T>> {
        let mut values = Vec::new();
        let mut all = Failure::silent(0);
        for outcome in outcomes {
            match outcome {
                Ok(value) => values.push(value),
                Err(failure) => {
                    all.text += &failure.text;
                    all.status = all.status.max(failure.status);
                }
            }
        }
        if all.status == 0 {
            Ok(values)
        } else {
            Err(all)
        }
    }

    /// All that it would print.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Prints the message and gives the exit status.
    pub fn report(self) -> u8 {
        print_to_stderr(self.text);
        self.status
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        // Diagnostics name their own place and severity.
        let any: &dyn Any = &error;
        let text = match (any.downcast_ref(), any.downcast_ref::<Diagnostics>()) {
            (Some(diagnostic), _) => render(std::slice::from_ref(diagnostic)),
            (_, Some(diagnostics)) => render(diagnostics),
            _ => return Failure::input(error),
        };
        Failure { text, status: 1 }
    }
}

/// Prints diagnostics that do not end the command, such as warnings.
pub fn print_diagnostics(diagnostics: &[Diagnostic]) {
    if !diagnostics.is_empty() {
        print_to_stderr(render(diagnostics));
    }
}

fn render(diagnostics: &[Diagnostic]) -> String {
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let rendered = diagnostics.iter().map(|diagnostic| match colour {
        true => format!("{diagnostic:#}\n"),
        false => format!("{diagnostic}\n"),
    });
    rendered.collect()
}

/// Prints a warning that belongs to no source line.
pub fn warn(message: impl Display) {
    print_to_stderr(format_args!("wavesmith: warning: {message}\n"));
}

/// Like `eprint!`, but in one write, so that parallel jobs do not interleave, and with no panic
/// if nobody listens.
pub fn print_to_stderr(text: impl Display) {
    let text = text.to_string();
    let print = || drop(io::stderr().write_all(text.as_bytes()));
    match PROGRESS_BAR.get() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

/// From now on, messages go above `bar` and not through it.
pub fn print_above(bar: &ProgressBar) {
    PROGRESS_BAR.get_or_init(|| bar.clone());
}
