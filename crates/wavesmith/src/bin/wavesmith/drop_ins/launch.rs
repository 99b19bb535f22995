//! `wavesmith launch COMPILER ARGS`: a compiler launcher that keeps the jobs it can do itself.

use std::path::Path;
use std::process::Command;

use super::{Attempt, Invocation, clang, hand_over};
use crate::failure::{Failure, Outcome};
use crate::files;

const USAGE: &str = "Usage: wavesmith launch [CACHE] COMPILER [ARGUMENT]...";

/// Launchers that may stand before the compiler. They get only the jobs that are not ours.
const CACHES: [&str; 5] = ["buildcache", "ccache", "distcc", "icecc", "sccache"];

pub fn run(invocation: &Invocation<'_>) -> Outcome {
    let Some((compiler, arguments)) = invocation.raw_arguments.split_first() else {
        return Err(Failure::usage(format!("no compiler is named\n{USAGE}")));
    };
    if compiler == "--help" || compiler == "-h" {
        return files::print(format!("{USAGE}\n"));
    }
    let is_cache = Path::new(compiler)
        .file_stem()
        .is_some_and(|name| CACHES.iter().any(|cache| name == *cache));
    let of_compiler = match arguments {
        [real, rest @ ..] if is_cache && !real.as_encoded_bytes().starts_with(b"-") => rest,
        _ => arguments,
    };
    // COMPILER may be another version than we match, and know GPUs that we do not.
    if let Ok(job) = clang::plan(of_compiler)
        && job.flags.question.is_none()
        && !job.has_an_unknown_gpu()
        && let Attempt::Done = job.run().map_err(Failure::into_bad_input)?
    {
        return Ok(());
    }
    hand_over(Command::new(compiler), arguments)
}
