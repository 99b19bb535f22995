//! `wavesmith links`

#[cfg(not(unix))]
use std::fs::hard_link as link;
use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::unix::fs::symlink as link;
use std::path::{Path, PathBuf};

use crate::drop_ins::DROP_INS;
use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where the links go; it is made if need be. Put it first on PATH
    folder: PathBuf,
}

pub fn run(arguments: Arguments) -> Outcome {
    let program = std::env::current_exe()?.canonicalize()?;
    let folder = &arguments.folder;
    let cannot_make = |path: &Path, cause: io::Error| {
        Failure::input(format!("cannot make {}: {cause}", path.display()))
    };
    let names = DROP_INS.iter().flat_map(|drop_in| drop_in.program_names);
    let paths = names.map(|name| folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX)));
    let is_ours = |path: &Path| path.canonicalize().is_ok_and(|file| file == program);
    let missing: Vec<_> = paths.filter(|path| !is_ours(path)).collect();
    // Look before making any, so that a real toolchain's folder is never left half ours.
    if let Some(taken) = missing.iter().find(|path| is_taken(path)) {
        return Err(cannot_make(taken, ErrorKind::AlreadyExists.into()));
    }
    std::fs::create_dir_all(folder).map_err(|cause| cannot_make(folder, cause))?;
    for path in missing {
        if path.is_symlink() {
            std::fs::remove_file(&path).map_err(|cause| cannot_make(&path, cause))?;
        }
        link(&program, &path).map_err(|cause| cannot_make(&path, cause))?;
        files::print(format!("{}\n", path.display()))?;
    }
    Ok(())
}

/// Whether something stands at `path` other than a link to another wavesmith, such as one that has
/// since been moved.
fn is_taken(path: &Path) -> bool {
    match path.read_link() {
        Ok(target) => target.file_name().is_none_or(|name| name != "wavesmith"),
        Err(_) => path.exists(),
    }
}
