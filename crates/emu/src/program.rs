//! Instructions, decoded when a wave first reaches them.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use wavesmith_isa::{Encoding, Instruction, Operation};

use crate::fault::{Fault, Result};
use crate::module::Kernel;
use crate::operands::{Allocation, Offsets, m0};
use crate::step::Step;
use crate::wave::{Renumbering, Wave};

/// Each thread has its own, so that none waits for another.
pub struct Program<'a> {
    kernel: &'a Kernel,
    allocation: Allocation,
    start: u64,
    /// For each dword of code, one more than the index of its step; or 0.
    plain: Vec<u32>,
    /// The steps whose register numbers depend on the wave's state.
    renumbered: HashMap<(u64, Offsets), usize>,
    /// Saves decoding those again to learn their offsets.
    instructions: HashMap<u64, Instruction>,
    steps: Vec<Step>,
}

impl<'a> Program<'a> {
    pub fn new(kernel: &'a Kernel) -> Program<'a> {
        Program {
            kernel,
            allocation: Allocation::of(&kernel.descriptor),
            start: kernel.image.code_address,
            plain: vec![0; kernel.image.code.len() / 4],
            renumbered: HashMap::default(),
            instructions: HashMap::default(),
            steps: Vec::new(),
        }
    }

    /// The step that `wave` takes next.
    #[inline(always)]
    pub fn next(&mut self, wave: &Wave) -> Result<&Step> {
        // Rotating sends an address between dwords far out of range.
        let dword = wave.address.wrapping_sub(self.start).rotate_right(2) as usize;
        let index = match self.plain.get(dword) {
            Some(&known) if known != 0 && wave.renumbering == Renumbering::None => {
                known as usize - 1
            }
            _ => self.find(wave, dword)?,
        };
        Ok(&self.steps[index])
    }

    #[inline(never)]
    fn find(&mut self, wave: &Wave, dword: usize) -> Result<usize> {
        let address = wave.address;
        if dword >= self.plain.len() {
            let message = format!("the wave went to {address:#x}, where there is no code");
            return Err(Fault::new("illegal-instruction", message)
                .with_help("a path through the kernel may lack its s_endpgm"));
        }
        let instruction = match self.instructions.get(&address) {
            Some(&known) => known,
            None => self.kernel.decode(address).ok_or_else(|| {
                let word = self.kernel.image.code.as_chunks().0[dword];
                let (word, gpu) = (u32::from_le_bytes(word), self.kernel.target.gpu.name());
                Fault::new(
                    "illegal-instruction",
                    format!("{word:#010x} starts no instruction of {gpu}"),
                )
            })?,
        };
        let relative = relative_offsets(&instruction, wave);
        let index = self.steps.len();
        let mut offsets = relative.unwrap_or_default();
        if relative.is_none() && wave.renumbering == Renumbering::None {
            self.steps
                .push(Step::new(instruction, address, self.allocation, offsets)?);
            self.plain[dword] = index as u32 + 1;
            return Ok(index);
        }
        for (offset, more) in offsets.iter_mut().zip(mode_offsets(&instruction, wave)) {
            *offset = offset.saturating_add(more);
        }
        Ok(match self.renumbered.entry((address, offsets)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                self.instructions.insert(address, instruction);
                self.steps
                    .push(Step::new(instruction, address, self.allocation, offsets)?);
                *new.insert(index)
            }
        })
    }
}

/// What the instructions that index registers by `m0` add.
fn relative_offsets(instruction: &Instruction, wave: &Wave) -> Option<Offsets> {
    use Operation::*;
    let m0 = || wave.uniform(m0(instruction.gpu())) as u32;
    let (source, result) = match instruction.operation() {
        SMovrelsB32 | SMovrelsB64 | VMovrelsB32 => (m0(), 0),
        SMovreldB32 | SMovreldB64 | VMovreldB32 => (0, m0()),
        VMovrelsdB32 => (m0(), m0()),
        SMovrelsd2B32 | VMovrelsd2B32 | VSwaprelB32 => (m0() & 0x3ff, m0() >> 16 & 0x3ff),
        _ => return None,
    };
    Some([source, 0, 0, result].map(|offset| offset.try_into().unwrap_or(u16::MAX)))
}

/// What the wave's mode adds to vector registers.
fn mode_offsets(instruction: &Instruction, wave: &Wave) -> Offsets {
    use Encoding::*;
    let encoding = instruction.encoding();
    std::array::from_fn(|slot| match wave.renumbering {
        Renumbering::Banked(banks) if encoding != Sop1 => u16::from(banks >> (2 * slot) & 3) << 8,
        Renumbering::Indexed if matches!(encoding, E32 | E64 | Vop3p | Sdwa | Dpp) => {
            let m0 = wave.uniform(m0(instruction.gpu())) as u16;
            (m0 & 0xff) * (m0 >> (12 + slot) & 1)
        }
        _ => 0,
    })
}
