//! The first difference between two binaries.

use wavesmith_asm::disassemble::{Comparable, Difference};
use wavesmith_base::Diagnostic;
use wavesmith_obj::bundle::Listed;

use super::member::Member;
use super::structure::Structure;
use super::{Binary, Contents};

/// What [`Binary::diff`] compares.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Whether to compare only what is loaded of a code object, and so not the names of labels.
    pub loaded_only: bool,
}

impl Binary<'_> {
    /// The first difference from `other`, or `None` if there is none but for the producer's name
    /// and the build id. How a bundle is ordered, aligned and compressed does not count either.
    ///
    /// # Errors
    /// If one of the two is damaged.
    pub fn diff(
        &self,
        other: &Binary<'_>,
        options: &DiffOptions,
    ) -> Result<Option<Difference>, Diagnostic> {
        if self.kind() != other.kind() {
            return Ok(Some(Difference::new(
                "the kind of file",
                self.kind(),
                other.kind(),
            )));
        }
        let [ours, theirs] = [self.entries(), other.entries()].map(|mut entries| {
            entries.sort_by_cached_key(|entry| usual_id(entry));
            entries
        });
        let [our_ids, their_ids] = [&ours, &theirs].map(|entries| {
            let ids = entries
                .iter()
                .map(|entry| usual_id(entry).escape_debug().to_string());
            ids.collect::<Vec<_>>().join(", ")
        });
        if our_ids != their_ids {
            return Ok(Some(Difference::new("the entries", our_ids, their_ids)));
        }
        for (ours, theirs) in self.members(ours).zip(other.members(theirs)) {
            let ours = ours?;
            if let Some(mut difference) = ours.diff(&theirs?, options)? {
                difference.place = ours.locate(difference.place);
                return Ok(Some(difference));
            }
        }
        Ok(None)
    }

    fn kind(&self) -> &'static str {
        match self.contents {
            Contents::Bundles(_) => "a bundle",
            Contents::Code(_) => "no bundle",
        }
    }
}

/// An entry's id in one spelling, whichever the bundler used.
fn usual_id(entry: &Listed) -> String {
    let parsed = entry.identity();
    parsed.map_or_else(|| entry.id.clone(), |id| id.to_string())
}

impl Member<'_> {
    fn diff(
        &self,
        other: &Member<'_>,
        options: &DiffOptions,
    ) -> Result<Option<Difference>, Diagnostic> {
        let files = self.file()?.zip(other.file()?);
        if self.bytes == other.bytes {
            return Ok(None);
        }
        let Some((mut our_file, mut their_file)) = files else {
            return Ok(Difference::in_bytes(
                "the contents",
                &self.bytes,
                &other.bytes,
            ));
        };
        if options.loaded_only {
            (our_file, their_file) = (our_file.loaded_only(), their_file.loaded_only());
        }
        let ours = Structure::read(&our_file, &self.bytes).map_err(|cause| self.error(cause))?;
        let theirs =
            Structure::read(&their_file, &other.bytes).map_err(|cause| other.error(cause))?;
        let in_structure = ours.first_difference(&theirs);
        if in_structure.is_none() && ours.has_the_sections_of(&theirs) {
            return Ok(None);
        }
        // A listing names a difference in the words of the source, so it comes first.
        let ours = Comparable::new(&our_file).map_err(|cause| self.error(cause))?;
        let theirs = Comparable::new(&their_file).map_err(|cause| other.error(cause))?;
        Ok(ours.first_difference(&theirs).or(in_structure))
    }
}
