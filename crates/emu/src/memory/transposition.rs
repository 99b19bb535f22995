//! Loads that turn a tile of a matrix, so that its elements land where matrix instructions want
//! them. The lanes' parts follow the figures of the CDNA4 and CDNA5 manuals.

use super::{Run, rows_of};
use crate::fault::Result;
use crate::number::{element, ones, put_element};
use crate::row::Row;

/// What a group of lanes loads, end to end, is a matrix with a column for each of them.
#[derive(Clone, Copy, Debug)]
pub struct Transposition {
    /// The bytes that a lane loads.
    pub size: u32,
    /// The bits of an element.
    pub bits: u32,
    pub group: usize,
    /// Two bits of the loading lane's number that change places, or none.
    pub crossed: usize,
}

impl Transposition {
    pub(super) fn load(self, run: &mut Run<'_, '_>, dwords: usize) -> Result<Vec<Row>> {
        let (bits, group, lanes) = (self.bits, self.group, run.lanes);
        let (loaded_count, count) = (8 * self.size / bits, 32 * dwords as u32 / bits);
        // A wave64 of gfx12 loads what a wave32 does. Its upper half takes the later elements.
        let loading = if count < loaded_count { 32 } else { 64 };
        run.lanes &= ones(loading as u32);
        let loaded = run.load_lists(self.size)?;
        run.lanes = lanes;
        Ok(rows_of(dwords, lanes, |lane| {
            let (skipped, lane) = (lane / loading * count as usize, lane % loading);
            let mut list = [0; 4];
            for index in 0..count {
                let position = ((skipped + index as usize) * group + lane % group) as u32;
                let from = self.cross(lane / group * group + (position / loaded_count) as usize);
                let value = element(&loaded[from], position % loaded_count, bits);
                put_element(&mut list, index, bits, value);
            }
            list
        }))
    }

    fn cross(self, lane: usize) -> usize {
        let bits_differ = (lane & self.crossed).count_ones() == 1;
        if bits_differ {
            lane ^ self.crossed
        } else {
            lane
        }
    }
}
