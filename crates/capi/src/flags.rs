//! The flags of a job, in clang's spellings: those of our own functions, and comgr's options.

use std::fmt::Display;
use std::path::PathBuf;

use wavesmith::base::Limits;
use wavesmith::obj::bundle::{self, Compression};
use wavesmith::obj::link::{self, Strip};
use wavesmith::{Diagnostic, Diagnostics, Target, asm, check};

/// Flags that only pass the next word on to a part of clang.
const PASSING_ON: [&str; 5] = ["-Xassembler", "-Xclang", "-Xclangas", "-Xlinker", "-mllvm"];

/// Flags that change nothing in what clang assembles or links for a GPU.
const WITHOUT_EFFECT: &str =
    "-c -shared -fPIC -nogpulib -nogpuinc -nostdlib -O0 -O1 -O2 -O3 -Os -Wall";

#[derive(Default)]
pub struct Flags {
    pub link: link::Options,
    pub bundle: bundle::Options,
    pub limits: Limits,
    pub addresses: bool,
    pub check: check::Options,
    gpu: Option<Target>,
    code_object_version: Option<u32>,
    wave64: bool,
    features: Vec<String>,
    include_directories: Vec<PathBuf>,
    definitions: Vec<(String, i64)>,
    debug: bool,
    no_warnings: bool,
}

impl Flags {
    pub fn parse(flags: &[impl AsRef<str>]) -> Result<Flags, Diagnostic> {
        let mut words = flags.iter().flat_map(|flag| unwrap(flag.as_ref()));
        let mut parsed = Flags::default();
        while let Some(word) = words.next() {
            if !parsed.apply_switch(word) {
                parsed
                    .apply_setting(word, &mut words)
                    .map_err(|cause| Diagnostic::error("bad-flag", format!("`{word}`: {cause}")))?;
            }
        }
        (parsed.link.limits, parsed.bundle.limits) = (parsed.limits, parsed.limits);
        parsed.check.warnings = !parsed.no_warnings;
        Ok(parsed)
    }

    fn apply_switch(&mut self, word: &str) -> bool {
        match word {
            "-mwavefrontsize64" | "-mno-wavefrontsize64" => self.wave64 = !word.contains("no-"),
            "-mcumode" => self.features.push("+cumode".into()),
            "-mno-cumode" => self.features.push("-cumode".into()),
            "-g" | "-g0" => self.debug = word == "-g",
            "-w" => self.no_warnings = true,
            "-r" => self.link.relocatable = true,
            "--build-id" => self.link.build_id = link::BuildId::Sha1,
            "--gc-sections" => self.link.gc_sections = true,
            "--allow-undefined" => self.link.allow_undefined = true,
            "--no-undefined" => self.link.allow_undefined = false,
            "--strip-all" | "-s" => self.link.strip = Strip::All,
            "--compress" => self.bundle.compression = Some(Compression::default()),
            "--advise" => self.check.advise = true,
            "--addresses" => self.addresses = true,
            _ => return WITHOUT_EFFECT.split(' ').any(|known| known == word),
        }
        true
    }

    /// Applies a flag that has a value, after `=` or in the next word.
    fn apply_setting<'a>(
        &mut self,
        word: &'a str,
        rest: &mut impl Iterator<Item = &'a str>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let (name, joined) = match (word.strip_prefix("-I"), word.split_once('=')) {
            (Some(folder), _) => ("I", Some(folder).filter(|folder| !folder.is_empty())),
            (_, Some((name, value))) => (name.trim_start_matches('-'), Some(value)),
            _ => (word.trim_start_matches('-'), None),
        };
        let mut value = || joined.or_else(|| rest.next()).ok_or("it needs a value");
        match name {
            "mcpu" => self.gpu = Some(value()?.parse()?),
            "mcode-object-version" | "amdhsa-code-object-version" => {
                self.code_object_version = Some(value()?.parse()?);
            }
            "mattr" | "target-feature" => self.features.push(value()?.into()),
            "I" => self.include_directories.push(value()?.into()),
            "defsym" => self.definitions.push(definition(value()?)?),
            "build-id" => self.link.build_id = value()?.parse()?,
            "bundle-align" => {
                self.bundle.alignment = value()?.parse::<std::num::NonZeroU32>()?.get()
            }
            "allow" => self.check.allowed.push(value()?.into()),
            "limit" => self.limits.apply(value()?)?,
            "x" if value()? == "assembler" => {}
            "target" if value()? == wavesmith::isa::target::TRIPLE => {}
            _ => return Err("this flag is not one that wavesmith knows".into()),
        }
        Ok(())
    }

    /// The target that `-mcpu` or else `name` gives, with the other flags applied.
    pub fn target(&self, name: Option<&str>) -> Result<Option<Target>, Diagnostic> {
        let named = name.map(Target::from_isa_name).transpose();
        let target = self.gpu.or(named.map_err(bad_target)?);
        target.map(|target| self.adjust(target)).transpose()
    }

    /// How to assemble `source`. With no target named, its `.amdgcn_target` line gives one.
    pub fn assembler(&self, name: Option<&str>, source: &[u8]) -> Result<asm::Options, Diagnostic> {
        let target = match self.target(name)? {
            Some(target) => target,
            None => {
                let missing = || bad_target("name a target: the source has no `.amdgcn_target`");
                let declared = wavesmith::declared_target(source).ok_or_else(missing)?;
                self.adjust(declared.map_err(bad_target)?)?
            }
        };
        let mut options = asm::Options::new(target);
        options.include_directories = self.include_directories.clone();
        options.definitions = self.definitions.clone();
        options.debug.generate = self.debug;
        options.limits = self.limits;
        Ok(options)
    }

    /// Those of `diagnostics` that the flags do not silence.
    pub fn wanted(&self, diagnostics: Diagnostics) -> Diagnostics {
        let all = diagnostics.into_iter();
        all.filter(|one| one.is_error() || !self.no_warnings)
            .collect()
    }

    fn adjust(&self, target: Target) -> Result<Target, Diagnostic> {
        let wave64 = self.wave64.then(|| "+wavefrontsize64".to_owned());
        let features = [wave64.as_slice(), &self.features].concat().join(",");
        let version = self
            .code_object_version
            .unwrap_or(target.code_object_version.into());
        target
            .with_features(&features)
            .and_then(|target| target.with_code_object_version(version))
            .map_err(bad_target)
    }
}

/// The words of `flag`, without whatever routes them through clang.
fn unwrap(flag: &str) -> Vec<&str> {
    match flag.strip_prefix("-Wa,").or(flag.strip_prefix("-Wl,")) {
        Some(list) => list.split(',').collect(),
        None if flag.is_empty() || PASSING_ON.contains(&flag) => Vec::new(),
        None => vec![flag],
    }
}

fn definition(text: &str) -> Result<(String, i64), &'static str> {
    let parsed = text.split_once('=').and_then(|(name, digits)| {
        let value = match digits.as_bytes() {
            [b'0', b'x', ..] => u64::from_str_radix(&digits[2..], 16).ok()? as i64,
            // clang would read it as octal.
            [b'0', _, ..] | [b'-', b'0', _, ..] => return None,
            _ => digits.parse().ok()?,
        };
        (!name.is_empty()).then(|| (name.to_owned(), value))
    });
    parsed.ok_or("it takes NAME=INTEGER, in decimal or with 0x")
}

fn bad_target(cause: impl Display) -> Diagnostic {
    Diagnostic::error("bad-target", cause.to_string())
}
