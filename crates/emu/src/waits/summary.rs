//! What a whole block does to a wave's counters.

use std::sync::OnceLock;

use super::Waits;
use crate::control::Counter;
use crate::step::Step;

/// A block is followed as if each counter had this many unfinished operations when it began. That
/// is more than any has room for.
const EARLIER: u64 = 128;

pub struct Summary {
    /// The counters at its end, and the loads that are then unfinished.
    after: Waits,
    has_counting: bool,
    /// Whether it must take single steps whatever came before.
    is_suspect: bool,
    may_reach_lds: bool,
    /// For each counter and register: how many operations must have followed a load into that
    /// register, when the block begins, for the block's own waits to cover it in time.
    covers: [OnceLock<Box<[u8]>>; Counter::ALL.len()],
}

impl Summary {
    pub fn new() -> Summary {
        Summary {
            after: Waits {
                issued: [EARLIER; _],
                ..Waits::default()
            },
            has_counting: false,
            is_suspect: false,
            may_reach_lds: false,
            covers: Default::default(),
        }
    }

    /// Whether `step` may join the block. A load that outlasts it gets the `exec` of its end.
    pub fn admits(&self, step: &Step) -> bool {
        self.after.loads.is_empty() || !step.writes_exec()
    }

    pub fn add(&mut self, step: &Step) {
        self.is_suspect |= step.is_copy()
            || step
                .uses
                .iter()
                .any(|used| self.after.awaited(step, used, !0).is_some());
        self.may_reach_lds |= step.may_reach_lds();
        if let Some(counting) = &step.counting {
            self.has_counting = true;
            self.is_suspect |= counting.added.is_some();
            self.after.count(step.address, counting, 0, [!0; 2]);
        }
    }

    /// Which lanes of a flat load are on which counter is known only when it runs.
    pub fn close(&mut self, steps: &[Step]) {
        let flat = steps.iter().filter(|step| {
            step.counting
                .as_ref()
                .is_some_and(|counting| counting.places.len() == 2)
        });
        self.is_suspect |= flat.into_iter().any(|step| {
            self.after
                .loads
                .iter()
                .any(|load| load.address == step.address)
        });
    }

    /// Whether a wait may be missing in the block of `steps`, if it begins with `waits`.
    #[inline]
    pub fn is_suspect(&self, steps: &[Step], waits: &Waits) -> bool {
        self.is_suspect
            || (self.may_reach_lds && !waits.copies.is_empty())
            || waits.loads.iter().any(|load| {
                let later = waits.issued[load.counter as usize] - load.number;
                let covers =
                    self.covers[load.counter as usize].get_or_init(|| covers(steps, load.counter));
                covers
                    .iter()
                    .skip(load.first.index())
                    .take(load.count.into())
                    .any(|&needed| later < needed.into())
            })
    }

    /// Does to `waits` what the block's steps would have done.
    #[inline]
    pub fn apply(&self, waits: &mut Waits, exec: u64) {
        if !self.has_counting {
            return;
        }
        let before = waits.issued;
        let actual =
            |counter: usize, number: u64| (before[counter] + number).saturating_sub(EARLIER);
        for counter in 0..Counter::ALL.len() {
            waits.issued[counter] = actual(counter, self.after.issued[counter]);
            waits.finished[counter] =
                actual(counter, self.after.finished[counter]).max(waits.finished[counter]);
        }
        waits.forget_finished();
        waits
            .loads
            .extend(self.after.loads.iter().map(|load| super::Load {
                number: actual(load.counter as usize, load.number),
                lanes: load.reach.lanes(exec),
                ..*load
            }));
    }
}

fn covers(steps: &[Step], counter: Counter) -> Box<[u8]> {
    let (mut summary, mut covers) = (Summary::new(), Vec::new());
    for step in steps {
        let needed = EARLIER.saturating_sub(summary.after.finished[counter as usize]) as u8;
        if needed == 0 {
            break;
        }
        let follows = step
            .counting
            .as_ref()
            .is_some_and(|counting| counting.follows(counter));
        for used in step.uses.iter().filter(|used| !(used.writes && follows)) {
            covers.resize(covers.len().max(used.register.index() + 1), 0);
            covers[used.register.index()] = needed.max(covers[used.register.index()]);
        }
        summary.add(step);
    }
    covers.into()
}
