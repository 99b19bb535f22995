//! AMD GPU targets and instructions: parse, encode, decode and print.

mod gpu;
pub mod target;

pub use gpu::{Capability, Generation, Gpu};
pub use target::{Target, WaveSize};
