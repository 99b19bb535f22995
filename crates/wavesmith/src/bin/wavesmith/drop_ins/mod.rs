//! Stand-ins for other programs, with those programs' own flags.
//!
//! One is chosen by the name that wavesmith is called by, or by the first argument. They read
//! their flags themselves: the grammars are not ours, and a build starts them thousands of times.

use std::ffi::OsString;
use std::path::Path;

use crate::failure::Outcome;
use crate::response_files;

/// One program that wavesmith can stand in for.
pub struct DropIn {
    /// Its name as a subcommand.
    name: &'static str,
    /// The file names that choose it, which `wavesmith links` lays out.
    pub program_names: &'static [&'static str],
    summary: &'static str,
    pub run: fn(&Invocation<'_>) -> Outcome,
}

pub const DROP_INS: &[DropIn] = &[];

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
        response_files::expand(self.raw_arguments)
    }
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

fn named(file_name: &str) -> Option<&'static DropIn> {
    let name = file_name.strip_suffix(".exe").unwrap_or(file_name);
    let name = match name.rsplit_once('-') {
        Some((unversioned, version)) if version.starts_with(char::is_numeric) => unversioned,
        _ => name,
    };
    let chosen = |drop_in: &&DropIn| drop_in.name == name || drop_in.program_names.contains(&name);
    DROP_INS.iter().find(chosen)
}

/// Whether the file at `path` is this very program.
pub fn is_ours(path: &Path) -> bool {
    let program = std::env::current_exe().and_then(std::fs::canonicalize);
    program.is_ok_and(|program| path.canonicalize().is_ok_and(|file| file == program))
}

/// The list of drop-ins for `--help`.
pub fn help() -> String {
    let lines = DROP_INS
        .iter()
        .map(|drop_in| format!("\n  {:23}{}", drop_in.name, drop_in.summary));
    "Drop-ins, which take the original's flags:".to_owned() + &lines.collect::<String>()
}
