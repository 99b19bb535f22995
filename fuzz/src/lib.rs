//! What the fuzz targets share.

use wavesmith_base::{Limit, Limits};
use wavesmith_isa::{Gpu, Target};

/// Limits that keep each run short.
pub fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.set(Limit::Expansion, 64 << 10);
    limits.set(Limit::SectionSize, 256 << 10);
    limits.set(Limit::FileSize, 1 << 20);
    limits
}

/// The target that a byte of the input stands for.
pub fn target(choice: u8) -> Target {
    let gpu = Gpu::all().cycle().nth(choice.into());
    Target::new(gpu.expect("there are GPUs"))
}
