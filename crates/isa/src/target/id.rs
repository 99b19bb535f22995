//! Target ids, such as `gfx942:sramecc+:xnack-`.

use std::fmt;
use std::str::FromStr;

use super::{Setting, TRIPLE, Target, TargetError};
use crate::{Capability, Gpu};

impl Target {
    /// The triple and the target id, as in `.amdgcn_target`: `amdgcn-amd-amdhsa--gfx942:xnack-`.
    pub fn isa_name(&self) -> String {
        format!("{TRIPLE}--{self}")
    }

    /// The target that an [ISA name](Target::isa_name) stands for. The empty environment may also
    /// be spelt `unknown`, and the whole triple may be left out.
    pub fn from_isa_name(name: &str) -> Result<Target, TargetError> {
        let after_triple = name.strip_prefix(TRIPLE).and_then(|rest| {
            rest.strip_prefix("--")
                .or_else(|| rest.strip_prefix("-unknown-"))
        });
        after_triple.unwrap_or(name).parse()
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
            Setting::Any if !self.gpu.has(Capability::FixedTargetId) => {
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
        let mut parts = id.split_terminator(':');
        let name = parts.next().unwrap_or_default();
        let gpu = Gpu::from_name(name).ok_or_else(|| TargetError::UnknownGpu(name.to_owned()))?;
        let mut target = Target::new(gpu);
        parts.try_for_each(|part| target.apply_setting(part))?;
        Ok(target)
    }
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
    fn isa_names_have_two_spellings() {
        let canonical = "amdgcn-amd-amdhsa--gfx90a:xnack-";
        for name in [canonical, "amdgcn-amd-amdhsa-unknown-gfx90a:xnack-"] {
            assert_eq!(Target::from_isa_name(name).unwrap().isa_name(), canonical);
        }
    }
}
