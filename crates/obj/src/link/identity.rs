//! The target of the output: the one that suits every object.

use wavesmith_base::Diagnostic;

use super::program::InputObject;
use crate::elf::header::Identity;

pub(super) fn combine(objects: &[InputObject]) -> Result<Identity, Diagnostic> {
    let (first, others) = objects.split_first().ok_or_else(|| {
        Diagnostic::error("no-input", "there is no object to link")
            .with_note("a member of an archive is linked only if a symbol of it is needed")
    })?;
    let mut combined = first.identity;
    for (position, object) in others.iter().enumerate() {
        combined = combined.combine(object.identity).ok_or_else(|| {
            let mut earlier = objects[..=position].iter();
            let other = earlier
                .find(|other| other.identity.combine(object.identity).is_none())
                .unwrap_or(first);
            let message = format!(
                "mixed targets: this object is for {}, but {} is for {}",
                object.identity, other.name, other.identity
            );
            Diagnostic::error("mixed-targets", message).about(&*object.name)
        })?;
    }
    Ok(combined)
}
