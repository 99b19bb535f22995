//! Doing a job that is ours.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use wavesmith::Target;
use wavesmith::asm::{self, Assembly};

use super::dependencies;
use super::flags::{InputKind, Job};
use crate::drop_ins::{Attempt, ld_lld, llvm_settings};
use crate::failure::{Failure, Outcome, warn};
use crate::{files, target_flags, workers};

impl Job {
    /// Does the job, unless the link turns out to need the real linker.
    pub fn run(&self) -> Outcome<Attempt> {
        if self.inputs.is_empty() {
            return Err(Failure::input("no input files"));
        }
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
        self.report_unused_arguments(&sources)?;
        let assemblies = self.assemble(&sources)?;
        if !self.assemble_only {
            return self.link(&sources, assemblies);
        }
        let output_of = |source: &&Path| {
            let named = self.output.clone();
            named.unwrap_or_else(|| files::named_after(source, "o"))
        };
        let outputs = Vec::from_iter(sources.iter().map(output_of));
        let rules = outputs
            .iter()
            .filter_map(|output| self.dependencies.file_for(output));
        files::check_outputs(outputs.iter().cloned().chain(rules))?;
        for ((&source, assembly), output) in sources.iter().zip(assemblies).zip(&outputs) {
            files::print_beside(output, &assembly.printed)?;
            let included = &assembly.included_files;
            dependencies::write(&self.dependencies, output, &[source], included)?;
            files::write(output, &assembly.object)?;
        }
        Ok(Attempt::Done)
    }

    /// Whether `-mcpu` names something that we do not know.
    pub fn has_an_unknown_gpu(&self) -> bool {
        let is_unknown = |id: &str| id != target_flags::NATIVE && id.parse::<Target>().is_err();
        self.gpu_name().is_some_and(is_unknown)
    }

    pub fn gpu_name(&self) -> Option<&str> {
        self.cpu.as_deref().or(self.arch.as_deref())
    }

    fn report_unused_arguments(&self, sources: &[&Path]) -> Outcome {
        if self.warnings.no_warnings || self.quiet_about_unused {
            return Ok(());
        }
        // clang takes a compiler's flags quietly if it only links.
        let for_compiler = self.unused.iter().filter(|_| !sources.is_empty());
        let inputs = self.inputs.iter();
        let not_linked =
            inputs.filter(|input| self.assemble_only && input.kind == InputKind::ForLinker);
        let not_linked = not_linked.map(|input| input.word.to_string_lossy());
        for argument in for_compiler.map(Into::into).chain(not_linked) {
            let message = format!("argument unused: `{argument}`");
            if self.unused_is_error {
                return Err(Failure::input(message + ", and -Werror is given"));
            }
            warn(message);
        }
        Ok(())
    }

    fn assemble(&self, sources: &[&Path]) -> Outcome<Vec<Assembly>> {
        let target = match self.gpu_name() {
            Some(target_flags::NATIVE) => Some(target_flags::native_target()?),
            id => id.map(str::parse).transpose()?,
        };
        // A job with sources and no GPU is not ours.
        let Some(target) = target.filter(|_| !sources.is_empty()) else {
            return Ok(Vec::new());
        };
        let options = self.assembler_options(target)?;
        workers::map(sources, None, |source| {
            let text = files::read_within(source, &options.limits)?;
            self.warnings.assemble(source, &text, options.clone())
        })
    }

    fn assembler_options(&self, target: Target) -> Outcome<asm::Options> {
        let wave64 = self.wave64.then(|| "+wavefrontsize64".to_owned());
        let features = [wave64.as_slice(), &self.features].concat();
        let version = self.forced_code_object_version.as_ref();
        let version = version.or(self.code_object_version.as_ref()).map(|text| {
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
        options.debug.compilation_directory = self.compilation_folder.clone().map(PathBuf::from);
        for map in &self.prefix_maps {
            let refusal = || Failure::input(format!("a prefix map is OLD=NEW, not `{map}`"));
            let (old, new) = map.split_once('=').ok_or_else(refusal)?;
            options.debug.prefix_map.push((old.into(), new.into()));
        }
        Ok(options)
    }

    /// Links as ld.lld would with the command line that clang gives it. The objects stay in
    /// memory, under the names of their sources.
    fn link(&self, sources: &[&Path], assemblies: Vec<Assembly>) -> Outcome<Attempt> {
        let output = self.output.as_deref().unwrap_or(Path::new("a.out"));
        let mut arguments: Vec<OsString> = match self.relocatable {
            true => vec!["-r".into()],
            false => vec!["--no-undefined".into(), "-shared".into()],
        };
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
            files::print_beside(output, &assembly.printed)?;
            included.extend(assembly.included_files);
            objects.push((OsString::from(source), assembly.object));
        }
        let rule = self.dependencies.file_for(output);
        files::check_outputs([output].into_iter().chain(rule.as_deref()))?;
        match ld_lld::attempt(&arguments, &objects)? {
            // What was read from a pipe cannot be handed over any more.
            Attempt::NotOurs(failure) if !sources.iter().all(|source| source.is_file()) => {
                Err(failure)
            }
            Attempt::Done if !sources.is_empty() => {
                dependencies::write(&self.dependencies, output, sources, &included)?;
                Ok(Attempt::Done)
            }
            attempt => Ok(attempt),
        }
    }
}
