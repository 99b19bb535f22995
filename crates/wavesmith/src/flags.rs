//! Flags in the spellings of clang and ld.lld: one grammar for the drop-ins, C and Python.
//!
//! ```
//! use wavesmith::flags::ClangFlags;
//!
//! let flags = ClangFlags::parse(["-mcode-object-version=4", "-Wa,-defsym,TILE=64", "-O3"])?;
//! let options = flags.assembler("gfx942".parse()?)?;
//! assert_eq!(options.target.code_object_version, 4);
//! assert_eq!(options.definitions, [("TILE".to_owned(), 64)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod clang;
mod gnu;
mod grammar;
mod job;
mod linker;
mod options;
mod response_files;

use std::fmt::{self, Display};

pub use clang::ClangFlags;
pub use gnu::GnuFlag;
pub use job::{Dependencies, Input, InputKind, Question};
pub use linker::{InputName, LinkerFlags, NamedInput};
pub use options::{NATIVE, Warnings, is_our_triple, parse_definition, parse_integer};
pub use response_files::{Expanded, expand_response_files};

use crate::{Diagnostic, TargetError};

/// A flag that is unknown or has a wrong value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    code: &'static str,
    message: String,
}

impl Error {
    fn new(message: impl Display) -> Error {
        Error {
            code: "bad-flag",
            message: message.to_string(),
        }
    }

    fn bad_target(message: impl Display) -> Error {
        Error {
            code: "bad-target",
            ..Error::new(message)
        }
    }

    fn unknown_flag(flag: impl Display) -> Error {
        Error::new(format!("the flag `{flag}` is not one that wavesmith knows"))
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<TargetError> for Error {
    fn from(cause: TargetError) -> Error {
        Error::bad_target(cause)
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Diagnostic {
        Diagnostic::error(error.code, error.message)
    }
}
