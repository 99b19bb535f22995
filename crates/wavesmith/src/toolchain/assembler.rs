//! Assembly files to objects.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use wavesmith_base::{InputFile, write_output};
use wavesmith_isa::target::TRIPLE;

use super::{Error, Version, program};
use crate::{Target, TargetError, WaveSize, asm};

/// Assembles a file into an object. It does so in process, unless it has a launcher.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assembler {
    /// The clang, or wavesmith's stand-in for it, that the launcher is given to run.
    pub program: PathBuf,
    /// 4, 5 or 6.
    pub code_object_version: u32,
    /// Whether to write DWARF line tables.
    pub debug: bool,
    /// More features, such as `+real-true16`.
    pub features: Vec<String>,
    /// A command to assemble through. At first, that of `Tensile_ASM_COMPILER_LAUNCHER`.
    pub launcher: Vec<OsString>,
}

impl Assembler {
    /// An assembler for this code object version.
    pub fn new(code_object_version: u32) -> Assembler {
        Assembler {
            program: "amdclang++".into(),
            code_object_version,
            debug: false,
            features: Vec::new(),
            launcher: program::launcher_from("Tensile_ASM_COMPILER_LAUNCHER"),
        }
    }

    /// The version of LLVM whose objects it writes.
    pub fn version(&self) -> Version {
        Version::built_in()
    }

    /// Assembles `source` for the target id `target`, and gives what `.print` asked for and the
    /// warnings.
    ///
    /// As with clang, a GPU that has only one wave size uses that, whatever `wave_size` is.
    pub fn assemble(
        &self,
        target: &str,
        wave_size: WaveSize,
        source: &Path,
        output: &Path,
    ) -> Result<String, Error> {
        let command = self.command(target, wave_size, source, output);
        if !self.launcher.is_empty() {
            let printed = program::run(&mut program::command_of(&command))?;
            return Ok(printed.stdout + &printed.stderr);
        }
        let target = self
            .target(target, wave_size)
            .map_err(|cause| Error::new(&command, cause))?;
        self.assemble_in_process(target, source, output)
            .map_err(|cause| Error::new(&command, cause))
    }

    fn assemble_in_process(
        &self,
        target: Target,
        source: &Path,
        output: &Path,
    ) -> Result<String, Box<dyn std::error::Error>> {
        let mut options = asm::Options::new(target);
        options.debug.generate = self.debug;
        let text = InputFile::read(source, &options.limits)?;
        let assembly = asm::assemble(&source.to_string_lossy(), &text, &options)?;
        write_output(output, &assembly.object)
            .map_err(|cause| format!("cannot write {}: {cause}", output.display()))?;
        Ok(
            String::from_utf8_lossy(&assembly.printed).into_owned()
                + &assembly.warnings.to_string(),
        )
    }

    fn target(&self, id: &str, wave_size: WaveSize) -> Result<Target, TargetError> {
        let wave64 = (wave_size == WaveSize::Wave64).then_some("+wavefrontsize64");
        let features: Vec<_> = wave64
            .into_iter()
            .chain(self.features.iter().map(String::as_str))
            .collect();
        id.parse::<Target>()?
            .with_features(&features.join(","))?
            .with_code_object_version(self.code_object_version)
    }

    fn command(
        &self,
        id: &str,
        wave_size: WaveSize,
        source: &Path,
        output: &Path,
    ) -> Vec<OsString> {
        let version = format!("-mcode-object-version={}", self.code_object_version);
        let cpu = format!("-mcpu={id}");
        let mut flags = vec!["-x", "assembler", "-target", TRIPLE, &version, &cpu];
        flags.push(match wave_size {
            WaveSize::Wave32 => "-mno-wavefrontsize64",
            WaveSize::Wave64 => "-mwavefrontsize64",
        });
        for feature in &self.features {
            flags.extend(["-Xclangas", "-target-feature", "-Xclangas", feature]);
        }
        flags.extend(self.debug.then_some("-g"));

        let mut words = self.launcher.clone();
        words.push(self.program.clone().into());
        words.extend(flags.into_iter().map(OsString::from));
        words.extend(["-c".into(), source.into(), "-o".into(), output.into()]);
        words
    }
}
