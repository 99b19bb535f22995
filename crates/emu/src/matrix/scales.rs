//! Scales that blocks of 16 or 32 elements share.

use wavesmith_isa::matrix::{Part, Product};
use wavesmith_isa::{Capability, Modifier, Role};

use super::plan::{self, Plan};
use super::summation::Factor;
use super::{RUN, Run};
use crate::number::{Layout, Tiny};
use crate::operands::Operands;
use crate::simd::Simd;
use crate::wave::Place;

/// The scales of A or of B.
#[derive(Debug)]
pub struct Scales {
    place: Place,
    /// The value of each code.
    values: Box<[f32; 256]>,
    /// For each unpacked run, the run of lanes and the byte that hold its scales.
    holders: Vec<[u8; 2]>,
}

impl Scales {
    pub fn new(part: Part, product: Product, plan: &Plan, operands: &Operands) -> Option<Scales> {
        let side = part as usize;
        let scales = operands.find([Role::Src3, Role::Src4][side])?;
        let bit = |modifier| operands.bits(modifier) >> side & 1;
        let is_mfma = operands.gpu().has(Capability::Agprs);
        let span = 32 / u32::from(scales.operand.dwords);
        let half = operands.bits([Modifier::MatrixAScale, Modifier::MatrixBScale][side]) & 1;
        let (layout, lines) = (product.layout(part), product.shape()[side]);
        let holder = |&run: &u8| {
            let slot = plan::slot(&layout, usize::from(run) * RUN);
            let at = layout.coordinates(slot).unwrap_or_default();
            let (line, block) = ([at.row, at.column][side], at.depth / span);
            let (lane, byte) = match scales.place {
                _ if is_mfma => (
                    line + lines * block,
                    bit(Modifier::OpSel) + 2 * bit(Modifier::OpSelHi),
                ),
                Place::Vector(_) if lines == 32 => (line, block),
                Place::Vector(_) => (line + 16 * half, block),
                _ => (0, 0),
            };
            [lane as u8 / RUN as u8, byte as u8]
        };
        let format =
            match operands.bits([Modifier::MatrixAScaleFmt, Modifier::MatrixBScaleFmt][side]) {
                1 => Some(Layout::E5M3),
                2 => Some(Tiny::Fp8.layout(false)),
                _ => None,
            };
        let (place, format) = match scales.place {
            // The constant 0 stands for no scaling.
            Place::Constant(0) if !is_mfma => (Place::Constant(127), None),
            // Of an inline float, the exponent counts.
            Place::Constant(bits) if is_mfma && !(-16..=64).contains(&(bits as i32)) => {
                (Place::Constant((bits >> 23 & 0xff) * 0x0101_0101), None)
            }
            place => (place, format),
        };
        let value = |code: usize| match format {
            Some(format) => format.decode(code as u64) as f32,
            None => Layout::scale(code as u32) as f32,
        };
        Some(Scales {
            place,
            values: Box::new(std::array::from_fn(value)),
            holders: plan.orders[side].iter().map(holder).collect(),
        })
    }

    pub fn apply<F: Factor>(
        &self,
        simd: Simd,
        read: impl Fn(Place, usize) -> Run<u32>,
        runs: &mut [F::Run],
    ) {
        simd.run(
            self,
            runs,
            #[inline(always)]
            |scales, runs| {
                for (run, &[holder, byte]) in runs.iter_mut().zip(&scales.holders) {
                    let words = read(scales.place.dword(usize::from(byte / 4)), holder.into());
                    for (lane, word) in words.into_iter().enumerate() {
                        let code = (word >> (8 * (byte % 4))) as u8;
                        let scaled = F::get(run, lane).scaled(scales.values[usize::from(code)]);
                        F::set(run, lane, scaled);
                    }
                }
            },
        );
    }
}
