//! The matrix instructions that multiply 16 by 16 blocks and add in `f32`, and their lane layouts.

use wavesmith_isa::Operation::{self, *};
use wavesmith_isa::{Capability, Generation, Modifier, Target};

use crate::error::{Result, bail};
use crate::{Builder, Class, Expr, Request, Type, Var, operands};

/// For each type, the instructions for it alone, with their depths. A GPU's first is its best.
#[rustfmt::skip]
const INSTRUCTIONS: &[(Type, Operation, u32)] = &[
    (Type::F32,  VMfmaF3216x16x4f32,     4),
    (Type::F32,  VWmmaF3216x16x4F32,     4),
    (Type::F16,  VMfmaF3216x16x32F16,    32),
    (Type::F16,  VMfmaF3216x16x16f16,    16),
    (Type::F16,  VWmmaF3216x16x32F16,    32),
    (Type::F16,  VWmmaF3216x16x16F16,    16),
    (Type::Bf16, VMfmaF3216x16x32Bf16,   32),
    (Type::Bf16, VMfmaF3216x16x16bf161k, 16),
    (Type::Bf16, VMfmaF3216x16x8bf16,    8),
    (Type::Bf16, VWmmaF3216x16x32Bf16,   32),
    (Type::Bf16, VWmmaF3216x16x16Bf16,   16),
    (Type::Fp8,  VMfmaF3216x16x32Fp8Fp8, 32),
    (Type::Fp8,  VWmmaF3216x16x64Fp8Fp8, 64),
    (Type::Fp8,  VWmmaF3216x16x16Fp8Fp8, 16),
    (Type::Bf8,  VMfmaF3216x16x32Bf8Bf8, 32),
    (Type::Bf8,  VWmmaF3216x16x64Bf8Bf8, 64),
    (Type::Bf8,  VWmmaF3216x16x16Bf8Bf8, 16),
];

/// An instruction for all the narrow floats.
struct Mixed {
    plain: Operation,
    scaled: Operation,
    /// They choose the formats of A and B.
    modifiers: [Modifier; 2],
}

const MIXED: [Mixed; 2] = [
    Mixed {
        plain: VMfmaF3216x16x128F8f6f4,
        scaled: VMfmaScaleF3216x16x128F8f6f4,
        modifiers: [Modifier::Cbsz, Modifier::Blgp],
    },
    Mixed {
        plain: VWmmaF3216x16x128F8f6f4,
        scaled: VWmmaScaleF3216x16x128F8f6f4,
        modifiers: [Modifier::MatrixAFmt, Modifier::MatrixBFmt],
    },
];
const MIXED_DEPTH: u32 = 128;
/// In the order of those modifiers' values.
const MIXED_FORMATS: [Type; 5] = [Type::Fp8, Type::Bf8, Type::Fp6, Type::Bf6, Type::Fp4];

impl Mixed {
    fn formats(&self, a: &Var, b: &Var) -> Result<[(Modifier, i64); 2]> {
        let format = |matrix: &Var| MIXED_FORMATS.iter().position(|&ty| ty == matrix.ty);
        let Some((of_a, of_b)) = format(a).zip(format(b)) else {
            bail!(Usage, "{a:?} and {b:?} must hold 8-, 6- or 4-bit floats");
        };
        Ok([
            (self.modifiers[0], of_a as i64),
            (self.modifiers[1], of_b as i64),
        ])
    }
}

/// A GPU's instruction for `D += A B`, where D has 16 by 16 `f32`s.
///
/// Lane `l` holds a part of row `l % 16` of A, and of column `l % 16` of B and of D.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixUnit {
    operation: Operation,
    element: Type,
    depth: u32,
    target: Target,
}

impl MatrixUnit {
    /// The rows of A and D, and the columns of B and D.
    pub const SIZE: u32 = 16;

    /// The best instruction of `target` for A and B of this type, if it has one.
    pub fn find(target: Target, element: Type) -> Option<MatrixUnit> {
        MatrixUnit::all(target, element).next()
    }

    /// All its instructions for this type, the deepest first.
    pub fn all(target: Target, element: Type) -> impl Iterator<Item = MatrixUnit> {
        let mixed = MIXED
            .iter()
            .filter(move |_| MIXED_FORMATS.contains(&element));
        let own = INSTRUCTIONS.iter().filter(move |row| row.0 == element);
        (mixed.map(|row| (row.plain, MIXED_DEPTH)))
            .chain(own.map(|&(_, operation, depth)| (operation, depth)))
            .filter(move |(operation, _)| operation.mnemonic(target.gpu).is_some())
            .map(move |(operation, depth)| MatrixUnit {
                operation,
                element,
                depth,
                target,
            })
    }

    /// The columns of A, which are the rows of B.
    pub fn depth(self) -> u32 {
        self.depth
    }

    fn groups(self) -> u32 {
        self.target.wave_size.lanes() / MatrixUnit::SIZE
    }

    /// On gfx11 each group of 16 lanes holds all of A and B, and the groups take turns in D.
    fn is_replicated(self) -> bool {
        self.target.gpu.generation() == Generation::Gfx11
    }

    /// How many elements of A, and of B, a lane holds.
    pub fn inputs_per_lane(self) -> u32 {
        if self.is_replicated() {
            self.depth
        } else {
            self.depth / self.groups()
        }
    }

    /// How many elements of D a lane holds.
    pub fn results_per_lane(self) -> u32 {
        MatrixUnit::SIZE / self.groups()
    }

    /// Where along the depth a lane's inputs begin; they are consecutive. The hardware may number
    /// them in another order, but the same for A and B, which gives the same sums.
    pub fn first_input(self, lane: &Expr) -> Expr {
        lane / MatrixUnit::SIZE * self.inputs_per_lane() % self.depth
    }

    /// The row of A that a lane should hold, in place of row `lane % 16`, for each lane's results
    /// to be consecutive rows of D from `lane / 16 * results_per_lane` on.
    pub fn row_for_consecutive_results(self, lane: &Expr) -> Expr {
        let (row, groups, count) = (
            lane % MatrixUnit::SIZE,
            self.groups(),
            self.results_per_lane(),
        );
        match self.target.gpu.generation() {
            Generation::Gfx11 => &row % groups * count + row / groups,
            // The second half of the wave has what a wave32 would have in its last four registers.
            Generation::Gfx12 if groups == 4 => {
                &row % 4 + row.extract(3, 1) * 4 + row.extract(2, 1) * 8
            }
            _ => row,
        }
    }

    /// The registers for A, or for B.
    #[track_caller]
    pub(crate) fn inputs(self) -> Request {
        Request::vector(self.element).count(self.inputs_per_lane())
    }

    /// The registers for D.
    #[track_caller]
    pub fn accumulators(self) -> Request {
        let has_agprs = self.target.gpu.has(Capability::Agprs);
        let class = if has_agprs {
            Class::Accumulator
        } else {
            Class::Vector
        };
        Request::new(class, Type::F32).count(self.results_per_lane())
    }
}

impl Builder {
    /// `d += a b`. All lanes must be active.
    pub fn multiply_matrices(&mut self, unit: MatrixUnit, d: &Var, a: &Var, b: &Var) -> Result {
        let (element, count) = (unit.element, unit.inputs_per_lane());
        if let Some(wrong) = [a, b]
            .iter()
            .find(|it| (it.ty, it.count()) != (element, count))
        {
            bail!(
                Usage,
                "a lane holds {count} {element} of each matrix, which {wrong:?} is not"
            );
        }
        let operands = operands![d, a, b, d];
        match MIXED.iter().find(|row| row.plain == unit.operation) {
            Some(mixed) => self.op_with(unit.operation, &operands, &mixed.formats(a, b)?),
            None => self.op(unit.operation, &operands),
        }
    }

    /// Adds to each block of `sums` the product of its row's block of A and its column's of B.
    pub(crate) fn multiply_blocks(
        &mut self,
        unit: MatrixUnit,
        sums: &[Vec<Var>],
        a: &[Var],
        b: &[Var],
    ) -> Result {
        for (row, a) in sums.iter().zip(a) {
            for (sums, b) in row.iter().zip(b) {
                // The unit gives each lane a part of a column, so it computes the transpose.
                self.multiply_matrices(unit, sums, b, a)?;
            }
        }
        Ok(())
    }

    /// `d += a b` with a depth of 128, for 8-, 6- and 4-bit floats of which each 32 share an
    /// `e8m0` scale. The registers are laid out as the GPU's manual says.
    pub fn multiply_scaled(&mut self, d: &Var, [a, b]: [&Var; 2], scales: [&Var; 2]) -> Result {
        let Some(mixed) = MIXED.iter().find(|row| self.has(row.scaled)) else {
            bail!(
                Unsupported,
                "{} has no scaled matrix multiplication",
                self.target.gpu
            );
        };
        let operands = operands![d, a, b, d, scales[0], scales[1]];
        self.op_with(mixed.scaled, &operands, &mixed.formats(a, b)?)
    }
}
