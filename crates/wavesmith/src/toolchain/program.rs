//! Finding and running other people's programs.
//!
//! wavesmith stands in for some of them under their own names, so a search may come upon
//! wavesmith itself: as a link, a copy, a wrapper script or behind a compiler cache. Only a link
//! can be told by looking. So each program that is started is noted in its environment, and a
//! wavesmith that finds itself started that way searches on past it.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Error, rocm};

const ALREADY_TRIED: &str = "WAVESMITH_ALREADY_TRIED";

/// Where the releases of ROCm keep their programs.
const ROCM_FOLDERS: [&str; 3] = ["bin", "lib/llvm/bin", "llvm/bin"];

/// A program on this machine that is not wavesmith.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstalledProgram(PathBuf);

impl InstalledProgram {
    /// The first program called `name` on `PATH`, or else in the ROCm installation.
    pub fn find(name: &str) -> Option<InstalledProgram> {
        InstalledProgram::on_path(name).or_else(|| {
            let root = rocm::rocm_root()?;
            InstalledProgram::in_folders(name, ROCM_FOLDERS.map(|bin| root.join(bin)))
        })
    }

    /// The program at `path`, unless there is none or it leads back to wavesmith.
    pub fn at(path: impl Into<PathBuf>) -> Option<InstalledProgram> {
        let path = std::path::absolute(path.into()).ok()?;
        let usable = is_executable(&path) && !is_this_program(&path) && !tried().contains(&path);
        usable.then_some(InstalledProgram(path))
    }

    pub(super) fn on_path(name: &str) -> Option<InstalledProgram> {
        InstalledProgram::in_folders(name, env::split_paths(&env::var_os("PATH")?))
    }

    pub(super) fn in_folders(
        name: &str,
        folders: impl IntoIterator<Item = PathBuf>,
    ) -> Option<InstalledProgram> {
        let file_name = format!("{}{EXE_SUFFIX}", name.trim_end_matches(".exe"));
        let mut folders = folders.into_iter();
        folders.find_map(|folder| InstalledProgram::at(folder.join(&file_name)))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A command that runs it, and that cannot come back to it through wavesmith.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0);
        let tried = tried().into_iter().chain([self.0.clone()]);
        command.env(ALREADY_TRIED, env::join_paths(tried).unwrap_or_default());
        command
    }
}

fn tried() -> Vec<PathBuf> {
    env::var_os(ALREADY_TRIED).map_or(Vec::new(), |list| env::split_paths(&list).collect())
}

fn is_this_program(path: &Path) -> bool {
    let this = env::current_exe().and_then(std::fs::canonicalize);
    this.is_ok_and(|this| path.canonicalize().is_ok_and(|file| file == this))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&file) & 0o111 == 0 {
            return false;
        }
        file.is_file()
    })
}

/// The words of the launcher, such as `ccache`, that the environment `variable` names.
pub(super) fn launcher_from(variable: &str) -> Vec<OsString> {
    let text = env::var(variable).unwrap_or_default();
    // With an open quote it stays one word, and the attempt to run that names it.
    let words = shlex::split(&text).unwrap_or_else(|| vec![text]);
    words.into_iter().map(OsString::from).collect()
}

/// A command from its words, the program first.
pub(super) fn command_of(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// What a program printed.
pub(super) struct Printed {
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` to a successful end.
pub(super) fn run(command: &mut Command) -> Result<Printed, Error> {
    let finished = command.stdin(Stdio::null()).output();
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let finished = match finished {
        Ok(finished) => finished,
        Err(cause) => return Err(Error::new(words, format!("cannot start it: {cause}"))),
    };
    let [stdout, stderr] = [finished.stdout, finished.stderr]
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match finished.status {
        status if status.success() => Ok(Printed { stdout, stderr }),
        status => Err(Error::new(words, format!("{stdout}{stderr}{status}"))),
    }
}
