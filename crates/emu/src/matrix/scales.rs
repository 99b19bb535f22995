//! Scales that blocks of 16 or 32 elements share.

use wavesmith_isa::{Capability, Modifier, Role};

use super::Meaning;
use super::layout::Plan;
use super::unpack::Number;
use crate::number::{Layout, Tiny};
use crate::operands::Operands;
use crate::row::LANES;
use crate::wave::{Place, Wave};

/// The scales of A or of B.
#[derive(Debug)]
pub struct Scales {
    place: Place,
    /// `None` for a bare exponent.
    layout: Option<Layout>,
    /// For each unpacked position, the lane and the byte that hold its scale.
    holders: Vec<(usize, usize)>,
}

impl Scales {
    pub fn new(side: usize, operands: &Operands, plan: &Plan, meaning: Meaning) -> Option<Scales> {
        let scales = operands.find([Role::Src3, Role::Src4][side])?;
        let bit = |modifier| (operands.bits(modifier) >> side & 1) as usize;
        let is_mfma = operands.gpu().has(Capability::Agprs);
        let span = 32 / usize::from(scales.operand.dwords);
        let half =
            operands.bits([Modifier::MatrixAScale, Modifier::MatrixBScale][side]) as usize & 1;
        let blocks = if side == 0 { meaning.blocks } else { 1 };
        let mut holders = vec![(0, 0); plan.items[side] * LANES];
        let rows = meaning.shape[side];
        for (k, start) in plan.starts[side].iter().enumerate() {
            for (block, row) in (0..blocks).flat_map(|block| (0..rows).map(move |row| (block, row)))
            {
                holders[start + row + block * plan.items[side] / blocks * LANES] =
                    match scales.place {
                        Place::Vector(_) if !is_mfma => {
                            (row + 16 * if blocks == 2 { block } else { half }, k / span)
                        }
                        _ if !is_mfma => (0, 0),
                        _ => (
                            row + rows * (k / span),
                            bit(Modifier::OpSel) + 2 * bit(Modifier::OpSelHi),
                        ),
                    };
            }
        }
        let layout =
            match operands.bits([Modifier::MatrixAScaleFmt, Modifier::MatrixBScaleFmt][side]) {
                1 => Some(Layout::E5M3),
                2 => Some(Tiny::Fp8.layout(false)),
                _ => None,
            };
        let (place, layout) = match scales.place {
            // The constant 0 stands for no scaling.
            Place::Constant(0) if !is_mfma => (Place::Constant(127), None),
            // Of an inline float, the exponent counts.
            Place::Constant(bits) if is_mfma && !(-16..=64).contains(&(bits as i32)) => {
                (Place::Constant((bits >> 23 & 0xff) * 0x0101_0101), None)
            }
            place => (place, layout),
        };
        Some(Scales {
            place,
            layout,
            holders,
        })
    }

    pub fn apply<T: Number>(&self, wave: &Wave, numbers: &mut [T]) {
        for (number, &(lane, byte)) in numbers.iter_mut().zip(&self.holders) {
            let code = wave.lane(self.place.dword(byte / 4), lane) >> (8 * (byte % 4)) & 0xff;
            let scale = self
                .layout
                .map_or(Layout::scale(code), |layout| layout.decode(code.into()));
            *number = T::from_double(number.to_double() * scale);
        }
    }
}
