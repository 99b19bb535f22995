//! Matrix multiplication: MFMA, SMFMAC, WMMA and SWMMAC.
//!
//! Registers are unpacked to one number for each lane and item, and stay in that order: a run of
//! lanes holds neighbouring columns of B and of the result, so it is one host vector.

mod layout;
mod scales;
mod unpack;

use wavesmith_isa::{Capability, Generation, Modifier, Operation, Role};

use self::layout::{Plan, Tile};
use self::scales::Scales;
use self::unpack::{Matrix, Number};
use crate::fault::{Fault, Result};
use crate::number::Tiny;
use crate::operands::Operands;
use crate::row::{LANES, Row};
use crate::simd::Simd;
use crate::wave::{Place, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F64,
    F32,
    /// An f32 of which 10 bits of mantissa count.
    Xf32,
    F16,
    Bf16,
    Tiny(Tiny),
    /// The tiny float that a modifier names.
    Chosen,
    I32,
    I8,
    I4,
}

#[derive(Clone, Copy, Debug)]
pub struct Meaning {
    /// M, N and K.
    shape: [usize; 3],
    blocks: usize,
    /// Those of A, B, C and D.
    elements: [Element; 4],
    /// Whether A holds only two of every four elements.
    is_sparse: bool,
}

pub fn meaning(operation: Operation) -> Option<Meaning> {
    use {self::Tiny::*, Element::*};
    let dense = |shape, blocks, elements| Meaning {
        shape,
        blocks,
        elements,
        is_sparse: false,
    };
    let sparse = |shape, elements| Meaning {
        shape,
        blocks: 1,
        elements,
        is_sparse: true,
    };
    include!(concat!(env!("OUT_DIR"), "/matrix.rs"))
}

/// Room for A, B and the sums.
#[derive(Default)]
pub struct Unpacked {
    singles: [Vec<f32>; 3],
    doubles: [Vec<f64>; 3],
}

#[derive(Debug)]
pub struct Multiply {
    /// A, B, C and D.
    matrices: [Matrix; 4],
    plan: Plan,
    /// The register that tells where A's elements stand, and the bit at which they start.
    indices: Option<(Place, usize)>,
    scales: [Option<Scales>; 2],
    clamp: bool,
    /// Whether sums need more than an f32.
    in_doubles: bool,
}

impl Multiply {
    pub fn new(mut meaning: Meaning, operands: &Operands) -> Result<Multiply> {
        let is_mfma = operands.gpu().has(Capability::Agprs);
        let has_formats = meaning.elements[0] == Element::Chosen;
        if has_formats {
            let fields = match is_mfma {
                true => [Modifier::Cbsz, Modifier::Blgp],
                false => [Modifier::MatrixAFmt, Modifier::MatrixBFmt],
            };
            for (element, field) in meaning.elements.iter_mut().zip(fields) {
                let formats = [Tiny::Fp8, Tiny::Bf8, Tiny::Fp6, Tiny::Bf6, Tiny::Fp4];
                let format = formats.get(operands.bits(field) as usize);
                *element =
                    Element::Tiny(*format.ok_or_else(|| Fault::unsupported("this matrix format"))?);
            }
        }
        let lanes = operands.instruction.wave_size().lanes() as usize;
        let plan = Plan::new(meaning, operands.gpu().generation(), lanes);
        let addend = if meaning.is_sparse {
            Role::Vdst
        } else {
            Role::Src2
        };
        let roles = [Role::Src0, Role::Src1, addend, Role::Vdst];
        let mut matrices = std::array::from_fn(|index| {
            let place = operands.or_zero(roles[index]);
            Matrix::new(
                place,
                meaning.elements[index],
                plan.items[index],
                operands.gpu(),
            )
        });
        apply_signs(&mut matrices, operands, is_mfma);
        if operands.gpu().generation() == Generation::Gfx11 {
            let high = operands.bits(Modifier::OpSel) & 4 != 0;
            matrices[2..]
                .iter_mut()
                .for_each(|matrix| matrix.one_to_a_register(high));
        }
        if is_mfma && !has_formats && !meaning.is_sparse && meaning.elements[0] != Element::F64 {
            broadcast(&mut matrices, operands, meaning.shape[0]);
        }
        let scales = [0, 1].map(|side| Scales::new(side, operands, &plan, meaning));
        Ok(Multiply {
            in_doubles: scales[0].is_some()
                || matches!(meaning.elements[3], Element::F64 | Element::I32),
            indices: meaning.is_sparse.then(|| {
                let ignores_set = operands.bits(Modifier::Cbsz) & 3 != 0;
                let set = if ignores_set {
                    0
                } else {
                    operands.bits(Modifier::Abid) | operands.bits(Modifier::IndexKey)
                };
                let held = 32
                    * operands
                        .find(Role::Src2)
                        .map_or(1, |index| usize::from(index.operand.dwords));
                (
                    operands.or_zero(Role::Src2),
                    set as usize * 2 * plan.items[0] % held,
                )
            }),
            clamp: operands.has(Modifier::Clamp),
            matrices,
            plan,
            scales,
        })
    }

    /// `exec` plays no part.
    pub fn execute(&self, wave: &mut Wave, room: &mut Unpacked, simd: Simd) {
        if self.in_doubles {
            self.execute_in(wave, &mut room.doubles, simd);
        } else {
            self.execute_in(wave, &mut room.singles, simd);
        }
    }

    fn execute_in<T: Number>(&self, wave: &mut Wave, room: &mut [Vec<T>; 3], simd: Simd) {
        for (matrix, numbers) in self.matrices.iter().zip(room.iter_mut()) {
            matrix.unpack(wave, numbers, simd);
        }
        for (scales, numbers) in self.scales.iter().flatten().zip(room.iter_mut()) {
            scales.apply(wave, numbers);
        }
        let [a, b, sums] = room;
        let (factors, plan) = ([a.as_slice(), b.as_slice()], &self.plan);
        simd.run(
            &factors,
            sums.as_mut_slice(),
            #[inline(always)]
            |&factors, sums| {
                for tile in &plan.tiles {
                    match self.indices {
                        Some(indices) => sparse_tile(plan, tile, factors, sums, wave, indices),
                        None if plan.width == 4 => dense_tile::<T, 4>(plan, tile, factors, sums),
                        None => dense_tile::<T, 16>(plan, tile, factors, sums),
                    }
                }
            },
        );
        self.matrices[3].pack(sums, wave, self.clamp, simd);
    }
}

#[inline(always)]
fn run_at<T: Copy, const WIDTH: usize>(numbers: &[T], start: usize) -> [T; WIDTH] {
    *numbers[start..]
        .first_chunk()
        .expect("the plan stays inside its matrices")
}

#[inline(always)]
fn accumulate<T: Number, const WIDTH: usize>(sums: &mut [T; WIDTH], a: T, b: &[T; WIDTH]) {
    for column in 0..WIDTH {
        sums[column] = a.fma(b[column], sums[column]);
    }
}

#[inline(always)]
fn dense_tile<T: Number, const WIDTH: usize>(
    plan: &Plan,
    tile: &Tile,
    [a, b]: [&[T]; 2],
    sums: &mut [T],
) {
    let [first, second, third, fourth] = tile.sums;
    let mut rows: [[T; WIDTH]; 4] = [
        run_at(sums, first),
        run_at(sums, second),
        run_at(sums, third),
        run_at(sums, fourth),
    ];
    for (&a_start, &b_start) in plan.starts[0].iter().zip(&plan.starts[1]) {
        let column: [T; 4] = run_at(a, a_start + tile.a);
        let b: [T; WIDTH] = run_at(b, b_start + tile.b);
        for row in 0..4 {
            accumulate(&mut rows[row], column[row], &b);
        }
    }
    for (row, start) in rows.iter().zip(tile.sums) {
        sums[start..][..WIDTH].copy_from_slice(row);
    }
}

#[inline(always)]
fn sparse_tile<T: Number>(
    plan: &Plan,
    tile: &Tile,
    [a, b]: [&[T]; 2],
    sums: &mut [T],
    wave: &Wave,
    (indices, first_bit): (Place, usize),
) {
    for (row, start) in tile.sums.into_iter().enumerate() {
        let mut run: [T; 16] = run_at(sums, start);
        for (packed, a_start) in plan.starts[0].iter().enumerate() {
            let position = a_start + tile.a + row;
            let bit = first_bit + 2 * (position / LANES);
            let index = wave.lane(indices.dword(bit / 32), position % LANES) >> (bit % 32) & 3;
            let b_start = plan.starts[1][packed / 2 * 4 + index as usize];
            accumulate(&mut run, a[position], &run_at(b, b_start + tile.b));
        }
        sums[start..][..16].copy_from_slice(&run);
    }
}

/// `neg_lo` and `neg_hi` negate floats, and say which integers have a sign.
fn apply_signs([a, b, c, _]: &mut [Matrix; 4], operands: &Operands, is_mfma: bool) {
    let bit = |modifier, index: u32| operands.bits(modifier) >> index & 1 != 0;
    for (matrix, index) in [(a, 0), (b, 1)] {
        match matrix.element {
            Element::I8 | Element::I4 => matrix.is_signed = is_mfma || bit(Modifier::NegLo, index),
            Element::F16 | Element::Bf16 => {
                matrix.negates = [bit(Modifier::NegLo, index), bit(Modifier::NegHi, index)]
            }
            _ => matrix.negates = [bit(Modifier::NegLo, index) || bit(Modifier::Neg, index); 2],
        }
    }
    if c.element != Element::I32 {
        c.negates = [bit(Modifier::NegLo, 2) || bit(Modifier::Neg, 2); 2];
        c.abs = bit(Modifier::NegHi, 2);
    }
}

/// `cbsz`, `abid` and `blgp` have some lanes of A and of B stand in for the others.
fn broadcast([a, b, ..]: &mut [Matrix; 4], operands: &Operands, rows: usize) {
    let [size, block, pattern] =
        [Modifier::Cbsz, Modifier::Abid, Modifier::Blgp].map(|field| operands.bits(field) as usize);
    if size != 0 {
        // Blocks are broadcast within each group of 2^size, as AMD's matrix calculator has it.
        let group = (rows << size).min(LANES);
        a.from = Some(
            Row::from_fn(|lane| {
                (lane / group * group + (block * rows + lane % rows) % group) as u32
            })
            .into(),
        );
    }
    if pattern != 0 {
        let from = |lane: usize| match pattern {
            1 | 2 => lane % 32 + 32 * (pattern - 1),
            3 => (lane + 16) % LANES,
            _ => lane % 16 + 16 * (pattern % 4),
        };
        b.from = Some(Row::from_fn(|lane| from(lane) as u32).into());
    }
}
