//! Which lane holds which element.
//!
//! An item is an element's number within its lane; items lie end to end in the registers. Every
//! layout of every GPU only deals the bits of the coordinates out to the lane's number and the
//! item's, so the slots of two coordinates that share no bit add up.

use arrayvec::ArrayVec;

/// A direction in a product of matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// Which of an instruction's separate products.
    Block,
    /// m, in A, C and D.
    Row,
    /// n, in B, C and D.
    Column,
    /// k, in A and B. The hardware adds the products in this order, where that is known.
    Depth,
}

/// What a bit of a lane's or an item's number stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bit {
    /// This bit of a coordinate.
    Of(Axis, u8),
    /// The lanes with this bit hold a copy, for the results in those lanes.
    Copy,
    /// The lanes with this bit are not read.
    Unused,
}

impl Bit {
    /// The bits of a coordinate below `size`, which is a power of two.
    pub(super) fn all_of(axis: Axis, size: u32) -> impl Iterator<Item = Bit> {
        (0..size.ilog2() as u8).map(move |bit| Bit::Of(axis, bit))
    }
}

/// Names an element. A matrix ignores the axis that it lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Coordinates {
    /// See [`Axis::Block`].
    pub block: u32,
    /// m.
    pub row: u32,
    /// n.
    pub column: u32,
    /// k.
    pub depth: u32,
}

impl Coordinates {
    fn along(&mut self, axis: Axis) -> &mut u32 {
        match axis {
            Axis::Block => &mut self.block,
            Axis::Row => &mut self.row,
            Axis::Column => &mut self.column,
            Axis::Depth => &mut self.depth,
        }
    }
}

/// Where an element lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The lane that holds it.
    pub lane: u32,
    /// Its number among that lane's elements.
    pub item: u32,
}

/// How a matrix is spread over the lanes of a wave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    lane_bits: ArrayVec<Bit, 6>,
    item_bits: ArrayVec<Bit, 8>,
}

impl Layout {
    /// The items get those of `all_bits` that the lanes do not.
    pub(super) fn new(
        lane_bits: impl Iterator<Item = Bit>,
        all_bits: impl Iterator<Item = Bit>,
    ) -> Layout {
        let lane_bits: ArrayVec<Bit, 6> = lane_bits.collect();
        Layout {
            item_bits: all_bits.filter(|bit| !lane_bits.contains(bit)).collect(),
            lane_bits,
        }
    }

    /// What each bit of a lane's number stands for, lowest first.
    pub fn lane_bits(&self) -> &[Bit] {
        &self.lane_bits
    }

    /// The same for an item's number.
    pub fn item_bits(&self) -> &[Bit] {
        &self.item_bits
    }

    /// How many elements a lane holds.
    pub fn items(&self) -> u32 {
        1 << self.item_bits.len()
    }

    /// The mask of the bits in a lane's number that lead to copies.
    pub fn copies(&self) -> u32 {
        let bits = self.lane_bits.iter().zip(0..);
        bits.map(|(&bit, index)| u32::from(bit == Bit::Copy) << index)
            .sum()
    }

    /// Where the element at `at` lies, or its first copy.
    pub fn slot(&self, mut at: Coordinates) -> Slot {
        let mut number = |bits: &[Bit]| {
            let values = bits.iter().zip(0..).map(|(&bit, index)| match bit {
                Bit::Of(axis, bit) => (*at.along(axis) >> bit & 1) << index,
                Bit::Copy | Bit::Unused => 0,
            });
            values.sum()
        };
        Slot {
            lane: number(&self.lane_bits),
            item: number(&self.item_bits),
        }
    }

    /// The element in `slot`. `None` in lanes that are not read.
    pub fn coordinates(&self, slot: Slot) -> Option<Coordinates> {
        let mut at = Coordinates::default();
        for (bits, number) in [(self.lane_bits(), slot.lane), (self.item_bits(), slot.item)] {
            for (&bit, index) in bits.iter().zip(0..) {
                match (bit, number >> index & 1) {
                    (Bit::Of(axis, bit), value) => *at.along(axis) |= value << bit,
                    (Bit::Unused, 1) => return None,
                    _ => {}
                }
            }
        }
        Some(at)
    }
}
