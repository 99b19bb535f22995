//! What the threads of a launch share: which clusters have started, and whether all are stuck.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

pub struct Pool {
    clusters: u64,
    /// How many clusters the GPU would hold at once.
    pub residency: u64,
    /// The rank of the next to start.
    next: AtomicU64,
    resident: AtomicU64,
    first_failed: AtomicU64,
    is_cancelled: Arc<AtomicBool>,
    stall: Mutex<Stall>,
}

/// The threads that have found themselves stuck since the device last made progress.
#[derive(Default)]
struct Stall {
    members: usize,
    progress: u64,
    stuck: Vec<ThreadId>,
    since: Option<Instant>,
}

/// A thread's part in a launch, until it is dropped.
pub struct Member<'a>(&'a Pool);

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.0.stall().members -= 1;
    }
}

impl Pool {
    pub fn new(clusters: u64, residency: u64, is_cancelled: Arc<AtomicBool>) -> Pool {
        Pool {
            clusters,
            residency,
            next: AtomicU64::new(0),
            resident: AtomicU64::new(0),
            first_failed: AtomicU64::new(u64::MAX),
            is_cancelled,
            stall: Mutex::default(),
        }
    }

    fn stall(&self) -> MutexGuard<'_, Stall> {
        self.stall.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn join(&self) -> Member<'_> {
        self.stall().members += 1;
        Member(self)
    }

    /// The rank of a cluster that may start, if one is left and there is room for it.
    pub fn admit(&self) -> Option<u64> {
        let below = |limit: u64| move |count: u64| (count < limit).then_some(count + 1);
        if self.has_failed() || self.is_cancelled() {
            return None;
        }
        self.resident
            .try_update(Ordering::AcqRel, Ordering::Acquire, below(self.residency))
            .ok()?;
        let rank = self
            .next
            .try_update(Ordering::AcqRel, Ordering::Acquire, below(self.clusters));
        rank.inspect_err(|_| self.retire()).ok()
    }

    pub fn retire(&self) {
        self.resident.fetch_sub(1, Ordering::AcqRel);
    }

    /// How many clusters are resident, and how many have not started.
    pub fn census(&self) -> (u64, u64) {
        (
            self.resident.load(Ordering::Acquire),
            self.clusters - self.next.load(Ordering::Acquire),
        )
    }

    pub fn fail(&self, rank: u64) {
        self.first_failed.fetch_min(rank, Ordering::AcqRel);
    }

    pub fn has_failed(&self) -> bool {
        self.first_failed.load(Ordering::Acquire) != u64::MAX
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    /// Whether a cluster's outcome is of no interest, above all because an earlier one has faulted.
    pub fn is_abandoned(&self, rank: u64) -> bool {
        self.first_failed.load(Ordering::Relaxed) < rank || self.is_cancelled()
    }

    /// Notes that this thread is stuck at the device's `progress`. Tells whether all have been so
    /// for `patience`.
    pub fn has_stalled(&self, progress: u64, patience: Duration) -> bool {
        let (mut stall, thread) = (self.stall(), thread::current().id());
        if progress > stall.progress {
            (stall.progress, stall.since) = (progress, None);
            stall.stuck.clear();
        }
        if progress == stall.progress && !stall.stuck.contains(&thread) {
            stall.stuck.push(thread);
        }
        progress == stall.progress
            && stall.stuck.len() >= stall.members
            && stall.since.get_or_insert_with(Instant::now).elapsed() >= patience
    }
}
