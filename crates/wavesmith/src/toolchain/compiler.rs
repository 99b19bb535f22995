//! HIP C++ to device code, through an installed clang.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Error, Version, program};

const ALWAYS: &[&str] = &[
    "-D__HIP_HCC_COMPAT_MODE__=1",
    "--offload-device-only",
    "-x",
    "hip",
    "-O3",
    "-std=c++17",
];
const WITH_SANITIZER: &[&str] = &["-fsanitize=address", "-shared-libasan", "-fuse-ld=lld"];
const ON_WINDOWS: &[&str] = &[
    "-fms-extensions",
    "-fms-compatibility",
    "-fPIC",
    "-Wno-deprecated-declarations",
];

/// Compiles the device side of HIP C++ into a bundle with a code object for each target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compiler {
    /// The clang to run, such as `amdclang++`.
    pub program: PathBuf,
    /// The kind of build id, as `--build-id` takes it.
    pub build_id_kind: String,
    /// Whether to build with the address sanitizer.
    pub address_sanitizer: bool,
    /// Whether clang keeps its intermediate files.
    pub save_temps: bool,
    /// More flags, such as `-nogpuinc`.
    pub extra_arguments: Vec<OsString>,
    /// A command to run clang through. At first, that of `Tensile_CXX_COMPILER_LAUNCHER`.
    pub launcher: Vec<OsString>,
}

impl Compiler {
    /// A compiler that runs `program`.
    pub fn new(program: impl Into<PathBuf>, build_id_kind: impl Into<String>) -> Compiler {
        Compiler {
            program: program.into(),
            build_id_kind: build_id_kind.into(),
            address_sanitizer: false,
            save_temps: false,
            extra_arguments: Vec::new(),
            launcher: program::launcher_from("Tensile_CXX_COMPILER_LAUNCHER"),
        }
    }

    /// The version that the program gives for itself.
    pub fn version(&self) -> Result<Version, Error> {
        let words = [self.program.clone().into(), "--version".into()];
        let printed = program::run(&mut program::command_of(&words))?.stdout;
        let mut after_word = printed.split("version").skip(1);
        after_word
            .find_map(|text| Version::parse(text.trim_start()))
            .ok_or_else(|| Error::new(words, format!("it names no version:\n{printed}")))
    }

    /// Compiles `source` for each of the target ids `targets`, and gives clang's warnings.
    pub fn compile(
        &self,
        include_folder: &Path,
        targets: &[impl AsRef<str>],
        source: &Path,
        output: &Path,
    ) -> Result<String, Error> {
        Compiler::compile_with(
            self.default_arguments(),
            include_folder,
            targets,
            source,
            output,
        )
    }

    /// How every command starts: the launcher, the program and its flags.
    pub fn default_arguments(&self) -> Vec<OsString> {
        let program = vec![self.program.clone().into()];
        [self.launcher.clone(), program, self.flags(cfg!(windows))].concat()
    }

    /// Like [`compile`](Compiler::compile), by a command that starts with `words`.
    pub fn compile_with(
        mut words: Vec<OsString>,
        include_folder: &Path,
        targets: &[impl AsRef<str>],
        source: &Path,
        output: &Path,
    ) -> Result<String, Error> {
        words.extend(["-I".into(), include_folder.into()]);
        for target in targets {
            words.push(format!("--offload-arch={}", target.as_ref()).into());
        }
        words.extend([source.into(), "-c".into(), "-o".into(), output.into()]);
        if targets.is_empty() {
            // clang would quietly pick a GPU of its own.
            return Err(Error::new(words, "no target is named"));
        }
        Ok(program::run(&mut program::command_of(&words))?.stderr)
    }

    fn flags(&self, on_windows: bool) -> Vec<OsString> {
        let build_id = format!("--build-id={}", self.build_id_kind);
        let mut flags = [ALWAYS, &["-Xoffload-linker", &build_id]].concat();
        if self.address_sanitizer {
            flags.extend(WITH_SANITIZER);
        }
        if self.save_temps {
            flags.push("--save-temps");
        }
        let rocm_path = std::env::var("ROCM_PATH").map(|root| format!("--rocm-path={root}"));
        if on_windows {
            flags.extend(ON_WINDOWS);
            flags.extend(rocm_path.as_deref());
        }
        let flags = flags.into_iter().map(OsString::from);
        flags.chain(self.extra_arguments.iter().cloned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_windows_gets_the_microsoft_flags() {
        let compiler = Compiler::new("clang++", "sha1");
        assert!(compiler.flags(true).contains(&"-fms-extensions".into()));
        assert!(!compiler.flags(false).contains(&"-fms-extensions".into()));
    }
}
