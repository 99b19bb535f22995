//! Assembly files to objects.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use wavesmith_base::InputFile;
use wavesmith_isa::target::TRIPLE;

use super::{Error, Version, files, program};
use crate::flags::ClangFlags;
use crate::{WaveSize, asm};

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
        let flags = self.flags(target, wave_size);
        let mut command = self.launcher.clone();
        command.push(self.program.clone().into());
        command.extend(flags.iter().cloned());
        command.extend(["-c".into(), source.into(), "-o".into(), output.into()]);
        if self.launcher.is_empty() {
            return assemble_in_process(&flags, source, output)
                .map_err(|cause| Error::new(&command, cause));
        }
        let printed = program::run(&mut program::command_of(&command))?;
        Ok(printed.stdout + &printed.stderr)
    }

    fn flags(&self, id: &str, wave_size: WaveSize) -> Vec<OsString> {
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
        flags.into_iter().map(OsString::from).collect()
    }
}

fn assemble_in_process(
    flags: &[OsString],
    source: &Path,
    output: &Path,
) -> Result<String, Box<dyn std::error::Error>> {
    let mut options = ClangFlags::parse(flags)?.assembler_for(None, &[])?;
    options.debug.source_path = Some(source.to_owned());
    let text = InputFile::read(source, &options.limits)?;
    let assembly = asm::assemble(&source.to_string_lossy(), &text, &options)?;
    files::keep_inputs([source], output)?;
    files::keep_inputs(&assembly.included_files, output)?;
    files::write(output, &assembly.object)?;
    let printed = String::from_utf8_lossy(&assembly.printed);
    Ok(format!("{printed}{}", assembly.warnings))
}
