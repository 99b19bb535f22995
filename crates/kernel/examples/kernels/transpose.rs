//! Transposes a matrix through the LDS, so that both loads and stores run along rows.

use wavesmith_kernel::{Access, Builder, Expr, Kernel, Policy, Result, Target, Type};

const TILE: u32 = 32;
/// A workgroup moves this many rows of its tile at a time.
const ROWS: u32 = 8;
/// With one more column, the elements of a column lie in different banks.
const PITCH: u32 = TILE + 1;

pub fn build(target: Target, policy: Policy) -> Result<Kernel> {
    let mut b = Builder::new("transpose", target)?;
    let input = b.array("input", Type::F32, Access::Read)?;
    let output = b.array("output", Type::F32, Access::Write)?;
    let rows = b.parameter("rows", Type::U32)?;
    let columns = b.parameter("columns", Type::U32)?;
    b.set_grid(
        &[columns.clone(), rows.div_ceil(TILE) * ROWS],
        &[TILE, ROWS],
    )?;

    let tile = b.lds(Type::F32, TILE * PITCH)?;
    let (left, top) = (b.workgroup_id(0) * TILE, b.workgroup_id(1) * TILE);
    let x = b.workitem_id(0);

    for_each_row(&mut b, policy, |b, y| {
        // Past the edge, read the last row or column again.
        let (row, column) = ((&top + y).min(&rows - 1), (&left + &x).min(&columns - 1));
        let value = b.load(&input.at(row * &columns + column))?;
        b.store(&tile.at(y * PITCH + &x), value)
    })?;
    b.barrier()?;
    for_each_row(&mut b, policy, |b, y| {
        let (row, column) = (&left + y, &top + &x);
        let value = b.load(&tile.at(&x * PITCH + y))?;
        b.if_then(row.lt(&columns) & column.lt(&rows), |b| {
            b.store(&output.at(row * &rows + column), value)
        })
    })?;
    b.finish()
}

/// Generates `body` for each of a work-item's rows in the tile, and merges the results.
fn for_each_row(
    b: &mut Builder,
    policy: Policy,
    body: impl Fn(&mut Builder, &Expr) -> Result,
) -> Result {
    let mut streams = Vec::new();
    for first in (0..TILE).step_by(ROWS as usize) {
        streams.push(b.stream(|b| body(b, &(b.workitem_id(1) + first)))?);
    }
    b.schedule(policy, streams)
}
