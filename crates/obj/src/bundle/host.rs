//! Where a program, library or object for the host keeps its bundles.

use object::{FileKind, Object, ObjectSection, ReadCache};
use wavesmith_base::{Diagnostic, Storage};

use super::plain;

/// A Windows program or DLL has only the first 8 characters of a section's name.
const SECTION_NAMES: [&[u8]; 2] = [b".hip_fatbin", b".hip_fat"];

/// Whether it starts as an ELF, PE or COFF file does.
pub(super) fn is_host_file(storage: Storage<'_>) -> Result<bool, Diagnostic> {
    use FileKind::{Coff, CoffBig, Pe32, Pe64};
    let kind = FileKind::parse(&ReadCache::new(storage.reader()));
    Ok(matches!(kind, Ok(Coff | CoffBig | Pe32 | Pe64))
        || crate::elf::File::has_magic(&storage.part(0..4).load()?))
}

/// The contents of the sections that hold bundles. Nothing but the file's tables is read.
pub(super) fn bundle_sections(storage: Storage<'_>) -> Result<Vec<Storage<'_>>, Diagnostic> {
    let tables = ReadCache::new(storage.reader());
    let file = object::File::parse(&tables).map_err(damaged)?;
    let mut found = Vec::new();
    for section in file.sections() {
        if SECTION_NAMES.contains(&section.name_bytes().map_err(damaged)?)
            && let Some((offset, size)) = section.file_range()
        {
            let contents = storage.part(offset..offset.saturating_add(size));
            if contents.size() != size {
                return Err(damaged("the section with the bundles runs past its end"));
            }
            found.push(contents);
        }
    }
    Ok(found)
}

/// Whether this is a host object with a section for each entry, as `-fgpu-rdc` makes them. Those
/// are not read.
pub fn has_entry_sections(storage: Storage<'_>) -> bool {
    let tables = ReadCache::new(storage.reader());
    object::File::parse(&tables).is_ok_and(|file| {
        let mut names = file.sections().filter_map(|it| it.name_bytes().ok());
        names.any(|name| name.starts_with(plain::MAGIC))
    })
}

fn damaged(problem: impl std::fmt::Display) -> Diagnostic {
    let message = format!("the host file is cut short or damaged: {problem}");
    Diagnostic::error("bad-object", message)
}
