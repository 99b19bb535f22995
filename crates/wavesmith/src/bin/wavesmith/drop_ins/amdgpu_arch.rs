//! `amdgpu-arch`: the name of each GPU of this machine, one to a line.

use super::Invocation;
use crate::failure::{Failure, Outcome};
use crate::files;

pub fn run(invocation: &Invocation<'_>) -> Outcome {
    if let Some(argument) = invocation.raw_arguments.first() {
        return match argument.to_string_lossy().trim_start_matches('-') {
            "version" => files::print(super::version_line("LLVM")),
            "h" | "help" => files::print("Usage: amdgpu-arch\nLists the GPUs of this machine.\n"),
            _ => Err(Failure::input(format!(
                "unknown argument `{}`",
                argument.display()
            ))),
        };
    }
    let devices = wavesmith::toolchain::devices()?;
    files::print(String::from_iter(
        devices.into_iter().map(|device| device.id + "\n"),
    ))
}
