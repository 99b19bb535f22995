//! `wavesmith diff`

use std::path::PathBuf;

use wavesmith::binary::Binary;
use wavesmith_base::InputFile;

use crate::failure::{Failure, Outcome};
use crate::files;
use crate::limit_flags::LimitFlags;

#[derive(clap::Args)]
#[command(
    after_help = "Prints nothing and exits with 0 if only the producer's name or the build id differs."
)]
pub struct Arguments {
    /// An object, a code object or a bundle
    first: PathBuf,
    /// The file to compare it with
    second: PathBuf,
    #[command(flatten)]
    limits: LimitFlags,
}

pub fn run(
    Arguments {
        first,
        second,
        limits,
    }: Arguments,
) -> Outcome {
    let limits = limits.limits()?;
    let (first_name, second_name) = (files::input_name(&first), files::input_name(&second));
    let (first, second) = (
        InputFile::read(&first, &limits)?,
        InputFile::read(&second, &limits)?,
    );
    let first = Binary::open(&first_name, &first, &limits)?;
    let Some(difference) = first.diff(&Binary::open(&second_name, &second, &limits)?)? else {
        return Ok(());
    };
    files::print(format!(
        "{first_name} and {second_name} differ in {difference}\n"
    ))?;
    Err(Failure::silent(1))
}
