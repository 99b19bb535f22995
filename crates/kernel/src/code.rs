//! A kernel's instructions in their order, with labels and comments between them.

use wavesmith_isa::Instruction;

pub(crate) enum Line {
    Instruction(Instruction),
    /// An instruction whose distance is that to the label with this number.
    Branch(Instruction, u32),
    Label(u32),
    Comment(Box<str>),
    /// The SGPRs, VGPRs and AGPRs in use at the next instruction.
    Pressure([u32; 3]),
}

impl Line {
    pub fn instruction(&self) -> Option<&Instruction> {
        match self {
            Line::Instruction(instruction) | Line::Branch(instruction, _) => Some(instruction),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Code {
    /// What stands in the first 256 bytes, for firmware that does not preload arguments.
    pub header: Vec<Instruction>,
    pub lines: Vec<Line>,
    /// By the labels' numbers, and without the kernel's name.
    pub label_names: Vec<String>,
}
