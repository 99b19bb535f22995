//! Looking into objects, code objects and bundles.

mod comparison;
mod disassembly;
mod inspection;
mod json;
mod member;
mod structure;
mod table;

use std::borrow::Cow;

use wavesmith_base::{Diagnostic, Limit, Limits, Storage};
use wavesmith_obj::bundle::Catalog;
use wavesmith_obj::elf::File;

pub use comparison::DiffOptions;
pub use disassembly::DisassemblyOptions;
pub use inspection::{FileReport, Inspection, KernelReport};
pub use wavesmith_asm::disassemble::Difference;

use crate::{Target, check};

/// An object, a code object, a bundle, or a host program or library with bundles inside.
///
/// The entries of bundles are unpacked one at a time, when they are needed.
#[derive(Clone, Debug)]
pub struct Binary<'a> {
    name: &'a str,
    contents: Contents<'a>,
}

/// The bytes of an object or a code object.
pub type Code<'a> = Cow<'a, [u8]>;

#[derive(Clone, Debug)]
enum Contents<'a> {
    Code(Code<'a>),
    Bundles(Catalog<'a>),
}

fn bad_file(name: &str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("bad-file", message).about(name)
}

impl<'a> Binary<'a> {
    /// Whether `storage` starts as some kind of binary does, and so is no source.
    pub fn is_binary(storage: Storage<'_>) -> bool {
        Catalog::may_be_in(storage).unwrap_or(false)
    }

    /// Tells what `bytes` are. Messages call the file `name`.
    ///
    /// # Errors
    /// If they are none of these, or are damaged.
    pub fn open(name: &'a str, bytes: &'a [u8], limits: &Limits) -> Result<Self, Diagnostic> {
        Binary::open_stored(name, bytes.into(), limits)
    }

    /// Like [`Binary::open`], for a file that may be too large to hold in memory.
    ///
    /// # Errors
    /// Also if it cannot be read.
    pub fn open_stored(
        name: &'a str,
        storage: Storage<'a>,
        limits: &Limits,
    ) -> Result<Self, Diagnostic> {
        let contents = Contents::read(storage, limits).map_err(|cause| cause.about(name))?;
        Ok(Binary { name, contents })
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
        for member in self.members_for(target) {
            let member = member?;
            let Some(file) = member.described_file()? else {
                continue;
            };
            let name = match member.id {
                Some(id) => format!("{}({})", self.name, id.escape_debug()),
                None => self.name.to_owned(),
            };
            let report = wavesmith_check::check(&name, &file, None, options);
            let findings = report.map_err(|cause| member.error(cause))?.findings;
            all.get_or_insert_default().findings.extend(findings);
        }
        all.ok_or_else(|| self.no_code_for(target))
    }

    /// The objects and code objects inside that are for `target`, or all of them, with the
    /// target of each.
    ///
    /// # Errors
    /// If one is damaged.
    pub fn code_for(&self, target: Option<Target>) -> Result<Vec<(Target, Code<'_>)>, Diagnostic> {
        let mut chosen = Vec::new();
        for member in self.members_for(target) {
            let member = member?;
            if let Some(file) = member.described_file()? {
                chosen.push((member.target_of(&file)?, member.bytes));
            }
        }
        Ok(chosen)
    }

    fn no_code_for(&self, wanted: Option<Target>) -> Diagnostic {
        let message = match (wanted, self.targets()) {
            (Some(wanted), others) if !others.is_empty() => {
                format!("no code for {wanted}, only for {}", others.join(", "))
            }
            _ => "no AMD GPU object or code object is inside".into(),
        };
        bad_file(self.name, message)
    }
}

impl<'a> Contents<'a> {
    fn read(storage: Storage<'a>, limits: &Limits) -> Result<Self, Diagnostic> {
        let bad_file = |message| Diagnostic::error("bad-file", message);
        if File::is_for_a_gpu(&storage.part(0..64).load()?) {
            if storage.size() > limits.get(Limit::FileSize) {
                return Err(limits.exceeded(Limit::FileSize, "the file is too large"));
            }
            let bytes = storage.load()?;
            File::parse(&bytes).map_err(|cause| bad_file(cause.to_string()))?;
            return Ok(Contents::Code(bytes));
        }
        let catalog = Catalog::read(storage, limits)?;
        if catalog.bundles().len() != 0 {
            return Ok(Contents::Bundles(catalog));
        }
        let message = match Catalog::may_be_in(storage)? {
            true => "not an AMDGPU file, nor a host file with bundles",
            false => "not an object, a code object or a bundle",
        };
        Err(bad_file(message.into()))
    }
}
