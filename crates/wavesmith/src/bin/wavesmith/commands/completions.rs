//! `wavesmith completions`

use clap::CommandFactory;

use crate::failure::Outcome;
use crate::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub fn run(arguments: Arguments) -> Outcome {
    let mut command = super::Command::command();
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "wavesmith", &mut script);
    files::print(script)
}
