//! Stand-ins for other programs, with those programs' own flags.
//!
//! One is chosen by the name that wavesmith is called by, or by the first argument. They read
//! their flags themselves: the grammars are not ours, and a build starts them thousands of times.

mod amdgpu_arch;
mod bundler;
mod clang;
mod hipconfig;
mod hsailasm;
mod launch;
mod ld_lld;
mod llvm_mc;
mod llvm_settings;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use wavesmith::toolchain::{InstalledProgram, Version};

use crate::failure::{Failure, Outcome};
use crate::files;

/// One program that wavesmith can stand in for.
pub struct DropIn {
    /// Its name as a subcommand.
    name: &'static str,
    /// The file names that choose it, which `wavesmith links` lays out.
    pub program_names: &'static [&'static str],
    summary: &'static str,
    run: fn(&Invocation<'_>) -> Outcome,
}

impl DropIn {
    /// Does the job. The originals know no status for bad usage, and `launch` has no original.
    pub fn start(&self, invocation: &Invocation<'_>) -> Outcome {
        let outcome = (self.run)(invocation);
        match self.program_names {
            [] => outcome,
            _ => outcome.map_err(Failure::into_bad_input),
        }
    }
}

pub const DROP_INS: &[DropIn] = &[
    DropIn {
        name: "clang",
        program_names: &["clang", "clang++", "amdclang", "amdclang++"],
        summary: "Assemble and link; other jobs go to the real compiler",
        run: clang::run,
    },
    DropIn {
        name: "launch",
        program_names: &[],
        summary: "The same as a compiler launcher: launch COMPILER ARGUMENTS",
        run: launch::run,
    },
    DropIn {
        name: "llvm-mc",
        program_names: &["llvm-mc"],
        summary: "Assemble, show encodings, disassemble",
        run: llvm_mc::run,
    },
    DropIn {
        name: "ld.lld",
        program_names: &["ld.lld"],
        summary: "Link AMD GPU objects",
        run: ld_lld::run,
    },
    DropIn {
        name: "clang-offload-bundler",
        program_names: &["clang-offload-bundler"],
        summary: "Pack, list and unpack offload bundles",
        run: bundler::run,
    },
    DropIn {
        name: "HSAILasm",
        program_names: &["HSAILasm"],
        summary: "Assemble and disassemble HSAIL",
        run: hsailasm::run,
    },
    DropIn {
        name: "hipconfig",
        program_names: &["hipconfig"],
        summary: "Print the version of ROCm",
        run: hipconfig::run,
    },
    DropIn {
        name: "amdgpu-arch",
        program_names: &["amdgpu-arch"],
        summary: "Print the GPUs of this machine",
        run: amdgpu_arch::run,
    },
];

/// How a drop-in was called.
pub struct Invocation<'a> {
    /// The name that chose it, such as `amdclang++` or `clang-22`.
    pub name: &'a str,
    /// The arguments after that name, as they were given.
    pub raw_arguments: &'a [OsString],
}

impl Invocation<'_> {
    /// The arguments, with response files expanded.
    pub fn arguments(&self) -> Outcome<Vec<OsString>> {
        Ok(files::expand_response_files(self.raw_arguments)?)
    }

    /// The program that we stand in for: one of the same name, or else LLVM's own under the name
    /// that distributions give the version we match, or under its plain name.
    pub fn original(&self) -> Option<InstalledProgram> {
        let plain = without_version(self.name).replace("amdclang", "clang");
        let versioned = format!("{plain}-{}", Version::built_in().major);
        let mut names = [self.name, &versioned, &plain].into_iter();
        names.find_map(InstalledProgram::find)
    }

    /// Leaves the job to the original program, or ends with `failure` if there is none.
    pub fn hand_over(&self, failure: Failure) -> Outcome {
        let original = self.original().ok_or(failure)?;
        hand_over(original.command(), self.raw_arguments)
    }
}

/// What came of a job that was begun.
pub enum Attempt {
    Done,
    /// It needs something that only the original has. This is the error if there is none.
    NotOurs(Failure),
}

/// The drop-in that a command line, the program's name first, asks for.
pub fn choose(arguments: &[OsString]) -> Option<(&'static DropIn, Invocation<'_>)> {
    let mut candidates = arguments.iter().take(2).enumerate();
    candidates.find_map(|(index, word)| {
        let name = Path::new(word).file_name()?.to_str()?;
        let raw_arguments = &arguments[index + 1..];
        let invocation = Invocation {
            name,
            raw_arguments,
        };
        Some((named(name)?, invocation))
    })
}

fn without_version(file_name: &str) -> &str {
    let name = file_name.strip_suffix(".exe").unwrap_or(file_name);
    match name.rsplit_once('-') {
        Some((unversioned, version)) if version.starts_with(char::is_numeric) => unversioned,
        _ => name,
    }
}

fn named(file_name: &str) -> Option<&'static DropIn> {
    let name = without_version(file_name);
    let chosen = |drop_in: &&DropIn| drop_in.name == name || drop_in.program_names.contains(&name);
    DROP_INS.iter().find(chosen)
}

/// The first line of `--version`: scripts take the number after the word "version".
fn version_line(product: &str) -> String {
    let (llvm, ours) = (wavesmith::LLVM_VERSION, wavesmith::VERSION);
    format!("{product} version {llvm} (wavesmith {ours})\n")
}

/// Leaves the job to another program, whose output and exit status become ours.
pub fn hand_over(mut command: Command, arguments: &[OsString]) -> Outcome {
    command.args(arguments);
    #[cfg(unix)]
    let cause = std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    let cause = match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(cause) => cause,
    };
    let program = command.get_program().display();
    Err(Failure::input(format!("cannot run {program}: {cause}")))
}

/// The list of drop-ins for `--help`.
pub fn help() -> String {
    let lines = DROP_INS
        .iter()
        .map(|drop_in| format!("\n  {:23}{}", drop_in.name, drop_in.summary));
    "Drop-ins, which take the original's flags:".to_owned() + &lines.collect::<String>()
}
