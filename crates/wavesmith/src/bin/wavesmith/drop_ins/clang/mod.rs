//! `clang`: assembling and linking for AMD GPUs. Every other job goes to the real compiler.

mod dependencies;
mod job;

use std::env;
use std::ffi::OsString;
use std::path::Path;

use wavesmith::Target;
use wavesmith::flags::{self, ClangFlags, InputKind, Question, is_our_triple};
use wavesmith::isa::target::TRIPLE;
use wavesmith::toolchain::InstalledProgram;

use super::{Attempt, Invocation, hand_over};
use crate::failure::{Failure, Outcome, print_to_stderr};
use crate::files;
use job::Job;

const REAL_COMPILER: &str = "WAVESMITH_CLANG";

const HELP: &str = "\
Usage: clang --target=amdgcn-amd-amdhsa -mcpu=GPU [-c] [FLAG]... FILE... [-o FILE]

This is wavesmith. It assembles and links for AMD GPUs with clang's flags, and hands every other
job to the real compiler: WAVESMITH_CLANG, or the next program of this name on PATH or in ROCm.
-v tells why a job is handed over.
";

/// Why a job is one for the real compiler.
pub struct NotOurs(String);

impl From<flags::Error> for NotOurs {
    fn from(cause: flags::Error) -> NotOurs {
        NotOurs(cause.to_string())
    }
}

pub fn run(invocation: &Invocation<'_>) -> Outcome {
    let name = invocation.name;
    let (reason, failure) = match plan(invocation.raw_arguments) {
        Ok(job) if let Some(question) = job.flags.question => return answer(question),
        Ok(job) => match job.run()? {
            Attempt::Done => return Ok(()),
            Attempt::NotOurs(failure) => ("the link needs the real linker".to_owned(), failure),
        },
        Err(NotOurs(reason)) => {
            let failure = Failure::input(format!(
                "{reason}, and there is no real {name} to hand the job to; \
                 put one on PATH or set {REAL_COMPILER} to its path"
            ));
            (reason, failure)
        }
    };
    let compiler = real_compiler(invocation).ok_or(failure)?;
    if invocation.raw_arguments.iter().any(|word| word == "-v") {
        let path = compiler.path().display();
        print_to_stderr(format!("wavesmith: {reason}; running {path}\n"));
    }
    hand_over(compiler.command(), invocation.raw_arguments)
}

/// The job that `arguments` ask for, if it is ours.
pub(super) fn plan(arguments: &[OsString]) -> Result<Job, NotOurs> {
    let mut flags = ClangFlags::parse_command_line(&files::expand_response_files(arguments)?)?;
    if flags.verbose && flags.inputs.is_empty() {
        flags.question = Some(Question::Version);
    }
    // The real compiler's own triple is the host's.
    if flags
        .question
        .is_some_and(|asked| asked != Question::Triple)
    {
        return Ok(Job { flags });
    }
    let triple = flags.triple.as_deref();
    if !triple.is_some_and(is_our_triple) {
        return Err(NotOurs(format!("the job is not for --target={TRIPLE}")));
    }
    for input in &flags.inputs {
        let path = Path::new(&input.word);
        if input.kind == InputKind::AssemblyWithPreprocessor && needs_preprocessor(&flags, path) {
            let reason = format!("{} needs the preprocessor", path.display());
            return Err(NotOurs(reason));
        }
        if input.kind != InputKind::ForLinker && flags.gpu_name().is_none() {
            return Err(NotOurs("no GPU is named, as by -mcpu=gfx942".into()));
        }
    }
    // Features that describe a GPU, such as `+dot1-insts`, make one that we have no table for.
    if let Some(target) = flags.gpu_name().and_then(|id| id.parse::<Target>().ok()) {
        let changed = target.with_features(&flags.features.join(","));
        changed.map_err(|cause| NotOurs(cause.to_string()))?;
    }
    Ok(Job { flags })
}

/// Says no only if the preprocessor would have nothing to do. Its own macros start with `__`.
fn needs_preprocessor(flags: &ClangFlags, path: &Path) -> bool {
    // What is read from a pipe could not be handed over any more.
    if flags.preprocesses || files::is_standard_stream(path) || !path.is_file() {
        return true;
    }
    files::read(path).is_ok_and(|text| {
        let signs = ["#", "__", "\\\n", "\\\r"];
        signs
            .into_iter()
            .chain(flags.macros.iter().map(String::as_str))
            .any(|sign| memchr::memmem::find(&text, sign.as_bytes()).is_some())
    })
}

fn answer(question: Question) -> Outcome {
    files::print(match question {
        Question::Help => HELP.to_owned(),
        Question::Version => super::version_line("clang") + &format!("Target: {TRIPLE}\n"),
        Question::Triple => format!("{TRIPLE}\n"),
        Question::BareVersion => format!("{}\n", wavesmith::LLVM_VERSION),
    })
}

fn real_compiler(invocation: &Invocation<'_>) -> Option<InstalledProgram> {
    match env::var_os(REAL_COMPILER).filter(|named| !named.is_empty()) {
        Some(named) => {
            InstalledProgram::at(&named).or_else(|| InstalledProgram::find(named.to_str()?))
        }
        None => invocation.original(),
    }
}
