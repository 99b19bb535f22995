//! The flags that choose a target, shared by all commands.

use std::ffi::OsString;

use wavesmith::flags::NATIVE;
use wavesmith::toolchain;
use wavesmith_isa::{Target, WaveSize};

use crate::failure::{Failure, Outcome, warn};

/// Flatten this into a command's arguments. clang's spellings, with one dash, work too.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Target (also with one dash, as in clang)")]
#[command(about = None, long_about = None)]
pub struct TargetFlags {
    /// The GPU or target id, such as gfx942 or gfx90a:xnack-, or `native`
    #[arg(long, visible_alias = "gpu", value_name = "ID")]
    mcpu: Option<String>,
    /// The code object version: 4, 5 or 6
    #[arg(long, visible_alias = "code-object-version", value_name = "N")]
    mcode_object_version: Option<u32>,
    /// Lanes in a wave: 32 or 64
    #[arg(long, value_name = "LANES")]
    wave_size: Option<u32>,
    /// Waves of 64 lanes
    #[arg(long, overrides_with = "mno_wavefrontsize64")]
    mwavefrontsize64: bool,
    /// Waves of the GPU's usual size
    #[arg(long)]
    mno_wavefrontsize64: bool,
    /// Keep a workgroup on one compute unit
    #[arg(long, overrides_with = "mno_cumode")]
    mcumode: bool,
    /// Let a workgroup use a whole workgroup processor
    #[arg(long)]
    mno_cumode: bool,
    /// LLVM features, such as +real-true16,-xnack
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    mattr: Vec<String>,
}

impl TargetFlags {
    /// The target that the flags name, if they name a GPU.
    pub fn target(&self) -> Outcome<Option<Target>> {
        let Some(id) = &self.mcpu else {
            return Ok(None);
        };
        let target = match id.as_str() {
            NATIVE => native_target()?,
            _ => Target::from_isa_name(id).map_err(Failure::usage)?,
        };
        self.apply_to(target).map(Some)
    }

    /// The target for assembly text: by the flags, or else by its `.amdgcn_target` line.
    pub fn target_for_source(&self, name: &str, text: &[u8]) -> Outcome<Target> {
        if let Some(target) = self.target()? {
            return Ok(target);
        }
        match wavesmith::declared_target(text) {
            Some(Ok(target)) => self.apply_to(target),
            Some(Err(cause)) => Err(Failure::input(format!("{name}: {cause}"))),
            None if text.contains(&0) => Err(Failure::input(format!(
                "{name} is not assembly text: it holds zero bytes, as binary files and UTF-16 do"
            ))),
            None => Err(Failure::usage(format!(
                "{name} has no `.amdgcn_target` line, so name the GPU, as in -mcpu=gfx942"
            ))),
        }
    }

    /// `target` with every flag but `-mcpu` applied.
    pub fn apply_to(&self, mut target: Target) -> Outcome<Target> {
        if self.mno_wavefrontsize64 {
            target.wave_size = Target::new(target.gpu).wave_size;
        }
        // Later compilers name register halves on gfx12 too. Taking them changes no other line.
        let mut features = vec!["+real-true16"];
        features.extend(self.mwavefrontsize64.then_some("+wavefrontsize64"));
        features.extend(self.mcumode.then_some("+cumode"));
        features.extend(self.mattr.iter().map(String::as_str));
        let mut target = target.with_features(&features.join(","));
        if let Some(lanes) = self.wave_size {
            target = target.and_then(|target| target.with_wave_size(WaveSize::from_lanes(lanes)?));
        }
        if let Some(version) = self.mcode_object_version {
            target = target.and_then(|target| target.with_code_object_version(version));
        }
        target.map_err(Failure::usage)
    }
}

/// The target for the first GPU of this machine, with a warning if others differ.
pub fn native_target() -> Outcome<Target> {
    if let [first, others @ ..] = &toolchain::devices()?[..]
        && others.iter().any(|other| other.id != first.id)
    {
        warn(format!(
            "the GPUs differ; -mcpu=native takes the first, {}",
            first.id
        ));
    }
    Ok(toolchain::native_target()?)
}

/// Gives clang's `-mcpu=gfx942` and its like the second dash that our parser needs.
pub fn respell(arguments: &mut [OsString]) {
    const ONE_DASH: [&str; 8] = [
        "-defsym",
        "-mattr",
        "-mcode-object-version",
        "-mcpu",
        "-mcumode",
        "-mno-cumode",
        "-mno-wavefrontsize64",
        "-mwavefrontsize64",
    ];
    let options = arguments.iter_mut().take_while(|word| *word != "--");
    for argument in options {
        let Some(text) = argument.to_str() else {
            continue;
        };
        if ONE_DASH.contains(&text.split_once('=').map_or(text, |(name, _)| name)) {
            *argument = format!("-{text}").into();
        }
    }
}
