//! Matrices that a wave holds in its registers, with the lane layouts worked out.
//!
//! A tile is a grid of the blocks that one matrix instruction takes. The instruction gives each
//! lane a part of a column, so it is made to compute the transpose: in every tile, a lane's part
//! of a block then lies along a row.

use crate::error::{Result, bail};
use crate::expr::Builtin;
use crate::{Builder, Expr, MatrixUnit, Var};

const BLOCK_ROWS: u32 = MatrixUnit::SIZE;

/// What a [`WaveTile`] stands for in `D += A B`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileKind {
    /// M rows of K elements.
    A,
    /// The transpose of B: N rows of K elements.
    TransposedB,
    /// M rows of N `f32`s.
    D,
}

/// A matrix that is shared among the lanes of a wave. Clones share the registers.
#[derive(Clone, Debug)]
pub struct WaveTile {
    unit: MatrixUnit,
    kind: TileKind,
    /// A lane's part of each block, by the block's row and column.
    blocks: Vec<Vec<Var>>,
}

/// Consecutive elements in a row of a [`WaveTile`], which one lane holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// Their row in the tile. It differs between lanes.
    pub row: Expr,
    /// The column of the first.
    pub column: Expr,
    /// Their registers.
    pub values: Var,
}

impl TileKind {
    fn block_columns(self, unit: MatrixUnit) -> u32 {
        match self {
            TileKind::A | TileKind::TransposedB => unit.depth(),
            TileKind::D => MatrixUnit::SIZE,
        }
    }
}

impl WaveTile {
    /// Its rows and columns.
    pub fn shape(&self) -> [u32; 2] {
        let columns = self.blocks[0].len() as u32 * self.kind.block_columns(self.unit);
        [self.blocks.len() as u32 * BLOCK_ROWS, columns]
    }

    /// All that a lane holds, to be loaded, stored or used in expressions. On some GPUs several
    /// lanes hold the same elements of A and B.
    pub fn runs(&self) -> Vec<Run> {
        let (unit, lane) = (self.unit, Expr::builtin(Builtin::Lane));
        let (row, column) = match self.kind {
            TileKind::A => (&lane % BLOCK_ROWS, unit.first_input(&lane)),
            TileKind::TransposedB => (
                unit.row_for_consecutive_results(&lane),
                unit.first_input(&lane),
            ),
            TileKind::D => (
                &lane % BLOCK_ROWS,
                &lane / BLOCK_ROWS * unit.results_per_lane(),
            ),
        };
        let mut runs = Vec::new();
        for (blocks, down) in self.blocks.iter().zip(0u32..) {
            runs.extend(blocks.iter().zip(0u32..).map(|(values, across)| Run {
                row: &row + down * BLOCK_ROWS,
                column: &column + across * self.kind.block_columns(unit),
                values: values.clone(),
            }));
        }
        runs
    }

    fn column(&self, index: usize) -> Vec<Var> {
        self.blocks.iter().map(|row| row[index].clone()).collect()
    }
}

impl Builder {
    /// Registers for a tile with these rows and columns. D starts as zeros, and the others hold
    /// nothing yet.
    #[track_caller]
    pub fn wave_tile(
        &mut self,
        unit: MatrixUnit,
        kind: TileKind,
        [rows, columns]: [u32; 2],
    ) -> Result<WaveTile> {
        let width = kind.block_columns(unit);
        let is_whole = |size: u32, step| size != 0 && size.is_multiple_of(step);
        if !is_whole(rows, BLOCK_ROWS) || !is_whole(columns, width) {
            bail!(
                Usage,
                "a tile of {rows}x{columns} is not made of whole blocks of {BLOCK_ROWS}x{width}"
            );
        }
        let (inputs, sums) = (unit.inputs(), unit.accumulators());
        let mut block = || match kind {
            TileKind::A | TileKind::TransposedB => self.allocate(inputs.clone()),
            TileKind::D => self.define(sums.clone(), 0.0),
        };
        let mut blocks = Vec::new();
        for _ in 0..rows / BLOCK_ROWS {
            let row = (0..columns / width).map(|_| block());
            blocks.push(row.collect::<Result<_>>()?);
        }
        Ok(WaveTile { unit, kind, blocks })
    }

    /// `d += a b`, for tiles of one unit. All lanes must be active.
    pub fn multiply_tiles(&mut self, d: &WaveTile, a: &WaveTile, b: &WaveTile) -> Result {
        let kinds = [d.kind, a.kind, b.kind];
        if kinds != [TileKind::D, TileKind::A, TileKind::TransposedB] {
            bail!(Usage, "the tiles are {kinds:?}, not [D, A, TransposedB]");
        }
        if a.unit != d.unit || b.unit != d.unit {
            bail!(Usage, "the tiles are for different matrix instructions");
        }
        let ([m, k], [n, b_columns], [d_rows, d_columns]) = (a.shape(), b.shape(), d.shape());
        if [k, m, n] != [b_columns, d_rows, d_columns] {
            bail!(
                Usage,
                "A of {m}x{k} and B of {b_columns}x{n} do not make D of {d_rows}x{d_columns}"
            );
        }
        // Neighbouring instructions add to different blocks, so that none waits for the last.
        for step in 0..a.blocks[0].len() {
            self.multiply_blocks(d.unit, &d.blocks, &a.column(step), &b.column(step))?;
        }
        Ok(())
    }
}
