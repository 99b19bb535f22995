//! Scaling the sums, adding C and storing D.

use super::Problem;
use super::plan::{BLOCK, Plan};
use super::product::Product;
use crate::error::Result;
use crate::{Array, Builder, Expr, Request, Type, Var};

struct Epilogue<'a> {
    problem: &'a Problem,
    element: Type,
    /// C and D from the tile's corner on.
    c: Array,
    d: Array,
    reads_c: Var,
}

pub(super) fn store(
    builder: &mut Builder,
    plan: &Plan,
    problem: &Problem,
    product: &Product,
) -> Result {
    builder.comment("Store alpha A B + beta C.")?;
    let (element, stride) = (plan.element, &problem.sizes[1]);
    let [top, side] = problem.corner.each_ref().map(|it| it.cast(Type::U64));
    let corner = builder.compute((top * stride.cast(Type::U64) + side) * element.bytes())?;
    let epilogue = Epilogue {
        problem,
        element,
        c: Array::global(builder.compute(problem.c.base() + &corner)?, element),
        d: Array::global(builder.compute(problem.d.base() + corner)?, element),
        reads_c: builder.compute(problem.beta.not_equals(0.0))?,
    };
    let (row, column) = (
        builder.compute(&product.first[0])?,
        builder.compute(&product.first[1])?,
    );
    let offset_type = builder.lane_offset_type();
    let offset_of = |block: u32| {
        (((&row + block * BLOCK) * stride + &column) * element.bytes()).cast(offset_type)
    };
    let in_whole_runs = |builder: &mut Builder| {
        for (sums, block) in product.sums.iter().zip(0..) {
            let offset = builder.compute(offset_of(block))?;
            epilogue.store(builder, &offset, sums, 0)?;
        }
        Ok(())
    };
    let one_by_one = |builder: &mut Builder| {
        let columns_left = builder.compute((problem.left(1) - &column).cast(Type::I32))?;
        for (sums, block) in product.sums.iter().zip(0..) {
            builder.if_then((&row + block * BLOCK).lt(problem.left(0)), |builder| {
                let offset = builder.compute(offset_of(block))?;
                epilogue.store_edge(builder, &offset, sums, &columns_left)
            })?;
        }
        Ok(())
    };
    let is_inside = problem.left(0).ge(plan.tile[0]) & problem.left(1).ge(plan.tile[1]);
    builder.if_else(is_inside, in_whole_runs, one_by_one)
}

impl Epilogue<'_> {
    /// Stores runs of sums that are a block apart, the first `skipped` columns past `offset`.
    fn store(&self, builder: &mut Builder, offset: &Var, runs: &[Var], skipped: u32) -> Result {
        let at = |matrix: &Array, block: u32| {
            let bytes = (skipped + block * BLOCK) * self.element.bytes();
            matrix.at_byte(offset).offset(bytes.into())
        };
        let request = Request::vector(self.element).count(runs[0].count());
        let old = runs.iter().map(|_| builder.define(request.clone(), 0.0));
        let old: Vec<Var> = old.collect::<Result<_>>()?;
        builder.if_then(&self.reads_c, |builder| {
            let mut runs = old.iter().zip(0..);
            runs.try_for_each(|(run, block)| builder.load_into(run, &at(&self.c, block)))
        })?;
        for ((sums, old), block) in runs.iter().zip(old).zip(0..) {
            let results = (0..sums.count()).map(|index| {
                let added = old.element(index)?.cast(Type::F32) * &self.problem.beta;
                Ok(sums
                    .element(index)?
                    .mul_add(&self.problem.alpha, added)
                    .cast(self.element))
            });
            let results = builder.pack(&results.collect::<Result<Vec<Expr>>>()?)?;
            builder.store(&at(&self.d, block), results)?;
        }
        Ok(())
    }

    /// Stores single elements, until the lane's columns run out.
    fn store_edge(
        &self,
        builder: &mut Builder,
        offset: &Var,
        runs: &[Var],
        columns_left: &Var,
    ) -> Result {
        for (sums, block) in runs.iter().zip(0..) {
            for index in 0..sums.count() {
                let column = block * BLOCK + index;
                builder.if_then(columns_left.gt(column), |builder| {
                    self.store(builder, offset, &[sums.element(index)?], column)
                })?;
            }
        }
        Ok(())
    }
}
