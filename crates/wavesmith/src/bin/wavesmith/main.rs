//! The `wavesmith` program: its own commands, and drop-ins for other programs.

mod assembly_flags;
mod commands;
mod drop_ins;
mod failure;
mod files;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod limit_flags;
mod response_files;
mod target_flags;
mod workers;

use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::prepare();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let outcome = match drop_ins::choose(&arguments) {
        Some((drop_in, invocation)) => (drop_in.run)(&invocation),
        None => commands::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
