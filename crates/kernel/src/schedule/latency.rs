//! A rough model of when results are ready. It only ranks the candidates of a scheduler: the waits
//! and nops that make code right come from the checker.

use wavesmith_check::matrix_passes;
use wavesmith_isa::{Encoding, Instruction, Registers, Trait, Value};

/// The parts of a GPU that work while a wave goes on.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Alu,
    Matrix,
    ScalarMemory,
    Lds,
    VectorMemory,
}

const ISSUE_CYCLES: u32 = 4;

impl Unit {
    /// The cycles until the result of `instruction` is there, and until the unit takes another.
    fn times(self, instruction: &Instruction) -> (u32, u32) {
        match self {
            Unit::Alu => (4, 4),
            Unit::Matrix => {
                let busy = ISSUE_CYCLES * matrix_passes(instruction);
                (busy + 16, busy)
            }
            Unit::ScalarMemory => (64, 4),
            Unit::Lds => (64, 8),
            Unit::VectorMemory => (400, 16),
        }
    }
}

fn unit_of(instruction: &Instruction) -> Unit {
    match instruction.encoding() {
        Encoding::Matrix => Unit::Matrix,
        Encoding::Smem => Unit::ScalarMemory,
        Encoding::Ds => Unit::Lds,
        _ if [Trait::Load, Trait::Store, Trait::Atomic]
            .iter()
            .any(|&it| instruction.is(it)) =>
        {
            Unit::VectorMemory
        }
        _ => Unit::Alu,
    }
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
    free_at: [u32; 5],
    /// The results that are under way, with their unit and the cycle in which they arrive.
    pending: Vec<(Registers, Unit, u32)>,
    last_sources: Vec<Registers>,
}

impl Latencies {
    pub fn stall(&self, instruction: &Instruction) -> u32 {
        let mut start = self.free_at[unit_of(instruction) as usize];
        for (used, _) in registers(instruction) {
            let awaited = self.pending.iter().filter(|result| result.0.overlaps(used));
            start = awaited.map(|result| result.2).fold(start, u32::max);
        }
        start.saturating_sub(self.now)
    }

    /// The results under way in the unit of `instruction`.
    pub fn queue_length(&self, instruction: &Instruction) -> u32 {
        let unit = unit_of(instruction);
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
        !matches!(unit_of(instruction), Unit::Alu | Unit::Matrix)
    }

    pub fn push(&mut self, instruction: &Instruction) {
        let (start, unit) = (self.now + self.stall(instruction), unit_of(instruction));
        let (latency, busy) = unit.times(instruction);
        self.free_at[unit as usize] = start + busy;
        self.now = start + ISSUE_CYCLES;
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
