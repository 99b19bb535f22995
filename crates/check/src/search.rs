//! Follows a few unfinished instructions along the paths from one place, on a budget.
//!
//! It uses the transfer function of the forward pass, but opens nothing new, keeps paths apart and
//! returns from each call to where it was made.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use crate::facts::Facts;
use crate::footprint::Flow;
use crate::padding::Padding;
use crate::program::{BlockId, EdgeKind, Program, Step};
use crate::state::{Clash, Scope, State};
use crate::tables::class;

/// How many sets of facts are kept apart at one place before they are merged.
const DISTINCT_FACTS: usize = 16;
/// What going along an edge costs, in steps.
const EDGE_WORK: usize = 32;
/// How many transfers are kept from each end of a path.
const TRAIL_END: usize = 3;

/// The blocks that the innermost calls return to, innermost first; 0 where that is not known.
type CallStack = [BlockId; 4];

/// A branch, jump, call or return, and where it goes.
type Transfer = (Step, Step);

/// The transfers that a path takes. Of a long path it has the two ends.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Trail {
    kept: [Transfer; 2 * TRAIL_END],
    length: usize,
    /// Whether it takes a case of a jump table, which the index may never choose.
    pub passes_table: bool,
}

impl Trail {
    fn push(&mut self, from: Step, to: Step) {
        if self.length >= self.kept.len() {
            self.kept[TRAIL_END..].rotate_left(1);
        }
        self.kept[self.length.min(self.kept.len() - 1)] = (from, to);
        self.length += 1;
    }

    /// The first transfers, how many are left out after them, and the last.
    pub fn ends(&self) -> (&[Transfer], usize, &[Transfer]) {
        let kept = &self.kept[..self.length.min(self.kept.len())];
        let (first, last) = kept.split_at(kept.len().min(TRAIL_END));
        (first, self.length - kept.len(), last)
    }
}

#[derive(Default)]
pub(crate) struct Outcome {
    /// The first clash of each entry on each path. A step may be there more than once.
    pub clashes: Vec<(Clash, Trail)>,
    /// Whether every path was followed to its end within the budget.
    pub is_complete: bool,
    /// Whether something is still unfinished where a path leaves the code that can be seen.
    pub escapes: bool,
    /// The waits and nops that were passed beyond the first block.
    pub passed: Vec<Step>,
    pub work: usize,
}

/// A piece of a path that lies in one block.
struct Leg {
    block: BlockId,
    start: Step,
    state: State,
    calls: CallStack,
    /// `None` on the first leg, and if every edge is taken.
    facts: Option<Facts>,
    trail: Trail,
}

/// What sets one search apart from another.
struct Terms<'a> {
    scope: &'a Scope<'a>,
    heeds_facts: bool,
    /// A path ends where it leaves these steps.
    within: RangeInclusive<Step>,
    budget: usize,
}

pub(crate) struct Search<'a> {
    program: &'a Program,
    /// Written waits and nops that count as this padding instead.
    pub replaced: HashMap<Step, Padding>,
    legs: Vec<Option<Leg>>,
    /// The legs that are furthest from finished come first, since they make most others needless.
    pending: BinaryHeap<Reverse<(u8, usize)>>,
    seen: HashMap<(BlockId, CallStack), Vec<(State, Facts)>>,
}

impl<'a> Search<'a> {
    pub fn new(program: &'a Program) -> Search<'a> {
        Search {
            program,
            replaced: HashMap::default(),
            legs: Vec::new(),
            pending: BinaryHeap::new(),
            seen: HashMap::default(),
        }
    }

    /// Follows what the instruction at `origin` leaves unfinished, along the paths whose branches
    /// do not contradict each other.
    pub fn possible_paths(&mut self, origin: Step, scope: &Scope<'_>, budget: usize) -> Outcome {
        let terms = Terms {
            scope,
            heeds_facts: true,
            within: 0..=Step::MAX,
            budget,
        };
        let state = State::left_by(self.program, origin, scope);
        self.run(self.program.block_of(origin), origin + 1, state, &terms)
    }

    /// Follows `state` along every path from the step `start` of `block` on.
    pub fn every_path(
        &mut self,
        (block, start): (BlockId, Step),
        state: State,
        scope: &Scope<'_>,
        within: RangeInclusive<Step>,
        budget: usize,
    ) -> Outcome {
        let terms = Terms {
            scope,
            heeds_facts: false,
            within,
            budget,
        };
        self.run(block, start, state, &terms)
    }

    fn run(&mut self, block: BlockId, start: Step, state: State, terms: &Terms<'_>) -> Outcome {
        let mut outcome = Outcome::default();
        let first = Leg {
            block,
            start,
            state,
            calls: CallStack::default(),
            facts: None,
            trail: Trail::default(),
        };
        self.follow(first, terms, &mut outcome);
        outcome.passed.clear();
        while outcome.work <= terms.budget
            && let Some(Reverse((_, number))) = self.pending.pop()
        {
            let leg = self.legs[number].take().expect("a leg is pending once");
            self.follow(leg, terms, &mut outcome);
        }
        outcome.is_complete = outcome.work <= terms.budget;
        if !self.legs.is_empty() {
            self.legs.clear();
            self.pending.clear();
            // Clearing would cost as much as the largest search so far.
            self.seen = HashMap::default();
        }
        outcome
    }

    /// Goes to the end of a leg, and queues those that follow it.
    fn follow(&mut self, mut leg: Leg, terms: &Terms<'_>, outcome: &mut Outcome) {
        let (program, scope) = (self.program, terms.scope);
        let mut clashes = Vec::new();
        for step in leg.start..=program.blocks[leg.block].last() {
            outcome.work += 1;
            if leg.state.is_idle() || !terms.within.contains(&step) || outcome.work > terms.budget {
                return;
            }
            let footprint = program.at(step);
            if footprint.is(class::PADDING) {
                outcome.passed.push(step);
                if let Some(padding) = self.replaced.get(&step) {
                    leg.state.pass_padding(padding, scope);
                    continue;
                }
            }
            leg.state.clashes(step, footprint, scope, &mut clashes);
            for clash in clashes.drain(..) {
                leg.state.forget(&clash);
                outcome.clashes.push((clash, leg.trail));
            }
            leg.state.pass(footprint, scope);
        }
        if leg.state.is_idle() {
            return;
        }
        // Facts matter only to what outlasts the block.
        if let Some(facts) = &mut leg.facts {
            let steps = program.blocks[leg.block].steps();
            steps.for_each(|step| program.run(facts, step));
        } else if terms.heeds_facts {
            match program.facts_after(leg.block) {
                Some(facts) => leg.facts = Some(facts.clone()),
                None => return,
            }
        }
        self.transfer(&leg, outcome);
    }

    fn transfer(&mut self, leg: &Leg, outcome: &mut Outcome) {
        let program = self.program;
        let block = &program.blocks[leg.block];
        let from = block.last();
        outcome.escapes |= !matches!(program.flow(from), Flow::Next | Flow::Trap | Flow::End)
            && program.targets(from).is_empty();
        let [first, second, third, fourth] = leg.calls;
        if program.is_return(from) && first != 0 {
            return self.queue(leg, first, [second, third, fourth, 0], outcome);
        }
        for edge in &block.edges {
            match edge.kind {
                EdgeKind::Plain => self.queue(leg, edge.to, leg.calls, outcome),
                EdgeKind::Call => {
                    let calls = [leg.block + 1, first, second, third];
                    self.queue(leg, edge.to, calls, outcome)
                }
                EdgeKind::Return => {
                    for site in &program.blocks[edge.to].edges {
                        self.queue(leg, site.to, leg.calls, outcome);
                    }
                }
                EdgeKind::AfterCall => {}
            }
        }
    }

    /// Queues the leg after `before`, unless one has been queued that allows all its paths and is
    /// no further on.
    fn queue(&mut self, before: &Leg, block: BlockId, calls: CallStack, outcome: &mut Outcome) {
        outcome.work += EDGE_WORK;
        let program = self.program;
        let from = program.blocks[before.block].last();
        let start = program.blocks[block].start;
        let mut facts = match &before.facts {
            Some(facts) => match program.facts_across(facts, from, start) {
                Some(facts) => facts,
                None => return,
            },
            None => Facts::default(),
        };
        let seen = self.seen.entry((block, calls)).or_default();
        outcome.work += seen.len();
        let rivals = seen.iter().filter(|(state, _)| state.covers(&before.state));
        let rivals = Vec::from_iter(rivals.map(|(_, facts)| facts));
        if rivals.iter().any(|earlier| earlier.are_within(&facts)) {
            return;
        }
        if let Some(last) = rivals.iter().skip(DISTINCT_FACTS - 1).last() {
            facts.keep_common(last);
        }
        seen.push((before.state.clone(), facts.clone()));
        let mut trail = before.trail;
        trail.passes_table |= program.is_table_jump(from);
        if start != from + 1 {
            trail.push(from, start);
        }
        let progress = before.state.least_progress();
        self.pending.push(Reverse((progress, self.legs.len())));
        self.legs.push(Some(Leg {
            block,
            start,
            state: before.state.clone(),
            calls,
            facts: before.facts.is_some().then_some(facts),
            trail,
        }));
    }
}
