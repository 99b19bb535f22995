//! What each wave of a cluster knows to be over, by vector clocks.
//!
//! A wave tells what it knows when it signals a barrier, makes an atomic in the LDS or writes to
//! global memory. Of itself it can tell only what it has waited for.

use std::collections::VecDeque;
use std::rc::Rc;

use super::clock::{Clock, Stages};
use crate::barrier::{Event, Id};
use crate::cluster::{Cluster, Slot};
use crate::control::{Counter, Upkeep};
use crate::dispatch::Dispatch;
use crate::launch::volume;
use crate::memory::scope::{Caches, Scope};
use crate::waits::Waits;

/// What is known of one wave of the cluster.
#[derive(Clone, Copy, Default)]
pub struct Times {
    /// How many operations have finished on each counter.
    pub counters: [u32; Counter::ALL.len()],
    pub global: Stages,
    /// The writes to global memory that were known when the nearest cache was last invalidated.
    pub fresh: u32,
}

#[derive(Clone)]
pub struct Knowledge {
    /// For each slot.
    pub near: Rc<[Times]>,
    /// Of other clusters; and what that was when the caches were last invalidated.
    pub far: Clock,
    pub fresh: Clock,
}

impl Knowledge {
    fn merge(&mut self, other: &Knowledge) {
        for (own, other) in Rc::make_mut(&mut self.near)
            .iter_mut()
            .zip(other.near.iter())
        {
            own.counters =
                std::array::from_fn(|counter| own.counters[counter].max(other.counters[counter]));
            (own.global, own.fresh) = (own.global.max(other.global), own.fresh.max(other.fresh));
        }
        self.far.merge(&other.far);
        self.fresh.merge(&other.fresh);
    }
}

/// What a write to global memory tells a wave that reads it past the caches.
pub struct Release {
    knowledge: Knowledge,
    own: Stages,
}

/// A wave's own accesses to global memory.
#[derive(Default)]
struct History {
    time: u32,
    /// The time of each write that may be unfinished, with its counter and its place there.
    writes: VecDeque<(u32, Counter, u64)>,
    last_write_back: u32,
}

/// A workgroup of the cluster, and one of its barriers.
type Meeting = (usize, Option<Id>);

pub struct Order {
    pub rank: u64,
    clusters: u64,
    waves_in_group: usize,
    caches: Caches,
    pub known: Vec<Knowledge>,
    histories: Vec<History>,
    nothing: Knowledge,
    /// For each barrier of a group, what its signals have told, and what they had told when it
    /// completed. With no barrier, it is what the atomics in the group's LDS have told.
    meetings: Vec<(Meeting, [Knowledge; 2])>,
}

impl Order {
    pub fn new(dispatch: &Dispatch<'_>, cluster: &Cluster, caches: Caches) -> Order {
        let slots = cluster.slots.len();
        let nothing = Knowledge {
            near: vec![Times::default(); slots].into(),
            far: Clock::default(),
            fresh: Clock::default(),
        };
        Order {
            rank: cluster.rank,
            clusters: volume(dispatch.clusters()),
            waves_in_group: dispatch.waves,
            caches,
            known: vec![nothing.clone(); slots],
            histories: (0..slots).map(|_| History::default()).collect(),
            nothing,
            meetings: Vec::new(),
        }
    }

    fn meeting(&mut self, group: usize, barrier: Option<Id>) -> usize {
        let key = (
            if barrier == Some(Id::Cluster) {
                0
            } else {
                group
            },
            barrier,
        );
        self.meetings
            .iter()
            .position(|(known, _)| *known == key)
            .unwrap_or_else(|| {
                self.meetings
                    .push((key, [self.nothing.clone(), self.nothing.clone()]));
                self.meetings.len() - 1
            })
    }

    pub fn follow(&mut self, event: Event, slots: &[Slot]) {
        match event {
            Event::Signalled { slot, barrier } => {
                _ = self.tell(slot, Some(barrier), &slots[slot].waits)
            }
            Event::Completed { group, barrier } => {
                let meeting = self.meeting(group, Some(barrier));
                let [told, completed] = &mut self.meetings[meeting].1;
                completed.clone_from(told);
            }
            Event::Passed { slot, barrier } => {
                let meeting = self.meeting(slot / self.waves_in_group, Some(barrier));
                self.known[slot].merge(&self.meetings[meeting].1[1]);
            }
        }
    }

    /// Gives what the meeting now knows of the wave.
    fn tell(&mut self, slot: usize, barrier: Option<Id>, waits: &Waits) -> &mut Times {
        let mut global = self.own_stages(slot, waits);
        if self.caches.ordered_in_group {
            global.finished = global.issued;
        }
        let meeting = self.meeting(slot / self.waves_in_group, barrier);
        let told = &mut self.meetings[meeting].1[0];
        told.merge(&self.known[slot]);
        let own = &mut Rc::make_mut(&mut told.near)[slot];
        own.counters = std::array::from_fn(|counter| {
            own.counters[counter].max(waits.finished[counter] as u32)
        });
        own.global = own.global.max(global);
        own
    }

    /// Atomics in the LDS order like one lock that each of them takes and gives back. One follows
    /// all that its wave sent to the LDS on the same counter.
    pub fn release_in_lds(&mut self, slot: usize, counter: Counter, waits: &Waits) {
        // A tile's copy and its arrival are one operation.
        let itself = u64::from(counter != Counter::Tensor);
        self.tell(slot, None, waits).counters[counter as usize] =
            waits.issued[counter as usize].saturating_sub(itself) as u32;
    }

    pub fn acquire_in_lds(&mut self, slot: usize) {
        let meeting = self.meeting(slot / self.waves_in_group, None);
        self.known[slot].merge(&self.meetings[meeting].1[0]);
    }

    /// Counts an access to global memory, and gives its time. A write has a counter.
    pub fn tick(&mut self, slot: usize, counter: Option<Counter>, waits: &Waits) -> u32 {
        let history = &mut self.histories[slot];
        history.time = history.time.saturating_add(1);
        history
            .writes
            .extend(counter.map(|counter| (history.time, counter, waits.issued[counter as usize])));
        history.time
    }

    fn own_stages(&mut self, slot: usize, waits: &Waits) -> Stages {
        let history = &mut self.histories[slot];
        while history
            .writes
            .pop_front_if(|(_, counter, number)| *number <= waits.finished[*counter as usize])
            .is_some()
        {}
        let finished = history
            .writes
            .front()
            .map_or(history.time, |(time, ..)| time - 1);
        Stages {
            issued: history.time,
            finished,
            written_back: history.last_write_back.min(finished),
        }
    }

    pub fn release(&mut self, slot: usize, waits: &Waits) -> Release {
        Release {
            own: self.own_stages(slot, waits),
            knowledge: self.known[slot].clone(),
        }
    }

    /// All that a write by this slot of the cluster with this rank has told.
    pub fn told_by(&self, release: &Release, rank: u64, slot: usize) -> Clock {
        let mut waves: Box<[_]> = release
            .knowledge
            .near
            .iter()
            .map(|times| times.global)
            .collect();
        waves[slot] = Stages {
            written_back: waves[slot].written_back.max(release.own.written_back),
            ..release.own
        };
        let mut clock = Clock::of_cluster(rank, self.clusters, waves);
        clock.merge(&release.knowledge.far);
        clock
    }

    pub fn acquire(&mut self, slot: usize, told: &Clock) {
        let known = &mut self.known[slot];
        known.far.merge(told);
        let own = told.cluster(self.rank);
        if known
            .near
            .iter()
            .zip(own)
            .any(|(times, &told)| times.global.max(told) != times.global)
        {
            for (times, &told) in Rc::make_mut(&mut known.near).iter_mut().zip(own) {
                times.global = times.global.max(told);
            }
        }
    }

    /// Follows an instruction that writes caches back or invalidates them.
    pub fn keep_up(&mut self, slot: usize, upkeep: Upkeep, scope: Scope) {
        let (known, history) = (&mut self.known[slot], &mut self.histories[slot]);
        let invalidated = match upkeep {
            Upkeep::Invalidate | Upkeep::WriteBackAndInvalidate => scope,
            Upkeep::InvalidateNearest => Scope::Workgroup,
            Upkeep::InvalidateAll => Scope::Device,
            Upkeep::WriteBack => Scope::Wave,
        };
        if invalidated >= Scope::Workgroup {
            Rc::make_mut(&mut known.near)
                .iter_mut()
                .for_each(|times| times.fresh = times.global.finished);
        }
        if invalidated == Scope::Device {
            known.fresh = known.far.clone();
        }
        if matches!(upkeep, Upkeep::WriteBack | Upkeep::WriteBackAndInvalidate)
            && scope == Scope::Device
        {
            history.last_write_back = history.time;
            for times in Rc::make_mut(&mut known.near) {
                times.global.written_back = times.global.finished;
            }
        }
    }
}
