//! Loads that turn a tile of a matrix, so that its elements land where matrix instructions want
//! them. The lanes' parts follow the figures of the CDNA4 and CDNA5 manuals.

use crate::fault::Result;
use crate::number::{element, put_element};
use crate::op::{Context, Op, detail};
use crate::row::{LANES, is_set};
use crate::wave::Wave;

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

/// Turns the rows that were loaded, which are the op's input. The setting counts the result's.
pub fn handler(op: &Op, wave: &mut Wave, _: &mut Context) -> Result {
    let (transposition, first) = (detail!(op, Transposition), usize::from(op.inputs[0].row));
    let mut loaded = [[0; 4]; LANES];
    for (dword, row) in wave.vectors[first..][..transposition.size as usize / 4]
        .iter()
        .enumerate()
    {
        loaded
            .iter_mut()
            .zip(row.iter())
            .for_each(|(list, &value)| list[dword] = value);
    }
    let (lanes, dwords) = (wave.pair(op.lanes), op.setting as usize);
    for lane in (0..wave.lane_count()).filter(|&lane| is_set(lanes, lane)) {
        let list = match transposition.bits {
            16 => transposition.column::<16>(&loaded, lane, dwords),
            8 => transposition.column::<8>(&loaded, lane, dwords),
            6 => transposition.column::<6>(&loaded, lane, dwords),
            _ => transposition.column::<4>(&loaded, lane, dwords),
        };
        for (row, value) in wave.vectors[op.result.into()..][..dwords]
            .iter_mut()
            .zip(list)
        {
            row[lane] = value;
        }
    }
    Ok(())
}

impl Transposition {
    /// A wave64 of gfx12 loads what a wave32 does. Its upper half takes the later elements.
    pub fn loading_lanes(self, dwords: usize) -> usize {
        if 4 * dwords < self.size as usize {
            32
        } else {
            64
        }
    }

    fn column<const BITS: u32>(
        self,
        loaded: &[[u32; 4]; LANES],
        lane: usize,
        dwords: usize,
    ) -> [u32; 4] {
        // These are all powers of two.
        let (loaded_count, count) = (8 * self.size / BITS, 32 * dwords as u32 / BITS);
        let (loading, within) = (self.loading_lanes(dwords), self.group - 1);
        let (skipped, lane) = (if lane < loading { 0 } else { count }, lane & (loading - 1));
        let mut list = [0; 4];
        for index in 0..count {
            let position = (skipped + index) * self.group as u32 + (lane & within) as u32;
            let from =
                self.cross((lane & !within) + (position >> loaded_count.trailing_zeros()) as usize);
            let value = element(&loaded[from % LANES], position & (loaded_count - 1), BITS);
            put_element(&mut list, index, BITS, value);
        }
        list
    }

    fn cross(self, lane: usize) -> usize {
        let bits_differ = (lane & self.crossed).is_power_of_two();
        if bits_differ {
            lane ^ self.crossed
        } else {
            lane
        }
    }
}
