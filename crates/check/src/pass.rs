//! The analysis as a pass over instructions, for programs that generate code.

use wavesmith_isa::{Instruction, Target};

use crate::footprint::Footprint;
use crate::model::{self, Counts, Model, RuleSet};
use crate::padding::Padding;
use crate::program::{Program, Step};
use crate::repair::{self, Sites};
use crate::tables::counters::Counter;
use crate::tables::{class, matrix};
use crate::walk::{Stance, Walker};
use crate::watch::{self, Interest, Progress, Watch};

/// The waits and nops that `code` needs, in order, each with the index that it goes before.
///
/// `branches` has the index of each branch, jump or call together with the index that it goes to,
/// which may be the length of `code`. The distances in the instructions are not looked at. Padding
/// belongs after any label at its index. It cures what [`check`](crate::check) would warn of as well
/// as errors.
///
/// # Panics
/// If an index in `branches` is past the end of `code`.
pub fn pad(
    target: &Target,
    code: &[Instruction],
    branches: &[(usize, usize)],
) -> Vec<(usize, Instruction)> {
    let mut program = Program::new(target);
    program.reserve(code.len());
    code.iter()
        .for_each(|instruction| program.push(Some(instruction)));
    program.push(None);
    for &(from, to) in branches {
        assert!(
            from < code.len() && to <= code.len(),
            "the branch from {from} to {to} is outside the code"
        );
        program.link(from as Step, to as Step);
    }
    program.roots.push(0);
    program.finish();

    let mut walker = Walker::new(&program, Stance::EveryPath);
    let clashes = walker.all_clashes();
    repair::repair(&mut walker, clashes, |step| {
        let outside_clause = repair::sites_in_code(&program, step);
        Sites::from_iter(outside_clause.into_iter().chain([step]))
    });
    let paddings = walker.plan.paddings().into_iter();
    let instructions = paddings.flat_map(|(step, padding)| {
        let instructions = padding.instructions(&program.model).into_iter();
        instructions.map(move |instruction| (step as usize, instruction))
    });
    instructions.collect()
}

/// What [`wait_for`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Accesses {
    /// Every load, store and copy.
    All,
    /// The instructions that work on the LDS.
    Lds,
}

/// The instructions that wait until these accesses have finished.
pub fn wait_for(target: &Target, accesses: Accesses) -> Vec<Instruction> {
    let model = Model::new(target);
    let mut counts = Counts::NO_WAIT;
    for (counter, _) in model.highest.limits() {
        let is_wanted = match accesses {
            Accesses::All => counter != Counter::Translation,
            Accesses::Lds => counter == Counter::Lds,
        };
        if is_wanted {
            counts.limit(counter, 0);
        }
    }
    Padding::waiting_for(counts).instructions(&model)
}

/// For how many passes, of four cycles each, a matrix instruction keeps its unit busy.
pub fn matrix_passes(instruction: &Instruction) -> u32 {
    matrix::shape(instruction).1.into()
}

/// What an instruction would have to wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stall {
    /// The wait states of the nops that it needs.
    pub wait_states: u32,
    /// Whether it needs a wait for a memory instruction.
    pub waits_for_memory: bool,
}

/// Follows straight code, so that a scheduler can ask what each candidate would cost.
#[derive(Clone, Debug)]
pub struct Tracker {
    model: Model,
    banks: u8,
    open: Vec<(Watch, Progress)>,
}

impl Tracker {
    /// A tracker for which nothing is unfinished.
    pub fn new(target: &Target) -> Tracker {
        Tracker {
            model: Model::new(target),
            banks: 0,
            open: Vec::new(),
        }
    }

    /// What `instruction` would need if it came next.
    pub fn stall(&self, instruction: &Instruction) -> Stall {
        let padding = self.padding_for(&Footprint::new(instruction, self.banks, &self.model));
        Stall {
            wait_states: u32::from(padding.nops) + u32::from(padding.vector_nops),
            waits_for_memory: padding.counts != Counts::NO_WAIT,
        }
    }

    /// Lets `instruction` come next, after whatever padding it needs.
    pub fn push(&mut self, instruction: &Instruction) {
        let footprint = Footprint::new(instruction, self.banks, &self.model);
        let (model, delays) = (
            &self.model,
            self.padding_for(&footprint).delays(&self.model),
        );
        self.open.retain_mut(|(watch, progress)| {
            let after = delays
                .iter()
                .try_fold(*progress, |so_far, delay| {
                    watch.advance(so_far, delay, model)
                })
                .and_then(|so_far| watch.pass(so_far, &footprint, model));
            *progress = after.unwrap_or_default();
            after.is_some()
        });
        let interest = Interest {
            rules: RuleSet::MAX,
            history: 0,
            ordering: false,
        };
        watch::started_by(0, &footprint, model, interest, |watch| {
            self.open.push((watch, Progress::default()))
        });
        if footprint.is(class::SETS_BANKS) {
            self.banks = model::immediate(instruction) as u8;
        }
    }

    fn padding_for(&self, next: &Footprint) -> Padding {
        let mut padding = Padding::NONE;
        for (watch, progress) in &self.open {
            if watch.clash(*progress, next).is_some() {
                padding.raise_to(&Padding::to_finish(watch, *progress, next));
            }
        }
        padding
    }
}
