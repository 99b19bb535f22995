//! `wavesmith launch COMPILER ARGS`: a compiler launcher that keeps the jobs it can do itself.

use std::process::Command;

use super::{Attempt, Invocation, clang, hand_over};
use crate::failure::{Failure, Outcome};
use crate::files;

const USAGE: &str = "Usage: wavesmith launch COMPILER [ARGUMENT]...";

pub fn run(invocation: &Invocation<'_>) -> Outcome {
    let Some((compiler, arguments)) = invocation.raw_arguments.split_first() else {
        return Err(Failure::usage(format!("no compiler is named\n{USAGE}")));
    };
    if compiler == "--help" || compiler == "-h" {
        return files::print(format!("{USAGE}\n"));
    }
    // COMPILER may be another version than we match, and know GPUs that we do not.
    if let Ok(job) = clang::plan(arguments)
        && job.flags.question.is_none()
        && !job.has_an_unknown_gpu()
        && let Attempt::Done = job.run().map_err(Failure::into_bad_input)?
    {
        return Ok(());
    }
    hand_over(Command::new(compiler), arguments)
}
