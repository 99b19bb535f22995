//! `offset:swizzle(MODE, ...)` of `ds_swizzle_b32`.

use std::ops::RangeInclusive;

use super::packed::swizzle::{FFT, LANE_MASK, QUAD_PERM, ROTATE};
use super::reader::Reader;
use crate::Capability;
use crate::error::Result;

/// A lane reads from `(lane & and | or) ^ xor`.
fn masks(and: u32, or: u32, xor: u32) -> u32 {
    and | or << 5 | xor << 10
}

impl Reader<'_, '_> {
    /// Reads what follows `swizzle(`.
    pub fn swizzle(&mut self) -> Result<u32> {
        let start = self.cursor.position();
        let rotates = self.target.gpu.has(Capability::SwizzleRotate);
        let bits = match self.word() {
            b"QUAD_PERM" => {
                let add_lane = |bits, shift| Ok(bits | self.next_in(0..=3, "a lane")? << shift);
                [0, 2, 4, 6]
                    .into_iter()
                    .try_fold::<_, _, Result<u32>>(QUAD_PERM, add_lane)?
            }
            b"BITMASK_PERM" => self.bitmask()?,
            b"BROADCAST" => {
                let group = self.group_size(2..=32)?;
                masks(
                    LANE_MASK + 1 - group,
                    self.next_in(0..=group - 1, "the lane")?,
                    0,
                )
            }
            b"SWAP" => masks(LANE_MASK, 0, self.group_size(1..=16)?),
            b"REVERSE" => masks(LANE_MASK, 0, self.group_size(2..=32)? - 1),
            b"FFT" if rotates => FFT | self.next_in(0..=LANE_MASK, "the pattern")?,
            b"ROTATE" if rotates => {
                let direction = self.next_in(0..=1, "the direction")?;
                ROTATE | masks(0, self.next_in(0..=LANE_MASK, "the distance")?, direction)
            }
            _ => {
                return Err(self.invalid(
                    start,
                    format!("{} has no such swizzle mode", self.target.gpu),
                ));
            }
        };
        self.expect(b')')?;
        Ok(bits)
    }

    fn next_in(&mut self, range: RangeInclusive<u32>, what: &str) -> Result<u32> {
        self.expect(b',')?;
        self.integer_in(range, what)
    }

    fn group_size(&mut self, range: RangeInclusive<u32>) -> Result<u32> {
        let start = self.cursor.position() + 1;
        let size = self.next_in(range, "the size of a group")?;
        if size.is_power_of_two() {
            Ok(size)
        } else {
            Err(self.invalid(start, "the size of a group is a power of two"))
        }
    }

    /// `"01pip"`: each bit of the lane's number becomes 0 or 1, or is preserved or inverted.
    fn bitmask(&mut self) -> Result<u32> {
        const LETTERS: &str = "five of the letters 0, 1, p and i in quotes";
        self.expect(b',')?;
        if self.cursor.peek() != b'"' || self.cursor.peek_at(6) != b'"' {
            return Err(self.expected(LETTERS));
        }
        let mut bits = 0;
        for index in 1..=5 {
            bits = bits << 1
                | match self.cursor.peek_at(index) {
                    b'0' => 0,
                    b'1' => masks(0, 1, 0),
                    b'p' => masks(1, 0, 0),
                    b'i' => masks(1, 0, 1),
                    _ => return Err(self.expected(LETTERS)),
                };
        }
        self.cursor.advance(7);
        self.cursor.skip_blanks();
        Ok(bits)
    }
}
