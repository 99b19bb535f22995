//! Follows one watch along every path, until it is finished or clashes.
//!
//! A first walk takes every edge. Only if that finds a clash beyond a branch does a second one
//! carry [`Facts`], to leave out the paths that no run can take.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::facts::Facts;
use crate::footprint::{Flow, Use};
use crate::padding::{Padding, Plan};
use crate::program::{Program, Solution, Step};
use crate::registers::Range;
use crate::watch::{self, Cause, Interest, Progress, Watch};

/// How many sets of facts are kept apart at one place before they are merged.
const DISTINCT_FACTS: usize = 16;

/// The steps that the innermost calls return to, innermost first; 0 where that is not known.
type CallStack = [Step; 4];

/// An instruction that a watch reaches unfinished.
#[derive(Clone, Debug)]
pub(crate) struct Clash {
    pub watch: Watch,
    pub step: Step,
    pub used: Use,
    /// The least over all paths.
    pub progress: Progress,
    /// The transfers that are taken on such a path, each with where it goes.
    pub path: Vec<(Step, Step)>,
    /// Whether no transfer lies between the two, so that the watch has no other path.
    pub is_straight: bool,
}

impl Clash {
    pub fn cure(&self, program: &Program) -> Padding {
        Padding::to_finish(&self.watch, self.progress, program.at(self.step))
    }
}

/// A straight piece of a path.
#[derive(Clone)]
struct Leg {
    start: Step,
    progress: Progress,
    calls: CallStack,
    facts: Option<Facts>,
    /// The leg before it, and the transfer at the end of that.
    previous: Option<(usize, Step)>,
}

/// How a walker judges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stance {
    /// Every edge can be taken.
    EveryPath,
    /// A path counts unless its branches contradict each other.
    PossiblePaths,
    /// Whatever may need a wait does: code that cannot be seen, and the order of memory.
    Wary,
}

/// The count and the facts of each leg so far, by all else that sets legs apart.
type SeenLegs = HashMap<(Step, CallStack, u8, u32), SmallVec<[(u8, Facts); 1]>>;

pub(crate) struct Walker<'a> {
    pub program: &'a Program,
    pub plan: Plan,
    stance: Stance,
    facts: Option<Solution<Facts>>,
    legs: Vec<Leg>,
    pending: BinaryHeap<Reverse<(Progress, usize)>>,
    seen: SeenLegs,
    /// The steps whose padding the last watch passed.
    pub passed: Vec<Step>,
}

impl<'a> Walker<'a> {
    pub fn new(program: &'a Program, stance: Stance) -> Walker<'a> {
        Walker {
            program,
            plan: Plan::new(program.all_steps().len()),
            stance,
            facts: None,
            legs: Vec::new(),
            pending: BinaryHeap::new(),
            seen: HashMap::default(),
            passed: Vec::new(),
        }
    }

    /// Calls `visit` with every watch of the program.
    pub fn for_each_watch(&mut self, mut visit: impl FnMut(&mut Self, Watch)) {
        let program = self.program;
        for step in program.reached_steps() {
            let interest = Interest {
                rules: match self.stance {
                    // The nops between two instructions may be taken out.
                    Stance::Wary => program.possible_rules,
                    _ => program.rules_in_reach(step),
                },
                history: program.history(step),
                ordering: self.stance == Stance::Wary,
            };
            watch::started_by(step, program.at(step), &program.model, interest, |watch| {
                visit(self, watch)
            });
        }
    }

    pub fn all_clashes(&mut self) -> Vec<Clash> {
        let mut all = Vec::new();
        self.for_each_watch(|walker, watch| all.extend(walker.clashes(&watch)));
        all
    }

    /// The first clash of `watch` on each path, once for each step.
    pub fn clashes(&mut self, watch: &Watch) -> Vec<Clash> {
        self.passed.clear();
        let clashes = self.walk(watch, None);
        if clashes.is_empty() || self.legs.is_empty() || self.stance != Stance::PossiblePaths {
            return clashes;
        }
        let program = self.program;
        let solution = self.facts.get_or_insert_with(|| program.facts());
        match solution.after(program, watch.origin, |facts, step| {
            program.run(facts, step)
        }) {
            Some(facts) => self.walk(watch, Some(facts)),
            None => Vec::new(),
        }
    }

    fn walk(&mut self, watch: &Watch, facts: Option<Facts>) -> Vec<Clash> {
        let mut clashes = Vec::new();
        let first = Leg {
            start: watch.origin + 1,
            progress: Progress::default(),
            calls: CallStack::default(),
            facts,
            previous: None,
        };
        self.legs.clear();
        self.follow(watch, first, None, &mut clashes);
        if !self.legs.is_empty() {
            while let Some(Reverse((_, number))) = self.pending.pop() {
                self.follow(watch, self.legs[number].clone(), Some(number), &mut clashes);
            }
            self.seen.clear();
        }
        clashes
    }

    /// Goes to the end of a leg, and queues those that follow it.
    #[inline]
    fn follow(
        &mut self,
        watch: &Watch,
        mut leg: Leg,
        number: Option<usize>,
        clashes: &mut Vec<Clash>,
    ) -> Option<()> {
        let (program, model) = (self.program, &self.program.model);
        let mut next = leg.start;
        loop {
            if leg.facts.is_none() {
                next = self.next_of_interest(watch, next);
            }
            let (step, footprint) = (next, program.at(next));
            next += 1;
            if let Some(delays) = self.plan.delays(step) {
                self.passed.push(step);
                for delay in delays {
                    leg.progress = watch.advance(leg.progress, delay, model)?;
                }
                if self.plan.replaces_steps {
                    continue;
                }
            }
            if watch.ignores(footprint) && leg.facts.is_none() {
                continue;
            }
            let clash = watch.clash(leg.progress, footprint);
            if let Some(used) = clash.or_else(|| self.escape(watch, step)) {
                let path = self.path(&leg);
                record(
                    clashes,
                    Clash {
                        watch: *watch,
                        step,
                        used,
                        progress: leg.progress,
                        path,
                        is_straight: number.is_none(),
                    },
                );
                return None;
            }
            leg.progress = watch.pass(leg.progress, footprint, model)?;
            if let Some(facts) = &mut leg.facts {
                program.run(facts, step);
            }
            if footprint.flow != Flow::Next {
                self.transfer(leg, number, step);
                return None;
            }
        }
    }

    /// The first step from `start` on that has padding or may matter to `watch`. The last step of
    /// a program matters to all.
    #[inline]
    fn next_of_interest(&self, watch: &Watch, start: Step) -> Step {
        let steps = self
            .program
            .steps_from(start)
            .zip(self.plan.marks_from(start));
        let ignored =
            steps.take_while(|&(footprint, has_padding)| !has_padding && watch.ignores(footprint));
        start + ignored.count() as Step
    }

    /// For a wary walker, a clash with whatever lies where control leaves the code that is known.
    #[inline]
    fn escape(&self, watch: &Watch, step: Step) -> Option<Use> {
        let escapes = self.stance == Stance::Wary
            && match self.program.at(step).flow {
                Flow::Next | Flow::End => false,
                _ => self.program.targets(step).is_empty(),
            };
        let is_lasting = !matches!(watch.cause, Cause::SharedStore(_));
        (escapes && is_lasting).then_some(Use {
            range: Range::EMPTY,
            usage: 0,
        })
    }

    fn transfer(&mut self, leg: Leg, number: Option<usize>, from: Step) {
        let program = self.program;
        let number = number.unwrap_or_else(|| {
            self.legs.push(leg.clone());
            0
        });
        let [first, second, third, fourth] = leg.calls;
        let (return_site, mut goes_on) = ([first], false);
        let (targets, calls) = if program.is_call(from) {
            (program.targets(from), [from + 1, first, second, third])
        } else if program.is_return(from) && first != 0 {
            (&return_site[..], [second, third, fourth, 0])
        } else if program.is_return(from) {
            (program.return_sites(from), leg.calls)
        } else {
            goes_on = program.at(from).flow == Flow::Branch;
            (program.targets(from), leg.calls)
        };
        for start in targets.iter().copied().chain(goes_on.then_some(from + 1)) {
            let facts = match &leg.facts {
                Some(facts) => match program.facts_across(facts, from, start) {
                    None => continue,
                    possible => possible,
                },
                None => None,
            };
            self.queue(Leg {
                start,
                progress: leg.progress,
                calls,
                facts,
                previous: Some((number, from)),
            });
        }
    }

    /// Queues `leg` unless one has been queued that allows all its paths and is no further on.
    fn queue(&mut self, mut leg: Leg) {
        let Progress {
            count,
            aside,
            taken_over,
        } = leg.progress;
        let seen = self
            .seen
            .entry((leg.start, leg.calls, aside, taken_over))
            .or_default();
        let mut facts = leg.facts.clone().unwrap_or_default();
        let rivals = || {
            seen.iter()
                .filter(|earlier| earlier.0 <= count)
                .map(|earlier| &earlier.1)
        };
        if rivals().any(|earlier| earlier.are_within(&facts)) {
            return;
        }
        if let Some(last) = rivals().skip(DISTINCT_FACTS - 1).last() {
            facts.keep_common(last);
            leg.facts = Some(facts.clone());
        }
        seen.push((count, facts));
        self.pending.push(Reverse((leg.progress, self.legs.len())));
        self.legs.push(leg);
    }

    fn path(&self, last: &Leg) -> Vec<(Step, Step)> {
        let legs = std::iter::successors(Some(last), |leg| Some(&self.legs[leg.previous?.0]));
        let edges = legs.filter_map(|leg| Some((leg.previous?.1, leg.start)));
        let mut taken = Vec::from_iter(edges.filter(|&(from, to)| to != from + 1));
        taken.reverse();
        taken
    }
}

fn record(clashes: &mut Vec<Clash>, new: Clash) {
    match clashes.iter_mut().find(|known| known.step == new.step) {
        Some(known) if new.progress < known.progress => *known = new,
        Some(_) => {}
        None => clashes.push(new),
    }
}
