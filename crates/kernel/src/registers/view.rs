//! A run of bits inside an allocation.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use wavesmith_isa::RegisterFile;

use super::{Allocation, Class, Owner};

#[derive(Clone)]
pub(crate) struct View {
    pub allocation: Arc<Allocation>,
    /// In bits from the start of the allocation.
    pub start: u32,
    pub bits: u32,
}

impl View {
    pub fn whole(allocation: Arc<Allocation>) -> View {
        View {
            start: 0,
            bits: allocation.bits,
            allocation,
        }
    }

    #[inline]
    pub fn class(&self) -> Class {
        self.allocation.class
    }

    pub fn file(&self) -> RegisterFile {
        match self.class() {
            Class::Vector => RegisterFile::Vgpr,
            Class::Accumulator => RegisterFile::Agpr,
            _ => RegisterFile::Sgpr,
        }
    }

    /// Its first register, counted from the allocation's.
    #[inline]
    pub fn first_dword(&self) -> u32 {
        self.start / 32
    }

    /// The registers that it touches.
    #[inline]
    pub fn dwords(&self) -> u32 {
        (self.shift() + self.bits).div_ceil(32)
    }

    /// Where it starts in its first register.
    #[inline]
    pub fn shift(&self) -> u32 {
        self.start % 32
    }

    /// Whether writing whole registers changes nothing else in the allocation.
    pub fn owns_its_dwords(&self) -> bool {
        let ends_well =
            self.bits.is_multiple_of(32) || self.start + self.bits == self.allocation.bits;
        self.shift() == 0 && ends_well
    }

    pub fn part(&self, start: u32, bits: u32) -> View {
        View {
            allocation: self.allocation.clone(),
            start: self.start + start,
            bits,
        }
    }

    /// `count` of the registers that it touches, in full.
    pub fn dword_range(&self, first: u32, count: u32) -> View {
        View {
            allocation: self.allocation.clone(),
            start: 32 * (self.first_dword() + first),
            bits: 32 * count,
        }
    }

    pub fn dword(&self, index: u32) -> View {
        self.dword_range(index, 1)
    }

    pub fn overlaps(&self, other: &View) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
            && self.start < other.start + other.bits
            && other.start < self.start + self.bits
    }

    /// How many consecutive registers, from its `index`th on, an instruction may name together.
    pub fn alignment_at(&self, index: u32) -> u32 {
        let placement = self.allocation.placement;
        let (modulus, phase) = match placement.exactly {
            Some(first) => (16, first),
            None => placement.alignment.unwrap_or((1, 0)),
        };
        1 << (modulus | (phase + self.first_dword() + index)).trailing_zeros()
    }
}

impl PartialEq for View {
    fn eq(&self, other: &View) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
            && (self.start, self.bits) == (other.start, other.bits)
    }
}

impl Eq for View {}

impl Hash for View {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.allocation.serial, self.start, self.bits).hash(state);
    }
}

/// Its registers, or its name while it has none.
impl fmt::Display for View {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let allocation = &self.allocation;
        let Some(first) = allocation.first() else {
            return match &allocation.owner {
                Owner::Name(name) => write!(out, "{name}+{}", self.first_dword()),
                _ => write!(out, "%{}+{}", allocation.serial, self.first_dword()),
            };
        };
        let pool = allocation.pools.of(allocation.class);
        out.write_str(&pool.range_name(first + self.first_dword(), self.dwords()))?;
        match self.shift() {
            0 => Ok(()),
            shift => write!(out, "@{shift}"),
        }
    }
}
