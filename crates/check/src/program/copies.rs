//! Finds the copies into the LDS that no wait is meant for.
//!
//! Addresses are not known, so a read of the LDS may well be of another buffer than the one that is
//! being filled. But a copy is made to be read. If no wait comes before any later read, or none in a
//! loop that both copies and reads, then the reads that come too soon are the ones that want it.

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
            let in_loops = self.loops_that_read_without_waiting(counter);
            for (id, mut ahead) in self.ahead_of_ends(counter).into_iter().enumerate() {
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

    /// What lies ahead of the end of each block.
    fn ahead_of_ends(&self, counter: Counter) -> Vec<Ahead> {
        let mut sources: Vec<Vec<BlockId>> = vec![Vec::new(); self.blocks.len()];
        let mut at_ends = vec![Ahead::Nothing; self.blocks.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            block
                .edges
                .iter()
                .for_each(|edge| sources[edge.to].push(id));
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

    /// For each block, whether it lies between a branch back and its target, with a read of the
    /// LDS among them, but no call and no wait for `counter`.
    fn loops_that_read_without_waiting(&self, counter: Counter) -> Vec<bool> {
        let (mut last_wait, mut last_read) = (None, None);
        // By block, the last block of the longest such loop that starts there.
        let mut loop_ends = vec![None; self.blocks.len()];
        for (id, block) in self.reached_blocks() {
            for footprint in block.steps().map(|step| self.at(step)) {
                if footprint.counts.get(counter).is_some() || footprint.is(class::INDIRECT) {
                    last_wait = Some(id);
                }
                if footprint.is(class::READS_LDS) {
                    last_read = Some(id);
                }
            }
            for start in block
                .edges
                .iter()
                .map(|edge| edge.to)
                .filter(|&to| to <= id)
            {
                if last_wait < Some(start) && last_read >= Some(start) {
                    loop_ends[start] = Some(id);
                }
            }
        }
        let mut end = None;
        let inside = loop_ends.into_iter().enumerate().map(|(id, own)| {
            end = end.max(own);
            end >= Some(id)
        });
        inside.collect()
    }
}
