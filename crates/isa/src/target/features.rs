//! LLVM's feature lists, as `-mattr` and `-target-feature` give them.

use super::{Setting, Target, TargetError, WaveSize};
use crate::Capability;

/// The features that choose a mode. LLVM's others describe a GPU, which here `-mcpu` alone does.
pub(super) const NAMES: [&str; 7] = [
    "cumode",
    "real-true16",
    "sramecc",
    "tgsplit",
    "wavefrontsize32",
    "wavefrontsize64",
    "xnack",
];

impl Target {
    /// This target with a list of features such as `+wavefrontsize64,-real-true16` applied.
    ///
    /// As in LLVM, the last mention of a feature counts, and a feature that the GPU lacks is
    /// ignored.
    pub fn with_features(mut self, features: &str) -> Result<Target, TargetError> {
        let (mut wave32, mut wave64) = (false, false);
        for feature in features.split(',').filter(|feature| !feature.is_empty()) {
            let on = !feature.starts_with('-');
            let name = feature.strip_prefix(['+', '-']).unwrap_or(feature);
            match name.to_ascii_lowercase().as_str() {
                "cumode" => self.cu_mode = on,
                "real-true16" => self.true16 = on && self.gpu.has(Capability::True16),
                "sramecc" => self.sramecc.switch(on),
                "tgsplit" => self.tg_split = on,
                "wavefrontsize32" => wave32 = on,
                "wavefrontsize64" => wave64 = on,
                "xnack" => self.xnack.switch(on),
                _ => return Err(TargetError::UnknownFeature(name.to_owned())),
            }
        }
        for (asked, size) in [(wave64, WaveSize::Wave64), (wave32, WaveSize::Wave32)] {
            match self.with_wave_size(size) {
                Ok(resized) if asked => self = resized,
                Err(_) if asked => self.both_wave_sizes = true,
                _ => {}
            }
        }
        self.both_wave_sizes |= wave32 && wave64;
        Ok(self)
    }
}

impl Setting {
    fn switch(&mut self, on: bool) {
        if *self != Setting::Unsupported {
            *self = if on { Setting::On } else { Setting::Off };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(id: &str, features: &str) -> Target {
        let target: Target = id.parse().unwrap();
        target.with_features(features).unwrap()
    }

    #[test]
    fn wave_sizes_follow_llvm_22() {
        for (id, features, lanes, both) in [
            ("gfx1100", "", 32, false),
            ("gfx1100", "+wavefrontsize64", 64, false),
            ("gfx1100", "-wavefrontsize32", 32, false),
            ("gfx1100", "+wavefrontsize64,-wavefrontsize64", 32, false),
            ("gfx1100", "+wavefrontsize32,+wavefrontsize64", 32, true),
            ("gfx942", "-wavefrontsize64", 64, false),
            ("gfx942", "+wavefrontsize32", 64, true),
            ("gfx1250", "+wavefrontsize64", 32, true),
        ] {
            let got = target(id, features);
            let got = (got.wave_size.lanes(), got.both_wave_sizes);
            assert_eq!(got, (lanes, both), "{id} {features}");
        }
    }

    #[test]
    fn only_gfx11_has_true16_by_default() {
        assert!(target("gfx1151", "").true16);
        assert!(!target("gfx1151", "-real-true16").true16);
        assert!(!target("gfx1200", "").true16);
        assert!(target("gfx1200", "+real-true16").true16);
        assert!(!target("gfx1030", "+real-true16").true16);
    }

    #[test]
    fn features_set_the_target_id_where_the_gpu_has_them() {
        assert_eq!(target("gfx942", "xnack").to_string(), "gfx942:xnack+");
        assert_eq!(target("gfx1250", "-xnack").to_string(), "gfx1250:xnack-");
        assert_eq!(target("gfx1100", "+xnack").to_string(), "gfx1100");
    }

    #[test]
    fn every_listed_feature_is_known_and_no_other() {
        let plain = target("gfx942", &NAMES.join(","));
        assert!(plain.with_features("+dot1-insts").is_err());
    }
}
