//! A rough model of when results are ready. It only ranks the candidates of a scheduler: the waits
//! and nops that make code right come from the checker.

use wavesmith_isa::matrix::Product;
use wavesmith_isa::{Instruction, Registers, Unit, Value};

/// The cycles until the result of `instruction` is there, and until its unit takes another.
fn times(instruction: &Instruction) -> (u32, u32) {
    let unit = instruction.unit();
    let product = (unit == Unit::Matrix).then(|| Product::of(instruction));
    let passes = product.flatten().map_or(0, |it| u32::from(it.passes()));
    let passes = Unit::ISSUE_CYCLES * passes;
    (unit.result_cycles() + passes, unit.busy_cycles() + passes)
}

fn registers(instruction: &Instruction) -> impl Iterator<Item = (Registers, bool)> {
    instruction
        .operands()
        .filter_map(|operand| match operand.value {
            Value::Registers(registers) => Some((registers, operand.access.writes())),
            _ => None,
        })
}

#[derive(Default)]
pub(super) struct Latencies {
    now: u32,
    free_at: [u32; Unit::COUNT],
    /// The results that are under way, with their unit and the cycle in which they arrive.
    pending: Vec<(Registers, Unit, u32)>,
    last_sources: Vec<Registers>,
}

impl Latencies {
    pub fn stall(&self, instruction: &Instruction) -> u32 {
        let mut start = self.free_at[instruction.unit() as usize];
        for (used, _) in registers(instruction) {
            let awaited = self.pending.iter().filter(|result| result.0.overlaps(used));
            start = awaited.map(|result| result.2).fold(start, u32::max);
        }
        start.saturating_sub(self.now)
    }

    /// The results under way in the unit of `instruction`.
    pub fn queue_length(&self, instruction: &Instruction) -> u32 {
        let unit = instruction.unit();
        self.pending
            .iter()
            .filter(|result| result.1 == unit)
            .count() as u32
    }

    /// How many of its sources the instruction before it read too.
    pub fn reused_operands(&self, instruction: &Instruction) -> u32 {
        let reused = |(used, is_written): &(Registers, bool)| {
            !is_written && self.last_sources.contains(used)
        };
        registers(instruction).filter(reused).count() as u32
    }

    pub fn is_memory(instruction: &Instruction) -> bool {
        !matches!(instruction.unit(), Unit::Alu | Unit::Matrix)
    }

    pub fn push(&mut self, instruction: &Instruction) {
        let (start, unit) = (self.now + self.stall(instruction), instruction.unit());
        let (latency, busy) = times(instruction);
        self.free_at[unit as usize] = start + busy;
        self.now = start + Unit::ISSUE_CYCLES;
        self.last_sources.clear();
        for (used, is_written) in registers(instruction) {
            match is_written {
                true => self.pending.push((used, unit, start + latency)),
                false => self.last_sources.push(used),
            }
        }
        self.pending.retain(|result| result.2 > self.now);
    }
}
