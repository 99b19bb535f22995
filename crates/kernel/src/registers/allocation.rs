//! Owned registers, which go back to their pool when the last handle is dropped.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wavesmith_isa::{Capability, RegisterFile, Target};
use wavesmith_obj::descriptor::max_lds_size;

use super::{Class, Owner, Placement, Pool, Request};
use crate::error::Result;
use crate::machine::BANK_SIZE;
use crate::{Fit, Options};

const UNPLACED: u32 = u32::MAX;
const BANKS: u32 = 4;

/// The pools of one kernel.
pub(crate) struct Pools([Mutex<Pool>; 4]);

impl Pools {
    pub fn new(target: &Target, options: &Options) -> Pools {
        let gpu = target.gpu;
        let pool = |units, file: RegisterFile, banks: u32, budget: u32| {
            let capacity = budget.min(banks * u32::from(file.size(gpu)));
            Pool::new(units, file.prefix(), capacity, options.fit).with_boundary(BANK_SIZE)
        };
        let banks = match gpu.has(Capability::WideVgprNumbers) {
            true => BANKS,
            false => 1,
        };
        let pools = [
            pool("SGPRs", RegisterFile::Sgpr, 1, options.sgprs),
            pool("VGPRs", RegisterFile::Vgpr, banks, options.vgprs),
            pool("AGPRs", RegisterFile::Agpr, 1, options.agprs),
            Pool::new("bytes of LDS", "lds", max_lds_size(gpu), Fit::First),
        ];
        Pools(pools.map(Mutex::new))
    }

    pub fn of(&self, class: Class) -> MutexGuard<'_, Pool> {
        let index = match class {
            Class::Scalar | Class::Mask => 0,
            Class::Vector => 1,
            Class::Accumulator => 2,
            Class::Lds => 3,
        };
        self.0[index].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Allocation {
    pub pools: Arc<Pools>,
    pub class: Class,
    /// Dwords, or bytes of LDS.
    pub size: u32,
    /// How many of its bits belong to a value. The rest of the last dword may be overwritten.
    pub bits: u32,
    pub placement: Placement,
    pub owner: Owner,
    /// Unique in its kernel.
    pub serial: u32,
    /// It is younger than this many labels, or else they hold it already.
    pub held_up_to: AtomicU32,
    /// Whether it holds an argument or an id, which expressions expect to stay as it is.
    pub read_only: bool,
    first: AtomicU32,
    /// Whether its registers have passed to other allocations.
    given_away: AtomicBool,
}

impl Allocation {
    pub fn new(pools: &Arc<Pools>, request: Request, bits: u32, serial: u32) -> Arc<Allocation> {
        let unit = if request.class == Class::Lds { 8 } else { 32 };
        Arc::new(Allocation {
            pools: pools.clone(),
            class: request.class,
            size: bits.div_ceil(unit),
            bits,
            placement: request.placement,
            owner: request.owner,
            serial,
            held_up_to: 0.into(),
            read_only: request.read_only,
            first: UNPLACED.into(),
            given_away: false.into(),
        })
    }

    /// Its first register, if it has been placed.
    #[inline]
    pub fn first(&self) -> Option<u32> {
        Some(self.first.load(Relaxed)).filter(|&first| first != UNPLACED)
    }

    /// Takes registers, and gives the first.
    pub fn place(&self) -> Result<u32> {
        let mut pool = self.pools.of(self.class);
        let first = pool
            .find(self.size, self.placement)
            .ok_or_else(|| pool.exhausted(self.size, self.placement, &self.owner))?;
        pool.take(first, self.size, self.owner.clone());
        self.first.store(first, Relaxed);
        Ok(first)
    }

    /// Its first register, or the one that it would get now.
    pub fn likely_first(&self) -> Option<u32> {
        let found = || self.pools.of(self.class).find(self.size, self.placement);
        self.first().or_else(found)
    }

    /// Frees its registers at once. It must not be named again.
    pub fn give_away(&self) {
        if let Some(first) = self.first().filter(|_| !self.is_given_away()) {
            self.pools.of(self.class).release(first);
        }
        self.given_away.store(true, Relaxed);
    }

    #[inline]
    pub fn is_given_away(&self) -> bool {
        self.given_away.load(Relaxed)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.give_away();
    }
}
