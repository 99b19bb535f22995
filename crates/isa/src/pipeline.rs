//! The families of `tables/families.txt`, and the units of `tables/latencies.txt`.

use crate::{Encoding, Gpu, Instruction};

include!(concat!(env!("OUT_DIR"), "/pipelines.rs"));

impl Gpu {
    /// The family whose counters and hazards it has.
    pub fn family(self) -> Family {
        FAMILY_OF_GPU[self.index()]
    }
}

impl Family {
    /// The most wait states that one `s_nop` gives.
    pub fn longest_nop(self) -> u8 {
        LONGEST_NOPS[self as usize]
    }
}

impl Unit {
    /// How many there are.
    pub const COUNT: usize = RESULT_CYCLES.len();
    /// The cycles of one wait state, and of one pass of a matrix instruction.
    pub const ISSUE_CYCLES: u32 = 4;

    /// Roughly how many cycles it takes until a result is there, passes aside.
    pub fn result_cycles(self) -> u32 {
        RESULT_CYCLES[self as usize]
    }

    /// Roughly how many cycles go by until it takes another instruction, passes aside.
    pub fn busy_cycles(self) -> u32 {
        BUSY_CYCLES[self as usize]
    }
}

impl Instruction {
    /// The unit that runs it.
    pub fn unit(&self) -> Unit {
        use Encoding::*;
        match self.encoding() {
            Matrix => Unit::Matrix,
            Smem => Unit::ScalarMemory,
            Ds | LdsDirect => Unit::Lds,
            Buffer | Flat | Global | Scratch | Image | Tensor => Unit::VectorMemory,
            _ => Unit::Alu,
        }
    }
}
