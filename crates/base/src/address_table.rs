//! Which source text each instruction came from.

use crate::{Diagnostic, Location, OriginKind, SourceMap, Span};

/// One instruction and its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddressRow {
    /// The section, as an index into [`AddressTable::section_names`].
    pub section: u32,
    /// The instruction's offset in that section of the object.
    pub offset: u64,
    /// Its length in bytes.
    pub size: u32,
    /// The statement as it stands in a file, without its comment. For a statement that a macro
    /// or a repetition made, this is its line in the body.
    pub span: Span,
    /// The outermost macro call or repetition that made the statement, if there was one.
    pub expanded_from: Option<Span>,
}

impl AddressRow {
    /// A row for a statement that no macro made.
    pub fn new(section: u32, offset: u64, size: u32, span: Span) -> AddressRow {
        AddressRow {
            section,
            offset,
            size,
            span,
            expanded_from: None,
        }
    }

    /// The statement that a person would look for: the outermost macro call, or else the
    /// instruction itself.
    pub fn outermost(&self) -> Span {
        self.expanded_from.unwrap_or(self.span)
    }
}

/// The source of every instruction of an object.
#[derive(Clone, Debug, Default)]
pub struct AddressTable {
    sources: SourceMap<'static>,
    section_names: Vec<String>,
    rows: Vec<AddressRow>,
}

impl AddressTable {
    /// A table of `rows`, which may come in any order.
    pub fn new(
        sources: SourceMap<'static>,
        section_names: Vec<String>,
        mut rows: Vec<AddressRow>,
    ) -> AddressTable {
        rows.sort_by_key(|row| (row.section, row.offset));
        AddressTable {
            sources,
            section_names,
            rows,
        }
    }

    /// The files that the spans point into.
    pub fn sources(&self) -> &SourceMap<'static> {
        &self.sources
    }

    /// The name of each section that a row can name.
    pub fn section_names(&self) -> &[String] {
        &self.section_names
    }

    /// Every row, by section and then by offset.
    pub fn rows(&self) -> &[AddressRow] {
        &self.rows
    }

    /// The instruction that holds the byte at `offset` of the section with this name.
    pub fn find(&self, section_name: &str, offset: u64) -> Option<&AddressRow> {
        let names = self.section_names.iter().zip(0..);
        let mut sections = names.filter(|(name, _)| *name == section_name);
        sections.find_map(|(_, section)| self.find_in(section, offset))
    }

    /// The instruction that holds the byte at `offset` of `section`.
    pub fn find_in(&self, section: u32, offset: u64) -> Option<&AddressRow> {
        let after = self
            .rows
            .partition_point(|row| (row.section, row.offset) <= (section, offset));
        let row = self.rows[..after].last()?;
        (row.section == section && offset - row.offset < u64::from(row.size)).then_some(row)
    }

    /// The line and column of a row's statement.
    pub fn locate(&self, row: &AddressRow) -> Location {
        self.sources.locate(row.span)
    }

    /// Places `diagnostic` at a row's statement, and names the call that made it.
    pub fn place(&self, diagnostic: Diagnostic, row: &AddressRow) -> Diagnostic {
        let diagnostic = diagnostic.at(self.locate(row));
        let Some(call) = row.expanded_from else {
            return diagnostic;
        };
        let text = self.sources.file(call.file).text();
        let name = crate::Cursor::new(text, call.start as usize).name();
        let repeats = [".rep", ".rept", ".irp", ".irpc"].map(str::as_bytes);
        let kind = match repeats.iter().any(|word| name.eq_ignore_ascii_case(word)) {
            true => OriginKind::Repetition,
            false => OriginKind::Macro(String::from_utf8_lossy(name).into_owned()),
        };
        diagnostic.with_origin(kind, self.sources.locate(call))
    }
}
