//! AMD GPU targets and instructions: parse, encode, decode and print.

mod gpu;
mod instruction;
mod operand;
pub mod syntax;
pub mod target;

pub use gpu::{Capability, Generation, Gpu};
pub use instruction::Instruction;
pub use operand::{Operand, Operation, RegisterFile, Registers, Value};
pub use target::{Target, WaveSize};
