//! Objects and archives to a code object, in process.

use std::ffi::OsString;
use std::path::Path;

use wavesmith_base::{Diagnostic, Diagnostics, InputFile, OutputFile};
use wavesmith_obj::link::{self, BuildId, Input, Options};

use super::{Error, Version, files};

/// Links files, as `clang --target=amdgcn-amd-amdhsa` does through ld.lld.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Linker {
    /// How to link.
    pub options: Options,
}

impl Linker {
    /// A linker that stamps its output with this kind of build id.
    pub fn new(build_id: BuildId) -> Linker {
        let mut linker = Linker::default();
        linker.options.build_id = build_id;
        linker
    }

    /// The version of ld.lld whose output it matches.
    pub fn version(&self) -> Version {
        Version::built_in()
    }

    /// Links `inputs` into `output`, and gives the warnings. On failure an old `output` stays.
    pub fn link(&self, inputs: &[impl AsRef<Path>], output: &Path) -> Result<String, Error> {
        let inputs: Vec<&Path> = inputs.iter().map(AsRef::as_ref).collect();
        self.try_link(&inputs, output)
            .map_err(|diagnostics| Error::new(self.command(&inputs, output), diagnostics))
    }

    fn try_link(&self, paths: &[&Path], output: &Path) -> Result<String, Diagnostics> {
        files::keep_inputs(paths, output)?;
        let read = |path: &&Path| {
            Ok((
                path.display().to_string(),
                InputFile::read(path, &self.options.limits)?,
            ))
        };
        let contents = paths
            .iter()
            .map(read)
            .collect::<Result<Vec<_>, Diagnostic>>()?;
        let inputs: Vec<Input> = contents
            .iter()
            .map(|(name, bytes)| Input::new(name, bytes))
            .collect();
        let linked = link::link(&inputs, &self.options)?;
        let file = OutputFile::create_executable(output);
        files::write_with(output, file, |file| linked.write_to(file))?;
        Ok(linked
            .warnings()
            .iter()
            .map(|warning| format!("{warning}\n"))
            .collect())
    }

    fn command(&self, inputs: &[&Path], output: &Path) -> Vec<OsString> {
        let options = &self.options;
        let build_id = format!("--build-id={}", options.build_id);
        let flags = [
            (options.relocatable, "-r"),
            (options.gc_sections, "--gc-sections"),
            (options.allow_undefined, "--allow-undefined"),
            (options.build_id != BuildId::None, &build_id),
        ];
        let flags = flags
            .into_iter()
            .filter_map(|(given, flag)| given.then_some(flag));
        let words = ["wavesmith", "link"]
            .into_iter()
            .chain(flags)
            .map(OsString::from);
        words
            .chain(inputs.iter().map(OsString::from))
            .chain(["-o".into(), output.into()])
            .collect()
    }
}
