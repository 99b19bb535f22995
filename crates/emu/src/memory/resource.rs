//! Buffer resources.

use wavesmith_isa::Generation;

use super::space::SCRATCH_WINDOW;
use crate::number::ones;

#[derive(Clone, Copy, Debug)]
pub struct Resource {
    bits: u128,
    generation: Generation,
    pub base: u64,
    pub stride: u64,
    records: u64,
    pub adds_lane: bool,
    /// The bytes of an element, and how many records have theirs side by side.
    pub swizzle: Option<(u32, u64)>,
}

/// The limits of a buffer. One that does not apply is `u64::MAX`.
#[derive(Clone, Copy)]
pub struct Range {
    records: u64,
    record_size: u64,
    size: u64,
    /// What an index counts for against `size`.
    stride: u64,
}

impl Range {
    /// The bytes that are in range from `offset` of a record on.
    #[inline(always)]
    pub fn room(self, index: u64, offset: u64) -> u64 {
        let room = self
            .size
            .saturating_sub(index * self.stride + offset)
            .min(self.record_size.saturating_sub(offset));
        if index < self.records { room } else { 0 }
    }
}

impl Resource {
    #[inline(always)]
    pub fn new(bits: u128, generation: Generation) -> Resource {
        let field = |shift: u32, width: u32| (bits >> shift) as u64 & ones(width);
        if generation >= Generation::Gfx125 {
            return Resource {
                bits,
                generation,
                base: field(0, 57),
                stride: field(108, 14) * [1, 4, 8, 32][field(122, 2) as usize],
                records: field(57, 45),
                adds_lane: false,
                swizzle: (field(124, 1) != 0).then_some((16, 32)),
            };
        }
        let element = match field(62, 2) {
            1 if generation >= Generation::Gfx11 => Some(4),
            3 if generation >= Generation::Gfx11 => Some(16),
            2 | 3 => Some(4),
            _ => None,
        };
        Resource {
            bits,
            generation,
            base: field(0, 48),
            stride: field(48, 14),
            records: field(64, 32),
            adds_lane: field(119, 1) != 0,
            swizzle: element.map(|element| (element, 8 << field(117, 2))),
        }
    }

    /// The resource through which a wave with this many lanes reaches its scratch memory.
    pub fn for_scratch(lanes: usize) -> [u32; 4] {
        let (swizzled, adds_lane) = (1 << 31, 1 << 23);
        let run = (lanes as u32 / 8).ilog2() << 21;
        [
            0,
            (SCRATCH_WINDOW >> 32) as u32 | swizzled,
            !0,
            adds_lane | run,
        ]
    }

    fn field(&self, shift: u32, width: u32) -> u32 {
        (self.bits >> shift) as u32 & ones(width) as u32
    }

    pub fn format(&self) -> u32 {
        self.field(
            108,
            if self.generation >= Generation::Gfx11 {
                6
            } else {
                7
            },
        )
    }

    /// Where each channel comes from: 0 and 1 are those numbers, and 4 to 7 are the stored ones.
    pub fn channels(&self) -> [u32; 4] {
        [0, 1, 2, 3].map(|channel| self.field(96 + 3 * channel, 3))
    }

    /// The bytes that a scalar access can reach.
    pub fn scalar_size(&self) -> u64 {
        if self.generation >= Generation::Gfx125 {
            self.records
        } else {
            self.records * self.stride.max(1)
        }
    }

    #[inline(always)]
    pub fn range(&self, indexed: bool, scalar_offset: u64) -> Range {
        const ANY: Range = Range {
            records: u64::MAX,
            record_size: u64::MAX,
            size: u64::MAX,
            stride: 0,
        };
        let by_index = Range {
            records: self.records,
            ..ANY
        };
        let structured = Range {
            record_size: self.stride,
            ..by_index
        };
        let raw = Range {
            size: self.records.saturating_sub(scalar_offset),
            ..ANY
        };
        let is_swizzled = self.swizzle.is_some();
        match self.generation {
            _ if self.adds_lane && !indexed => ANY,
            Generation::Gfx125 if is_swizzled => ANY,
            Generation::Gfx125 => {
                let record_size = if self.field(125, 1) != 0 {
                    self.stride.saturating_sub(scalar_offset)
                } else {
                    u64::MAX
                };
                Range {
                    stride: self.stride,
                    record_size,
                    ..raw
                }
            }
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 => match self.field(124, 2) {
                0 => structured,
                1 => by_index,
                2 if self.records != 0 => ANY,
                3 if is_swizzled && self.stride != 0 => structured,
                _ => raw,
            },
            _ if indexed && self.stride != 0 => by_index,
            _ => raw,
        }
    }
}
