//! Instructions as text.
//!
//! The caller reads the mnemonic and owns symbols and expressions; this module reads the
//! operands, chooses the encoding as LLVM does, and checks the result.

use std::ops::Range;

use wavesmith_base::Cursor;

use crate::{Instruction, Target};

/// An instruction name that some GPU knows, with its encoding suffix if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mnemonic(u16);

impl Mnemonic {
    /// The mnemonic spelt `name`, in any letter case.
    pub fn find(name: &[u8]) -> Option<Mnemonic> {
        name.is_empty().then_some(Mnemonic(0))
    }

    /// The name nearest to `name` among those that `target` has.
    pub fn nearest(_name: &[u8], _target: &Target) -> Option<&'static str> {
        None
    }
}

/// What an integer expression came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evaluated {
    /// Its value is known now.
    Known(i64),
    /// It depends on a label or a later symbol. The number is the caller's own, and comes back
    /// in [`Fixup::expression`].
    Deferred(u32),
}

/// The caller's reader of integer expressions.
///
/// Each method starts at the first byte of the expression and leaves the cursor after it and
/// after the blanks that follow. `None` means that the expression is wrong: the reader keeps its
/// own report, and [`parse`] fails with [`Error::is_in_expression`]. A plain number that no
/// operator follows is read without a call.
pub trait Expressions {
    /// Reads a whole expression.
    fn expression(&mut self, cursor: &mut Cursor<'_>) -> Option<Evaluated>;

    /// Reads one term with its unary operators, as between the bars of `|x|`.
    fn term(&mut self, cursor: &mut Cursor<'_>) -> Option<Evaluated>;
}

/// The part of an instruction that a [`Fixup`] fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    /// 16 bits: the distance in dwords from the end of the instruction.
    Branch,
    /// A 32-bit literal.
    Literal32,
    /// A 64-bit literal.
    Literal64,
}

/// Bits that wait for the value of an expression. They are zero until then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// What is filled.
    pub kind: FixupKind,
    /// Where, in bytes from the start of the instruction.
    pub offset: u8,
    /// The number from [`Evaluated::Deferred`].
    pub expression: u32,
}

/// One more than the highest register of each file that the text names; 0 for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegistersNamed {
    /// Scalar registers.
    pub sgprs: u16,
    /// Vector registers.
    pub vgprs: u16,
    /// Accumulation registers.
    pub agprs: u16,
}

/// An instruction that was read from text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parsed {
    /// The instruction.
    pub instruction: Instruction,
    /// What it still waits for.
    pub fixup: Option<Fixup>,
    /// For `.amdgcn.next_free_vgpr` and its like.
    pub registers: RegistersNamed,
    /// Something that LLVM accepts but that is surely a mistake.
    pub warning: Option<Box<Error>>,
}

/// What is wrong with an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The bytes of the cursor's text that are at fault.
    pub range: Range<usize>,
    /// A stable name for this kind of fault.
    pub code: &'static str,
    /// The cause.
    pub message: String,
    /// A way out.
    pub help: Option<String>,
}

impl Error {
    /// Whether [`Expressions`] failed, and so has the better report.
    pub fn is_in_expression(&self) -> bool {
        self.code == "expression"
    }
}

/// Reads the operands of `mnemonic`, which stands at `name` in the cursor's text.
///
/// The cursor starts after the mnemonic, and on success is left at the end of the statement.
pub fn parse(
    _target: &Target,
    _mnemonic: Mnemonic,
    name: Range<usize>,
    _cursor: &mut Cursor<'_>,
    _expressions: &mut dyn Expressions,
) -> Result<Parsed, Box<Error>> {
    Err(Box::new(Error {
        range: name,
        code: "not-implemented",
        message: "instructions are not implemented yet".into(),
        help: None,
    }))
}

/// Reads a whole instruction whose operands hold no symbols and no arithmetic.
pub fn parse_line(_target: &Target, line: &[u8]) -> Result<Instruction, Box<Error>> {
    Err(Box::new(Error {
        range: 0..line.len(),
        code: "not-implemented",
        message: "instructions are not implemented yet".into(),
        help: None,
    }))
}
