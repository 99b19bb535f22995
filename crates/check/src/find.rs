//! The forward pass that finds clashes, and the confirming of them.
//!
//! A joined state alone would report paths that no run can take. So a clash that lies beyond its
//! first instruction's block is only a suspect, until a search finds a path that can be taken.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use crate::model::RuleId;
use crate::program::{Analysis, BlockId, Edge, EdgeKind, Program, Step};
use crate::search::{Search, Trail};
use crate::state::{Clash, Relief, Scope, State};
use crate::tables::class;

/// The work that all searches together may do: this much, and this much more for each step.
const BUDGET: (usize, usize) = (4_000_000, 100);
/// One search may use one in this many parts of it.
const SHARES: usize = 4;
/// This many instructions take several times as long as an access to the LDS.
const LONG_AGO: Step = 256;

/// A clash that is reported.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Found {
    pub clash: Clash,
    /// A path on which it happens. `None` if the search was given up.
    pub trail: Option<Trail>,
}

/// The state after `edge`. Code that is called hands its state back by its returns, and code that
/// cannot be seen is taken to wait for all that it must.
pub(crate) fn cross(edge: Edge, state: &State) -> Option<Cow<'_, State>> {
    Some(match edge.kind {
        EdgeKind::AfterCall => Cow::Owned(State::default()),
        _ => Cow::Borrowed(state),
    })
}

/// Sets of first instructions whose entries have been joined, so that one has stood for another.
#[derive(Default)]
struct Rivals {
    group_of: HashMap<Step, usize>,
    groups: Vec<Vec<Step>>,
}

impl Rivals {
    fn group(&mut self, origin: Step) -> usize {
        *self.group_of.entry(origin).or_insert_with(|| {
            self.groups.push(vec![origin]);
            self.groups.len() - 1
        })
    }

    fn unite(&mut self, one: Step, other: Step) {
        if one == other {
            return;
        }
        let mut pair = [self.group(one), self.group(other)];
        pair.sort_by_key(|&group| self.groups[group].len());
        let [smaller, larger] = pair;
        if smaller != larger {
            let moved = std::mem::take(&mut self.groups[smaller]);
            self.group_of.extend(moved.iter().map(|&it| (it, larger)));
            self.groups[larger].extend(moved);
        }
    }
}

pub(crate) struct Finder<'a> {
    program: &'a Program,
    scope: Scope<'a>,
    /// By block.
    clashes: Vec<Vec<Clash>>,
    rivals: Rivals,
}

impl<'a> Finder<'a> {
    pub fn new(program: &'a Program, scope: Scope<'a>) -> Finder<'a> {
        Finder {
            program,
            scope,
            clashes: vec![Vec::new(); program.blocks.len()],
            rivals: Rivals::default(),
        }
    }
}

/// Lets the instruction at `step` run, and adds its clashes to `found`.
#[inline]
pub(crate) fn run_step(
    program: &Program,
    scope: &Scope<'_>,
    step: Step,
    state: &mut State,
    found: &mut Vec<Clash>,
) {
    let (footprint, known) = (program.at(step), found.len());
    state.clashes(step, footprint, scope, found);
    found[known..].iter().for_each(|clash| state.forget(clash));
    state.run(step, footprint, scope);
}

impl Analysis for Finder<'_> {
    type State = State;

    fn run(&mut self, block: BlockId, state: &mut State) {
        let found = &mut self.clashes[block];
        found.clear();
        for step in self.program.blocks[block].steps() {
            run_step(self.program, &self.scope, step, state, found);
        }
    }

    fn cross<'s>(&self, _: BlockId, edge: Edge, state: &'s State) -> Option<Cow<'s, State>> {
        cross(edge, state)
    }

    fn join(&mut self, known: &mut State, arriving: &State) -> bool {
        known.join(arriving, &mut |one, other| self.rivals.unite(one, other))
    }
}

/// The first clash of each unfinished instruction on each path that can be taken.
pub(crate) fn clashes(program: &Program, scope: Scope<'_>) -> Vec<Found> {
    let mut finder = Finder::new(program, scope);
    program.solve(&mut finder, &State::initial());
    let budget = BUDGET.0 + BUDGET.1 * program.all_steps().len();
    let mut judge = Judge {
        search: Search::new(program),
        scope,
        budget,
        share: budget / SHARES,
        searched: HashMap::default(),
        tried_rivals: HashMap::default(),
        confirmed: HashSet::default(),
        found: Vec::new(),
    };
    for (block, clashes) in program.blocks.iter().zip(finder.clashes) {
        for mut clash in clashes {
            if (block.start..clash.step).contains(&clash.origin) {
                let is_old = clash.step - clash.origin > LONG_AGO;
                if is_old && !clash.is_hazard() && program.at(clash.origin).is(class::LDS) {
                    clash.relief.get_or_insert(Relief::LongAgo);
                }
                let trail = Some(Trail::default());
                judge.found.push(Found { clash, trail });
            } else {
                judge.try_suspect(clash, &mut finder.rivals);
            }
        }
    }
    judge.found
}

struct Judge<'a> {
    search: Search<'a>,
    scope: Scope<'a>,
    budget: usize,
    share: usize,
    /// For each first instruction and rule, whether its search came to its end.
    searched: HashMap<(Step, RuleId), bool>,
    /// For each group of rivals and rule, how many have been searched, and whether all to the end.
    tried_rivals: HashMap<(usize, RuleId), (usize, bool)>,
    confirmed: HashSet<(Step, RuleId)>,
    found: Vec<Found>,
}

impl Judge<'_> {
    fn try_suspect(&mut self, clash: Clash, rivals: &mut Rivals) {
        let (rule, verdict) = (clash.rule, (clash.step, clash.rule));
        let is_complete = self.search_from(clash.origin, rule);
        let group = rivals.group(clash.origin);
        let tried = self.tried_rivals.get(&(group, rule));
        let (mut count, mut are_complete) = tried.copied().unwrap_or((0, true));
        while !self.confirmed.contains(&verdict)
            && let Some(&rival) = rivals.groups[group].get(count)
        {
            are_complete &= self.search_from(rival, rule);
            count += 1;
        }
        self.tried_rivals
            .insert((group, rule), (count, are_complete));
        if !(self.confirmed.contains(&verdict) || is_complete && are_complete) {
            self.found.push(Found { clash, trail: None });
        }
    }

    /// Searches unless that has been done, and tells whether the search came to its end.
    fn search_from(&mut self, origin: Step, rule: RuleId) -> bool {
        if let Some(&is_complete) = self.searched.get(&(origin, rule)) {
            return is_complete;
        }
        let scope = Scope {
            rules: 1 << rule,
            ..self.scope
        };
        let outcome = (self.search).possible_paths(origin, &scope, self.budget.min(self.share));
        self.budget = self.budget.saturating_sub(outcome.work);
        for (clash, trail) in outcome.clashes {
            self.confirmed.insert((clash.step, rule));
            let trail = Some(trail);
            self.found.push(Found { clash, trail });
        }
        self.searched.insert((origin, rule), outcome.is_complete);
        outcome.is_complete
    }
}
