//! The objects that C holds. A handle is a number that is never given out twice, not an address,
//! so one that is stale, made up or of another kind is simply not found.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::pointers::BadArgument;

static NEXT_HANDLE: AtomicU64 = AtomicU64::new(1);

/// The live objects of one kind. Do no long work under its lock.
pub struct Handles<T>(Mutex<BTreeMap<u64, T>>);

impl<T> Handles<T> {
    pub const fn new() -> Self {
        Handles(Mutex::new(BTreeMap::new()))
    }

    pub fn add(&self, object: T) -> u64 {
        let handle = NEXT_HANDLE.fetch_add(1, Ordering::Relaxed);
        self.lock().insert(handle, object);
        handle
    }

    pub fn with<R>(&self, handle: u64, work: impl FnOnce(&mut T) -> R) -> Result<R, BadArgument> {
        self.lock().get_mut(&handle).map(work).ok_or(BadArgument)
    }

    pub fn get(&self, handle: u64) -> Result<T, BadArgument>
    where
        T: Clone,
    {
        self.with(handle, |object| object.clone())
    }

    pub fn remove(&self, handle: u64) -> Result<T, BadArgument> {
        self.lock().remove(&handle).ok_or(BadArgument)
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
