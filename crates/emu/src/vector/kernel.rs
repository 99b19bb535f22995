//! From what one lane does to a handler for all of them.

use std::marker::PhantomData;

use super::Lane;
use crate::fault::Result;
use crate::op::{Context, Op, detail};
use crate::row::{HALF, has_lane, join, lanes_of, write_lanes};
use crate::simd::{Simd, Work};
use crate::wave::Wave;

/// What a lane gives.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub value: u64,
    /// Its bit of the mask that is written.
    pub flag: bool,
    /// Whether the host's floats fall short, so that the exact arithmetic must take the lane.
    pub is_doubtful: bool,
}

impl From<u64> for Outcome {
    #[inline(always)]
    fn from(value: u64) -> Outcome {
        Outcome {
            value,
            ..Outcome::default()
        }
    }
}

impl From<(u64, bool)> for Outcome {
    #[inline(always)]
    fn from((value, flag): (u64, bool)) -> Outcome {
        Outcome {
            flag,
            ..value.into()
        }
    }
}

/// A function of one lane, which is known when the emulator is compiled.
pub trait Kernel {
    const RESULT_DWORDS: usize = 1;
    const WRITES_FLAG: bool = false;

    /// Must be `#[inline(always)]`. Sources that it leaves alone are never fetched.
    fn lane(lane: Lane, setting: u32) -> Outcome;
}

/// Runs a kernel with the host's vector instructions.
pub struct AllLanes<K>(PhantomData<K>);

impl<K: Kernel> Work for AllLanes<K> {
    #[inline(always)]
    fn run(op: &Op, wave: &mut Wave, _: &mut Context, _: Simd) -> Result {
        let mut half = 0;
        loop {
            run_half::<K>(op, wave, half);
            half += 1;
            // With a count that it could see, the compiler would build the body twice.
            if wave.all_lanes.checked_shr(32 * half as u32).unwrap_or(0) == 0 {
                return Ok(());
            }
        }
    }
}

#[inline(always)]
fn run_half<K: Kernel>(op: &Op, wave: &mut Wave, half: usize) {
    let mut lanes = wave.half_mask(op.lanes, half);
    let (mut low, mut high, mut flags, mut doubts) = ([0; HALF], [0; HALF], 0, 0);
    {
        let [a, b, c] = &op.inputs;
        let (mut a0, mut a1, mut b0, mut b1, mut c0, mut c1) = (None, None, None, None, None, None);
        let a = [
            a.half(wave, 0, half, &mut a0),
            a.half(wave, 1, half, &mut a1),
        ];
        let b = [
            b.half(wave, 0, half, &mut b0),
            b.half(wave, 1, half, &mut b1),
        ];
        let c = [
            c.half(wave, 0, half, &mut c0),
            c.half(wave, 1, half, &mut c1),
        ];
        let (condition, setting) = (wave.half_mask(op.condition, half), op.setting);
        for index in 0..HALF {
            let lane = Lane {
                sources: [
                    join(a[0][index], a[1][index]),
                    join(b[0][index], b[1][index]),
                    join(c[0][index], c[1][index]),
                ],
                condition: has_lane(condition, index),
                index: (HALF * half + index) as u32,
            };
            let outcome = K::lane(lane, setting);
            (low[index], high[index]) = (outcome.value as u32, (outcome.value >> 32) as u32);
            flags |= u32::from(outcome.flag) << index;
            doubts |= u32::from(outcome.is_doubtful) << index;
        }
    }
    flags &= lanes;
    if doubts & lanes != 0 {
        flags = flags & !doubts | run_exactly(op, wave, half, doubts & lanes);
        lanes &= !doubts;
    }
    let result = usize::from(op.result);
    if K::RESULT_DWORDS >= 1 {
        write_lanes(wave.vectors[result].half_mut(half), &low, lanes);
    }
    if K::RESULT_DWORDS == 2 {
        write_lanes(wave.vectors[result + 1].half_mut(half), &high, lanes);
    }
    if K::WRITES_FLAG {
        wave.set_scalar(op.outputs[0].wrapping_add(half as u8), flags);
    }
}

/// The handler for the modes that the host's floats do not have.
pub fn lane_by_lane(op: &Op, wave: &mut Wave, _: &mut Context) -> Result {
    for half in 0..wave.halves() {
        let flags = run_exactly(op, wave, half, wave.half_mask(op.lanes, half));
        wave.set_scalar(op.outputs[0].wrapping_add(half as u8), flags);
    }
    Ok(())
}

/// Writes the results of some lanes of a half, and gives their flags.
#[inline(never)]
fn run_exactly(op: &Op, wave: &mut Wave, half: usize, lanes: u32) -> u32 {
    let computation = detail!(op, Computation);
    let sources = op
        .inputs
        .map(|input| [0, 1].map(|dword| *input.whole_row(wave, dword).half(half)));
    let (condition, mut flags) = (wave.half_mask(op.condition, half), 0);
    for index in lanes_of(lanes.into()) {
        let outcome = computation.evaluate(Lane {
            sources: sources
                .each_ref()
                .map(|[low, high]| join(low[index], high[index])),
            condition: has_lane(condition, index),
            index: (HALF * half + index) as u32,
        });
        for dword in 0..computation.result_dwords() {
            let row = &mut wave.vectors[usize::from(op.result) + dword];
            row.half_mut(half)[index] = (outcome.value >> (32 * dword)) as u32;
        }
        flags |= u32::from(outcome.flag) << index;
    }
    flags
}
