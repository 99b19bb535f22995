//! Which unit runs each matrix instruction, and for how long.

use wavesmith_isa::Operation::*;
use wavesmith_isa::{Capability, Generation, Instruction, Modifier, Role};

use super::class::{Classes, DENSE_WMMA, DGEMM, F32_WMMA, NONE, SGEMM, SPARSE_WMMA, XDL};

/// The passes of the shortest matrix instruction, and of any other.
pub(crate) const FEWEST_PASSES: u8 = 2;

/// The formats below this, in `cbsz`, `blgp` and `matrix_*_fmt`, have eight bits.
const FIRST_NARROW_FORMAT: i32 = 2;

/// The class of a matrix instruction and its passes: 2, 4, 8 or 16.
pub(crate) fn shape(instruction: &Instruction) -> (Classes, u8) {
    let Some(result) = instruction.operand(Role::Vdst) else {
        return (NONE, FEWEST_PASSES);
    };
    match instruction.gpu().has(Capability::Agprs) {
        true => mfma(instruction, result.dwords),
        false => wmma(instruction, result.access.reads()),
    }
}

#[rustfmt::skip]
fn mfma(instruction: &Instruction, result_dwords: u8) -> (Classes, u8) {
    let gpu = instruction.gpu();
    let has_8_bit_input = has_8_bit_input(instruction, [Modifier::Cbsz, Modifier::Blgp]);
    let full_passes = if result_dwords <= 4 { 8 } else { 16 };
    match instruction.operation() {
        VMfmaF644x4x4f64                                                    => (DGEMM, 4),
        VMfmaF6416x16x4f64 if gpu.has(Capability::Cdna4Operations)          => (DGEMM, 16),
        VMfmaF6416x16x4f64                                                  => (DGEMM, 8),
        VMfmaF324x4x1f32                                                    => (SGEMM, 2),
        VMfmaF3216x16x1f32 | VMfmaF3216x16x4f32                             => (SGEMM, 8),
        VMfmaF3232x32x1f32 | VMfmaF3232x32x2f32                             => (SGEMM, 16),
        // These work on several blocks at once, and take as long on every GPU.
        VMfmaF324x4x4f16 | VMfmaF324x4x2bf16 | VMfmaF324x4x4bf161k
        | VMfmaI324x4x4i8                                                   => (XDL, 2),
        VMfmaF3216x16x4f16 | VMfmaF3216x16x2bf16 | VMfmaF3216x16x4bf161k
        | VMfmaI3216x16x4i8                                                 => (XDL, 8),
        _ if result_dwords == 32                                            => (XDL, 16),
        // The rest have one block, of 16x16 or 32x32.
        VMfmaF3216x16x128F8f6f4 | VMfmaScaleF3216x16x128F8f6f4
        | VMfmaF3232x32x64F8f6f4 | VMfmaScaleF3232x32x64F8f6f4
            if has_8_bit_input                                              => (XDL, full_passes),
        _ if gpu.generation() == Generation::Cdna3                          => (XDL, full_passes / 2),
        _                                                                   => (XDL, full_passes),
    }
}

#[rustfmt::skip]
fn wmma(instruction: &Instruction, is_sparse: bool) -> (Classes, u8) {
    let class = if is_sparse { SPARSE_WMMA } else { DENSE_WMMA };
    let has_8_bit_input = has_8_bit_input(instruction, [Modifier::MatrixAFmt, Modifier::MatrixBFmt]);
    match instruction.operation() {
        VWmmaF3216x16x4F32                                                  => (F32_WMMA, 16),
        VWmmaI3216x16x64Iu8 | VSwmmacI3216x16x128Iu8                        => (class, 16),
        _ if has_8_bit_input                                                => (class, 16),
        _                                                                   => (class, 8),
    }
}

fn has_8_bit_input(instruction: &Instruction, formats: [Modifier; 2]) -> bool {
    let mut formats = formats
        .into_iter()
        .filter_map(|it| instruction.modifier(it));
    formats.any(|format| format < FIRST_NARROW_FORMAT)
}
