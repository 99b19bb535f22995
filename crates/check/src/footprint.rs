//! All that the analyses need to know of one instruction, worked out once.

mod operands;

use std::cell::OnceCell;

use smallvec::SmallVec;
use wavesmith_isa::{Encoding, Instruction, Modifier, Operation};

use crate::model::{self, Counts, Model, Rows};
use crate::registers::Range;
use crate::scalars::Computation;
use crate::tables::class::{self, Classes};
use crate::tables::counters::Counter;
use crate::tables::hazards::Dependency;
use crate::tables::usage::{self, Usage};
use crate::tables::{family, matrix};

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// To its target or to the next instruction.
    Branch,
    Jump,
    Call,
    /// To the address in its source. If that is not known, it is taken for a return.
    IndirectJump,
    IndirectCall,
    /// As far on as its source says.
    RelativeJump,
    End,
    /// It is no instruction.
    Invalid,
}

/// One use of registers. An operand that is read and written is two uses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub range: Range,
    pub usage: Usage,
}

impl Use {
    pub fn writes(self) -> bool {
        self.usage & usage::WRITE != 0
    }
}

/// What an instruction does for the accesses and hazards that are open when it is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Delay {
    pub classes: Classes,
    pub wait_states: u8,
    pub counts: Counts,
    /// A bit for each [`Dependency`] that it waits for.
    pub dependencies: u8,
}

impl Delay {
    /// The delay of `count` instructions that wait for nothing.
    pub fn of(classes: Classes, count: u8) -> Delay {
        Delay {
            classes: classes | class::ANY,
            wait_states: count,
            counts: Counts::NO_WAIT,
            dependencies: 0,
        }
    }
}

pub(crate) type Uses = SmallVec<[Use; 6]>;

#[derive(Clone, Debug)]
pub(crate) struct Footprint {
    /// `None` for what is no instruction.
    pub instruction: Option<Instruction>,
    pub flow: Flow,
    pub delay: Delay,
    pub uses: Uses,
    /// The union of the [`Range::summary`] of its uses.
    pub summary: u128,
    /// A bit for each scalar register that it writes.
    pub scalar_results: u128,
    pub writes_scc: bool,
    /// How long it runs, if it is a matrix instruction.
    pub passes: u8,
    pub rows: Rows,
    computation: OnceCell<Box<Computation>>,
}

impl Footprint {
    /// `banks` is the operand of the last `s_set_vgpr_msb`.
    pub fn new(instruction: &Instruction, banks: u8, model: &Model) -> Footprint {
        let (mut classes, mut passes) = (class::of(instruction), matrix::FEWEST_PASSES);
        if instruction.encoding() == Encoding::Matrix {
            let unit;
            (unit, passes) = matrix::shape(instruction);
            classes |= unit;
        }
        let flow = flow(instruction);
        if flow != Flow::Next {
            classes |= class::BRANCH;
        }
        let operands = operands::read(instruction, classes, banks, model);
        let delay = delay(instruction, classes | operands.classes, model);
        let ranges = operands.uses.iter().map(|used| used.range);
        let written = operands.uses.iter().filter(|used| used.writes());
        Footprint {
            instruction: Some(*instruction),
            flow,
            delay,
            summary: ranges.fold(0, |all, range| all | range.summary()),
            scalar_results: written.fold(0, |all, used| all | used.range.scalar_bits()),
            writes_scc: operands.writes_scc,
            passes,
            rows: model.rows_for(delay.classes, &operands.uses),
            uses: operands.uses,
            computation: OnceCell::new(),
        }
    }

    /// A step that is no instruction.
    pub fn invalid() -> Footprint {
        Footprint {
            instruction: None,
            flow: Flow::Invalid,
            delay: Delay::of(class::BRANCH, 0),
            uses: Uses::new(),
            summary: 0,
            scalar_results: 0,
            writes_scc: false,
            passes: matrix::FEWEST_PASSES,
            rows: Rows::default(),
            computation: OnceCell::new(),
        }
    }

    pub fn is(&self, classes: Classes) -> bool {
        self.delay.classes & classes != 0
    }

    /// The banks that it chooses, if it is an `s_set_vgpr_msb`.
    pub fn banks_set(&self) -> Option<u8> {
        let setter = self
            .instruction
            .as_ref()
            .filter(|_| self.is(class::SETS_BANKS))?;
        Some(model::immediate(setter) as u8)
    }

    pub fn operation(&self) -> Option<Operation> {
        self.instruction.map(|instruction| instruction.operation())
    }

    /// What it does to scalar values. Few checks get as far as asking.
    pub fn computation(&self) -> &Computation {
        match &self.instruction {
            Some(instruction) if self.is(class::SALU | class::BRANCH) => self
                .computation
                .get_or_init(|| Box::new(Computation::of(instruction))),
            _ => &Computation::Other,
        }
    }
}

fn flow(instruction: &Instruction) -> Flow {
    use Operation::*;
    match instruction.operation() {
        SBranch => Flow::Jump,
        SCallB64 => Flow::Call,
        SSetpcB64 => Flow::IndirectJump,
        SSwappcB64 => Flow::IndirectCall,
        SAddPcI64 => Flow::RelativeJump,
        SEndpgm | SEndpgmSaved | SEndpgmOrderedPsDone | SRfeB64 | SRfeRestoreB64 => Flow::End,
        SCodeEnd => Flow::Invalid,
        _ if instruction.branch_distance().is_some() => Flow::Branch,
        _ => Flow::Next,
    }
}

fn delay(instruction: &Instruction, classes: Classes, model: &Model) -> Delay {
    let mut delay = Delay::of(classes, 1);
    if classes & class::S_NOP != 0 {
        let longest = u32::from(family::longest_nop(model.families));
        delay.wait_states = (model::immediate(instruction) % longest + 1) as u8;
    } else if classes & class::ALU_WAIT != 0 {
        delay.dependencies = model.dependencies_in(model::immediate(instruction));
    } else if classes & (class::VALU | class::VECTOR_MEMORY) == 0
        && let Some(counts) = model.counts_of(instruction)
    {
        delay.classes = class::ANY | class::WAIT | class::LIMITS_COUNT;
        delay.counts = counts;
        if counts == Counts::IDLE {
            delay.dependencies = u8::MAX;
        } else if counts.covers(Counter::Load, 0) && counts.covers(Counter::Lds, 0) {
            delay.dependencies = Dependency::MemorySources.bit();
        }
    } else if let Some(count) = instruction.modifier(Modifier::WaitExp) {
        delay.classes |= class::LIMITS_COUNT;
        delay.counts.limit(Counter::Export, count as u8);
    }
    delay
}
