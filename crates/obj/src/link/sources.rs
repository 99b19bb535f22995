//! The objects that a link may draw on: the inputs, with archives opened.

use std::borrow::Cow;
use std::fmt::Display;

use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;
use wavesmith_base::Diagnostic;

use super::{Input, Report, UNSUPPORTED_INPUT};
use crate::elf::{File, FileKind};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

pub(super) struct Source<'a> {
    pub name: Cow<'a, str>,
    pub bytes: &'a [u8],
    /// Whether it is linked only if it defines a symbol that is needed.
    pub on_demand: bool,
}

pub(super) fn sources<'a>(inputs: &[Input<'a>], report: &mut Report) -> Vec<Source<'a>> {
    let mut sources = Vec::with_capacity(inputs.len());
    for input in inputs {
        if input.bytes.starts_with(&THIN_MAGIC) {
            let error = unsupported(input.name, "thin archives are not supported");
            report.add(
                error.with_help("name its members instead, or make it without `ar`'s T option"),
            );
        } else if !input.bytes.starts_with(&MAGIC) {
            sources.push(Source {
                name: input.name.into(),
                bytes: input.bytes,
                on_demand: input.on_demand,
            });
        } else if let Err(error) = add_members(input, &mut sources, report) {
            report.add(bad_input(
                input.name,
                format_args!("the archive is cut short or damaged: {error}"),
            ));
        }
    }
    sources
}

/// The archive's index is not used, so that one without an index links just as well.
fn add_members<'a>(
    archive: &Input<'a>,
    sources: &mut Vec<Source<'a>>,
    report: &mut Report,
) -> object::Result<()> {
    for member in ArchiveFile::parse(archive.bytes)?.members() {
        let member = member?;
        let name = format!(
            "{}({})",
            archive.name,
            String::from_utf8_lossy(member.name())
        );
        let bytes = member.data(archive.bytes)?;
        if archive.whole_archive || File::has_magic(bytes) || bytes.starts_with(BITCODE_MAGIC) {
            sources.push(Source {
                name: name.into(),
                bytes,
                on_demand: !archive.whole_archive,
            });
        } else {
            report.add(
                Diagnostic::warning(
                    "not-an-object",
                    "this member is not an object, and is left out",
                )
                .about(name),
            );
        }
    }
    Ok(())
}

impl<'a> Source<'a> {
    pub fn parse(&self) -> Result<File<'a>, Diagnostic> {
        if self.bytes.starts_with(BITCODE_MAGIC) {
            let error = unsupported(
                &self.name,
                "this is LLVM bitcode, and link-time optimisation is not supported",
            );
            return Err(
                error.with_help("compile it without -flto and -fgpu-rdc, or link it with ld.lld")
            );
        }
        if crate::bundle::has_magic(self.bytes) {
            return Err(self
                .error("this is an offload bundle, not an object")
                .with_help("unbundle it first"));
        }
        let file = File::parse(self.bytes).map_err(|error| {
            match File::machine_of(self.bytes).is_some() && !File::is_for_a_gpu(self.bytes) {
                true => unsupported(&self.name, error),
                false => self.error(error),
            }
        })?;
        if file.kind() != FileKind::Object {
            return Err(unsupported(
                &self.name,
                "this code object is already linked; only objects and archives can be linked",
            ));
        }
        Ok(file)
    }

    pub fn error(&self, problem: impl Display) -> Diagnostic {
        bad_input(&self.name, problem)
    }
}

pub(super) fn bad_input(subject: &str, problem: impl Display) -> Diagnostic {
    Diagnostic::error("bad-object", problem.to_string()).about(subject)
}

fn unsupported(subject: &str, problem: impl Display) -> Diagnostic {
    Diagnostic::error(UNSUPPORTED_INPUT, problem.to_string()).about(subject)
}
