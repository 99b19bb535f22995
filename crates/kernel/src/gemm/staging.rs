//! Bringing one slice of A or B after another from global memory, through registers, to the LDS.

use super::Problem;
use super::plan::{Plan, WIDEST};
use crate::error::Result;
use crate::{Array, Builder, Expr, Request, Type, Var};

/// Consecutive elements in a row of global memory, which one lane moves.
struct Chunk {
    /// Its row and first column in the slice, as stored in global memory.
    position: [Expr; 2],
    /// Its bytes from the slice's corner.
    offset: Var,
    in_lds: Expr,
    data: Var,
}

pub(super) struct Staging {
    pub lds: Array,
    /// The address of the next slice's corner.
    corner: Var,
    advance: Expr,
    /// Elements in a row of the matrix.
    stride: Expr,
    /// The rows and the columns of the matrix from the slice's corner on.
    left: [Expr; 2],
    /// Whether a slice can be loaded in whole chunks.
    is_inside: Expr,
    /// Whether K counts the rows (0) or the columns (1).
    depth_axis: usize,
    /// Bytes in the LDS from one element of a chunk to the next.
    lds_step: u32,
    chunks: Vec<Chunk>,
}

impl Staging {
    /// For A (side 0) or B (side 1).
    pub fn new(
        builder: &mut Builder,
        plan: &Plan,
        problem: &Problem,
        side: usize,
        depth_left: &Var,
    ) -> Result<Staging> {
        let (matrix, name) = [(&problem.a, "a"), (&problem.b, "b")][side];
        let (dimensions, bytes) = (plan.stored_dimensions(side), plan.element.bytes());
        let depth_axis = usize::from(dimensions[1] == 2);
        let stride = problem.sizes[dimensions[1]].clone();
        let mut steps = [stride.cast(Type::U64) * bytes, u64::from(bytes).into()];
        let mut lds_steps = [bytes, plan.pitch];
        let mut left = [
            depth_left.into(),
            builder.compute(problem.left(side))?.into(),
        ];
        let mut is_inside = depth_left.ge(plan.tile[2]);
        if depth_axis == 0 {
            is_inside = is_inside & Expr::ge(&left[1], plan.tile[side]);
            steps.reverse();
        } else {
            lds_steps.reverse();
            left.reverse();
        }
        let [across, along_depth] = steps;
        let corner = matrix.base() + problem.corner[side].cast(Type::U64) * across;
        let mut staging = Staging {
            lds: builder.lds(plan.element, plan.tile[side] * plan.pitch / bytes)?,
            corner: builder.define(
                Request::scalar(Type::Pointer).named(format!("slice_{name}")),
                corner,
            )?,
            advance: along_depth * plan.tile[2],
            stride,
            left,
            is_inside,
            depth_axis,
            lds_step: lds_steps[1],
            chunks: Vec::new(),
        };
        staging.share_out(builder, plan, dimensions.map(|it| plan.tile[it]), lds_steps)?;
        Ok(staging)
    }

    /// Gives neighbouring lanes neighbouring chunks.
    fn share_out(
        &mut self,
        builder: &mut Builder,
        plan: &Plan,
        [rows, columns]: [u32; 2],
        lds_steps: [u32; 2],
    ) -> Result {
        let share = rows * columns / plan.threads;
        let width = 1 << (share | columns | (WIDEST / plan.element.bytes())).trailing_zeros();
        let per_row = columns / width;
        let position_of = |chunk: Expr| [&chunk / per_row, chunk % per_row * width];
        let in_lds = |[row, column]: &[Expr; 2]| row * lds_steps[0] + column * lds_steps[1];
        let [row, column] = position_of(builder.workitem_id(0));
        let first = [builder.compute(row)?, builder.compute(column)?].map(Expr::from);
        let first_in_lds = builder.compute(in_lds(&first))?;
        for index in 0..share / width {
            let skipped = index * plan.threads;
            let (position, in_lds) = if skipped.is_multiple_of(per_row) {
                let rows = skipped / per_row;
                (
                    [&first[0] + rows, first[1].clone()],
                    &first_in_lds + rows * lds_steps[0],
                )
            } else {
                let position = position_of(builder.workitem_id(0) + skipped);
                (position.clone(), in_lds(&position))
            };
            // A row past the end of M or N reads the last one again; its results are never stored.
            let row = match self.depth_axis {
                0 => position[0].clone(),
                _ => self.clamped(&position[0], 0),
            };
            let offset = (row * &self.stride + &position[1]) * plan.element.bytes();
            let offset = builder.compute(offset.cast(builder.lane_offset_type()))?;
            let data = builder.allocate(Request::vector(plan.element).count(width))?;
            self.chunks.push(Chunk {
                position,
                offset,
                in_lds,
                data,
            });
        }
        Ok(())
    }

    fn clamped(&self, position: &Expr, axis: usize) -> Expr {
        position.min(&self.left[axis] - 1)
    }

    /// Starts to load the next slice.
    pub fn fetch(&self, builder: &mut Builder) -> Result {
        let slice = Array::global(&self.corner, self.lds.element_type());
        let whole = |builder: &mut Builder| {
            let mut chunks = self.chunks.iter();
            chunks
                .try_for_each(|chunk| builder.load_into(&chunk.data, &slice.at_byte(&chunk.offset)))
        };
        builder.if_else(&self.is_inside, whole, |builder| {
            self.fetch_edge(builder, &slice)
        })?;
        builder.assign(&self.corner, &self.corner + &self.advance)
    }

    /// Loads single elements from inside the matrix, and puts zeros past the end of K.
    fn fetch_edge(&self, builder: &mut Builder, slice: &Array) -> Result {
        let (element, offset_type) = (slice.element_type(), builder.lane_offset_type());
        let last_column = builder.compute((&self.left[1] - 1) * element.bytes())?;
        for Chunk { position, data, .. } in &self.chunks {
            let row =
                builder.compute(self.clamped(&position[0], 0) * &self.stride * element.bytes())?;
            let first = builder.compute(&row + &position[1] * element.bytes())?;
            let last = builder.compute(row + &last_column)?;
            let depth = &position[self.depth_axis];
            let room = builder.compute((&self.left[self.depth_axis] - depth).cast(Type::I32))?;
            let mut values = Vec::new();
            for index in 0..data.count() {
                let offset = (&first + index * element.bytes()).min(&last);
                let value = builder.load(&slice.at_byte(offset.cast(offset_type)))?;
                values.push(room.gt(index * self.depth_axis as u32).select(value, 0.0));
            }
            builder.pack_into(data, &values)?;
        }
        Ok(())
    }

    /// Stores the fetched slice in the LDS, in rows that run along K.
    pub fn publish(&self, builder: &mut Builder) -> Result {
        for Chunk { in_lds, data, .. } in &self.chunks {
            if self.depth_axis == 1 {
                let bytes = data.count() * data.element_type().bytes();
                builder.store(&self.lds.at_byte(in_lds).aligned(bytes), data)?;
                continue;
            }
            let first = self.lds.at_byte(in_lds);
            for index in 0..data.count() {
                let place = first.clone().offset((index * self.lds_step).into());
                builder.store(&place, data.element(index)?)?;
            }
        }
        Ok(())
    }
}
