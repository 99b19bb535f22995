//! The wait states of gfx6 to gfx9, matrix instructions aside.

use super::{HazardRow, Link, MANUAL_ONLY, NAMED, SGPR_OR_VCC};
use crate::tables::class::*;
use crate::tables::family::*;
use crate::tables::rule::{error, pedantic, warning};
use crate::tables::side::{Side, any};
use crate::tables::sources::*;
use crate::tables::usage::*;

const SETS: Side = any(SET_REGISTER).writes(HARDWARE);
const VALU_SCALAR: Side = any(VALU).writes(SCALAR);
const VALU_EXEC: Side = any(VALU).writes(EXEC);
const VALU_VGPR: Side = any(VALU).writes(VGPR);

#[rustfmt::skip]
pub(super) static SCALAR_ROWS: &[HazardRow] = &[
    error("hazard-setreg", "set-then-get", WAIT_STATES)
        .between(GCN, any(SALU).writes(HARDWARE), any(GET_REGISTER).reads(HARDWARE)).states(2),
    error("hazard-setreg", "gfx6-set-then-set", LLVM_NOPS)
        .between(GFX6 | GFX7, SETS, SETS).states(1),
    error("hazard-setreg", "set-then-set", WAIT_STATES)
        .between(GFX8 | GFX9, SETS, SETS).states(2),
    error("hazard-setreg", "set-then-trap-return", WAIT_STATES)
        .between(GFX8 | GFX9, SETS, any(TRAP_RETURN).reads(HARDWARE)).states(1),
    pedantic("hazard-setreg", "vskip-then-vector", WAIT_STATES).because("this matters only if the VSKIP bit changes")
        .between(GCN, any(SETS_VSKIP), any(VALU | VECTOR_MEMORY)).states(2),

    error("hazard-m0", "m0-read-early", WAIT_STATES)
        .between(GFX8 | GFX9, any(SALU).writes(M0), any(EARLY_M0)).states(1),
    pedantic("hazard-m0", "m0-then-buffer-to-lds", LLVM_NOPS).because("the manuals' row does not name buffer loads")
        .between(GFX8 | GFX9, any(SALU).writes(M0), any(FILLS_LDS).but(EARLY_M0)).states(1),

    error("hazard-sgpr", "sgpr-then-memory", WAIT_STATES)
        .between(GFX8 | GFX9, VALU_SCALAR, any(VMEM).reads(SCALAR).only(NAMED)).states(5),
    pedantic("hazard-exec", "exec-then-memory", LLVM_NOPS)
        .between(GFX8 | GFX9, VALU_SCALAR, any(VMEM).reads(SCALAR).only(IMPLIED)).states(5),
    error("hazard-sgpr", "sgpr-then-scalar-load", LLVM_NOPS)
        .between(GFX6, VALU_SCALAR, any(SMEM).reads(SCALAR)).states(4),
    error("hazard-sgpr", "sgpr-then-lane-select", WAIT_STATES)
        .between(GCN, VALU_SCALAR, any(VALU).reads(SCALAR).only(LANE_SELECT)).states(4),
    error("hazard-sgpr", "mask-then-zero-flag", WAIT_STATES)
        .between(GCN, any(VALU).writes(VCC | EXEC), any(VALU).reads(VCC | EXEC).only(ZERO_FLAG)).states(5),
    error("hazard-sgpr", "vcc-then-div-fmas", WAIT_STATES)
        .between(GCN, any(VALU).writes(VCC), any(DIV_FMAS)).states(4),
    error("hazard-sgpr", "sgpr-then-constant", CDNA3_WAIT_STATES)
        .between(CDNA3_ON, VALU_SCALAR, any(VALU).reads(SCALAR).only(PLAIN)).states(2),
    pedantic("hazard-mask", "mask-then-select", LLVM_NOPS).because("the manuals ask for no wait before a carry is read")
        .between(CDNA3_ON, any(VALU).writes(SGPR_OR_VCC), any(VALU).reads(SGPR_OR_VCC).only(MASK)).states(2),

    error("hazard-exec", "exec-then-dpp", WAIT_STATES)
        .between(GFX8 | GFX9, VALU_EXEC, any(DPP)).states(5),
    error("hazard-exec", "exec-then-mfma", MATRIX)
        .between(CDNA, VALU_EXEC, any(MFMA)).states(4),
    error("hazard-exec", "exec-then-accvgpr-write", CDNA1_MATRIX)
        .between(CDNA1, VALU_EXEC, any(ACC_WRITE)).states(4),
    error("hazard-exec", "exec-then-lane", CDNA3_WAIT_STATES)
        .between(CDNA3_ON, VALU_EXEC, any(ONE_LANE | PERMLANE)).states(4),
];

const WIDE_STORE: Side = any(VMEM).reads(VECTOR).only(WIDE_DATA);
const DOT_RESULT: Side = any(DOT).writes(VGPR);

#[rustfmt::skip]
pub(super) static VECTOR_ROWS: &[HazardRow] = &[
    error("hazard-store-data", "wide-store", WAIT_STATES)
        .between(GCN & !GFX6 & !CDNA3_ON, WIDE_STORE, any(VALU).writes(VECTOR)).states(1),
    error("hazard-store-data", "cdna3-wide-store", CDNA3_WAIT_STATES)
        .between(CDNA3_ON, WIDE_STORE, any(VALU).writes(VECTOR)).states(2),
    warning("hazard-store-data", "wide-store-with-sgpr-offset", LATER_LLVM_NOPS)
        .because("the manuals exempt a store with an SGPR offset, but it was seen to go wrong on gfx950")
        .between(CDNA3_ON, any(VMEM).reads(VECTOR).only(WIDE_DATA_AT_OFFSET), any(VALU).writes(VECTOR)).states(1),

    error("hazard-dpp", "vgpr-then-dpp", WAIT_STATES)
        .between(GFX8 | GFX9, VALU_VGPR, any(DPP).reads(VGPR).only(FROM_OTHER_LANE)).states(2),
    pedantic("hazard-dpp", "vgpr-then-dpp-in-lane", LLVM_NOPS).because("only the first source crosses lanes")
        .between(GFX8 | GFX9, any(ANY).writes(VGPR), any(DPP).touches(VGPR)).states(2),
    error("hazard-lane", "vgpr-then-one-lane", CDNA3_WAIT_STATES)
        .between(CDNA3_ON, VALU_VGPR, any(ONE_LANE).reads(VGPR).only(NAMED)).states(1),
    error("hazard-lane", "vgpr-then-permlane", "CDNA4 manual, 4.5")
        .between(CDNA4, VALU_VGPR, any(PERMLANE).reads(VGPR)).states(2),

    error("hazard-partial-write", "shifted-then-read", CDNA3_WAIT_STATES)
        .between(CDNA3_ON, any(SHIFTED_RESULT).writes(VGPR), any(VALU).reads(VGPR).only(NAMED)).states(1),
    warning("hazard-partial-write", "shifted-then-kept", LLVM_NOPS).because("the second instruction reads only what it keeps")
        .between(CDNA3_ON, any(SHIFTED_RESULT).writes(VGPR), any(VALU).reads(VGPR).only(IMPLIED)).states(1),
    pedantic("hazard-partial-write", "shifted-then-written", LLVM_NOPS)
        .between(CDNA3_ON, any(SHIFTED_RESULT).writes(VGPR), any(VALU).writes(VGPR)).states(1),
    warning("hazard-partial-write", "fp4-then-read", LLVM_NOPS).because("the manual has no row for it")
        .between(CDNA4, any(STOCHASTIC_FP4).writes(VGPR), any(VALU).reads(VGPR)).states(1),
    pedantic("hazard-partial-write", "part-then-used", LLVM_NOPS)
        .between(CDNA3_ON, any(PARTIAL_RESULT).writes(VGPR), any(VALU).touches(VGPR)).states(1),

    error("hazard-transcendental", "cdna3-transcendental", CDNA3_WAIT_STATES)
        .between(CDNA3_ON, any(TRANSCENDENTAL).writes(VGPR), any(VALU).but(TRANSCENDENTAL).reads(VGPR)).states(1),

    error("hazard-dot", "dot-then-read", MATRIX)
        .between(CDNA2_ON, DOT_RESULT, any(VALU | VECTOR_MEMORY).but(MFMA).reads(VGPR).only(ROLES & !ADDEND)).states(3),
    error("hazard-dot", "dot-then-other-operation", MATRIX)
        .between(CDNA2_ON, DOT_RESULT, any(VALU).but(MFMA).touches(VGPR)).linked(Link::OtherOperation).states(3),
    warning("hazard-dot", "dot-then-mfma", MATRIX).because(MANUAL_ONLY)
        .between(CDNA2_ON, DOT_RESULT, any(MFMA).touches(VGPR)).states(3),
    pedantic("hazard-dot", "dot-then-load", LLVM_NOPS)
        .between(CDNA2_ON, DOT_RESULT, any(VECTOR_MEMORY).writes(VGPR)).states(3),
];

const REPLAY: &str = "hazard-replay";
const CLAUSES: &str = "the breaks that LLVM puts into runs of loads (checkSoftClauseHazards)";
/// LLVM looks no further back than this, so compiled code breaks the rule in longer runs.
const NEARBY: u8 = 5;
const FAR_APART: &str = "compilers let this pass when the two are so far apart";

/// After a page fault, a run of memory instructions of one kind starts again from its first, so
/// none of them may overwrite what one of them reads. Any other instruction ends the run.
#[rustfmt::skip]
pub(super) static REPLAY_ROWS: &[HazardRow] = &[
    error(REPLAY, "address-overwritten", CLAUSES)
        .between(GCN, any(VECTOR_LOAD).reads(VECTOR), any(VMEM).writes(VECTOR)).in_replayed_run_of(VMEM).states(NEARBY),
    warning(REPLAY, "address-overwritten-far-on", CLAUSES).because(FAR_APART)
        .between(GCN, any(VECTOR_LOAD).reads(VECTOR), any(VMEM).writes(VECTOR)).in_replayed_run_of(VMEM),
    error(REPLAY, "own-address-last", CLAUSES)
        .between(GCN, any(VECTOR_LOAD).writes(VECTOR), any(OVERWRITES_ADDRESS).but(SMEM)).in_replayed_run_of(VMEM).states(NEARBY),
    error(REPLAY, "own-address-first", CLAUSES)
        .between(GCN, any(OVERWRITES_ADDRESS).but(SMEM), any(VMEM)).in_replayed_run_of(VMEM),
    error(REPLAY, "scalar-address-overwritten", CLAUSES)
        .between(GCN, any(SMEM).reads(SCALAR), any(SMEM).writes(SCALAR)).in_replayed_run_of(SMEM).states(NEARBY),
    warning(REPLAY, "scalar-address-overwritten-far-on", CLAUSES).because(FAR_APART)
        .between(GCN, any(SMEM).reads(SCALAR), any(SMEM).writes(SCALAR)).in_replayed_run_of(SMEM),
    error(REPLAY, "own-scalar-address-last", CLAUSES)
        .between(GCN, any(SMEM).writes(SCALAR), any(OVERWRITES_ADDRESS).but(VMEM)).in_replayed_run_of(SMEM).states(NEARBY),
    error(REPLAY, "own-scalar-address-first", CLAUSES)
        .between(GCN, any(OVERWRITES_ADDRESS).but(VMEM), any(SMEM)).in_replayed_run_of(SMEM),
];
