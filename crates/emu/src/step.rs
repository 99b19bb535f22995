//! An instruction that is ready to run.

use wavesmith_isa::{Instruction, Operation};

use crate::control::{self, Control};
use crate::fault::{Fault, Result};
use crate::lanes::{self, Exchange};
use crate::matrix::{self, Multiply};
use crate::memory::port::Port;
use crate::memory::tensor::{self, TileCopy};
use crate::memory::{self, Transfer};
use crate::operands::{Allocation, Offsets, Operands, Placed};
use crate::scalar::{self, Scalar};
use crate::simd::Simd;
use crate::vector::{self, Arithmetic, Temporaries};
use crate::wave::Wave;
use crate::wide::{self, Wide};

/// What the scheduler must do after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// Let other waves run.
    Yield,
    /// Carry out the barrier instruction.
    Barrier,
    End,
}

/// What an operation does, by the unit that does it.
#[derive(Clone, Copy)]
pub enum Meaning {
    Scalar(scalar::Meaning),
    Control(control::Meaning),
    Vector(vector::Meaning),
    Wide(wide::Meaning),
    Lanes(lanes::Meaning),
    Matrix(matrix::Meaning),
    Memory(memory::Meaning),
    Tensor(tensor::Meaning),
}

impl Meaning {
    pub fn of(operation: Operation) -> Option<Meaning> {
        None.or_else(|| vector::meaning(operation).map(Meaning::Vector))
            .or_else(|| scalar::meaning(operation).map(Meaning::Scalar))
            .or_else(|| control::meaning(operation).map(Meaning::Control))
            .or_else(|| memory::meaning(operation).map(Meaning::Memory))
            .or_else(|| matrix::meaning(operation).map(Meaning::Matrix))
            .or_else(|| lanes::meaning(operation).map(Meaning::Lanes))
            .or_else(|| wide::meaning(operation).map(Meaning::Wide))
            .or_else(|| tensor::meaning(operation).map(Meaning::Tensor))
    }
}

#[derive(Debug)]
pub enum Action {
    Scalar(Scalar),
    Control(Control),
    Vector(Arithmetic),
    Wide(Box<Wide>),
    Lanes(Exchange),
    Matrix(Box<Multiply>),
    Memory(Box<Transfer>),
    Tensor(TileCopy),
}

#[derive(Debug)]
pub struct Step {
    pub action: Action,
    pub address: u64,
    pub instruction: Instruction,
    /// For those who watch the run.
    pub operands: Vec<Placed>,
}

/// What an instruction can reach beside its wave.
pub struct Surroundings<'a> {
    pub simd: Simd,
    pub temporaries: &'a mut Temporaries,
    pub port: Port<'a>,
}

impl Step {
    pub fn new(
        instruction: Instruction,
        address: u64,
        allocation: Allocation,
        offsets: Offsets,
    ) -> Result<Step> {
        let mut all = Vec::new();
        let mut action = None;
        for part in instruction.parts() {
            let meaning =
                Meaning::of(part.operation()).ok_or_else(|| Fault::unsupported(part.mnemonic()))?;
            let operands = Operands::new(part, allocation, offsets)?;
            action = Some(match (action, Action::new(meaning, &operands, address)?) {
                (Some(Action::Vector(first)), Action::Vector(second)) => {
                    Action::Vector(first.beside(second))
                }
                (_, action) => action,
            });
            all.extend(operands.all);
        }
        let action = action.ok_or_else(|| Fault::unsupported(instruction))?;
        Ok(Step {
            action,
            address,
            instruction,
            operands: all,
        })
    }

    #[inline(always)]
    pub fn execute(&self, wave: &mut Wave, around: &mut Surroundings<'_>) -> Result<Flow> {
        wave.address = self.address + self.instruction.size() as u64;
        match &self.action {
            Action::Scalar(scalar) => scalar.execute(wave),
            Action::Control(control) => return control.execute(wave),
            Action::Vector(arithmetic) => arithmetic.execute(wave, around.temporaries, around.simd),
            Action::Wide(wide) => wide.execute(wave),
            Action::Lanes(exchange) => exchange.execute(wave),
            Action::Matrix(multiply) => {
                multiply.execute(wave, &mut around.temporaries.matrices, around.simd)
            }
            Action::Memory(transfer) => transfer.execute(wave, &mut around.port, around.simd)?,
            Action::Tensor(copy) => copy.execute(wave, &mut around.port)?,
        }
        Ok(Flow::Next)
    }
}

impl Action {
    fn new(meaning: Meaning, operands: &Operands, address: u64) -> Result<Action> {
        Ok(match meaning {
            Meaning::Scalar(meaning) => Action::Scalar(Scalar::new(meaning, operands)),
            Meaning::Control(meaning) => Action::Control(Control::new(meaning, operands, address)),
            Meaning::Vector(meaning) => Action::Vector(Arithmetic::new(meaning, operands)?),
            Meaning::Wide(meaning) => Action::Wide(Wide::new(meaning, operands)?.into()),
            Meaning::Lanes(meaning) => Action::Lanes(Exchange::new(meaning, operands)?),
            Meaning::Matrix(meaning) => Action::Matrix(Multiply::new(meaning, operands)?.into()),
            Meaning::Memory(meaning) => Action::Memory(Transfer::new(meaning, operands)?.into()),
            Meaning::Tensor(meaning) => Action::Tensor(TileCopy::new(meaning, operands)),
        })
    }
}
