//! The files inside a binary, read one at a time.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Display;

use wavesmith_base::Diagnostic;
use wavesmith_obj::bundle::Listed;
use wavesmith_obj::elf::File;

use super::{Binary, Contents, bad_file};
use crate::Target;

/// An entry of a bundle, or the whole of a file that is no bundle.
pub(super) struct Member<'a> {
    file_name: &'a str,
    pub id: Option<&'a str>,
    pub bytes: Cow<'a, [u8]>,
}

type Members<'a> = Box<dyn Iterator<Item = Result<Member<'a>, Diagnostic>> + 'a>;

impl Binary<'_> {
    /// The entries of its bundles. A file that is no bundle has none.
    pub(super) fn entries(&self) -> Vec<&Listed> {
        match &self.contents {
            Contents::Code(_) => Vec::new(),
            Contents::Bundles(catalog) => catalog.entries().collect(),
        }
    }

    /// `entries` in turn, or the file itself if it is no bundle.
    pub(super) fn members<'s>(&'s self, entries: Vec<&'s Listed>) -> Members<'s> {
        let member = |id, bytes| Member {
            file_name: self.name,
            id,
            bytes,
        };
        match &self.contents {
            Contents::Code(bytes) => Box::new([Ok(member(None, Cow::from(&**bytes)))].into_iter()),
            Contents::Bundles(catalog) => {
                let mut reader = catalog.reader();
                Box::new(entries.into_iter().map(move |entry| {
                    let bytes = reader.read(entry).map_err(|cause| cause.about(self.name))?;
                    Ok(member(Some(&entry.id), bytes))
                }))
            }
        }
    }

    /// The members, less the code for other targets than `wanted`.
    pub(super) fn members_for(&self, wanted: Option<Target>) -> Members<'_> {
        let mut entries = self.entries();
        let Some(wanted) = wanted else {
            return self.members(entries);
        };
        // An entry whose id names another GPU need not be unpacked.
        let named_gpu = |entry: &Listed| entry.identity()?.gpu();
        entries.retain(|entry| named_gpu(entry).is_none_or(|gpu| gpu == wanted.gpu));
        Box::new(self.members(entries).filter(move |member| {
            let found = member.as_ref().ok().and_then(Member::target);
            found.is_none_or(|found| is_chosen(found, wanted))
        }))
    }

    /// The target ids of the code inside, each once.
    pub(super) fn targets(&self) -> Vec<String> {
        let ids = self.entries().into_iter().filter_map(Listed::identity);
        let mut targets: BTreeSet<String> = ids.map(|id| id.target_id().to_owned()).collect();
        let own = self
            .members(Vec::new())
            .flatten()
            .filter_map(|it| it.target());
        targets.extend(own.map(|target| target.to_string()));
        targets.into_iter().filter(|id| !id.is_empty()).collect()
    }
}

impl Member<'_> {
    /// The object or code object that it is. A bundle may also hold host code or bitcode.
    pub fn file(&self) -> Result<Option<File<'_>>, Diagnostic> {
        let is_ours = self.id.is_none_or(|id| id.contains("-amdg")) && File::has_magic(&self.bytes);
        let file = is_ours.then(|| File::parse(&self.bytes)).transpose();
        file.map_err(|cause| self.error(cause))
    }

    /// Like [`Member::file`], for work that needs to find the kernels.
    pub fn described_file(&self) -> Result<Option<File<'_>>, Diagnostic> {
        let file = self.file()?;
        let described = file.iter().try_for_each(File::require_descriptors);
        described.map_err(|cause| self.error(cause))?;
        Ok(file)
    }

    pub fn target_of(&self, file: &File<'_>) -> Result<Target, Diagnostic> {
        file.target().map_err(|cause| self.error(cause))
    }

    fn target(&self) -> Option<Target> {
        self.file().ok()??.target().ok()
    }

    pub fn error(&self, cause: impl Display) -> Diagnostic {
        bad_file(self.file_name, self.locate(cause))
    }

    pub fn locate(&self, what: impl Display) -> String {
        match self.id {
            Some(id) => format!("entry {}: {what}", id.escape_debug()),
            None => what.to_string(),
        }
    }
}

fn is_chosen(found: Target, wanted: Target) -> bool {
    let open = Target::new(wanted.gpu);
    found.gpu == wanted.gpu
        && [open.xnack, found.xnack].contains(&wanted.xnack)
        && [open.sramecc, found.sramecc].contains(&wanted.sramecc)
}
