//! `hipconfig --version`, which Tensile runs even where it needs nothing else of ROCm.

use wavesmith::toolchain;

use super::Invocation;
use crate::failure::{Failure, Outcome};
use crate::files;

pub fn run(invocation: &Invocation<'_>) -> Outcome {
    match invocation.raw_arguments {
        [flag] if flag == "--version" || flag == "-v" => {
            // Like the original, with no line end.
            files::print(toolchain::hip_version().map_err(|cause| Failure::input(cause.output))?)
        }
        _ => invocation.hand_over(Failure::input(
            "without ROCm, hipconfig answers only to `--version`",
        )),
    }
}
