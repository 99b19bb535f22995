//! The waits and nops that stand before one instruction.

use smallvec::SmallVec;
use wavesmith_isa::{
    Argument, CounterField, Instruction, Operation, Registers, Role, Special, Value,
};

use crate::footprint::{Delay, Footprint};
use crate::model::{self, Counts, Model};
use crate::program::Step;
use crate::tables::counters::{self, Counter};
use crate::tables::hazards::Cure;
use crate::tables::{class, family};
use crate::watch::{Cause, Progress, Watch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Padding {
    pub counts: Counts,
    /// A bit for each `Dependency` that is waited for.
    dependencies: u8,
    scalar_move: bool,
    /// The register that is moved to itself.
    vector_move: Option<Registers>,
    pub vector_nops: u8,
    /// Wait states from `s_nop`.
    pub nops: u8,
}

/// An operation that waits, and its number.
type Wait = (Operation, u32);

impl Padding {
    pub const NONE: Padding = Padding {
        counts: Counts::NO_WAIT,
        dependencies: 0,
        scalar_move: false,
        vector_move: None,
        vector_nops: 0,
        nops: 0,
    };

    pub fn waiting_for(counts: Counts) -> Padding {
        Padding {
            counts,
            ..Padding::NONE
        }
    }

    pub fn with_nops(self, nops: u8) -> Padding {
        Padding { nops, ..self }
    }

    /// What a written wait or nop amounts to, if the checker knows all that it can be for.
    pub fn written(footprint: &Footprint) -> Option<Padding> {
        let (delay, mut padding) = (&footprint.delay, Padding::NONE);
        match footprint.operation()? {
            Operation::SNop => padding.nops = delay.wait_states,
            Operation::VNop => padding.vector_nops = 1,
            _ if footprint.is(class::WAIT) && delay.counts != Counts::IDLE => {
                padding.counts = delay.counts
            }
            _ => return None,
        }
        Some(padding).filter(|padding| *padding != Padding::NONE)
    }

    /// The least that finishes `watch` before `second`.
    pub fn to_finish(watch: &Watch, progress: Progress, second: &Footprint) -> Padding {
        let mut padding = Padding::NONE;
        match watch.cause {
            Cause::Registers(queue) | Cause::SharedStore(queue) | Cause::Ordering(queue) => {
                padding.counts.limit(queue.counter, progress.count);
            }
            Cause::Hazard(rule, _) => match rule.cure {
                Cure::Nops => padding.nops = watch.distance - progress.count,
                Cure::VectorNops => padding.vector_nops = watch.distance - progress.count,
                Cure::Wait(dependency) => padding.dependencies = dependency.bit(),
                Cure::ScalarMove => padding.scalar_move = true,
                // A register that the next instruction reads is sure to be there.
                Cure::VectorMove => padding.vector_move = first_source(second),
            },
        }
        padding
    }

    /// Adds what is still needed with this padding in place.
    pub fn add(&mut self, more: &Padding) {
        let (nops, vector_nops) = (self.nops, self.vector_nops);
        self.raise_to(more);
        self.nops = nops.saturating_add(more.nops);
        self.vector_nops = vector_nops.saturating_add(more.vector_nops);
    }

    /// Makes it do all that `other` does.
    pub fn raise_to(&mut self, other: &Padding) {
        self.counts.limit_all(&other.counts);
        self.dependencies |= other.dependencies;
        self.scalar_move |= other.scalar_move;
        self.vector_move = self.vector_move.or(other.vector_move);
        self.vector_nops = self.vector_nops.max(other.vector_nops);
        self.nops = self.nops.max(other.nops);
    }

    /// What its instructions do, in their order.
    pub fn delays(&self, model: &Model) -> SmallVec<[Delay; 2]> {
        let waits = Delay {
            counts: self.counts,
            ..Delay::of(class::WAIT, self.waits(model).len() as u8)
        };
        let dependencies = Delay {
            dependencies: self.dependencies,
            ..Delay::of(class::ALU_WAIT, (self.dependencies != 0).into())
        };
        let all = [
            waits,
            dependencies,
            Delay::of(class::SALU, self.scalar_move.into()),
            Delay::of(class::VALU, self.vector_move.is_some().into()),
            Delay::of(class::VALU | class::V_NOP, self.vector_nops),
            Delay::of(class::S_NOP, self.nops),
        ];
        all.into_iter()
            .filter(|delay| delay.wait_states > 0)
            .collect()
    }

    /// The fewest instructions that wait for its counts.
    fn waits(&self, model: &Model) -> SmallVec<[Wait; 2]> {
        let (mut counts, mut waits) = (self.counts, SmallVec::new());
        if model
            .waitcnt_fields
            .iter()
            .any(|&(counter, _)| counts.get(counter).is_some())
        {
            let operand = model
                .waitcnt_fields
                .iter()
                .fold(0, |operand, &(counter, field)| {
                    field.set(
                        operand,
                        counts.take(counter).map_or(field.highest(), u32::from),
                    )
                });
            waits.push((Operation::SWaitcnt, operand));
        }
        for (operation, counter) in counters::PAIRED_WAITS {
            if let (Some(high), Some(low)) = (counts.get(counter), counts.get(Counter::Lds)) {
                counts.take(counter);
                counts.take(Counter::Lds);
                waits.push((operation, u32::from(high) << 8 | u32::from(low)));
            }
        }
        for (operation, counter, _) in model::single_waits(model.families) {
            waits.extend(counts.take(counter).map(|count| (operation, count.into())));
        }
        waits
    }

    pub fn instructions(&self, model: &Model) -> Vec<Instruction> {
        let mut all = Vec::new();
        let mut add = |operation, operands: &[Argument]| {
            let instruction = Instruction::new(&model.target, operation, operands, &[]);
            all.push(instruction.expect("the tables ask only for padding that the GPU has"));
        };
        let number = |value: u32| Argument::from(i64::from(value));
        for (operation, count) in self.waits(model) {
            match operation {
                Operation::SWaitcntVscnt => add(operation, &[Special::Null.into(), number(count)]),
                _ => add(operation, &[number(count)]),
            }
        }
        if self.dependencies != 0 {
            let fields = CounterField::of_depctr(model.target.gpu);
            let no_wait = fields.fold(0, |operand, field| field.set(operand, field.highest()));
            let awaited = model
                .dependency_fields
                .iter()
                .filter(|row| self.dependencies & row.0.bit() != 0);
            add(
                Operation::SWaitcntDepctr,
                &[number(
                    awaited.fold(no_wait, |operand, row| row.1.set(operand, 0)),
                )],
            );
        }
        if self.scalar_move {
            add(Operation::SMovB32, &[Special::Null.into(), number(0)]);
        }
        if let Some(register) = self.vector_move {
            add(Operation::VMovB32, &[register.into(), register.into()]);
        }
        (0..self.vector_nops).for_each(|_| add(Operation::VNop, &[]));
        let longest = family::longest_nop(model.families);
        for given in (0..self.nops).step_by(longest.into()) {
            add(
                Operation::SNop,
                &[number(u32::from(longest.min(self.nops - given)) - 1)],
            );
        }
        all
    }
}

fn first_source(footprint: &Footprint) -> Option<Registers> {
    match footprint.instruction?.operand(Role::Src0)?.value {
        Value::Registers(registers) => Some(registers),
        _ => None,
    }
}

/// The padding before each step of a program.
pub(crate) struct Plan {
    /// For each step, 0 or one more than the place of its entry.
    slots: Vec<u32>,
    entries: Vec<(Step, Padding, SmallVec<[Delay; 2]>)>,
    /// Whether a padding stands in place of its step, which is a written wait or nop.
    pub replaces_steps: bool,
}

impl Plan {
    pub fn new(step_count: usize) -> Plan {
        Plan {
            slots: vec![0; step_count],
            entries: Vec::new(),
            replaces_steps: false,
        }
    }

    #[inline]
    fn place(&self, step: Step) -> Option<usize> {
        (self.slots[step as usize] as usize).checked_sub(1)
    }

    /// `None` if the step has never had padding.
    #[inline]
    pub fn delays(&self, step: Step) -> Option<&[Delay]> {
        self.place(step).map(|place| &self.entries[place].2[..])
    }

    /// For each step from `start` on, whether it has ever had padding.
    #[inline]
    pub fn marks_from(&self, start: Step) -> impl Iterator<Item = bool> {
        self.slots[start as usize..].iter().map(|&slot| slot != 0)
    }

    pub fn get(&self, step: Step) -> Padding {
        self.place(step)
            .map_or(Padding::NONE, |place| self.entries[place].1)
    }

    pub fn set(&mut self, step: Step, padding: Padding, model: &Model) {
        let entry = (step, padding, padding.delays(model));
        match self.place(step) {
            Some(place) => self.entries[place] = entry,
            None => {
                self.entries.push(entry);
                self.slots[step as usize] = self.entries.len() as u32;
            }
        }
    }

    /// The steps that have padding, in order.
    pub fn paddings(&self) -> Vec<(Step, Padding)> {
        let all = self
            .entries
            .iter()
            .map(|&(step, padding, _)| (step, padding));
        let mut paddings = Vec::from_iter(all.filter(|(_, padding)| *padding != Padding::NONE));
        paddings.sort_unstable_by_key(|&(step, _)| step);
        paddings
    }
}
