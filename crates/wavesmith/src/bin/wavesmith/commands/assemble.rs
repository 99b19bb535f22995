//! `wavesmith as`

use std::path::PathBuf;

use crate::assembly_flags::AssemblyFlags;
use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// The assembly file, or - for standard input
    input: PathBuf,
    /// The object to write [default: the input's name with .o, in the current folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

pub fn run(arguments: Arguments) -> Outcome {
    let Arguments {
        input,
        output,
        assembly,
    } = arguments;
    assembly.target.target()?;
    let output = match output {
        Some(path) => path,
        None if files::is_standard_stream(&input) => {
            return Err(Failure::usage("name the output with -o"));
        }
        None => files::named_after(&input, "o"),
    };
    let text = files::read_within(&input, &assembly.limits.limits()?)?;
    let assembled = assembly.assemble(&input, &text)?;
    files::print_beside(&output, &assembled.printed)?;
    files::write(&output, &assembled.object)
}
