//! What the clang and llvm-mc drop-ins make of their flags alike.

use wavesmith::Target;
use wavesmith::isa::target::Setting;

use crate::failure::{Outcome, warn};

/// LLVM 22's default, which is not that of our own commands.
const CODE_OBJECT_VERSION: u32 = 6;

/// `gpu` with LLVM's defaults. Like LLVM, it warns of those `features` that the GPU lacks.
pub fn default_target(gpu: Target, features: &[String]) -> Outcome<Target> {
    for (name, setting) in [("xnack", gpu.xnack), ("sramecc", gpu.sramecc)] {
        if setting == Setting::Unsupported && features.iter().any(|list| list.contains(name)) {
            warn(format!(
                "{} has no {name}, so the feature is ignored",
                gpu.gpu
            ));
        }
    }
    Ok(gpu.with_code_object_version(CODE_OBJECT_VERSION)?)
}
