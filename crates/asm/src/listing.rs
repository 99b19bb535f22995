//! Statements as they were read, for programs that print encodings and not an object.

use std::path::PathBuf;

use wavesmith_base::Diagnostics;
use wavesmith_isa::Instruction;
use wavesmith_isa::syntax::FixupKind;

/// The result of [`list`](crate::list).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The statements that were accepted, in order and after macro expansion.
    pub statements: Vec<Listed>,
    /// A diagnostic for every mistake, however often it is made.
    pub diagnostics: Diagnostics,
    /// The files that `.include` and `.incbin` read.
    pub included_files: Vec<PathBuf>,
}

/// One statement of a [`Listing`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listed {
    /// A label's name, as written.
    Label(Vec<u8>),
    /// A directive or an assignment, as written. Those that only steer reading, such as `.if` and
    /// `.macro`, are left out.
    Directive(Vec<u8>),
    /// An instruction, and the part of it that waits for a symbol.
    Instruction(Instruction, Option<ListedFixup>),
}

/// Bits of an instruction that wait for the value of an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListedFixup {
    /// What is filled.
    pub kind: FixupKind,
    /// Where, in bytes from the start of the instruction.
    pub offset: u8,
    /// The expression, as written.
    pub expression: String,
    /// Whether the value is counted from the place that it fills.
    pub pc_relative: bool,
}
