//! Copying a tile into the LDS with the tensor data mover.

use wavesmith_isa::Operation::TensorLoadToLds;

use super::address::Space;
use crate::emit::Step;
use crate::error::{Result, bail};
use crate::{Address, Builder, Expr, Request, Type, Var, operands};

/// The first dword of a descriptor that is to be carried out.
const VALID: u32 = 1;
/// The descriptor's type, above the address in its fourth dword.
const TENSOR_TYPE: u32 = 2 << 30;
const ADDRESS_BITS: u32 = 57;
const LONGEST_SIDE: u32 = 0xffff;

impl Builder {
    /// Copies a `tile` of rows and columns from global memory into the LDS, where it is packed.
    /// The wave does this once, whichever lanes are active. Read it after a
    /// [`memory_barrier`](Self::memory_barrier).
    ///
    /// The matrix has `stride` elements in a row, and `left` rows and columns from `from` on; what
    /// lies past those comes as zeros. These are `u32`s on which all lanes agree.
    pub fn load_tile_to_lds(
        &mut self,
        to: &Address,
        from: &Address,
        tile: [u32; 2],
        left: [Expr; 2],
        stride: impl Into<Expr>,
    ) -> Result {
        if !self.has(TensorLoadToLds) {
            bail!(Unsupported, "{} has no tensor data mover", self.target.gpu);
        }
        let (Space::Lds(block, _), Space::Global(_)) = (&to.array.space, &from.array.space) else {
            bail!(
                Usage,
                "`load_tile_to_lds` copies from a global array to the LDS"
            );
        };
        let (element, [rows, columns]) = (from.array.element, tile);
        let has_size = matches!(element.bits(), 8 | 16 | 32 | 64);
        if !has_size || !tile.iter().all(|side| (1..=LONGEST_SIDE).contains(side)) {
            bail!(
                Usage,
                "there can be no tile of {rows} by {columns} {element}"
            );
        }
        let [rows_left, columns_left] = left.map(|count| Expr::from(count.expect_type(Type::U32)));
        let start = (from.array.base() + &from.bytes + from.offset).cast(Type::U64);
        let start = self.define(Request::scalar(Type::U64), start)?;
        let places = [
            Expr::constant(VALID),
            to.in_the_lds(),
            start.dword(0)?.into(),
            start.dword(1)?.extract(0, ADDRESS_BITS - 32) | TENSOR_TYPE,
        ];
        let shape = [
            Expr::constant(element.bytes().ilog2() << 16),
            &columns_left << 16u32,
            columns_left >> 16u32 | &rows_left << 16u32,
            rows_left >> 16u32 | columns << 16,
            rows.into(),
            stride.into(),
            0u32.into(),
            0u32.into(),
        ];
        let places = self.in_scalar_array(&places)?;
        let shape = self.in_scalar_array(&shape)?;
        self.put(Step::Claim(block.clone()))?;
        self.op(TensorLoadToLds, &operands![places, shape])?;
        self.debug_wait(self.options.wait_after_loads)
    }

    fn in_scalar_array(&mut self, dwords: &[Expr]) -> Result<Var> {
        let array = self.unplaced(Request::scalar(Type::U32).count(dwords.len() as u32))?;
        self.pack_into(&array, dwords)?;
        Ok(array)
    }
}
