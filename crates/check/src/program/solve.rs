//! Carries a state forward over the blocks until it settles.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{BlockId, Edge, Program};

/// What is carried forward, and how.
pub(crate) trait Analysis {
    type State: Clone;

    /// Takes `state` from the start of a block to its end. The last call for a block has the state
    /// that has settled.
    fn run(&mut self, block: BlockId, state: &mut Self::State);

    /// The state after `edge`, unless nothing goes along it.
    fn cross<'s>(
        &self,
        from: BlockId,
        edge: Edge,
        state: &'s Self::State,
    ) -> Option<Cow<'s, Self::State>>;

    /// Tells whether `known` has changed. It may change only a bounded number of times.
    fn join(&mut self, known: &mut Self::State, arriving: &Self::State) -> bool;
}

/// A block that is to be run in a sweep. The greatest comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    turn: Reverse<(u32, BlockId)>,
    sweep: u32,
    block: BlockId,
}

impl Visit {
    fn new(sweep: u32, block: BlockId) -> Visit {
        let place = if sweep.is_multiple_of(2) {
            block
        } else {
            !block
        };
        let turn = Reverse((sweep, place));
        Visit { turn, sweep, block }
    }
}

impl Program {
    /// The state before each block that can be reached, with `initial` at the roots.
    pub fn solve<A: Analysis>(
        &self,
        analysis: &mut A,
        initial: &A::State,
    ) -> Vec<Option<A::State>> {
        let mut states = vec![None; self.blocks.len()];
        let mut is_pending = vec![false; self.blocks.len()];
        // Sweeps go up and down the code by turns, and what goes against one waits for the next.
        // So changes travel together, and do not each set off a wave of their own.
        let mut pending = BinaryHeap::new();
        for block in self.roots.iter().map(|&root| self.block_of(root)) {
            states[block] = Some(initial.clone());
            if !std::mem::replace(&mut is_pending[block], true) {
                pending.push(Visit::new(0, block));
            }
        }
        while let Some(Visit { sweep, block, .. }) = pending.pop() {
            is_pending[block] = false;
            let mut state: A::State = states[block].clone().expect("a pending block has a state");
            analysis.run(block, &mut state);
            for &edge in &self.blocks[block].edges {
                let Some(arriving) = analysis.cross(block, edge, &state) else {
                    continue;
                };
                let has_changed = match &mut states[edge.to] {
                    Some(known) => analysis.join(known, &arriving),
                    unknown => {
                        *unknown = Some(arriving.into_owned());
                        true
                    }
                };
                if has_changed && !std::mem::replace(&mut is_pending[edge.to], true) {
                    let now = Visit::new(sweep, edge.to);
                    let is_ahead = now < Visit::new(sweep, block);
                    pending.push(Visit::new(sweep + u32::from(!is_ahead), edge.to));
                }
            }
        }
        states
    }
}
