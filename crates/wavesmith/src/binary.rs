//! Looking into objects, code objects and bundles.

mod inspection;
mod json;
mod structure;
mod table;

use std::fmt;

use wavesmith_asm::disassemble::{self as source, Comparable};
use wavesmith_base::{Diagnostic, Limits};
use wavesmith_obj::bundle::{self, Bundle, EntryId};
use wavesmith_obj::elf::File;

pub use inspection::{FileReport, Inspection, KernelReport};
pub use source::Difference;

use structure::Structure;

use crate::{Target, WaveSize, check};

/// How [`Binary::disassemble`] prints.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DisassemblyOptions {
    /// Whether a comment after each instruction gives its address and its words.
    pub addresses: bool,
    /// The wave size to print the code for, in place of the one that its kernels have.
    pub wave_size: Option<WaveSize>,
    /// Print only the code for this GPU, and with the `xnack` and `sramecc` that it states.
    pub target: Option<Target>,
}

/// What [`Binary::diff`] compares.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DiffOptions {
    /// Whether to compare only what is loaded of a code object, and so not the names of labels.
    pub loaded_only: bool,
}

/// An object, a code object, a bundle, or a host program or library with bundles inside.
#[derive(Clone, Debug)]
pub struct Binary<'a> {
    name: &'a str,
    bytes: &'a [u8],
    /// `None` if it is an object or a code object.
    bundles: Option<Vec<Bundle<'a>>>,
}

/// An entry of a bundle, or the whole of a file that is no bundle.
struct Member<'a> {
    file_name: &'a str,
    id: Option<&'a str>,
    bytes: &'a [u8],
}

fn bad_file(name: &str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("bad-file", message).about(name)
}

impl<'a> Binary<'a> {
    /// Tells what `bytes` are, and unpacks any bundles. Messages call the file `name`.
    ///
    /// # Errors
    /// If they are none of these, are damaged, or unpack to more than the file size limit.
    pub fn open(name: &'a str, bytes: &'a [u8], limits: &Limits) -> Result<Self, Diagnostic> {
        let bundles = match File::parse(bytes) {
            Ok(_) => None,
            Err(cause) => match bundle::read(bytes, limits).map_err(|cause| cause.about(name))? {
                found if !found.is_empty() => Some(found),
                _ if File::has_magic(bytes) => return Err(bad_file(name, cause.to_string())),
                _ => return Err(bad_file(name, "not an object, a code object or a bundle")),
            },
        };
        Ok(Binary {
            name,
            bytes,
            bundles,
        })
    }

    /// Source that assembles to the same code, data and notes, and can be edited.
    ///
    /// The entries of a bundle follow each other, each after a comment that names it. One source
    /// is for one target, so choose an entry by [`DisassemblyOptions::target`] to assemble it.
    ///
    /// # Errors
    /// If the file is damaged, or holds no code for the target.
    pub fn disassemble(&self, options: &DisassemblyOptions) -> Result<String, Diagnostic> {
        let mut printing = source::Options::default();
        (printing.addresses, printing.wave_size) = (options.addresses, options.wave_size);
        let (mut text, mut others) = (String::new(), Vec::new());
        for member in self.members() {
            let Some(file) = member.file()? else { continue };
            let target = file.target().map_err(|cause| member.error(cause))?;
            if options
                .target
                .is_some_and(|wanted| !is_chosen(target, wanted))
            {
                others.push(target.to_string());
                continue;
            }
            let listing =
                source::disassemble(&file, &printing).map_err(|cause| member.error(cause))?;
            match member.id {
                Some(id) => text += &format!("// Entry {}\n{listing}\n", id.escape_debug()),
                None => text = listing,
            }
        }
        others.sort();
        others.dedup();
        let message = match options.target {
            _ if !text.is_empty() => return Ok(text),
            Some(wanted) if !others.is_empty() => {
                format!("no code for {wanted}, only for {}", others.join(", "))
            }
            _ => "no AMD GPU object or code object is inside".into(),
        };
        Err(bad_file(self.name, message))
    }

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
        let mut members = [self.members(), other.members()];
        members
            .iter_mut()
            .for_each(|list| list.sort_by_cached_key(Member::usual_id));
        let [our_ids, their_ids] = members.each_ref().map(|list| {
            let ids = list.iter().filter_map(Member::usual_id);
            ids.map(|id| id.escape_debug().to_string())
                .collect::<Vec<_>>()
                .join(", ")
        });
        if our_ids != their_ids {
            return Ok(Some(Difference::new("the entries", our_ids, their_ids)));
        }
        for (ours, theirs) in members[0].iter().zip(&members[1]) {
            if let Some(mut difference) = ours.diff(theirs, options)? {
                difference.place = ours.locate(difference.place);
                return Ok(Some(difference));
            }
        }
        Ok(None)
    }

    /// Checks the code for missing waits, hazards and wrong descriptors. Of a bundle it checks the
    /// entries for `target`, or all of them.
    ///
    /// # Errors
    /// If the file is damaged, or holds no code for the target.
    pub fn check(
        &self,
        target: Option<Target>,
        options: &check::Options,
    ) -> Result<check::Report, Diagnostic> {
        let mut all: Option<check::Report> = None;
        for member in self.members() {
            let Some(file) = member.file()? else { continue };
            let found = file.target().map_err(|cause| member.error(cause))?;
            if target.is_none_or(|wanted| is_chosen(found, wanted)) {
                let name = match member.id {
                    Some(id) => format!("{}({})", self.name, id.escape_debug()),
                    None => self.name.to_owned(),
                };
                let report = wavesmith_check::check(&name, &file, None, options);
                let findings = report.map_err(|cause| member.error(cause))?.findings;
                all.get_or_insert_default().findings.extend(findings);
            }
        }
        all.ok_or_else(|| match target {
            Some(wanted) => bad_file(self.name, format!("no code for {wanted}")),
            None => bad_file(self.name, "no AMD GPU object or code object is inside"),
        })
    }

    /// The objects and code objects inside that are for `target`, or all of them, with the
    /// target of each.
    ///
    /// # Errors
    /// If one is damaged.
    pub fn code_for(&self, target: Option<Target>) -> Result<Vec<(Target, &[u8])>, Diagnostic> {
        let mut chosen = Vec::new();
        for member in self.members() {
            let Some(file) = member.file()? else { continue };
            let found = file.target().map_err(|cause| member.error(cause))?;
            if target.is_none_or(|wanted| is_chosen(found, wanted)) {
                chosen.push((found, member.bytes));
            }
        }
        Ok(chosen)
    }

    fn members(&self) -> Vec<Member<'_>> {
        let member = |id, bytes| Member {
            file_name: self.name,
            id,
            bytes,
        };
        let Some(bundles) = &self.bundles else {
            return vec![member(None, self.bytes)];
        };
        let entries = bundles.iter().flat_map(Bundle::entries);
        entries
            .map(|entry| member(Some(entry.id), entry.data))
            .collect()
    }

    fn kind(&self) -> &'static str {
        if self.bundles.is_some() {
            "a bundle"
        } else {
            "no bundle"
        }
    }
}

impl<'a> Member<'a> {
    /// The object or code object that it is. A bundle may also hold host code or bitcode.
    fn file(&self) -> Result<Option<File<'a>>, Diagnostic> {
        let is_ours = self.id.is_none_or(|id| id.contains("amdgcn")) && File::has_magic(self.bytes);
        let file = is_ours.then(|| File::parse(self.bytes)).transpose();
        file.map_err(|cause| self.error(cause))
    }

    /// Its id in one spelling, whichever the bundler used.
    fn usual_id(&self) -> Option<String> {
        let id = self.id?;
        Some(
            id.parse::<EntryId>()
                .map_or(id.to_owned(), |parsed| parsed.to_string()),
        )
    }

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
                self.bytes,
                other.bytes,
            ));
        };
        if options.loaded_only {
            (our_file, their_file) = (our_file.loaded_only(), their_file.loaded_only());
        }
        let ours = Structure::read(&our_file, self.bytes).map_err(|cause| self.error(cause))?;
        let theirs =
            Structure::read(&their_file, other.bytes).map_err(|cause| other.error(cause))?;
        let in_structure = ours.first_difference(&theirs);
        if in_structure.is_none() && ours.has_the_sections_of(&theirs) {
            return Ok(None);
        }
        // A listing names a difference in the words of the source, so it comes first.
        let ours = Comparable::new(&our_file).map_err(|cause| self.error(cause))?;
        let theirs = Comparable::new(&their_file).map_err(|cause| other.error(cause))?;
        Ok(ours.first_difference(&theirs).or(in_structure))
    }

    fn error(&self, cause: impl fmt::Display) -> Diagnostic {
        bad_file(self.file_name, self.locate(cause))
    }

    fn locate(&self, what: impl fmt::Display) -> String {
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
