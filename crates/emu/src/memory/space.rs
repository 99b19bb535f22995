//! The address space, and the buffers in it.
//!
//! Every kind of memory has a window here, so that one 64-bit address says where an access goes.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::row::join;

/// Where flat addresses lead to the LDS.
pub const LDS_APERTURE: u64 = 0x1000 << 48;
/// Where flat addresses lead to the lane's own scratch memory.
pub const PRIVATE_APERTURE: u64 = 0x2000 << 48;
/// Where a wave finds all its scratch memory, through a buffer resource of 48 bits.
pub const SCRATCH_WINDOW: u64 = 0xff00 << 32;

/// Buffers start this far apart at least, so that no 32-bit offset leads from one into another.
const SPACING: u64 = 1 << 33;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Lds,
    Scratch,
}

impl Space {
    #[inline(always)]
    pub fn of(address: u64) -> Space {
        if address >> 32 == LDS_APERTURE >> 32 {
            Space::Lds
        } else if address >> 58 == PRIVATE_APERTURE >> 58 || address >> 40 == SCRATCH_WINDOW >> 40 {
            Space::Scratch
        } else {
            Space::Global
        }
    }
}

/// A buffer. Its dwords are atomic because workgroups run on many threads.
pub struct Region {
    pub address: u64,
    pub size: u64,
    pub words: Box<[AtomicU32]>,
    pub is_writable: bool,
    /// What messages call it.
    pub name: String,
}

impl Region {
    /// The bytes must fit.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        let head = bytes.len().min(offset.wrapping_neg() % 4);
        let (whole, tail) = bytes[head..].as_chunks::<4>();
        for (word, chunk) in self.words[offset.div_ceil(4)..].iter_mut().zip(whole) {
            *word.get_mut() = u32::from_le_bytes(*chunk);
        }
        for index in (0..head).chain(bytes.len() - tail.len()..bytes.len()) {
            let word = self.words[(offset + index) / 4].get_mut();
            let mut parts = word.to_le_bytes();
            parts[(offset + index) % 4] = bytes[index];
            *word = u32::from_le_bytes(parts);
        }
    }

    /// The bytes must lie inside.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        let word = |index: usize| self.words[index].load(Ordering::Relaxed).to_le_bytes();
        let whole = if offset.is_multiple_of(4) {
            bytes.len() / 4
        } else {
            0
        };
        for (index, chunk) in bytes.as_chunks_mut().0[..whole].iter_mut().enumerate() {
            *chunk = word(offset / 4 + index);
        }
        for (index, byte) in bytes.iter_mut().enumerate().skip(4 * whole) {
            *byte = word((offset + index) / 4)[(offset + index) % 4];
        }
    }

    #[inline(always)]
    pub fn holds(&self, address: u64, size: u32) -> bool {
        let offset = address.wrapping_sub(self.address);
        offset < self.size && u64::from(size) <= self.size - offset
    }
}

/// The buffers of a device, by rising address.
#[derive(Default)]
pub struct Global {
    regions: Vec<Region>,
    /// The start of the last new range. Fresh addresses let a use after free be found.
    used: u64,
    /// The host cannot change two of the dwords in one step.
    wide_atomics: Mutex<()>,
}

impl Global {
    /// A zeroed buffer, unless memory or addresses have run out.
    pub fn allocate(&mut self, size: u64, name: &str) -> Option<&mut Region> {
        let words = bytemuck::try_zeroed_slice_box(size.div_ceil(4).try_into().ok()?).ok()?;
        let span = size.checked_next_multiple_of(SPACING)?.max(SPACING);
        let mut address = self.used + SPACING;
        if address + span >= SCRATCH_WINDOW {
            address = self.first_gap(span)?;
        } else {
            self.used = address + span - SPACING;
        }
        let index = self
            .regions
            .partition_point(|region| region.address < address);
        let region = Region {
            address,
            size,
            words,
            is_writable: true,
            name: name.to_owned(),
        };
        self.regions.insert(index, region);
        self.regions.get_mut(index)
    }

    /// Once every address has been used, those of freed buffers are taken again.
    fn first_gap(&self, span: u64) -> Option<u64> {
        let mut start = SPACING;
        for region in &self.regions {
            if start + span <= region.address {
                break;
            }
            start = (region.address + region.size.max(1)).next_multiple_of(SPACING);
        }
        (start + span < SCRATCH_WINDOW).then_some(start)
    }

    pub fn free(&mut self, address: u64) {
        if let Ok(index) = self
            .regions
            .binary_search_by_key(&address, |region| region.address)
        {
            self.regions.remove(index);
        }
    }

    /// Like [`Global::before`].
    pub fn before_mut(&mut self, address: u64) -> Option<&mut Region> {
        let after = self
            .regions
            .partition_point(|region| region.address <= address);
        self.regions.get_mut(after.checked_sub(1)?)
    }

    /// The last buffer that starts at or before `address`.
    #[inline]
    pub fn before(&self, address: u64) -> Option<&Region> {
        let after = self
            .regions
            .partition_point(|region| region.address <= address);
        self.regions.get(after.checked_sub(1)?)
    }

    /// Where an address lies, in words, for a fault.
    pub fn describe(&self, address: u64) -> String {
        let near = self.before(address.saturating_add(SPACING / 4));
        match near
            .filter(|region| address.saturating_sub(region.address) < region.size + SPACING / 2)
        {
            Some(Region {
                address: start,
                name,
                ..
            }) if address < *start => {
                format!("{} bytes before {name}", start - address)
            }
            Some(Region {
                address: start,
                size,
                name,
                ..
            }) => {
                format!(
                    "at offset {} of {name}, which has {size} bytes",
                    address - start
                )
            }
            None => format!("at {address:#x}, which is in no buffer"),
        }
    }

    /// Changes two dwords in one step, and gives their old value.
    pub fn update_pair(&self, [low, high]: [&AtomicU32; 2], change: impl Fn(u64) -> u64) -> u64 {
        let _alone = self
            .wide_atomics
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let old = join(low.load(Ordering::Acquire), high.load(Ordering::Acquire));
        let new = change(old);
        low.store(new as u32, Ordering::Release);
        high.store((new >> 32) as u32, Ordering::Release);
        old
    }
}
