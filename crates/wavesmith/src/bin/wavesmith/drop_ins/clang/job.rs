//! Doing a job that is ours.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use wavesmith::Target;
use wavesmith::asm::{self, Assembly};

use super::dependencies;
use super::flags::{InputKind, Job};
use crate::drop_ins::{ld_lld, llvm_settings};
use crate::failure::{Failure, Outcome, warn};
use crate::{files, target_flags, workers};

impl Job {
    pub fn run(&self) -> Outcome {
        if self.inputs.is_empty() {
            return Err(Failure::input("no input files"));
        }
        self.warn_of_unused_arguments();
        let sources = self
            .inputs
            .iter()
            .filter(|input| input.kind != InputKind::ForLinker);
        let sources: Vec<_> = sources.map(|input| Path::new(&input.word)).collect();
        if self.assemble_only && self.output.is_some() && sources.len() > 1 {
            return Err(Failure::input(
                "-c with -o takes one source, since it writes one object",
            ));
        }
        let assemblies = self.assemble(&sources)?;
        if !self.assemble_only {
            return self.link(&sources, assemblies);
        }
        for (&source, assembly) in sources.iter().zip(assemblies) {
            let output = self
                .output
                .clone()
                .unwrap_or_else(|| files::named_after(source, "o"));
            dependencies::write(
                &self.dependencies,
                &output,
                &[source],
                &assembly.included_files,
            )?;
            files::write(&output, &assembly.object)?;
        }
        Ok(())
    }

    /// Whether `-mcpu` is missing where it is needed, or names something that we do not know.
    pub fn lacks_a_known_gpu(&self) -> bool {
        match self.gpu_name() {
            Some(id) => id != target_flags::NATIVE && id.parse::<Target>().is_err(),
            None => self
                .inputs
                .iter()
                .any(|input| input.kind != InputKind::ForLinker),
        }
    }

    fn gpu_name(&self) -> Option<&str> {
        self.cpu.as_deref().or(self.arch.as_deref())
    }

    fn warn_of_unused_arguments(&self) {
        if self.warnings.no_warnings || self.quiet_about_unused {
            return;
        }
        let inputs = self.inputs.iter();
        let not_linked =
            inputs.filter(|input| self.assemble_only && input.kind == InputKind::ForLinker);
        let not_linked = not_linked.map(|input| input.word.to_string_lossy());
        for argument in self.unused.iter().map(Into::into).chain(not_linked) {
            warn(format!("argument unused: `{argument}`"));
        }
    }

    fn assemble(&self, sources: &[&Path]) -> Outcome<Vec<Assembly>> {
        let target = match self.gpu_name() {
            Some(target_flags::NATIVE) => Some(target_flags::native_target()?),
            id => id.map(str::parse).transpose()?,
        };
        if sources.is_empty() {
            return Ok(Vec::new());
        }
        let target = target.ok_or_else(|| Failure::input("name the GPU, as in -mcpu=gfx942"))?;
        let options = self.assembler_options(target)?;
        workers::map(sources, None, |source| {
            let text = files::read_within(source, &options.limits)?;
            self.warnings
                .assemble(&files::input_name(source), &text, &options)
        })
    }

    fn assembler_options(&self, target: Target) -> Outcome<asm::Options> {
        let wave64 = self.wave64.then(|| "+wavefrontsize64".to_owned());
        let features = [wave64.as_slice(), &self.features].concat();
        let version = self.code_object_version.as_deref().map(|text| {
            let refusal = || format!("the code object version is 4, 5 or 6, not `{text}`");
            text.parse().map_err(|_| Failure::input(refusal()))
        });
        let mut options = llvm_settings::assembler_options(
            target,
            &features,
            version.transpose()?,
            &self.definitions,
        )?;
        options.include_directories = self.include_folders.clone();
        options.limits = llvm_settings::limits(&self.limits)?;
        options.debug.generate = self.debug;
        options.debug.version = self.dwarf_version.unwrap_or(options.debug.version);
        options.debug.compilation_directory = self.compilation_folder.clone();
        for map in &self.prefix_maps {
            let refusal = || Failure::input(format!("a prefix map is OLD=NEW, not `{map}`"));
            let (old, new) = map.split_once('=').ok_or_else(refusal)?;
            options.debug.prefix_map.push((old.into(), new.into()));
        }
        Ok(options)
    }

    /// Links as ld.lld would with the command line that clang gives it. The objects stay in
    /// memory, under the names of their sources.
    fn link(&self, sources: &[&Path], assemblies: Vec<Assembly>) -> Outcome {
        let output = self.output.as_deref().unwrap_or(Path::new("a.out"));
        let mut arguments: Vec<OsString> = Vec::new();
        if !self.inputs.iter().any(|input| input.word == "-r") {
            arguments.extend(["--no-undefined".into(), "-shared".into()]);
        }
        arguments.extend(
            self.limits
                .iter()
                .map(|setting| format!("--limit={setting}").into()),
        );
        arguments.extend(self.inputs.iter().map(|input| input.word.clone()));
        arguments.extend(["-o".into(), output.into()]);

        let mut included: Vec<PathBuf> = Vec::new();
        let mut objects = Vec::new();
        for (&source, assembly) in sources.iter().zip(assemblies) {
            included.extend(assembly.included_files);
            objects.push((OsString::from(source), assembly.object));
        }
        ld_lld::link(&arguments, &objects)?;
        if sources.is_empty() {
            return Ok(());
        }
        dependencies::write(&self.dependencies, output, sources, &included)
    }
}
