//! A fast, self-contained toolchain for AMD GPU kernels.

mod declared_target;
pub mod toolchain;

pub use declared_target::declared_target;
pub use wavesmith_isa::target::TargetError;
pub use wavesmith_isa::{Gpu, Target, WaveSize};

/// The version of LLVM whose output wavesmith matches.
pub const LLVM_VERSION: &str = "22.1.8";

/// The version of wavesmith.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
