//! `sum[i] = x[i] + y[i]`

use wavesmith_kernel::{Access, Builder, Kernel, Policy, Result, Target, Type};

/// Each work-item adds this many elements, each in a stream of its own.
const SHARE: u32 = 2;
const GROUP: u32 = 256;

pub fn build(target: Target, policy: Policy) -> Result<Kernel> {
    let mut b = Builder::new("vector_add", target)?;
    let x = b.array("x", Type::F32, Access::Read)?;
    let y = b.array("y", Type::F32, Access::Read)?;
    let sum = b.array("sum", Type::F32, Access::Write)?;
    let n = b.parameter("n", Type::U32)?;
    b.set_grid(&[n.div_ceil(SHARE * GROUP) * GROUP], &[GROUP])?;
    b.require(n.lt(1 << 29))?;

    // Buffers check their ranges, so the end of the arrays needs no care.
    let x = b.buffer(x.base(), &n * 4, Type::F32)?;
    let y = b.buffer(y.base(), &n * 4, Type::F32)?;
    let sum = b.buffer(sum.base(), &n * 4, Type::F32)?;
    let first = b.compute(b.workgroup_id(0) * (SHARE * GROUP) + b.workitem_id(0))?;
    let mut streams = Vec::new();
    for part in 0..SHARE {
        let index = &first + part * GROUP;
        streams.push(b.stream(|b| {
            let (x, y) = (b.load(&x.at(&index))?, b.load(&y.at(&index))?);
            b.store(&sum.at(&index), x + y)
        })?);
    }
    b.schedule(policy, streams)?;
    b.finish()
}
