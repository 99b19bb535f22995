//! What the clang and llvm-mc drop-ins make of their flags alike.

use wavesmith::base::Limits;
use wavesmith::isa::target::Setting;
use wavesmith::{Target, asm};

use crate::assembly_flags::parse_definition;
use crate::failure::{Failure, Outcome, warn};

/// LLVM 22's default, which is not that of our own commands.
const CODE_OBJECT_VERSION: u32 = 6;

/// Whether `triple` is the one that wavesmith builds for. Tensile links with the misspelling.
pub fn is_our_triple(triple: &str) -> bool {
    matches!(
        triple.split('-').collect::<Vec<_>>()[..],
        ["amdgcn" | "amdcgn", "amdhsa"]
            | ["amdgcn" | "amdcgn", "amd" | "unknown" | "", "amdhsa", ..]
    )
}

/// The assembler's options for a GPU, features, a code object version and `-defsym`s.
pub fn assembler_options(
    target: Target,
    features: &[String],
    code_object_version: Option<u32>,
    definitions: &[String],
) -> Outcome<asm::Options> {
    let features = features.join(",");
    for (name, setting) in [("xnack", target.xnack), ("sramecc", target.sramecc)] {
        if setting == Setting::Unsupported && features.contains(name) {
            warn(format!(
                "{} has no {name}, so the feature is ignored",
                target.gpu
            ));
        }
    }
    let target = target
        .with_features(&features)?
        .with_code_object_version(code_object_version.unwrap_or(CODE_OBJECT_VERSION))?;
    let mut options = asm::Options::new(target);
    for definition in definitions {
        options
            .definitions
            .push(parse_definition(definition).map_err(Failure::input)?);
    }
    Ok(options)
}

/// The limits that our own `--limit` flags give.
pub fn limits(settings: &[String]) -> Outcome<Limits> {
    let mut limits = Limits::default();
    for setting in settings {
        limits.apply(setting).map_err(Failure::input)?;
    }
    Ok(limits)
}
