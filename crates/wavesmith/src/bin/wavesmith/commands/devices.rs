//! `wavesmith devices`

use std::env::{self, consts::EXE_SUFFIX};
use std::process::Command;

use crate::failure::Outcome;
use crate::{drop_ins, files};

#[derive(clap::Args)]
pub struct Arguments {
    /// Ask the HIP runtime instead of the kernel, for all devices or for one number
    #[arg(long, value_name = "NUMBER")]
    hip: Option<Option<u32>>,
}

pub fn run(arguments: Arguments) -> Outcome {
    if let Some(number) = arguments.hip {
        let this = env::current_exe()?.canonicalize()?;
        let helper = this.with_file_name(format!("wavesmith-hip-devices{EXE_SUFFIX}"));
        let number = number.map(|number| number.to_string().into());
        return drop_ins::hand_over(Command::new(helper), number.as_slice());
    }
    let devices = wavesmith::toolchain::devices()?;
    let lines = devices.iter().map(|device| format!("node {device}\n"));
    files::print(lines.collect::<String>())
}
