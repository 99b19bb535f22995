//! How a tile is shared among waves and lanes.
//!
//! A wave has a rectangle of 16 by 16 blocks of D. In each block, lane `l` has a run of columns in
//! row `l % 16`, so that it can load and store them together.

use wavesmith_isa::Target;

use super::Gemm;
use crate::error::{Result, bail};
use crate::machine::MAX_WORKGROUP_SIZE;
use crate::{MatrixUnit, Policy, Request, Type};

pub(super) const BLOCK: u32 = MatrixUnit::SIZE;
/// The widest access, in bytes.
pub(super) const WIDEST: u32 = 16;
const USUAL_THREADS: u32 = 256;
const LARGEST_TILE: u32 = 1024;
/// How many bytes along K a lane reads at once when it multiplies by FMA.
const FMA_BYTES: u32 = 8;

pub(super) struct Plan {
    pub element: Type,
    pub tile: [u32; 3],
    pub waves: [u32; 2],
    pub threads: u32,
    /// The blocks of a wave, along M and N.
    pub blocks: [u32; 2],
    /// The columns of a block that a lane has.
    pub run: u32,
    pub unit: Option<MatrixUnit>,
    /// How far along K one round of instructions goes.
    pub depth: u32,
    /// Bytes from one row of a slice in the LDS to the next. Each row runs along K.
    pub pitch: u32,
    pub policy: Policy,
    /// For A and B, whether their rows in global memory run along K.
    along_depth: [bool; 2],
}

impl Plan {
    pub fn new(gemm: &Gemm, target: Target) -> Result<Plan> {
        let Gemm { element, tile, .. } = *gemm;
        if !matches!(element, Type::F32 | Type::F16 | Type::Bf16) {
            bail!(
                Usage,
                "a GEMM can be of f32, f16 or bf16, but not of {element}"
            );
        }
        let unit = MatrixUnit::find(target, element).filter(|_| gemm.matrix_instructions);
        let depth = unit.map_or(FMA_BYTES / element.bytes(), MatrixUnit::depth);
        for ((name, size), step) in ["M", "N", "K"].iter().zip(tile).zip([BLOCK, BLOCK, depth]) {
            if !(1..=LARGEST_TILE).contains(&size) || !size.is_multiple_of(step) {
                bail!(
                    Usage,
                    "the tile's {name} is {size}, but must be a multiple of {step} up to {LARGEST_TILE}"
                );
            }
        }
        let lanes = target.wave_size.lanes();
        let waves = gemm.waves.unwrap_or_else(|| usual_waves(tile, lanes));
        let threads = lanes.saturating_mul(waves[0]).saturating_mul(waves[1]);
        if threads > MAX_WORKGROUP_SIZE || !is_shared_evenly(tile, waves, lanes) {
            let ([m, n, k], [rows, columns]) = (tile, waves);
            bail!(
                Usage,
                "{rows}x{columns} waves of {lanes} lanes cannot share a {m}x{n}x{k} tile: each wave \
                 needs whole blocks of {BLOCK}x{BLOCK}, each lane as many elements of A and of B as \
                 the others, and a workgroup has up to {MAX_WORKGROUP_SIZE} lanes"
            );
        }
        Ok(Plan {
            element,
            tile,
            waves,
            threads,
            blocks: [0, 1].map(|side| tile[side] / BLOCK / waves[side]),
            run: BLOCK * BLOCK / lanes,
            unit,
            depth,
            // The padding moves neighbouring rows to other banks.
            pitch: (tile[2] * element.bytes()).next_multiple_of(WIDEST) + WIDEST,
            policy: gemm.policy,
            along_depth: [!gemm.transpose_a, gemm.transpose_b],
        })
    }

    /// The registers for a lane's sums in one block.
    pub fn sums(&self) -> Request {
        let own = Request::vector(Type::F32).count(self.run);
        self.unit
            .map_or(own, MatrixUnit::accumulators)
            .named("sums")
    }

    /// For A (side 0) or B (side 1): which of M, N and K counts its rows in global memory, and
    /// which its columns.
    pub fn stored_dimensions(&self, side: usize) -> [usize; 2] {
        if self.along_depth[side] {
            [side, 2]
        } else {
            [2, side]
        }
    }

    /// The most elements in a row, if offsets over this many rows are to stay under 2 GiB.
    pub fn longest_row(&self, rows: u32) -> u32 {
        i32::MAX as u32 / (rows * self.element.bytes())
    }
}

fn is_shared_evenly(tile: [u32; 3], waves: [u32; 2], lanes: u32) -> bool {
    (0..2).all(|side| {
        tile[side].is_multiple_of(BLOCK * waves[side])
            && (tile[side] * tile[2]).is_multiple_of(lanes * waves[0] * waves[1])
    })
}

/// As many as fit the tile, each with a share that is as square as may be.
fn usual_waves(tile: [u32; 3], lanes: u32) -> [u32; 2] {
    let most = USUAL_THREADS / lanes;
    let all = (1..=most).flat_map(|rows| (1..=most / rows).map(move |columns| [rows, columns]));
    let rank =
        |&[rows, columns]: &[u32; 2]| (most - rows * columns, tile[0] / rows + tile[1] / columns);
    let fitting = all.filter(|&waves| is_shared_evenly(tile, waves, lanes));
    fitting.min_by_key(rank).unwrap_or([1, 1])
}
