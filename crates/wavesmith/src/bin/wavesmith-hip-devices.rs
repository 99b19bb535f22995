//! Does the work of `wavesmith devices --hip [NUMBER]`.
//!
//! It is a program of its own because `wavesmith` is linked statically, and so cannot load the
//! HIP runtime.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use wavesmith::toolchain::HipRuntime;

fn main() -> ExitCode {
    let Err(cause) = list_devices() else {
        return ExitCode::SUCCESS;
    };
    eprintln!("wavesmith: error: {cause}");
    ExitCode::FAILURE
}

fn list_devices() -> Result<(), Box<dyn Error>> {
    let runtime = HipRuntime::load()?;
    let devices = match std::env::args_os().nth(1) {
        Some(number) => vec![runtime.device(number.to_string_lossy().parse()?)?],
        None => runtime.devices()?,
    };
    for device in devices {
        writeln!(io::stdout(), "device {device}")?;
    }
    Ok(())
}
