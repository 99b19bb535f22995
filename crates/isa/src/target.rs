//! A GPU together with the settings that code is built for.
//!
//! ```
//! use wavesmith_isa::{Target, WaveSize};
//!
//! let target: Target = "gfx90a:xnack-:sramecc+".parse()?;
//! assert_eq!(target.to_string(), "gfx90a:sramecc+:xnack-");
//!
//! let target = "gfx1100".parse::<Target>()?.with_features("+wavefrontsize64")?;
//! assert_eq!(target.wave_size, WaveSize::Wave64);
//! # Ok::<(), wavesmith_isa::target::TargetError>(())
//! ```

mod error;
mod features;
mod id;
pub mod triple;

pub use error::TargetError;

use crate::{Capability, Gpu};

/// The triple of everything that wavesmith builds.
pub const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// How many lanes a wave has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    /// 32 lanes.
    Wave32,
    /// 64 lanes.
    Wave64,
}

impl WaveSize {
    /// 32 or 64.
    #[inline]
    pub fn lanes(self) -> u32 {
        match self {
            WaveSize::Wave32 => 32,
            WaveSize::Wave64 => 64,
        }
    }

    /// The size that has this many lanes.
    pub fn from_lanes(lanes: u32) -> Result<WaveSize, TargetError> {
        match lanes {
            32 => Ok(WaveSize::Wave32),
            64 => Ok(WaveSize::Wave64),
            _ => Err(TargetError::WaveSize(lanes)),
        }
    }

    fn capability(self) -> Capability {
        match self {
            WaveSize::Wave32 => Capability::Wave32,
            WaveSize::Wave64 => Capability::Wave64,
        }
    }
}

/// The state of `xnack` or `sramecc` in a target id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    /// The GPU does not have the feature.
    Unsupported,
    /// The code runs with the feature on or off.
    Any,
    /// The code needs the feature off.
    Off,
    /// The code needs the feature on.
    On,
}

/// What code is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Target {
    /// The processor.
    pub gpu: Gpu,
    /// Replay of memory accesses after a page fault.
    pub xnack: Setting,
    /// Error correction of registers and LDS.
    pub sramecc: Setting,
    /// Lanes in a wave.
    pub wave_size: WaveSize,
    /// Whether lane masks of the other wave size are accepted too. LLVM does this when it is
    /// asked for both sizes, or for one that the GPU lacks.
    pub both_wave_sizes: bool,
    /// Whether 16-bit operands are spelt as register halves (LLVM's `+real-true16`).
    pub true16: bool,
    /// Whether a workgroup stays on one compute unit.
    pub cu_mode: bool,
    /// Whether the waves of a workgroup may run on several compute units (LLVM's `+tgsplit`).
    pub tg_split: bool,
    /// 4, 5 or 6.
    pub code_object_version: u8,
}

impl Target {
    /// `gpu` with its default settings.
    pub fn new(gpu: Gpu) -> Target {
        let setting = |capability| match gpu.has(capability) {
            true => Setting::Any,
            false => Setting::Unsupported,
        };
        Target {
            gpu,
            xnack: setting(Capability::Xnack),
            sramecc: setting(Capability::Sramecc),
            wave_size: match gpu.has(Capability::Wave32) {
                true => WaveSize::Wave32,
                false => WaveSize::Wave64,
            },
            both_wave_sizes: false,
            true16: gpu.has(Capability::True16ByDefault),
            cu_mode: false,
            tg_split: false,
            code_object_version: if gpu.is_generic() { 6 } else { 5 },
        }
    }

    /// This target with waves of `size`, which its GPU must have.
    pub fn with_wave_size(mut self, size: WaveSize) -> Result<Target, TargetError> {
        if !self.gpu.has(size.capability()) {
            return Err(TargetError::MissingWaveSize(self.gpu, size));
        }
        self.wave_size = size;
        self.both_wave_sizes = false;
        Ok(self)
    }

    /// This target with code object version 4, 5 or 6.
    pub fn with_code_object_version(mut self, version: u32) -> Result<Target, TargetError> {
        if !(4..=6).contains(&version) {
            return Err(TargetError::CodeObjectVersion(version));
        }
        self.code_object_version = version as u8;
        Ok(self)
    }
}

impl From<Gpu> for Target {
    fn from(gpu: Gpu) -> Target {
        Target::new(gpu)
    }
}
