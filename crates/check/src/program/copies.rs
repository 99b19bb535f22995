//! Finds the copies into the LDS that no wait is meant for.
//!
//! Addresses are not known, so a read of the LDS may well be of another buffer than the one that is
//! being filled. But a copy is made to be read. If no wait comes before any later read, or none in a
//! loop that both copies and reads, then the reads that come too soon are the ones that want it.

use std::mem::take;

use super::{BlockId, Program, Step};
use crate::footprint::{Flow, Footprint};
use crate::tables::class::{self, Classes};
use crate::tables::counters::Counter;

/// Each kind of copy, with its counter.
const KINDS: [(Classes, Counter); 3] = [
    (class::LOAD, Counter::Load),
    (class::ASYNC_COPY, Counter::Async),
    (class::TENSOR_COPY, Counter::Tensor),
];

/// By block, the blocks that lead to it.
type Sources = [Vec<BlockId>];

/// What lies ahead of a point on some path. More comes later in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ahead {
    Nothing,
    Use,
    WaitThenUse,
}

impl Ahead {
    /// The same, seen from before `footprint`.
    fn before(self, footprint: &Footprint, counter: Counter) -> Ahead {
        // Past a barrier or an atomic, another wave may read it.
        let uses = footprint.is(class::READS_LDS | class::FLAT | class::FENCE)
            || footprint.is(class::LDS_COPY) && !footprint.is(class::FILLS_LDS);
        match self {
            Ahead::Use if footprint.counts.get(counter).is_some() => Ahead::WaitThenUse,
            Ahead::Nothing if uses => Ahead::Use,
            _ => self,
        }
    }
}

impl Program {
    /// The steps of such copies.
    pub(super) fn unawaited_copies(&self) -> Vec<Step> {
        let mut found = Vec::new();
        for (kind, counter) in KINDS {
            let is_copy =
                |footprint: &Footprint| footprint.is(kind) && footprint.is(class::FILLS_LDS);
            if !self.footprints().iter().any(is_copy) {
                continue;
            }
            let sources = self.sources();
            let in_loops = self.loops_that_read_without_waiting(counter, &sources);
            for (id, mut ahead) in self
                .ahead_of_ends(counter, &sources)
                .into_iter()
                .enumerate()
            {
                for step in self.blocks[id].steps().rev() {
                    if is_copy(self.at(step)) && (in_loops[id] || ahead != Ahead::WaitThenUse) {
                        found.push(step);
                    }
                    ahead = ahead.before(self.at(step), counter);
                }
            }
        }
        found
    }

    fn sources(&self) -> Vec<Vec<BlockId>> {
        let mut sources = vec![Vec::new(); self.blocks.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            for edge in block.edges.iter() {
                sources[edge.to].push(id);
            }
        }
        sources
    }

    /// What lies ahead of the end of each block.
    fn ahead_of_ends(&self, counter: Counter, sources: &Sources) -> Vec<Ahead> {
        let mut at_ends = vec![Ahead::Nothing; self.blocks.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            let last = block.last();
            // Code that cannot be seen may do anything.
            if !matches!(self.flow(last), Flow::Next | Flow::Trap | Flow::End)
                && self.targets(last).is_empty()
            {
                at_ends[id] = Ahead::WaitThenUse;
            }
        }
        let mut pending = Vec::from_iter(0..self.blocks.len());
        let mut handed_on = vec![Ahead::Nothing; self.blocks.len()];
        while let Some(id) = pending.pop() {
            let steps = self.blocks[id].steps().rev();
            let ahead = steps.fold(at_ends[id], |ahead, step| {
                ahead.before(self.at(step), counter)
            });
            if std::mem::replace(&mut handed_on[id], ahead) == ahead {
                continue;
            }
            for &source in &sources[id] {
                if at_ends[source] < ahead {
                    at_ends[source] = ahead;
                    pending.push(source);
                }
            }
        }
        at_ends
    }

    /// For each block, whether it lies in a loop with a read of the LDS, but with no call and no
    /// wait for `counter`.
    fn loops_that_read_without_waiting(&self, counter: Counter, sources: &Sources) -> Vec<bool> {
        let footprints = |id: BlockId| self.blocks[id].steps().map(|step| self.at(step));
        let stops = |it: &Footprint| it.counts.get(counter).is_some() || it.is(class::INDIRECT);
        let ids = 0..self.blocks.len();
        let mut is_open = Vec::from_iter(ids.map(|id| !footprints(id).any(stops)));
        let mut inside = vec![false; self.blocks.len()];
        // Kosaraju's way to strongly connected components.
        for root in self.postorder(is_open.clone()).into_iter().rev() {
            if !take(&mut is_open[root]) {
                continue;
            }
            let (mut members, mut next) = (vec![root], 0);
            while let Some(&id) = members.get(next) {
                members.extend(sources[id].iter().filter(|&&it| take(&mut is_open[it])));
                next += 1;
            }
            let is_loop = members.len() > 1 || sources[root].contains(&root);
            let reads = |&id: &BlockId| footprints(id).any(|it| it.is(class::READS_LDS));
            if is_loop && members.iter().any(reads) {
                members.iter().for_each(|&id| inside[id] = true);
            }
        }
        inside
    }

    /// The open blocks, in the order in which a search in depth among them leaves them.
    fn postorder(&self, mut is_open: Vec<bool>) -> Vec<BlockId> {
        let (mut order, mut path) = (Vec::new(), Vec::new());
        for root in 0..self.blocks.len() {
            if take(&mut is_open[root]) {
                path.push((root, self.blocks[root].edges.iter()));
            }
            while let Some((id, edges)) = path.last_mut() {
                match edges.find(|edge| take(&mut is_open[edge.to])) {
                    Some(edge) => path.push((edge.to, self.blocks[edge.to].edges.iter())),
                    None => {
                        order.push(*id);
                        path.pop();
                    }
                }
            }
        }
        order
    }
}
