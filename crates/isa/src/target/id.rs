//! Target ids, such as `gfx942:sramecc+:xnack-`.

use std::fmt;
use std::str::FromStr;

use super::{Setting, TRIPLE, Target, TargetError, triple};
use crate::{Capability, Gpu};

impl Target {
    /// The triple and the target id, as in `.amdgcn_target`: `amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub fn isa_name(&self) -> String {
        format!("{TRIPLE}--{self}")
    }

    /// The target that an [ISA name](Target::isa_name) stands for. The triple may be left out, or
    /// be spelt as [later versions of LLVM](Target::is_later_spelling) do.
    pub fn from_isa_name(name: &str) -> Result<Target, TargetError> {
        let Some((architecture, id)) = split_isa_name(name) else {
            return Target::from_stated_id(name);
        };
        let target = match triple::gpu_of(architecture) {
            Some(gpu) if id.is_empty() || id.starts_with(':') => {
                Target::from_stated_id(&format!("{gpu}{id}"))?
            }
            _ => Target::from_stated_id(id)?,
        };
        match triple::covers(architecture, target.gpu) {
            true => Ok(target),
            false => Err(TargetError::Architecture(architecture.into(), target.gpu)),
        }
    }

    /// Whether an ISA name has a triple that only LLVM 23 and later write, as
    /// `amdgpu9.42-amd-amdhsa-unknown-gfx942` has.
    pub fn is_later_spelling(name: &str) -> bool {
        split_isa_name(name).is_some() && !name.starts_with(&format!("{TRIPLE}--"))
    }

    /// An id that a file states. It tells how the code was built, so it may have a GPU or
    /// settings that clang's `-mcpu` refuses.
    fn from_stated_id(id: &str) -> Result<Target, TargetError> {
        let mut parts = id.split_terminator(':');
        let name = parts.next().unwrap_or_default();
        let gpu = Gpu::from_name(name).ok_or_else(|| TargetError::UnknownGpu(name.to_owned()))?;
        let mut target = Target::new(gpu);
        parts.try_for_each(|part| target.apply_setting(part))?;
        Ok(target)
    }

    fn apply_setting(&mut self, part: &str) -> Result<(), TargetError> {
        let malformed = || TargetError::MalformedSetting(part.to_owned());
        let (name, wanted) = match (part.strip_suffix('+'), part.strip_suffix('-')) {
            (Some(name), _) => (name, Setting::On),
            (_, Some(name)) => (name, Setting::Off),
            _ => return Err(malformed()),
        };
        let setting = match name {
            "xnack" => &mut self.xnack,
            "sramecc" => &mut self.sramecc,
            _ => return Err(malformed()),
        };
        match *setting {
            Setting::Any => {
                *setting = wanted;
                Ok(())
            }
            Setting::On | Setting::Off => Err(TargetError::RepeatedSetting(name.to_owned())),
            _ => Err(TargetError::MissingSetting(self.gpu, name.to_owned())),
        }
    }
}

/// Reads a target id, as clang's `-mcpu` takes it.
impl FromStr for Target {
    type Err = TargetError;

    fn from_str(id: &str) -> Result<Target, TargetError> {
        let target = Target::from_stated_id(id)?;
        match id.split_terminator(':').nth(1) {
            _ if target.gpu.is_retired() => Err(TargetError::Retired(target.gpu)),
            Some(setting) if target.gpu.has(Capability::FixedTargetId) => {
                let name = setting.trim_end_matches(['+', '-']);
                Err(TargetError::MissingSetting(target.gpu, name.to_owned()))
            }
            _ => Ok(target),
        }
    }
}

/// The architecture and the target id.
fn split_isa_name(name: &str) -> Option<(&str, &str)> {
    let (architecture, rest) = name.split_once("-amd-amdhsa-")?;
    let id = rest
        .strip_prefix("unknown")
        .unwrap_or(rest)
        .strip_prefix('-')?;
    triple::is_ours(architecture).then_some((architecture, id))
}

/// Prints the target id in its canonical order.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.gpu.name())?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            match setting {
                Setting::On => write!(out, ":{name}+")?,
                Setting::Off => write!(out, ":{name}-")?,
                Setting::Any | Setting::Unsupported => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_read_as_clang_22_reads_them() {
        for (id, canonical) in [
            ("gfx942:xnack+:sramecc-", "gfx942:sramecc-:xnack+"),
            ("gfx942:", "gfx942"),
            ("fiji", "gfx803"),
            ("gfx9-4-generic:sramecc+", "gfx9-4-generic:sramecc+"),
        ] {
            assert_eq!(id.parse::<Target>().unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn ids_that_clang_22_refuses_are_refused() {
        for id in [
            "gfx000",
            "gfx940",
            "GFX942",
            "generic",
            "gfx942:xnack",
            "gfx942::xnack+",
            "gfx942:xnack+:xnack+",
            "gfx942:cumode+",
            "gfx900:sramecc+",
            "gfx1100:xnack+",
            "gfx1250:xnack-",
        ] {
            assert!(id.parse::<Target>().is_err(), "{id}");
        }
    }

    #[test]
    fn isa_names_are_read_as_llvm_24_reads_them() {
        for (name, id) in [
            ("amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-"),
            ("amdgcn-amd-amdhsa-unknown-gfx90a:xnack-", "gfx90a:xnack-"),
            ("amdgpu9.0a-amd-amdhsa-unknown-gfx90a", "gfx90a"),
            ("amdgpu9.4-amd-amdhsa--gfx942", "gfx942"),
            ("amdgpu9.42-amd-amdhsa--:xnack+", "gfx942:xnack+"),
            ("amdgpu11-amd-amdhsa--gfx1151", "gfx1151"),
            (
                "amdgpu12.50-amd-amdhsa--gfx1250:sramecc+",
                "gfx1250:sramecc+",
            ),
        ] {
            assert_eq!(Target::from_isa_name(name).unwrap().to_string(), id);
        }
        for name in [
            "amdgpu9.50-amd-amdhsa--gfx942",
            "amdgpu11-amd-amdhsa--gfx942",
            "amdgpu9.42-amd-amdhsa",
            "amdgpu9.42-amd-amdhsa-llvm-gfx942",
        ] {
            assert!(Target::from_isa_name(name).is_err(), "{name}");
        }
    }
}
