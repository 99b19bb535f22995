//! The distances that matrix instructions need. A list of four is for a first instruction of 2, 4,
//! 8 and 16 passes.

use super::{HazardRow, Link, MANUAL_ONLY};
use crate::tables::class::*;
use crate::tables::family::*;
use crate::tables::rule::{error, pedantic, warning};
use crate::tables::side::{Side, any};
use crate::tables::sources::*;
use crate::tables::usage::*;

const CODE: &str = "hazard-mfma";
const AGPR_RESULT: Side = any(MFMA).writes(AGPR);
const AGPR_WRITE: Side = any(ACC_WRITE).writes(AGPR);

#[rustfmt::skip]
pub(super) static CDNA1_ROWS: &[HazardRow] = &[
    error(CODE, "cdna1-vgpr-then-input", CDNA1_MATRIX)
        .between(CDNA1, any(VALU).writes(VGPR), any(MFMA | ACC_WRITE).reads(VGPR)).states(2),
    error(CODE, "cdna1-shifted-addend", CDNA1_MATRIX)
        .between(CDNA1, AGPR_RESULT, any(MFMA).reads(AGPR).only(ADDEND)).linked(Link::Shifted).states(2),
    error(CODE, "cdna1-result-then-factor", CDNA1_MATRIX)
        .between(CDNA1, AGPR_RESULT, any(MFMA).reads(AGPR).only(PLAIN)).states(4),
    error(CODE, "cdna1-result-read", CDNA1_MATRIX)
        .between(CDNA1, AGPR_RESULT, any(ACC_READ).reads(AGPR)).by_passes([4, 0, 10, 18]),
    error(CODE, "cdna1-result-overwritten", CDNA1_MATRIX)
        .between(CDNA1, AGPR_RESULT, AGPR_WRITE).by_passes([1, 0, 7, 15]),
    error(CODE, "cdna1-addend-overwritten", CDNA1_MATRIX)
        .between(CDNA1, any(MFMA).reads(AGPR).only(ADDEND), AGPR_WRITE).by_passes([0, 0, 5, 13]),
    error("hazard-agpr", "agpr-then-addend", CDNA1_MATRIX)
        .between(CDNA1, AGPR_WRITE, any(MFMA).reads(AGPR).only(ADDEND)).states(1),
    error("hazard-agpr", "agpr-then-read", CDNA1_MATRIX)
        .between(CDNA1, AGPR_WRITE, any(MFMA | ACC_READ).reads(AGPR).only(PLAIN)).states(3),
    pedantic("hazard-agpr", "agpr-read-then-memory", LLVM_NOPS)
        .between(CDNA1, any(ACC_READ).writes(VGPR), any(VECTOR_MEMORY).reads(VGPR)).states(2),
    pedantic("hazard-agpr", "memory-across-agpr-move", LLVM_NOPS)
        .between(CDNA1, any(VALU).but(ACC_READ).writes(VGPR), any(VECTOR_MEMORY).reads(VGPR)).states(2).across(ACC_READ | ACC_WRITE),
];

const fn result_of(classes: Classes) -> Side {
    any(classes).writes(VECTOR)
}

const fn addend_of(classes: Classes) -> Side {
    any(classes).reads(VECTOR).only(ADDEND)
}

const READER: Side = any(VALU | VECTOR_MEMORY).reads(VECTOR).except(ADDEND, MFMA);
const OVERWRITER: Side = any(VALU | VECTOR_MEMORY).but(MFMA).writes(VECTOR);
const VALU_OVERWRITER: Side = any(VALU).but(MFMA).writes(VECTOR);
const LOAD_OVERWRITER: Side = any(VECTOR_MEMORY).writes(VECTOR);
const LOADS_ARE_SLOW: &str = "the manuals' row names only the VALU, and a load lands much later";

#[rustfmt::skip]
pub(super) static MFMA_ROWS: &[HazardRow] = &[
    error(CODE, "vgpr-then-input", MATRIX)
        .between(CDNA2_ON, any(VALU).but(MFMA | DOT).writes(VECTOR), any(MFMA).reads(VECTOR)).states(2),
    error(CODE, "memory-across-f64-mfma", LLVM_NOPS)
        .between(CDNA2, VALU_OVERWRITER, any(VECTOR_MEMORY).reads(VECTOR)).states(2).across(DGEMM),
    error(CODE, "f64-mfma-then-fma", LLVM_NOPS)
        .between(CDNA2_ON, any(DGEMM), any(FMA_F64)).states(2),

    // A result is the next addend, in the very same registers.
    error(CODE, "f64-chain", MATRIX)
        .between(CDNA2_ON, result_of(DGEMM), addend_of(DGEMM)).linked(Link::Same).by_passes([0, 4, 0, 0]),
    error(CODE, "two-pass-chain", LATE_MATRIX)
        .between(CDNA3_ON, result_of(XDL | SGEMM), addend_of(MFMA)).linked(Link::Same).by_passes([2, 0, 0, 0]),
    warning(CODE, "cdna3-unequal-chain", CDNA3_MATRIX).because(MANUAL_ONLY)
        .between(CDNA3, result_of(XDL), addend_of(XDL)).linked(Link::OtherPasses).by_passes([3, 5, 9, 17]),
    warning(CODE, "cdna4-unequal-chain", CDNA4_MATRIX).because(MANUAL_ONLY)
        .between(CDNA4, result_of(XDL), addend_of(XDL)).linked(Link::OtherPasses).by_passes([4, 6, 10, 18]),

    // A result overlaps the next addend.
    error(CODE, "cdna2-shifted-addend", CDNA2_MATRIX)
        .between(CDNA2, result_of(XDL | SGEMM), addend_of(XDL | SGEMM)).linked(Link::Shifted).by_passes([2, 0, 8, 16]),
    error(CODE, "cdna2-shifted-into-f64", CDNA2_MATRIX)
        .between(CDNA2, result_of(XDL | SGEMM), addend_of(DGEMM)).linked(Link::Shifted).by_passes([3, 0, 9, 17]),
    error(CODE, "cdna2-shifted-f64", CDNA2_MATRIX)
        .between(CDNA2, result_of(DGEMM), addend_of(DGEMM)).linked(Link::Shifted).by_passes([0, 4, 9, 0]),
    error(CODE, "shifted-f64", LATE_MATRIX)
        .between(CDNA3_ON, result_of(DGEMM), addend_of(SGEMM | DGEMM)).linked(Link::Shifted).by_passes([0, 4, 9, 17]),
    error(CODE, "shifted-f32", LATE_MATRIX)
        .between(CDNA3_ON, result_of(SGEMM), addend_of(SGEMM | DGEMM)).linked(Link::Shifted).by_passes([2, 4, 8, 16]),
    warning(CODE, "cdna3-shifted-f32-into-xdl", CDNA3_MATRIX).because(MANUAL_ONLY)
        .between(CDNA3, result_of(SGEMM), addend_of(XDL)).linked(Link::Shifted).by_passes([2, 4, 8, 16]),
    error(CODE, "cdna3-shifted-addend", CDNA3_MATRIX)
        .between(CDNA3, result_of(XDL), addend_of(MFMA)).linked(Link::Shifted).by_passes([3, 5, 9, 17]),
    error(CODE, "cdna4-shifted-addend", CDNA4_MATRIX)
        .between(CDNA4, result_of(XDL), addend_of(XDL)).linked(Link::Shifted).by_passes([4, 6, 10, 18]),
    error(CODE, "cdna4-shifted-into-f32", CDNA4_MATRIX)
        .between(CDNA4, result_of(XDL), addend_of(SGEMM | DGEMM)).linked(Link::Shifted).by_passes([3, 6, 10, 18]),

    // A result is read in any other way.
    error(CODE, "cdna2-result-read", CDNA2_MATRIX)
        .between(CDNA2, result_of(XDL | SGEMM), READER).by_passes([5, 0, 11, 19]),
    error(CODE, "cdna3-result-read", CDNA3_MATRIX)
        .between(CDNA3, result_of(XDL), READER).by_passes([5, 7, 11, 19]),
    error(CODE, "cdna4-result-read", CDNA4_MATRIX)
        .between(CDNA4, result_of(XDL), READER).by_passes([5, 8, 12, 20]),
    error(CODE, "f32-result-read", LATE_MATRIX)
        .between(CDNA3_ON, result_of(SGEMM), READER).by_passes([4, 6, 10, 18]),
    error(CODE, "f64-result-read", MATRIX)
        .between(CDNA2_ON, result_of(DGEMM), READER.but(VECTOR_MEMORY)).by_passes([0, 6, 11, 19]),
    error(CODE, "f64-result-stored", MATRIX)
        .between(CDNA2_ON, result_of(DGEMM), READER.but(VALU)).by_passes([0, 9, 18, 18]),

    // A result is overwritten.
    error(CODE, "cdna2-result-overwritten", CDNA2_MATRIX)
        .between(CDNA2, result_of(XDL | SGEMM), OVERWRITER).by_passes([5, 0, 11, 19]),
    error(CODE, "cdna3-result-overwritten", CDNA3_MATRIX)
        .between(CDNA3, result_of(XDL), OVERWRITER).by_passes([5, 7, 11, 19]),
    error(CODE, "cdna4-result-overwritten", CDNA4_MATRIX)
        .between(CDNA4, result_of(XDL), OVERWRITER).by_passes([5, 8, 12, 20]),
    error(CODE, "f32-result-overwritten", LATE_MATRIX)
        .between(CDNA3_ON, result_of(SGEMM), OVERWRITER).by_passes([4, 6, 10, 18]),
    error(CODE, "f64-result-overwritten", MATRIX)
        .between(CDNA2_ON, result_of(DGEMM), OVERWRITER).by_passes([0, 6, 11, 11]),

    // An addend is overwritten.
    error(CODE, "cdna2-addend-overwritten", CDNA2_MATRIX)
        .between(CDNA2, addend_of(XDL | SGEMM), VALU_OVERWRITER).by_passes([1, 0, 7, 15]),
    error(CODE, "addend-overwritten", LATE_MATRIX)
        .between(CDNA3_ON, addend_of(XDL), VALU_OVERWRITER).by_passes([1, 3, 7, 15]),
    pedantic(CODE, "cdna2-addend-loaded-over", LLVM_NOPS).because(LOADS_ARE_SLOW)
        .between(CDNA2, addend_of(XDL | SGEMM), LOAD_OVERWRITER).by_passes([1, 0, 7, 15]),
    pedantic(CODE, "addend-loaded-over", LLVM_NOPS).because(LOADS_ARE_SLOW)
        .between(CDNA3_ON, addend_of(XDL), LOAD_OVERWRITER).by_passes([1, 3, 7, 15]),
];

const WMMA_CODE: &str = "hazard-wmma";
const WMMA_FACTOR: Side = any(DENSE_WMMA | SPARSE_WMMA).reads(VGPR).only(PLAIN);
/// What runs beside a WMMA.
const BESIDE: Side = any(VALU).but(WMMA | TRANSCENDENTAL | DUAL);
/// LLVM 22 pads before neither of these in full, and later releases do.
const BESIDE_LATER: Side = any(TRANSCENDENTAL | DUAL);
const NOT_IN_22: &str = "LLVM 22 does not pad here";
const DENSE: [u8; 3] = [4, 8, 16];
const SPARSE: [u8; 3] = [2, 4, 8];

/// A list of three is for a first instruction of 2, of 4 and of more passes.
#[rustfmt::skip]
pub(super) static WMMA_ROWS: &[HazardRow] = &[
    error(WMMA_CODE, "result-then-factor", "RDNA3.5 manual, 7.9.1; RDNA4 manual, 7.12.1")
        .between(GFX11 | GFX12, result_of(WMMA), any(WMMA).reads(VGPR).only(PLAIN)).vector_instructions(1),

    error(WMMA_CODE, "dense-result-then-factor", CDNA5_WMMA)
        .between(GFX125, result_of(DENSE_WMMA), WMMA_FACTOR).vector_by_passes([5, 9, 17]),
    error(WMMA_CODE, "sparse-result-then-factor", CDNA5_WMMA)
        .between(GFX125, result_of(SPARSE_WMMA), WMMA_FACTOR).vector_by_passes([3, 5, 9]),
    error(WMMA_CODE, "dense-result-used", CDNA5_WMMA)
        .between(GFX125, result_of(DENSE_WMMA), BESIDE.touches(VGPR)).vector_by_passes(DENSE),
    error(WMMA_CODE, "sparse-result-used", CDNA5_WMMA)
        .between(GFX125, result_of(SPARSE_WMMA), BESIDE.touches(VGPR)).vector_by_passes(SPARSE),
    error(WMMA_CODE, "dense-factor-overwritten", CDNA5_WMMA)
        .between(GFX125, any(DENSE_WMMA).reads(VGPR).only(PLAIN), BESIDE.writes(VGPR)).vector_by_passes(DENSE),
    error(WMMA_CODE, "sparse-factor-overwritten", CDNA5_WMMA)
        .between(GFX125, any(SPARSE_WMMA).reads(VGPR).only(PLAIN), BESIDE.writes(VGPR)).vector_by_passes(SPARSE),
    error(WMMA_CODE, "dense-result-into-pair", CDNA5_WMMA)
        .between(GFX125, result_of(DENSE_WMMA), any(DUAL).reads(VGPR)).vector_by_passes(DENSE),
    error(WMMA_CODE, "sparse-result-into-pair", CDNA5_WMMA)
        .between(GFX125, result_of(SPARSE_WMMA), any(DUAL).reads(VGPR)).vector_by_passes(SPARSE),
    warning(WMMA_CODE, "dense-result-into-transcendental", LATER_LLVM_NOPS).because(NOT_IN_22)
        .between(GFX125, result_of(DENSE_WMMA), any(TRANSCENDENTAL).reads(VGPR)).vector_by_passes(DENSE),
    warning(WMMA_CODE, "sparse-result-into-transcendental", LATER_LLVM_NOPS).because(NOT_IN_22)
        .between(GFX125, result_of(SPARSE_WMMA), any(TRANSCENDENTAL).reads(VGPR)).vector_by_passes(SPARSE),
    warning(WMMA_CODE, "dense-overwritten-from-the-side", LATER_LLVM_NOPS).because(NOT_IN_22)
        .between(GFX125, any(DENSE_WMMA).touches(VGPR).except(ADDEND | IMPLIED, WMMA), BESIDE_LATER.writes(VGPR)).vector_by_passes(DENSE),
    warning(WMMA_CODE, "sparse-overwritten-from-the-side", LATER_LLVM_NOPS).because(NOT_IN_22)
        .between(GFX125, any(SPARSE_WMMA).touches(VGPR).except(ADDEND | IMPLIED, WMMA), BESIDE_LATER.writes(VGPR)).vector_by_passes(SPARSE),
    warning(WMMA_CODE, "dense-addend-overwritten", "CDNA5 manual, 5.7.2; llvm/llvm-project issue 222932").because(NOT_IN_22)
        .between(GFX125, addend_of(DENSE_WMMA), any(VALU).but(WMMA).writes(VGPR)).vector_by_passes(DENSE),
];
