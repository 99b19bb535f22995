//! Why a target cannot be had.

use std::fmt;

use super::{WaveSize, features};
use crate::Gpu;

/// A target id, feature or version that is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetError {
    /// No GPU has this name.
    UnknownGpu(String),
    /// LLVM 22 no longer has this GPU.
    Retired(Gpu),
    /// This part of a target id is not `xnack` or `sramecc` with a sign.
    MalformedSetting(String),
    /// A target id names this setting twice.
    RepeatedSetting(String),
    /// This GPU's target id has no such setting.
    MissingSetting(Gpu, String),
    /// The triple's architecture is another GPU's.
    Architecture(String, Gpu),
    /// No feature that wavesmith can switch has this name.
    UnknownFeature(String),
    /// No wave has this many lanes.
    WaveSize(u32),
    /// This GPU has no waves of this size.
    MissingWaveSize(Gpu, WaveSize),
    /// This is not a code object version that can be written.
    CodeObjectVersion(u32),
}

impl fmt::Display for TargetError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownGpu(name) => match Gpu::from_name(&name.trim().to_lowercase()) {
                Some(gpu) => write!(out, "unknown GPU `{name}`; it is spelt `{gpu}`"),
                None => write!(out, "unknown GPU `{name}`; `wavesmith targets` lists them"),
            },
            Self::Retired(gpu) => write!(
                out,
                "unknown GPU `{gpu}`: LLVM 22 has dropped it, and only wavesmith's own commands take it"
            ),
            Self::MalformedSetting(part) => write!(
                out,
                "`{part}` is not a target id setting; a target id reads like \
                 `gfx942:sramecc+:xnack-`"
            ),
            Self::RepeatedSetting(name) => write!(out, "the target id sets `{name}` twice"),
            Self::MissingSetting(gpu, name) => write!(out, "{gpu} has no `{name}` setting"),
            Self::Architecture(name, gpu) => write!(out, "`{name}` is not {gpu}'s architecture"),
            Self::UnknownFeature(name) => write!(
                out,
                "the feature `{name}` is not supported; these are: {}",
                features::NAMES.join(", ")
            ),
            Self::WaveSize(lanes) => write!(out, "a wave has 32 or 64 lanes, not {lanes}"),
            Self::MissingWaveSize(gpu, size) => {
                write!(out, "{gpu} has no waves of {} lanes", size.lanes())
            }
            Self::CodeObjectVersion(version) => {
                write!(out, "the code object version is 4, 5 or 6, not {version}")
            }
        }
    }
}

impl std::error::Error for TargetError {}
