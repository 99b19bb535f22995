//! A GPU together with the settings that code is built for.

use crate::{Capability, Gpu};

/// How many lanes a wave has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    /// 32 lanes.
    Wave32,
    /// 64 lanes.
    Wave64,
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
    /// Whether 16-bit operands are spelt as register halves (LLVM's `+real-true16`).
    pub true16: bool,
    /// Whether a workgroup stays on one compute unit.
    pub cu_mode: bool,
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
            true16: false,
            cu_mode: false,
            code_object_version: if gpu.is_generic() { 6 } else { 5 },
        }
    }
}
