//! From flags to the options of each step.

use std::ffi::OsString;

use clap_lex::OsStrExt;
use wavesmith_base::{Limits, Severity};
use wavesmith_isa::target::triple;
use wavesmith_obj::{bundle, link};

use super::{ClangFlags, Error, InputName, LinkerFlags, expand_response_files};
use crate::{
    Diagnostic, Diagnostics, Gpu, Target, TargetError, asm, check, declared_target, toolchain,
};

/// The `-mcpu` that stands for this machine's GPU.
pub const NATIVE: &str = "native";

/// What becomes of warnings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Warnings {
    /// Whether they are left out.
    pub silent: bool,
    /// Whether they are errors.
    pub fatal: bool,
}

impl Warnings {
    /// What is left of `diagnostics`.
    pub fn apply_to(self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Diagnostics {
        let all = diagnostics.into_iter();
        let mut kept: Diagnostics = all.filter(|one| one.is_error() || !self.silent).collect();
        if self.fatal {
            kept.iter_mut()
                .for_each(|one| one.severity = Severity::Error);
        }
        kept
    }

    /// The same, as a failure if one counts as an error.
    pub fn accept(
        self,
        diagnostics: impl IntoIterator<Item = Diagnostic>,
    ) -> Result<Diagnostics, Diagnostics> {
        match self.apply_to(diagnostics) {
            kept if kept.has_errors() => Err(kept),
            kept => Ok(kept),
        }
    }
}

impl ClangFlags {
    /// What `-mcpu` or `-march` says, or else the triple, as `amdgpu9.42-amd-amdhsa` does.
    pub fn gpu_name(&self) -> Option<&str> {
        let by_triple = || triple::gpu_of(self.architecture()).map(Gpu::name);
        self.cpu
            .as_deref()
            .or(self.arch.as_deref())
            .or_else(by_triple)
    }

    fn architecture(&self) -> &str {
        let triple = self.triple.as_deref().unwrap_or_default();
        triple.split_once('-').map_or(triple, |(first, _)| first)
    }

    /// The GPU that the flags name, or else that of `name`: a target id, with or without the triple.
    pub fn gpu(&self, name: Option<&str>) -> Result<Option<Target>, Error> {
        Ok(match self.gpu_name() {
            Some(NATIVE) => Some(toolchain::native_target().map_err(Error::bad_target)?),
            Some(id) => Some(id.parse()?),
            None => name.map(Target::from_isa_name).transpose()?,
        })
    }

    /// `gpu` with the features and the code object version that the flags give.
    pub fn target(&self, gpu: Target) -> Result<Target, Error> {
        if !triple::covers(self.architecture(), gpu.gpu) {
            return Err(TargetError::Architecture(self.architecture().into(), gpu.gpu).into());
        }
        let wave64 = self.wave64.then(|| "+wavefrontsize64".to_owned());
        let target = gpu.with_features(&[wave64.as_slice(), &self.features].concat().join(","))?;
        let forced = self.forced_code_object_version.as_ref();
        let Some(text) = forced.or(self.code_object_version.as_ref()) else {
            return Ok(target);
        };
        let refusal = |_| {
            Error::new(format!(
                "the code object version is 4, 5 or 6, not `{text}`"
            ))
        };
        Ok(target.with_code_object_version(text.parse().map_err(refusal)?)?)
    }

    /// How to assemble for `gpu`, which [`target`](ClangFlags::target) is applied to.
    pub fn assembler(&self, gpu: Target) -> Result<asm::Options, Error> {
        let mut options = asm::Options::new(self.target(gpu)?);
        options.include_directories = self.include_folders.clone();
        options.limits = self.limits()?;
        for text in &self.definitions {
            options
                .definitions
                .push(parse_definition(text).map_err(Error::new)?);
        }
        let debug = &mut options.debug;
        debug.generate = self.debug;
        debug.version = self
            .dwarf_version
            .or(self.default_dwarf_version)
            .unwrap_or(debug.version);
        debug.compilation_directory = self.compilation_folder.clone();
        for map in &self.prefix_maps {
            let refusal =
                || Error::new(format!("a prefix map is OLD=NEW, not `{}`", map.display()));
            let (old, new) = map.split_once("=").ok_or_else(refusal)?;
            debug.prefix_map.push((old.into(), new.into()));
        }
        Ok(options)
    }

    /// How to assemble `source` for the [`gpu`](ClangFlags::gpu) of `name`, or else for that of its
    /// `.amdgcn_target` line.
    pub fn assembler_for(&self, name: Option<&str>, source: &[u8]) -> Result<asm::Options, Error> {
        let missing =
            || Error::bad_target("name a target: the source has no `.amdgcn_target` line");
        self.assembler(match self.gpu(name)? {
            Some(gpu) => gpu,
            None => declared_target(source).ok_or_else(missing)??,
        })
    }

    /// The command line that clang gives ld.lld, but for `-shared` and the output. Sources stand
    /// for their objects.
    pub fn linker_arguments(&self) -> Vec<OsString> {
        let mode = if self.relocatable {
            "-r"
        } else {
            "--no-undefined"
        };
        let limits = self
            .limits
            .iter()
            .map(|setting| format!("--limit={setting}").into());
        let inputs = self.inputs.iter().map(|input| input.word.clone());
        [mode.into()]
            .into_iter()
            .chain(limits)
            .chain(inputs)
            .collect()
    }

    /// How to link in process.
    pub fn linker(&self) -> Result<link::Options, Error> {
        let flags =
            LinkerFlags::parse(&expand_response_files(&self.linker_arguments())?.arguments)?;
        let file = flags.inputs.first().map(|input| match &input.name {
            InputName::File(path) => path.display().to_string(),
            InputName::Library(name) => format!("-l{}", name.display()),
        });
        match (flags.unsupported, file) {
            (Some(flag), _) => Err(Error::unknown_flag(flag)),
            (_, Some(file)) => Err(Error::new(format!(
                "a link in process takes only the inputs that it is given, not `{file}`"
            ))),
            _ => Ok(flags.options),
        }
    }

    /// How to bundle.
    pub fn bundler(&self) -> Result<bundle::Options, Error> {
        let mut options = self.bundler.clone();
        options.limits = self.limits()?;
        Ok(options)
    }

    /// How to check.
    pub fn checker(&self) -> check::Options {
        let mut options = self.checker.clone();
        options.warnings = !self.warnings.silent;
        options
    }

    /// The limits that `--limit` gives.
    pub fn limits(&self) -> Result<Limits, Error> {
        let mut limits = Limits::default();
        for setting in &self.limits {
            limits.apply(setting).map_err(Error::new)?;
        }
        Ok(limits)
    }
}

/// Whether `triple` is the one that wavesmith builds for. Tensile links with the misspelling.
pub fn is_our_triple(text: &str) -> bool {
    match text.split('-').collect::<Vec<_>>()[..] {
        [first, "amdhsa"] | [first, "amd" | "unknown" | "", "amdhsa", ..] => {
            triple::is_ours(first) || first == "amdcgn"
        }
        _ => false,
    }
}

/// Reads the `NAME=VALUE` of `-defsym`.
pub fn parse_definition(text: &str) -> Result<(String, i64), String> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let definition = parts.and_then(|(name, value)| Some((name.to_owned(), parse_integer(value)?)));
    definition.ok_or_else(|| format!("-defsym takes NAME=INTEGER, not `{text}`"))
}

/// Reads an integer as LLVM's command lines do: `0x`, `0b`, `0o` and a leading `0` give the base.
pub fn parse_integer(text: &str) -> Option<i64> {
    let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', b'o', ..] => (8, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    (sign * i128::from(magnitude)).try_into().ok()
}
