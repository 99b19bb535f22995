//! The ROCm installation and its version.

use std::env;
use std::path::PathBuf;

use super::program::{self, InstalledProgram};
use super::{Error, Version};

const VERSION_SETTING: &str = "WAVESMITH_ROCM_VERSION";

/// The folder of the ROCm installation: by `ROCM_PATH` or `HIP_PATH`, by the `hipconfig` on
/// `PATH`, or `/opt/rocm`.
pub fn rocm_root() -> Option<PathBuf> {
    let around_hipconfig = || {
        let program = InstalledProgram::on_path("hipconfig")?;
        Some(
            program
                .path()
                .canonicalize()
                .ok()?
                .ancestors()
                .nth(2)?
                .into(),
        )
    };
    let named = ["ROCM_PATH", "HIP_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    named
        .map(PathBuf::from)
        .chain(std::iter::once_with(around_hipconfig).flatten())
        .chain([PathBuf::from("/opt/rocm")])
        .find(|root| root.is_dir())
}

/// What `hipconfig --version` prints, such as `6.4.43482-0f2d60242`; [`Version::parse`] reads it.
///
/// The environment variable `WAVESMITH_ROCM_VERSION` takes the place of an installation. There is
/// no default, since Tensile generates other code for other versions.
pub fn hip_version() -> Result<String, Error> {
    let failure = |message: String| Error::new(["hipconfig", "--version"], message);
    let setting = env::var(VERSION_SETTING).unwrap_or_default();
    let (source, text) = if setting.is_empty() {
        let hipconfig = installed_hipconfig().ok_or_else(|| {
            failure(format!(
                "ROCm is not installed; set {VERSION_SETTING} to the version to build for, \
                 such as 6.4.43482"
            ))
        })?;
        let printed = program::run(hipconfig.command().arg("--version"))?;
        ("hipconfig", printed.stdout)
    } else {
        (VERSION_SETTING, setting)
    };
    let text = text.trim();
    // Tensile unpacks exactly three numbers.
    let numbers = text.split('-').next().unwrap_or(text).split('.').count();
    match Version::parse(text) {
        Some(_) if numbers >= 3 => Ok(text.to_owned()),
        Some(version) => Ok(version.to_string()),
        None => Err(failure(format!(
            "{source} gives `{text}`, not a version such as 6.4.43482"
        ))),
    }
}

fn installed_hipconfig() -> Option<InstalledProgram> {
    InstalledProgram::in_folders("hipconfig", rocm_root().map(|root| root.join("bin")))
        .or_else(|| InstalledProgram::on_path("hipconfig"))
}
