//! The lane layouts of the instruction tables, as an order in which to unpack and multiply.
//!
//! An element's position is `item * lanes + lane`, and a run's number is that over 16. A line is
//! the runs that differ only in k: 16 rows of A, or 16 columns of B. Matrices are unpacked line by
//! line, so that a sum walks straight through both.

use wavesmith_isa::matrix::{Coordinates, Layout, Part, Product, Slot};

use super::RUN;

/// One row of the result, in up to 16 columns.
#[derive(Debug)]
pub struct Tile {
    /// The positions of its first result, and of the first index in its row of a sparse A.
    pub sums: u16,
    pub index: u16,
    /// Its lines of A and of B.
    pub lines: [u8; 2],
    /// Its row among the 16 of that line.
    pub row: u8,
}

#[derive(Debug)]
pub struct Plan {
    /// For A, B and C, the number of each run, in the order in which they are unpacked.
    pub orders: [Vec<u8>; 3],
    /// The runs in a line of A, and of B.
    pub depths: [usize; 2],
    /// For each k of a sparse A, what is added to a tile's `index`.
    pub index_offsets: Vec<u16>,
    pub tiles: Vec<Tile>,
    /// The columns of a tile.
    pub width: usize,
    pub runs_in_wave: usize,
}

fn lanes(layout: &Layout) -> usize {
    1 << layout.lane_bits().len()
}

fn position(layout: &Layout, at: Coordinates) -> usize {
    let slot = layout.slot(at);
    slot.item as usize * lanes(layout) + slot.lane as usize
}

pub fn slot(layout: &Layout, position: usize) -> Slot {
    Slot {
        lane: (position % lanes(layout)) as u32,
        item: (position / lanes(layout)) as u32,
    }
}

/// The first of every `width` positions, with its element.
fn elements(layout: &Layout, width: usize) -> impl Iterator<Item = (usize, Coordinates)> {
    let positions = (0..layout.items() as usize * lanes(layout)).step_by(width);
    positions.filter_map(|position| Some((position, layout.coordinates(slot(layout, position))?)))
}

/// What each k adds to a position.
fn offsets(layout: &Layout, depth: usize) -> impl Iterator<Item = usize> {
    let origin = Coordinates::default();
    (0..depth as u32).map(move |depth| position(layout, Coordinates { depth, ..origin }))
}

/// The numbers of the runs, line by line.
fn order(layout: &Layout, depth: usize) -> Vec<u8> {
    let starts = elements(layout, RUN).filter(|(_, at)| at.depth == 0);
    let line = |(start, _)| offsets(layout, depth).map(move |offset| (start + offset) / RUN);
    starts.flat_map(line).map(|run| run as u8).collect()
}

impl Plan {
    /// `block_of_a` gives the block whose A serves a block.
    pub fn new(product: Product, block_of_a: impl Fn(u32) -> u32) -> Plan {
        let [a, b, d] = [Part::A, Part::B, Part::D].map(|part| product.layout(part));
        let (indices, [_, columns, depth]) = (product.index_layout(), product.shape());
        let held = if product.is_sparse() {
            depth / 2
        } else {
            depth
        };
        let depths = [held as usize, depth as usize];
        let orders = [order(&a, depths[0]), order(&b, depths[1]), order(&d, 1)];
        let line = |side: usize, position: usize| {
            let mut starts = orders[side].iter().step_by(depths[side]);
            let line = starts.position(|&run| usize::from(run) == position / RUN);
            line.expect("an element whose k is 0 starts a line") as u8
        };
        let tile = |(sums, at): (usize, Coordinates)| {
            let (block, copy) = (block_of_a(at.block), sums & a.copies() as usize);
            let in_a = position(&a, Coordinates { block, ..at }) + copy;
            Tile {
                sums: sums as u16,
                index: indices.as_ref().map_or(0, |it| position(it, at)) as u16,
                lines: [line(0, in_a), line(1, position(&b, at) + copy)],
                row: (in_a % RUN) as u8,
            }
        };
        let width = RUN.min(columns as usize);
        let index_offsets = indices.iter().flat_map(|it| offsets(it, depths[0]));
        Plan {
            index_offsets: index_offsets.map(|offset| offset as u16).collect(),
            tiles: elements(&d, width).map(tile).collect(),
            runs_in_wave: lanes(&d) / RUN,
            orders,
            depths,
            width,
        }
    }
}
