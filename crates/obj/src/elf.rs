//! AMDGPU ELF files: the [`Object`] that is written, and the [`File`] that is read.
//!
//! Both speak of [`Symbol`]s and [`Relocation`]s in the same terms. A [`SectionId`] or [`SymbolId`]
//! is an index into the sections or symbols of the `Object` or `File` that it came from.

pub(crate) mod header;
mod model;
mod note;
mod read;
pub(crate) mod records;
mod relocation;
mod section;
pub(crate) mod strings;
mod symbol;
mod symbol_table;
mod write;

pub use header::flags_for;
pub use model::{Group, Object, Section};
pub use note::Note;

pub use read::{File, FileKind, FileSection, ReadError, RelocationTable, Segment};
pub use relocation::{Relocation, RelocationKind};
pub use section::{SectionFlags, SectionId, SectionKind};
pub use symbol::{Binding, Place, Symbol, SymbolId, SymbolKind, Visibility};
pub use symbol_table::SymbolTable;
