//! The first part of a triple. It is `amdgcn` until LLVM 22. Later it is `amdgpu` and the version
//! of a GPU (`amdgpu9.0a`) or of a family of them (`amdgpu10.3`, `amdgpu11`).

use crate::Gpu;

const LATER_PREFIX: &str = "amdgpu";

/// Whether it is an AMD GPU's, in either spelling.
pub fn is_ours(architecture: &str) -> bool {
    let is_version =
        |text: &str| text.is_empty() || text.starts_with(|it: char| it.is_ascii_digit());
    architecture == "amdgcn"
        || architecture
            .strip_prefix(LATER_PREFIX)
            .is_some_and(is_version)
}

/// The one GPU that it names, if it does.
pub fn gpu_of(architecture: &str) -> Option<Gpu> {
    let (major, rest) = architecture.strip_prefix(LATER_PREFIX)?.split_once('.')?;
    Gpu::from_name(&format!("gfx{major}{rest}")).filter(|_| rest.len() == 2)
}

/// Whether code for `gpu` can have this architecture.
pub fn covers(architecture: &str, gpu: Gpu) -> bool {
    let version = architecture.strip_prefix(LATER_PREFIX).unwrap_or_default();
    match (gpu_of(architecture), version.split('.').next()) {
        (Some(named), _) => named == gpu,
        (None, Some("") | None) => true,
        (None, Some(major)) => major.parse() == Ok(gpu.version()[0]),
    }
}
