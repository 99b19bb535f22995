//! What is wrong with an instruction.

use std::fmt;
use std::ops::Range;

/// What is wrong with an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The bytes of the text that are at fault. Empty if there was no text.
    pub range: Range<usize>,
    /// A stable name for this kind of fault.
    pub code: &'static str,
    /// The cause.
    pub message: String,
    /// A way out.
    pub help: Option<String>,
}

/// Errors are rare, so they stay out of the way of what is returned.
pub(crate) type Result<T> = std::result::Result<T, Box<Error>>;

const IN_EXPRESSION: &str = "expression";

impl Error {
    #[cold]
    pub(crate) fn new(
        code: &'static str,
        range: Range<usize>,
        message: impl Into<String>,
    ) -> Box<Error> {
        Box::new(Error {
            range,
            code,
            message: message.into(),
            help: None,
        })
    }

    #[cold]
    pub(crate) fn in_expression(range: Range<usize>) -> Box<Error> {
        Error::new(IN_EXPRESSION, range, "expected a number")
    }

    pub(crate) fn with_help(mut self: Box<Self>, help: impl Into<String>) -> Box<Error> {
        self.help = Some(help.into());
        self
    }

    /// Whether the caller's reader of expressions failed, and so has the better report.
    pub fn is_in_expression(&self) -> bool {
        self.code == IN_EXPRESSION
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)?;
        self.help
            .iter()
            .try_for_each(|help| write!(out, "; {help}"))
    }
}

impl std::error::Error for Error {}
