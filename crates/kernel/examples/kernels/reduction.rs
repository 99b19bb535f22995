//! Adds the sum of `n` integers to `sum[0]`, and the sum of their squares to `sum[1]`.

use wavesmith_kernel::{Access, Builder, Kernel, Policy, Result, Target, Type};

const GROUP: u32 = 256;
/// With more elements than this many workgroups have work-items, each takes several.
const MOST_GROUPS: u32 = 4;

pub fn build(target: Target, policy: Policy) -> Result<Kernel> {
    let mut b = Builder::new("reduction", target)?;
    let x = b.array("x", Type::I32, Access::Read)?;
    let sum = b.array("sum", Type::I32, Access::ReadWrite)?;
    let n = b.parameter("n", Type::U32)?;
    b.set_grid(&[n.min(MOST_GROUPS * GROUP)], &[GROUP])?;
    let stride = b.workgroup_count(0)? * GROUP;

    let totals = [b.vector(0)?, b.vector(0)?];
    b.for_range(b.global_id(0), &n, stride, |b, index| {
        let value = b.load(&x.at(index))?;
        b.assign(&totals[0], &totals[0] + &value)?;
        b.assign(&totals[1], &totals[1] + &value * &value)
    })?;

    // The two sums do not depend on each other, so one's shuffles can hide the other's.
    let mut streams = Vec::new();
    for (total, index) in totals.iter().zip(0..) {
        streams.push(b.stream(|b| {
            let of_wave = b.reduce_wave(total, |left, right| left + right)?;
            b.if_then(b.lane_id().equals(0), |b| {
                b.atomic_add(&sum.at(index), of_wave)
            })
        })?);
    }
    b.schedule(policy, streams)?;
    b.finish()
}
