//! The components of a kernel library's build, which work on files.

mod assembler;
mod bundler;
mod compiler;
mod devices;
mod error;
mod files;
mod hip_runtime;
mod linker;
mod program;
mod rocm;
mod visibility;

pub use assembler::Assembler;
pub use bundler::Bundler;
pub use compiler::Compiler;
pub use devices::{Device, devices, devices_in, native_target};
pub use error::Error;
pub use hip_runtime::HipRuntime;
pub use linker::Linker;
pub use program::InstalledProgram;
pub use rocm::{hip_version, rocm_root};

use std::fmt;

/// A version of three numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The first number.
    pub major: u32,
    /// The second number.
    pub minor: u32,
    /// The third number.
    pub patch: u32,
}

impl Version {
    /// The version of every component that runs in process: that of the LLVM which it matches.
    pub fn built_in() -> Version {
        Version::parse(crate::LLVM_VERSION).expect("LLVM_VERSION is a version")
    }

    /// The version at the start of `text`, such as `6.4.43482-0f2d60242`. Missing numbers are 0.
    pub fn parse(text: &str) -> Option<Version> {
        let mut runs = text.split(|next: char| !next.is_ascii_digit() && next != '.');
        let mut numbers = runs.next()?.split('.').map(|digits| digits.parse().ok());
        Some(Version {
            major: numbers.next()??,
            minor: numbers.next().unwrap_or(Some(0))?,
            patch: numbers.next().unwrap_or(Some(0))?,
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
