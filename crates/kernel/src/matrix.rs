//! The matrix instructions that multiply 16 by 16 blocks and add in `f32`, and their lane layouts.

use std::cmp::Reverse;

use wavesmith_isa::matrix::{Axis, Bit, Element, Part, Product};
use wavesmith_isa::{Capability, Modifier, Target};

use crate::error::{Result, bail};
use crate::{Builder, Class, Expr, Request, Type, Var, operands};

fn element_of(ty: Type) -> Option<Element> {
    Some(match ty {
        Type::F32 => Element::F32,
        Type::F16 => Element::F16,
        Type::Bf16 => Element::Bf16,
        Type::Fp8 => Element::Fp8,
        Type::Bf8 => Element::Bf8,
        Type::Fp6 => Element::Fp6,
        Type::Bf6 => Element::Bf6,
        Type::Fp4 => Element::Fp4,
        _ => return None,
    })
}

/// The dense instructions of `target` for one block of 16 by 16 `f32`s.
fn square_products(target: Target) -> impl Iterator<Item = Product> {
    Product::all(target).filter(|product| {
        product.shape()[..2] == [MatrixUnit::SIZE; 2]
            && product.blocks() == 1
            && !product.is_sparse()
            && product.element(Part::D) == Element::F32
    })
}

/// The modifiers that tell an instruction for all the narrow floats which ones it gets.
fn formats(product: Product, factors: [&Var; 2]) -> Result<Vec<(Modifier, i64)>> {
    let modifiers = product.format_modifiers().into_iter().flatten();
    let choose = |(modifier, matrix): (Modifier, &Var)| {
        let is_held = |&format: &Element| Some(format) == element_of(matrix.ty);
        match Element::FORMATS.iter().position(is_held) {
            Some(format) => Ok((modifier, format as i64)),
            None => bail!(Usage, "{matrix:?} must hold 8-, 6- or 4-bit floats"),
        }
    };
    modifiers.zip(factors).map(choose).collect()
}

/// A GPU's instruction for `D += A B`, where D has 16 by 16 `f32`s.
///
/// Lane `l` holds a part of row `l % 16` of A, and of column `l % 16` of B and of D.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixUnit {
    product: Product,
    element: Type,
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
        let mut products: Vec<_> = square_products(target)
            .filter(|product| !product.is_scaled())
            .filter_map(|product| product.with_factors([element_of(element)?; 2]))
            .collect();
        products.sort_by_key(|product| (Reverse(product.shape()[2]), product.passes()));
        products.into_iter().map(move |product| MatrixUnit {
            product,
            element,
            target,
        })
    }

    /// The columns of A, which are the rows of B.
    pub fn depth(self) -> u32 {
        self.product.shape()[2]
    }

    /// How many elements of A, and of B, a lane holds.
    pub fn inputs_per_lane(self) -> u32 {
        self.product.layout(Part::A).items()
    }

    /// How many elements of D a lane holds.
    pub fn results_per_lane(self) -> u32 {
        self.product.layout(Part::D).items()
    }

    /// Where along the depth a lane's inputs begin; they are consecutive. The hardware may number
    /// them in another order, but the same for A and B, which gives the same sums.
    pub fn first_input(self, lane: &Expr) -> Expr {
        lane / MatrixUnit::SIZE * self.inputs_per_lane() % self.depth()
    }

    /// The row of A that a lane should hold, in place of row `lane % 16`, for each lane's results
    /// to be consecutive rows of D from `lane / 16 * results_per_lane` on.
    pub fn row_for_consecutive_results(self, lane: &Expr) -> Expr {
        let layout = self.product.layout(Part::D);
        // The bits of the hardware's row, in the order in which they count the consecutive one.
        let row_bits: Vec<u32> = (layout.item_bits().iter().chain(layout.lane_bits()))
            .filter_map(|&bit| match bit {
                Bit::Of(Axis::Row, bit) => Some(bit.into()),
                _ => None,
            })
            .collect();
        let (mut row, mut placed) = (Expr::from(0u32), 0);
        for field in row_bits.chunk_by(|low, high| low + 1 == *high) {
            let width = field.len() as u32;
            let value = match field[0] {
                0 => lane % (1u32 << width),
                first => lane.extract(first, width),
            };
            row = row + value * (1u32 << placed);
            placed += width;
        }
        row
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
        let modifiers = formats(unit.product, [a, b])?;
        self.op_with(unit.product.operation(), &operands![d, a, b, d], &modifiers)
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
        // Of gfx1250's two, the table has the one with blocks of 32 first.
        let Some(product) = square_products(self.target).find(|it| it.is_scaled()) else {
            bail!(
                Unsupported,
                "{} has no scaled matrix multiplication",
                self.target.gpu
            );
        };
        let operands = operands![d, a, b, d, scales[0], scales[1]];
        self.op_with(product.operation(), &operands, &formats(product, [a, b])?)
    }
}
