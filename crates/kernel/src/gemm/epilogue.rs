//! Scaling the sums, adding C and storing D.

use super::plan::{BLOCK, Plan};
use super::product::Product;
use super::{Problem, outside_unless};
use crate::error::Result;
use crate::{Array, Builder, Expr, Type, Var};

struct Epilogue<'a> {
    plan: &'a Plan,
    problem: &'a Problem,
    /// The tile's rows of C and D, from its corner on.
    c: Array,
    d: Array,
}

/// Sums that are neighbours in a row of D.
struct Run {
    sums: Var,
    /// The bytes from the tile's corner to the lane's first column in that row.
    row: Var,
    /// The columns from there to the run.
    column: u32,
}

pub(super) fn store(
    builder: &mut Builder,
    plan: &Plan,
    problem: &Problem,
    product: &Product,
) -> Result {
    builder.comment("Store alpha A B + beta C.")?;
    let (element, bytes) = (plan.element, plan.element.bytes());
    let stride = builder.compute(&problem.sizes[1] * bytes)?;
    let [top, side] = problem.corner.each_ref().map(|it| it.cast(Type::U64));
    let corner = builder.compute(top * stride.cast(Type::U64) + side * bytes)?;
    let size = builder.compute(problem.left(0).min(plan.tile[0]) * &stride)?;
    // An empty buffer reads as zeros, and touches no memory.
    let size_of_c = problem.beta.equals(0.0).select(0, &size);
    let epilogue = Epilogue {
        plan,
        problem,
        c: builder.buffer(problem.c.base() + &corner, size_of_c, element)?,
        d: builder.buffer(problem.d.base() + corner, size, element)?,
    };
    let [row, column] = [
        builder.compute(&product.first[0])?,
        builder.compute(&product.first[1])?,
    ];
    let mut rows = Vec::new();
    for block in 0..plan.blocks[0] {
        rows.push(builder.compute((&row + block * BLOCK) * &stride + &column * bytes)?);
    }
    let room = builder.compute((problem.left(1) - column).cast(Type::I32))?;
    builder.if_else(
        problem.left(1).ge(plan.tile[1]),
        |builder| epilogue.store_whole(builder, product, &rows),
        |builder| epilogue.store_edge(builder, product, &rows, &room),
    )
}

impl Epilogue<'_> {
    fn store_whole(&self, builder: &mut Builder, product: &Product, rows: &[Var]) -> Result {
        for (sums, row) in product.sums.iter().zip(rows) {
            let runs = sums.iter().zip(0..).map(|(sums, block)| Run {
                sums: sums.clone(),
                row: row.clone(),
                column: block * BLOCK,
            });
            self.store_runs(builder, runs.collect())?;
        }
        Ok(())
    }

    /// Stores single elements, in those of a lane's columns that D has `room` for.
    fn store_edge(
        &self,
        builder: &mut Builder,
        product: &Product,
        rows: &[Var],
        room: &Var,
    ) -> Result {
        for block in 0..self.plan.blocks[1] {
            for index in 0..self.plan.run {
                let column = block * BLOCK + index;
                let is_inside = builder.compute(room.gt(column))?;
                let mut runs = Vec::new();
                for (sums, row) in product.sums.iter().zip(rows) {
                    let sums = sums[block as usize].element(index)?;
                    let row = builder.compute(outside_unless(&is_inside, row))?;
                    runs.push(Run { sums, row, column });
                }
                self.store_runs(builder, runs)?;
            }
        }
        Ok(())
    }

    /// All loads go first, so that they are under way together.
    fn store_runs(&self, builder: &mut Builder, runs: Vec<Run>) -> Result {
        let (element, Problem { alpha, beta, .. }) = (self.plan.element, self.problem);
        let at = |matrix: &Array, run: &Run| {
            matrix
                .at_byte(&run.row)
                .offset((run.column * element.bytes()).into())
        };
        let old = runs
            .iter()
            .map(|run| builder.load_many(&at(&self.c, run), run.sums.count()));
        for (old, run) in old.collect::<Result<Vec<Var>>>()?.into_iter().zip(runs) {
            let results = (0..old.count()).map(|index| {
                let added = old.element(index)?.cast(Type::F32) * beta;
                Ok(run.sums.element(index)?.mul_add(alpha, added).cast(element))
            });
            let results = builder.pack(&results.collect::<Result<Vec<Expr>>>()?)?;
            builder.store(&at(&self.d, &run), results)?;
        }
        Ok(())
    }
}
