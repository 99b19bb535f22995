//! One machine instruction.

use std::fmt;

use crate::{Operand, Operation, Target};

/// A machine instruction: its words, and which row of the tables they belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    words: [u32; 5],
    length: u8,
}

impl Instruction {
    /// The instruction that `bytes` start with, if `target` has one that is encoded so.
    pub fn decode(_target: &Target, _bytes: &[u8]) -> Option<Instruction> {
        None
    }

    /// Its encoding, literal included.
    pub fn words(&self) -> &[u32] {
        &self.words[..usize::from(self.length)]
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        4 * usize::from(self.length)
    }

    /// What it does.
    pub fn operation(&self) -> Operation {
        Operation::SNop
    }

    /// Its registers and constants in the order of the text, then the implicit registers.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        std::iter::empty()
    }

    /// For a branch or call with a fixed target, the distance in bytes from its own start.
    pub fn branch_distance(&self) -> Option<i64> {
        None
    }

    /// Where its literal starts, in bytes from its own start, and the literal's value.
    pub fn literal(&self) -> Option<(usize, u64)> {
        None
    }

    /// Appends the text that LLVM prints for it. If `symbolic` is given, it stands in place of
    /// the branch distance or the literal.
    pub fn print(&self, _symbolic: Option<&str>, _out: &mut String) {}
}

impl fmt::Display for Instruction {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.print(None, &mut text);
        out.pad(&text)
    }
}
