//! The rows of the tables that apply to one target.

use std::cell::RefCell;

use foldhash::HashMap;
use smallvec::SmallVec;
use wavesmith_isa::{CounterField, Instruction, Operation, Role, Target, Value};

use crate::footprint::Use;
use crate::tables::class::Classes;
use crate::tables::counters::{self, Counter, Queue};
use crate::tables::family::{self, Families};
use crate::tables::hazards::{self, Dependency, Rule, Side};
use crate::tables::usage::Usage;

/// A bit for each of a model's rules.
pub(crate) type RuleSet = u64;

/// Most hazards are over after this many instructions of any kind.
pub(crate) const BRIEF: usize = 3;

/// The rules and queues of a model in which an instruction can take part.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rows {
    pub first_in: RuleSet,
    pub second_in: RuleSet,
    /// A bit for each queue.
    pub queues: u64,
}

/// The numbers of the bits that are set.
pub(crate) fn members(set: u64) -> impl Iterator<Item = u8> {
    let rest = |set: u64| Some(set).filter(|&set| set != 0);
    std::iter::successors(rest(set), move |set| rest(set & (set - 1)))
        .map(|set| set.trailing_zeros() as u8)
}

fn set_of<T>(rows: &[T], is_member: impl Fn(&T) -> bool) -> u64 {
    let numbered = rows.iter().enumerate();
    numbered.fold(0, |set, (index, row)| {
        set | u64::from(is_member(row)) << index
    })
}

/// For each counter, how many instructions may stay unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Counts([u8; Counter::COUNT]);

impl Counts {
    const UNLIMITED: u8 = u8::MAX;
    /// Waits for nothing.
    pub const NO_WAIT: Counts = Counts([Counts::UNLIMITED; Counter::COUNT]);
    /// Waits for everything.
    pub const IDLE: Counts = Counts([0; Counter::COUNT]);

    pub fn get(&self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count != Counts::UNLIMITED)
    }

    /// Whether an instruction with `later` ones behind it in its queue has finished.
    #[inline]
    pub fn covers(&self, counter: Counter, later: u8) -> bool {
        later >= self.0[counter as usize]
    }

    /// Makes it wait for at least as much as `count` does.
    pub fn limit(&mut self, counter: Counter, count: u8) {
        let own = &mut self.0[counter as usize];
        *own = count.min(*own);
    }

    pub fn limit_all(&mut self, other: &Counts) {
        self.0 = std::array::from_fn(|index| self.0[index].min(other.0[index]));
    }

    /// The counters that it waits for, each with its count.
    pub fn limits(self) -> impl Iterator<Item = (Counter, u8)> {
        let all = Counter::ALL.into_iter();
        all.filter_map(move |counter| Some((counter, self.get(counter)?)))
    }

    pub fn take(&mut self, counter: Counter) -> Option<u8> {
        let count = self.get(counter);
        self.0[counter as usize] = Counts::UNLIMITED;
        count
    }
}

/// What the checker knows of a target.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub target: Target,
    pub families: Families,
    pub rules: Vec<&'static Rule>,
    /// The rules that are over after [`BRIEF`] instructions.
    pub brief_rules: RuleSet,
    pub queues: Vec<&'static Queue>,
    /// The fields of `s_waitcnt`, if that is how this GPU waits.
    pub waitcnt_fields: Vec<(Counter, CounterField)>,
    pub dependency_fields: Vec<(Dependency, CounterField)>,
    /// The hardware holds back an instruction that would count past these.
    pub highest: Counts,
    /// By classes, and by the unions of the reads and of the writes.
    rows: RefCell<HashMap<(Classes, [Usage; 2]), Rows>>,
}

impl Model {
    pub fn new(target: &Target) -> Model {
        let (gpu, families) = (target.gpu, family::of(target));
        let waitcnt_fields: Vec<_> = CounterField::of_waitcnt(gpu)
            .filter(|_| families & family::GFX12 == 0)
            .filter_map(|field| {
                let mut known = counters::WAITCNT_FIELDS.into_iter();
                Some((known.find(|row| row.0 == field.name())?.1, field))
            })
            .collect();
        let dependency_fields = CounterField::of_depctr(gpu).filter_map(|field| {
            let mut known = Dependency::FIELDS.into_iter();
            Some((known.find(|row| row.1 == field.name())?.0, field))
        });
        let mut highest = Counts::NO_WAIT;
        for &(counter, field) in &waitcnt_fields {
            highest.limit(counter, field.highest() as u8);
        }
        for (_, counter, count) in single_waits(families) {
            highest.limit(counter, count);
        }
        let rules = Vec::from_iter(hazards::all().filter(|rule| rule.families & families != 0));
        Model {
            target: *target,
            families,
            brief_rules: set_of(&rules, |rule| rule.is_over_after(BRIEF)),
            rules,
            queues: counters::QUEUES
                .iter()
                .filter(|queue| queue.families & families != 0)
                .collect(),
            waitcnt_fields,
            dependency_fields: dependency_fields.collect(),
            highest,
            rows: RefCell::default(),
        }
    }

    pub fn rows_for(&self, classes: Classes, uses: &[Use]) -> Rows {
        let mut usages = [0; 2];
        for used in uses {
            usages[usize::from(used.writes())] |= used.usage;
        }
        let fits = |side: &Side| side.admits(classes) && side.may_concern(usages);
        let mut known = self.rows.borrow_mut();
        *known.entry((classes, usages)).or_insert_with(|| Rows {
            first_in: set_of(&self.rules, |rule| fits(&rule.first)),
            second_in: set_of(&self.rules, |rule| fits(&rule.second)),
            queues: set_of(&self.queues, |queue| queue.members & classes != 0),
        })
    }

    /// Whether an instruction with `later` ones behind it has finished, even with no wait.
    #[inline]
    pub fn saturates(&self, counter: Counter, later: u8) -> bool {
        self.highest.covers(counter, later)
    }

    /// What `instruction` waits for, if it is a wait.
    pub fn counts_of(&self, instruction: &Instruction) -> Option<Counts> {
        let operation = instruction.operation();
        let mut limits = SmallVec::<[(Counter, u32); 3]>::new();
        if operation == Operation::SWaitIdle
            || operation == Operation::SWaitcnt && self.waitcnt_fields.is_empty()
        {
            return Some(Counts::IDLE);
        } else if operation == Operation::SWaitcnt {
            let operand = immediate(instruction);
            let fields = self.waitcnt_fields.iter();
            limits.extend(fields.map(|&(counter, field)| (counter, field.get(operand))));
        } else if let Some(row) = counters::PAIRED_WAITS.iter().find(|row| row.0 == operation) {
            let operand = immediate(instruction);
            limits.extend([(row.1, operand >> 8), (Counter::Lds, operand & 0xff)]);
        } else {
            let (_, counter, _) = single_waits(self.families).find(|row| row.0 == operation)?;
            limits.push((counter, immediate(instruction)));
        }
        let mut counts = Counts::NO_WAIT;
        for (counter, count) in limits {
            let count = u8::try_from(count).unwrap_or(u8::MAX);
            if !self.saturates(counter, count) {
                counts.limit(counter, count);
            }
        }
        Some(counts)
    }

    /// A bit for each [`Dependency`] that this operand of `s_waitcnt_depctr` waits for in full.
    pub fn dependencies_in(&self, operand: u32) -> u8 {
        let fields = self.dependency_fields.iter();
        fields
            .filter(|(_, field)| field.get(operand) == 0)
            .fold(0, |all, (dependency, _)| all | dependency.bit())
    }
}

/// The waits for one counter that these families have, each with its highest count.
pub(crate) fn single_waits(families: Families) -> impl Iterator<Item = (Operation, Counter, u8)> {
    let rows = counters::SINGLE_WAITS.iter();
    rows.filter(move |row| row.0 & families != 0)
        .map(|&(_, operation, counter, highest)| (operation, counter, highest))
}

/// The 16 bits of an instruction's own number, or 0 if it has none.
pub(crate) fn immediate(instruction: &Instruction) -> u32 {
    match instruction.operand(Role::Simm).map(|operand| operand.value) {
        Some(Value::Immediate(number)) => u32::from(number as u16),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_of_every_gpu_fit_in_a_set() {
        for gpu in wavesmith_isa::Gpu::all() {
            let count = Model::new(&Target::new(gpu)).rules.len();
            assert!(count <= RuleSet::BITS as usize, "{gpu} has {count}");
        }
    }
}
