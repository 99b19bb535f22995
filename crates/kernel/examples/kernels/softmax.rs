//! The softmax of each row of a matrix, with a wave for each row.

use wavesmith_kernel::{Access, Builder, Kernel, Policy, Result, Target, Type};

pub fn build(target: Target, policy: Policy) -> Result<Kernel> {
    let mut b = Builder::new("softmax", target)?;
    let x = b.array("x", Type::F32, Access::Read)?;
    let y = b.array("y", Type::F32, Access::Write)?;
    let rows = b.parameter("rows", Type::U32)?;
    let columns = b.parameter("columns", Type::U32)?;
    let lanes = b.wave_size();
    b.set_grid(&[rows * lanes], &[lanes])?;

    let row = b.compute(b.workgroup_id(0) * &columns)?;
    let (first, end) = (&row + b.lane_id(), &row + &columns);

    // One pass finds a lane's largest value and its sum of exponentials relative to that.
    let largest = b.vector(f32::MIN)?;
    let sum = b.vector(0.0f32)?;
    b.for_range(&first, &end, lanes, |b, index| {
        let value = b.load(&x.at(index))?;
        let new = b.compute(largest.max(&value))?;
        let rescale = b.stream(|b| b.assign(&sum, &sum * (&largest - &new).exp()))?;
        let term = b.stream(|b| b.assign(&value, (&value - &new).exp()))?;
        b.schedule(policy, [rescale, term])?;
        b.assign(&sum, &sum + value)?;
        b.assign(&largest, new)
    })?;

    let top = b.reduce_wave(&largest, |left, right| left.max(right))?;
    let total = b.reduce_wave(sum * (largest - &top).exp(), |left, right| left + right)?;
    let scale = b.compute(1.0 / total)?;
    b.for_range(first, end, lanes, |b, index| {
        let value = b.load(&x.at(index))?;
        b.store(&y.at(index), (value - &top).exp() * &scale)
    })?;
    b.finish()
}
