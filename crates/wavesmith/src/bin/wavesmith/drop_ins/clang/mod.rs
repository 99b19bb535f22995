//! `clang`: assembling and linking for AMD GPUs. Every other job goes to the real compiler.

mod dependencies;
mod flags;
mod job;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use wavesmith::isa::target::TRIPLE;
use wavesmith::toolchain::InstalledProgram;

use super::{Invocation, hand_over, llvm_settings};
use crate::failure::{Failure, Outcome, print_to_stderr};
use crate::files;
use flags::{InputKind, Job, NotOurs, Question};

const REAL_COMPILER: &str = "WAVESMITH_CLANG";

const HELP: &str = "\
Usage: clang --target=amdgcn-amd-amdhsa -mcpu=GPU [-c] [FLAG]... FILE... [-o FILE]

This is wavesmith. It assembles and links for AMD GPUs with clang's flags, and hands every other
job to the real compiler: WAVESMITH_CLANG, or the next program of this name on PATH or in ROCm.
-v tells why a job is handed over.
";

pub fn run(invocation: &Invocation<'_>) -> Outcome {
    let arguments = invocation.arguments()?;
    let reason = match plan(&arguments) {
        Ok(job) => return job.question.map_or_else(|| job.run(), answer),
        Err(NotOurs(reason)) => reason,
    };
    let compiler = real_compiler(invocation.name).ok_or_else(|| {
        Failure::input(format!(
            "{reason}, and there is no real {} to hand the job to; \
             put one on PATH or set {REAL_COMPILER} to its path",
            invocation.name
        ))
    })?;
    if arguments.iter().any(|word| word == "-v") {
        let path = compiler.path().display();
        print_to_stderr(format!("wavesmith: {reason}; running {path}\n"));
    }
    hand_over(compiler.command(), invocation.raw_arguments)
}

/// The job that `arguments` ask for, if it is ours.
pub(super) fn plan(arguments: &[OsString]) -> Result<Job, NotOurs> {
    let mut job = flags::parse(arguments)?;
    if job.verbose && job.inputs.is_empty() {
        job.question = Some(Question::Version);
    }
    if job.question.is_some() {
        return Ok(job);
    }
    if !job
        .triple
        .as_deref()
        .is_some_and(llvm_settings::is_our_triple)
    {
        return Err(NotOurs(format!("the job is not for --target={TRIPLE}")));
    }
    for input in &job.inputs {
        let path = Path::new(&input.word);
        if input.kind == InputKind::AssemblyWithPreprocessor && needs_preprocessor(&job, path) {
            return Err(NotOurs(format!(
                "{} needs the preprocessor",
                path.display()
            )));
        }
    }
    Ok(job)
}

/// Says no only if the preprocessor would have nothing to do. Its own macros start with `__`.
fn needs_preprocessor(job: &Job, path: &Path) -> bool {
    // What is read from a pipe could not be handed over any more.
    if job.preprocesses || files::is_standard_stream(path) || !path.is_file() {
        return true;
    }
    files::read(path).is_ok_and(|text| {
        let signs = ["#", "__", "\\\n", "\\\r"];
        signs
            .iter()
            .any(|sign| memchr::memmem::find(&text, sign.as_bytes()).is_some())
    })
}

fn answer(question: Question) -> Outcome {
    files::print(match question {
        Question::Help => HELP.to_owned(),
        Question::Version => super::version_line("clang") + &format!("Target: {TRIPLE}\n"),
        Question::BareVersion => format!("{}\n", wavesmith::LLVM_VERSION),
    })
}

fn real_compiler(name: &str) -> Option<InstalledProgram> {
    match env::var_os(REAL_COMPILER).filter(|named| !named.is_empty()) {
        Some(named) => {
            InstalledProgram::at(&named).or_else(|| InstalledProgram::find(named.to_str()?))
        }
        None => InstalledProgram::find(name),
    }
}
