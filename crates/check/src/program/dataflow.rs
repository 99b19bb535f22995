//! Carries a state forward over a program until it settles.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::{Calls, Program, Step};
use crate::footprint::Flow;

/// The state before each leader that can be reached.
pub(crate) struct Solution<State>(BTreeMap<Step, State>);

impl Program {
    /// Starts with `initial` at the roots. `run` applies a step, `cross` gives the state after an
    /// edge unless it cannot be taken, and `merge` tells whether it changed its first state.
    pub(super) fn solve<State: Clone>(
        &self,
        initial: State,
        run: impl Fn(&mut State, Step),
        cross: impl Fn(&State, Step, Step) -> Option<State>,
        merge: impl Fn(&mut State, &State) -> bool,
    ) -> Solution<State> {
        let mut pending = BTreeSet::from_iter(self.roots.iter().copied());
        let mut states = BTreeMap::from_iter(pending.iter().map(|&root| (root, initial.clone())));
        while let Some(mut step) = pending.pop_first() {
            let mut state = states[&step].clone();
            run(&mut state, step);
            while self.at(step).flow == Flow::Next && !self.is_leader(step + 1) {
                step += 1;
                run(&mut state, step);
            }
            for next in self.successors(step, Calls::Enter) {
                let Some(arriving) = cross(&state, step, next) else {
                    continue;
                };
                let has_changed = match states.entry(next) {
                    Entry::Occupied(known) => merge(known.into_mut(), &arriving),
                    Entry::Vacant(new) => {
                        new.insert(arriving);
                        true
                    }
                };
                pending.extend(has_changed.then_some(next));
            }
        }
        Solution(states)
    }
}

impl<State: Clone + Default> Solution<State> {
    /// The state after `step`, unless it cannot be reached.
    pub fn after(
        &self,
        program: &Program,
        step: Step,
        run: impl Fn(&mut State, Step),
    ) -> Option<State> {
        let leader = (0..=step).rfind(|&earlier| program.is_leader(earlier))?;
        let mut state = self.0.get(&leader)?.clone();
        (leader..=step).for_each(|step| run(&mut state, step));
        Some(state)
    }

    /// The state before each step.
    pub(super) fn for_every_step(
        &self,
        program: &Program,
        run: impl Fn(&mut State, Step),
    ) -> Vec<State> {
        let mut state = State::default();
        let before = |step| {
            if program.is_leader(step) {
                state = self.0.get(&step).cloned().unwrap_or_default();
            }
            let before = state.clone();
            run(&mut state, step);
            before
        };
        program.all_steps().map(before).collect()
    }
}
