//! Code as a list of steps, with the ways in which control passes between them.

mod dataflow;
mod history;
mod jumps;

use foldhash::HashMap;
use smallvec::SmallVec;
use wavesmith_isa::{Instruction, Target};

pub(crate) use dataflow::Solution;

use crate::facts::Facts;
use crate::footprint::{Flow, Footprint};
use crate::model::{self, Model, RuleSet};
use crate::tables::class;

/// The number of an instruction in its program.
pub(crate) type Step = u32;

pub(crate) struct Program {
    pub model: Model,
    /// Each distinct instruction once. The first stands for all that is no instruction.
    footprints: Vec<Footprint>,
    footprint_numbers: HashMap<(Instruction, u8), u32>,
    /// The footprint of each step. The last step is no instruction.
    steps: Vec<u32>,
    /// What the last `s_set_vgpr_msb` in the order of the code chose. Most paths agree with that.
    likely_banks: u8,
    /// The address of each step, in rising order, if the code has been laid out.
    pub addresses: Vec<u64>,
    /// Where control comes in from outside.
    pub roots: Vec<Step>,
    targets: HashMap<Step, SmallVec<[Step; 2]>>,
    /// For each return, the steps after the calls that lead to it.
    returns: HashMap<Step, Vec<Step>>,
    /// For each step, whether a transfer or a root leads to it.
    entered: Vec<bool>,
    reached: Vec<bool>,
    /// For each step, the scalar registers whose earlier reads can set off a hazard. It is empty
    /// on GPUs with no such hazard.
    history: Vec<u128>,
    /// The rules for which there is a second instruction.
    pub possible_rules: RuleSet,
}

impl Program {
    pub fn new(target: &Target) -> Program {
        Program {
            model: Model::new(target),
            footprints: vec![Footprint::invalid()],
            footprint_numbers: HashMap::default(),
            steps: Vec::new(),
            likely_banks: 0,
            addresses: Vec::new(),
            roots: Vec::new(),
            targets: HashMap::default(),
            returns: HashMap::default(),
            entered: Vec::new(),
            reached: Vec::new(),
            history: Vec::new(),
            possible_rules: 0,
        }
    }

    /// Makes room for this many steps.
    pub fn reserve(&mut self, steps: usize) {
        self.steps.reserve(steps + 1);
        self.footprints.reserve(steps);
        self.footprint_numbers.reserve(steps);
    }

    /// Appends an instruction, or something that is none.
    pub fn push(&mut self, instruction: Option<&Instruction>) {
        let number = instruction.map_or(0, |it| self.intern(it, self.likely_banks));
        self.steps.push(number);
        self.likely_banks = self.footprints[number as usize]
            .banks_set()
            .unwrap_or(self.likely_banks);
    }

    fn intern(&mut self, instruction: &Instruction, banks: u8) -> u32 {
        let entry = self.footprint_numbers.entry((*instruction, banks));
        *entry.or_insert_with(|| {
            let footprint = Footprint::new(instruction, banks, &self.model);
            self.possible_rules |= footprint.rows.second_in;
            self.footprints.push(footprint);
            self.footprints.len() as u32 - 1
        })
    }

    /// Lets the branch, jump or call `from` go to `to`, and tells whether that is new.
    pub fn link(&mut self, from: Step, to: Step) -> bool {
        let targets = self.targets.entry(from).or_default();
        let is_new = !targets.contains(&to);
        targets.extend(is_new.then_some(to));
        is_new
    }

    /// Works out all that follows from the steps, links and roots.
    pub fn finish(&mut self) {
        self.entered = vec![false; self.steps.len()];
        for &step in self.targets.values().flatten().chain(&self.roots) {
            self.entered[step as usize] = true;
        }
        let mut reached = vec![false; self.steps.len()];
        Flood::new(self).run(self, &self.roots, Calls::Enter, |step| {
            reached[step as usize] = true;
            true
        });
        self.reached = reached;
        self.find_returns();
        self.apply_banks();
        self.history = history::of(self);
    }

    fn find_returns(&mut self) {
        let mut callers = HashMap::<Step, Vec<Step>>::default();
        for step in self.reached_steps().filter(|&step| self.is_call(step)) {
            for &callee in self.targets(step) {
                callers.entry(callee).or_default().push(step + 1);
            }
        }
        let (mut flood, mut returns) = (Flood::new(self), HashMap::<Step, Vec<Step>>::default());
        for (callee, sites) in callers {
            flood.run(self, &[callee], Calls::Skip, |step| {
                if self.is_return(step) {
                    returns.entry(step).or_default().extend(&sites);
                }
                true
            });
        }
        returns.values_mut().for_each(|sites| sites.sort_unstable());
        self.returns = returns;
    }

    /// Gives each instruction the VGPRs that the last `s_set_vgpr_msb` chose.
    fn apply_banks(&mut self) {
        if !self.footprints.iter().any(|it| it.is(class::SETS_BANKS)) {
            return;
        }
        let run = |banks: &mut u8, step| *banks = self.at(step).banks_set().unwrap_or(*banks);
        let solution = self.solve(0, run, |&banks, _, _| Some(banks), |_, _| false);
        for (step, banks) in solution.for_every_step(self, run).into_iter().enumerate() {
            if let Some(instruction) = self.at(step as Step).instruction {
                self.steps[step] = self.intern(&instruction, banks);
            }
        }
    }

    /// What holds of the scalar registers on every path to each leader.
    pub fn facts(&self) -> Solution<Facts> {
        let run = |facts: &mut Facts, step| self.run(facts, step);
        let cross = |facts: &Facts, from, to| match self.is_call(from) {
            true => Some(Facts::default()),
            false => self.facts_across(facts, from, to),
        };
        self.solve(Facts::default(), run, cross, Facts::keep_common)
    }

    pub fn run(&self, facts: &mut Facts, step: Step) {
        let end_address = self.addresses.get(step as usize + 1);
        facts.run(self.at(step), end_address.copied().unwrap_or(0));
    }

    /// What is known after going from one step to another, or `None` if `facts` forbid it.
    pub fn facts_across(&self, facts: &Facts, from: Step, to: Step) -> Option<Facts> {
        match self.targets(from) == [from + 1] {
            true => Some(facts.clone()),
            false => facts.after_branch(self.at(from), to != from + 1),
        }
    }

    #[inline]
    pub fn at(&self, step: Step) -> &Footprint {
        &self.footprints[self.steps[step as usize] as usize]
    }

    #[inline]
    pub fn steps_from(&self, start: Step) -> impl Iterator<Item = &Footprint> {
        let numbers = self.steps[start as usize..].iter();
        numbers.map(|&number| &self.footprints[number as usize])
    }

    /// The rules whose second instruction may come soon enough after `step`.
    pub fn rules_in_reach(&self, step: Step) -> RuleSet {
        let mut rules = !self.model.brief_rules;
        for next in self.steps_from(step).take(model::BRIEF + 1) {
            if next.flow != Flow::Next {
                return self.possible_rules;
            }
            rules |= next.rows.second_in;
        }
        rules & self.possible_rules
    }

    pub fn all_steps(&self) -> std::ops::Range<Step> {
        0..self.steps.len() as Step
    }

    pub fn reached_steps(&self) -> impl Iterator<Item = Step> {
        self.all_steps().filter(|&step| self.reached[step as usize])
    }

    pub fn is_reached(&self, step: Step) -> bool {
        self.reached[step as usize]
    }

    /// The first instruction of each stretch that nothing leads to.
    pub fn unreached_starts(&self) -> impl Iterator<Item = Step> {
        let follows_no_step = |step: Step| {
            step == 0
                || !self
                    .successors(step - 1, Calls::Skip)
                    .any(|next| next == step)
        };
        let unreached = self.all_steps().filter(|&step| !self.is_reached(step));
        unreached.filter(move |&step| self.at(step).flow != Flow::Invalid && follows_no_step(step))
    }

    /// Whether a transfer or a root leads to `step`.
    pub fn is_target(&self, step: Step) -> bool {
        self.entered[step as usize]
    }

    pub fn step_at(&self, address: u64) -> Option<Step> {
        Some(self.addresses.binary_search(&address).ok()? as Step)
    }

    /// Whether control can come to `step` other than from a plain step before it.
    pub fn is_leader(&self, step: Step) -> bool {
        self.is_target(step) || step > 0 && self.at(step - 1).flow != Flow::Next
    }

    pub fn history(&self, step: Step) -> u128 {
        self.history.get(step as usize).copied().unwrap_or(0)
    }

    /// Where a branch, jump or call is known to go.
    pub fn targets(&self, step: Step) -> &[Step] {
        self.targets.get(&step).map_or(&[], |targets| targets)
    }

    pub fn is_call(&self, step: Step) -> bool {
        matches!(self.at(step).flow, Flow::Call | Flow::IndirectCall)
    }

    pub fn is_return(&self, step: Step) -> bool {
        self.at(step).flow == Flow::IndirectJump && self.targets(step).is_empty()
    }

    pub fn return_sites(&self, step: Step) -> &[Step] {
        self.returns.get(&step).map_or(&[], |sites| sites)
    }

    /// The steps that can follow. A call is followed by the step after it, and a return by none.
    pub fn successors(&self, step: Step, calls: Calls) -> impl Iterator<Item = Step> {
        let (goes_on, targets) = match self.at(step).flow {
            Flow::Next => (true, &[][..]),
            Flow::Call | Flow::IndirectCall if calls == Calls::Skip => (true, &[][..]),
            Flow::Branch | Flow::Call | Flow::IndirectCall => (true, self.targets(step)),
            _ => (false, self.targets(step)),
        };
        targets.iter().copied().chain(goes_on.then_some(step + 1))
    }
}

/// Whether a traversal goes into the code that is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Calls {
    Enter,
    Skip,
}

/// Visits the steps that can be reached from some, each once. It can be used again at no cost.
pub(crate) struct Flood {
    last_visits: Vec<u32>,
    runs: u32,
}

impl Flood {
    pub fn new(program: &Program) -> Flood {
        Flood {
            last_visits: vec![0; program.steps.len()],
            runs: 0,
        }
    }

    /// `visit` tells whether to go on past a step.
    pub fn run(
        &mut self,
        program: &Program,
        starts: &[Step],
        calls: Calls,
        mut visit: impl FnMut(Step) -> bool,
    ) {
        self.runs += 1;
        let mut pending = starts.to_vec();
        while let Some(step) = pending.pop() {
            let last_visit = std::mem::replace(&mut self.last_visits[step as usize], self.runs);
            if last_visit != self.runs && visit(step) {
                pending.extend(program.successors(step, calls));
            }
        }
    }
}
