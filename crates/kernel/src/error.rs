//! Why a kernel cannot be built or launched.

use std::fmt;

/// What went wrong, in broad terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A call that makes no sense at this point, or with these values.
    Usage,
    /// An expression whose types do not fit, or that cannot be evaluated.
    Expression,
    /// An instruction that the GPU's tables refuse.
    Instruction,
    /// Too few registers, or too little LDS.
    Exhausted,
    /// The GPU cannot do it.
    Unsupported,
    /// A stored kernel that cannot be read.
    Format,
    /// A listing that cannot be written.
    Output,
}

/// Why a kernel cannot be built or launched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

/// The result of anything in this crate that can fail.
pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    /// An error with this message, for generators and observers of your own.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        let message = message.to_string().into();
        Error { kind, message }
    }

    /// What went wrong, in broad terms.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<wavesmith_isa::target::TargetError> for Error {
    fn from(cause: wavesmith_isa::target::TargetError) -> Error {
        Error::new(ErrorKind::Usage, cause)
    }
}

/// An [`Error`] of the named kind, with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`error!`].
macro_rules! bail {
    ($($arguments:tt)+) => {
        return Err($crate::error::error!($($arguments)+))
    };
}

pub(crate) use {bail, error};

/// Names go into assembly, metadata and stored expressions, so they are plain identifiers.
pub(crate) fn check_name(what: &str, name: &str) -> Result {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if !starts_well || !name.chars().all(is_plain) {
        bail!(
            Usage,
            "{name:?} cannot name {what}: use ASCII letters, digits and `_`, and no digit first"
        );
    }
    Ok(())
}
