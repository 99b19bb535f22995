//! Which lane holds which element.
//!
//! An item is an element's number within its lane, and a position is `item * LANES + lane`. The
//! rules are those of AMD's matrix instruction calculator, and of the CDNA4 and CDNA5 manuals.

use wavesmith_isa::Generation;

use super::{Element, Meaning};
use crate::row::LANES;

/// Four rows of the result, in up to 16 columns.
#[derive(Debug)]
pub struct Tile {
    /// What is added to a start in A for the first row, and to one in B for the first column.
    pub a: usize,
    pub b: usize,
    /// The position of each row's first column.
    pub sums: [usize; 4],
}

#[derive(Debug)]
pub struct Plan {
    /// For A and for B, the position of each k in the first row or column.
    pub starts: [Vec<usize>; 2],
    /// The items of A, B, C and D.
    pub items: [usize; 4],
    pub tiles: Vec<Tile>,
    /// The columns of a tile.
    pub width: usize,
}

struct Geometry {
    meaning: Meaning,
    generation: Generation,
    lanes: usize,
}

impl Plan {
    pub fn new(meaning: Meaning, generation: Generation, lanes: usize) -> Plan {
        let geometry = Geometry {
            meaning,
            generation,
            lanes,
        };
        let [rows, columns, _] = meaning.shape;
        let starts = [0, 1].map(|side| geometry.starts(side));
        let [a_items, b_items] =
            [0, 1].map(|side| starts[side].iter().max().map_or(0, |last| last / LANES + 1));
        let sum_items = rows * columns * meaning.blocks / lanes;
        let width = columns.min(16);
        let mut tiles = Vec::new();
        for block in 0..meaning.blocks {
            // The blocks of MFMA lie side by side. WMMA has more rows of A in more registers.
            let (a, b) = match geometry.is_mfma() {
                true => (block * rows, block * columns),
                false => (block * a_items * LANES, 0),
            };
            for row in (0..rows).step_by(4) {
                tiles.extend((0..columns).step_by(width).map(|column| Tile {
                    a: a + row,
                    b: b + column,
                    sums: std::array::from_fn(|below| {
                        geometry.sum_start(block, row + below) + column
                    }),
                }));
            }
        }
        let a_items = if geometry.is_mfma() {
            a_items
        } else {
            a_items * meaning.blocks
        };
        Plan {
            starts,
            items: [a_items, b_items, sum_items, sum_items],
            tiles,
            width,
        }
    }
}

impl Geometry {
    fn is_mfma(&self) -> bool {
        self.generation < Generation::Gfx10
    }

    /// The lanes fall into groups, which take turns at holding a run of neighbouring k.
    fn starts(&self, side: usize) -> Vec<usize> {
        let Meaning {
            shape,
            blocks,
            elements,
            is_sparse,
        } = self.meaning;
        let bits = elements[side].bits() as usize;
        let is_packed = is_sparse && side == 0;
        let depth = if is_packed { shape[2] / 2 } else { shape[2] };
        let group_size = shape[side] * if self.is_mfma() { blocks } else { 1 };
        let groups = match self.generation {
            // Every group holds a copy of it all.
            Generation::Gfx11 => 1,
            _ => (self.lanes / group_size).min(depth * bits / 32),
        };
        let longest_run = match bits {
            4 | 6 => 32,
            _ if is_sparse && self.generation == Generation::Gfx125 => 16,
            _ => 128 / bits,
        };
        let longest_run = if is_packed && !self.is_mfma() {
            longest_run / 2
        } else {
            longest_run
        };
        let run = longest_run.min(depth / groups);
        let is_crossed = self.generation == Generation::Gfx12 && groups == 4 && bits <= 8;
        let start = |k: usize| {
            let (group, item) = (k / run % groups, k % run + run * (k / run / groups));
            item * LANES + group_size * if is_crossed { crossed(group) } else { group }
        };
        (0..depth).map(start).collect()
    }

    fn sum_start(&self, block: usize, row: usize) -> usize {
        let [rows, columns, _] = self.meaning.shape;
        let groups = self.lanes / columns;
        let (item, group) = match self.generation {
            Generation::Gfx11 => (row / groups, row % groups),
            Generation::Gfx12 if groups == 4 => (row % 4, crossed(row / 4)),
            Generation::Gfx12 | Generation::Gfx125 => (8 * block + row % 8, row / 8),
            _ => {
                let height = if self.meaning.elements[3] == Element::F64 {
                    1
                } else {
                    4
                };
                let side_by_side = LANES.div_ceil(rows * columns / height);
                let item = block * (rows * columns / LANES)
                    + row / (height * groups) * height
                    + row % height;
                (
                    item,
                    block % side_by_side + row / height % groups * side_by_side,
                )
            }
        };
        item * LANES + group * columns
    }
}

/// In a wave64 of gfx12 the two middle groups change places.
fn crossed(group: usize) -> usize {
    [0, 2, 1, 3][group]
}
