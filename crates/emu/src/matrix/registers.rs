//! All that matrix instructions do to a wave's registers.

use super::{RUN, Run};
use crate::wave::{Place, Wave};

/// What the lanes of the run with this number see at `place`.
#[inline(always)]
pub fn read(wave: &Wave, place: Place, run: usize) -> Run<u32> {
    match place {
        Place::Vector(row) => wave.vectors[usize::from(row)].as_chunks().0[run],
        _ => [wave.uniform(place) as u32; RUN],
    }
}

#[inline(always)]
pub fn read_lane(wave: &Wave, place: Place, lane: usize) -> u32 {
    wave.lane(place, lane)
}

/// Writes the bits `field` in those lanes.
#[inline(always)]
pub fn write(wave: &mut Wave, place: Place, run: usize, new: Run<u32>, field: u32) {
    if let Place::Vector(row) = place {
        let old: &mut Run<u32> = &mut wave.vectors[usize::from(row)].as_chunks_mut().0[run];
        for lane in 0..RUN {
            old[lane] = old[lane] & !field | new[lane] & field;
        }
    }
}
