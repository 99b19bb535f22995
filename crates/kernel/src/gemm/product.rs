//! Multiplying the slices that are in the LDS.

use wavesmith_isa::Operation::{VFmaF32, VFmacF32};

use super::plan::{BLOCK, Plan, WIDEST};
use super::staging::Staging;
use crate::error::Result;
use crate::{Address, Builder, Class, Expr, MatrixUnit, Request, Type, Var, operands};

/// A lane's share of the tile.
pub(super) struct Product {
    /// Its sums in each block, by the block's row and column.
    pub sums: Vec<Vec<Var>>,
    /// Its first row and its first column in the tile.
    pub first: [Expr; 2],
    /// Those of its wave.
    wave_corner: [Expr; 2],
}

/// Where a lane finds the inputs of a round in the LDS.
pub(super) struct Reader {
    /// For A and for B, the address of each fragment in the first round.
    fragments: [Vec<Address>; 2],
    /// Elements in a fragment.
    count: u32,
}

impl Reader {
    fn load(&self, builder: &mut Builder, skipped_bytes: u32) -> Result<[Vec<Var>; 2]> {
        let mut loaded = [Vec::new(), Vec::new()];
        for (addresses, loaded) in self.fragments.iter().zip(&mut loaded) {
            for address in addresses {
                let address = address.clone().offset(skipped_bytes.into());
                loaded.push(builder.load_many(&address, self.count)?);
            }
        }
        Ok(loaded)
    }
}

impl Product {
    pub fn new(builder: &mut Builder, plan: &Plan) -> Result<Product> {
        let request = match plan.unit {
            Some(unit) => unit.accumulators(),
            None => Request::vector(Type::F32).count(plan.run),
        };
        let mut sums = Vec::new();
        for _ in 0..plan.blocks[0] {
            let row = (0..plan.blocks[1]).map(|_| builder.define(request.clone(), 0.0));
            sums.push(row.collect::<Result<_>>()?);
        }
        let (lane, wave) = (lane(builder), builder.workitem_id(0) / builder.wave_size());
        let rows = &wave / plan.waves[1] * (plan.blocks[0] * BLOCK);
        let columns = wave % plan.waves[1] * (plan.blocks[1] * BLOCK);
        Ok(Product {
            sums,
            first: [&rows + &lane % BLOCK, &columns + lane / BLOCK * plan.run],
            wave_corner: [rows, columns],
        })
    }

    pub fn reader(
        &self,
        builder: &mut Builder,
        plan: &Plan,
        slices: &[Staging; 2],
    ) -> Result<Reader> {
        let (lane, bytes) = (lane(builder), plan.element.bytes());
        let count = plan.unit.map_or(plan.depth, MatrixUnit::inputs_per_lane);
        let (mut rows, mut depth, mut fragments_per_block) =
            (self.first.clone(), Expr::from(0u32), [1, plan.run]);
        if let Some(unit) = plan.unit {
            rows[1] = &self.wave_corner[1] + unit.row_for_consecutive_results(&lane);
            (depth, fragments_per_block) = (unit.first_input(&lane), [1, 1]);
        }
        let mut fragments = [Vec::new(), Vec::new()];
        for side in [0, 1] {
            let first = builder.vector(&rows[side] * plan.pitch + &depth * bytes)?;
            let first = slices[side]
                .lds
                .at_byte(first)
                .aligned(WIDEST.min(count * bytes));
            for block in 0..plan.blocks[side] {
                let rows = (0..fragments_per_block[side]).map(|row| block * BLOCK + row);
                fragments[side]
                    .extend(rows.map(|row| first.clone().offset((row * plan.pitch).into())));
            }
        }
        Ok(Reader { fragments, count })
    }

    /// Each round's arithmetic is merged with the loads for the next.
    pub fn add_slices(&self, builder: &mut Builder, plan: &Plan, reader: &Reader) -> Result {
        let mut inputs = reader.load(builder, 0)?;
        for round in 1..plan.tile[2] / plan.depth {
            builder.begin_stream()?;
            let next = reader.load(builder, round * plan.depth * plan.element.bytes())?;
            let loads = builder.end_stream()?;
            let arithmetic = builder.stream(|builder| self.add_round(builder, plan, inputs))?;
            builder.schedule(plan.policy, [loads, arithmetic])?;
            inputs = next;
        }
        self.add_round(builder, plan, inputs)
    }

    fn add_round(&self, builder: &mut Builder, plan: &Plan, [a, b]: [Vec<Var>; 2]) -> Result {
        let Some(unit) = plan.unit else {
            return (0..plan.depth).try_for_each(|step| self.add_by_fma(builder, &a, &b, step));
        };
        for (row, a) in self.sums.iter().zip(&a) {
            for (sums, b) in row.iter().zip(&b) {
                // The unit gives each lane a part of a column, so it computes the transpose.
                builder.multiply_matrices(unit, sums, b, a)?;
            }
        }
        Ok(())
    }

    fn add_by_fma(&self, builder: &mut Builder, a: &[Var], b: &[Var], step: u32) -> Result {
        let single = |builder: &mut Builder, fragment: &Var| {
            builder.in_class(fragment.element(step)?.cast(Type::F32), &[Class::Vector])
        };
        let a: Vec<Var> = a
            .iter()
            .map(|fragment| single(builder, fragment))
            .collect::<Result<_>>()?;
        let has_short_form = builder.has(VFmacF32);
        for (b, column) in b.iter().zip(0..) {
            let b = single(builder, b)?;
            for (row, a) in self.sums.iter().zip(&a) {
                let run = row[0].count();
                let sum = row[(column / run) as usize].view.dword(column % run);
                match has_short_form {
                    true => builder.op(VFmacF32, &operands![sum, a, &b])?,
                    false => builder.op(VFmaF32, &operands![&sum, a, &b, &sum])?,
                }
            }
        }
        Ok(())
    }
}

fn lane(builder: &Builder) -> Expr {
    builder.workitem_id(0) % builder.wave_size()
}
