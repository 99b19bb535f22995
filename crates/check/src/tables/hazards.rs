//! Pairs of instructions that the hardware does not keep apart by itself.
//!
//! The rows come from the ISA manuals' tables of required wait states. Where a manual is silent or
//! asks for more, a row follows what LLVM 22 inserts, and the rest is at most a warning.

mod rule;

pub(crate) use rule::{Cure, Dependency, Link, Rule, Side, Twist};
use rule::{any, hazard};

use super::class::*;
use super::family::*;
use super::usage::*;

/// Every rule, of every GPU.
pub(crate) fn all() -> impl Iterator<Item = &'static Rule> {
    [
        SCALAR_RULES,
        VECTOR_RULES,
        REPLAY_RULES,
        CDNA1_RULES,
        MFMA_RULES,
        WMMA_RULES,
        RDNA_RULES,
    ]
    .into_iter()
    .flatten()
}

/// The code of the rules that hold only where memory accesses can be replayed.
pub(crate) const REPLAY: &str = "hazard-replay";

const SGPR_OR_VCC: Usage = SGPR | VCC;
const NAMED: Usage = ROLES & !IMPLIED;
const MANUAL_ONLY: &str = "the manual asks for this, but compilers do not keep to it";

#[rustfmt::skip]
static SCALAR_RULES: &[Rule] = &[
    hazard("hazard-setreg", GCN, any(SALU).writes(HARDWARE), any(GET_REGISTER).reads(HARDWARE)).states(2),
    hazard("hazard-setreg", GFX6 | GFX7, any(SET_REGISTER).writes(HARDWARE), any(SET_REGISTER).writes(HARDWARE)).states(1),
    hazard("hazard-setreg", GFX8 | GFX9, any(SET_REGISTER).writes(HARDWARE), any(SET_REGISTER).writes(HARDWARE)).states(2),
    hazard("hazard-setreg", GFX8 | GFX9, any(SET_REGISTER).writes(HARDWARE), any(TRAP_RETURN).reads(HARDWARE)).states(1),
    hazard("hazard-setreg", GCN, any(SETS_VSKIP), any(VALU | VECTOR_MEMORY)).states(2).cautious(),
    hazard("hazard-setreg", GFX12, any(SETS_STATUS).writes(HARDWARE), any(GET_REGISTER).reads(HARDWARE)).states(1),
    hazard("hazard-setreg", GFX125, any(SET_REGISTER).writes(HARDWARE), any(SETS_BANKS).writes(HARDWARE)).states(1),

    hazard("hazard-m0", GFX8 | GFX9, any(SALU).writes(M0), any(EARLY_M0)).states(1),

    hazard("hazard-sgpr", GFX8 | GFX9, any(VALU).writes(SCALAR), any(VMEM).reads(SCALAR).only(NAMED)).states(5),
    hazard("hazard-sgpr", GFX6, any(VALU).writes(SCALAR), any(SMEM).reads(SCALAR)).states(4),
    hazard("hazard-sgpr", GCN, any(VALU).writes(SCALAR), any(VALU).reads(SCALAR).only(LANE_SELECT)).states(4),
    hazard("hazard-sgpr", GCN, any(VALU).writes(VCC | EXEC), any(VALU).reads(VCC | EXEC).only(ZERO_FLAG)).states(5),
    hazard("hazard-sgpr", GCN, any(VALU).writes(VCC), any(DIV_FMAS)).states(4),
    hazard("hazard-sgpr", CDNA3_ON, any(VALU).writes(SCALAR), any(VALU).reads(SCALAR).only(PLAIN)).states(2),
    hazard("hazard-mask", CDNA3_ON, any(VALU).writes(SGPR_OR_VCC), any(VALU).reads(SGPR_OR_VCC).only(MASK)).states(2).cautious(),

    hazard("hazard-exec", GFX8 | GFX9, any(VALU).writes(EXEC), any(DPP)).states(5),
    hazard("hazard-exec", CDNA, any(VALU).writes(EXEC), any(MFMA)).states(4),
    hazard("hazard-exec", CDNA1, any(VALU).writes(EXEC), any(ACC_WRITE)).states(4),
    hazard("hazard-exec", CDNA3_ON, any(VALU).writes(EXEC), any(ONE_LANE | PERMLANE)).states(4),
];

#[rustfmt::skip]
static VECTOR_RULES: &[Rule] = &[
    hazard("hazard-store-data", GCN & !GFX6 & !CDNA3_ON, any(VMEM).reads(VECTOR).only(WIDE_DATA), any(VALU).writes(VECTOR)).states(1),
    hazard("hazard-store-data", CDNA3_ON, any(VMEM).reads(VECTOR).only(WIDE_DATA), any(VALU).writes(VECTOR)).states(2),

    hazard("hazard-dpp", GFX8 | GFX9, any(VALU).writes(VGPR), any(DPP).reads(VGPR)).states(2),
    hazard("hazard-dpp", GFX8 | GFX9, any(VALU).writes(VGPR), any(DPP).writes(VGPR)).states(2).cautious(),
    hazard("hazard-lane", CDNA3_ON, any(VALU).writes(VGPR), any(ONE_LANE).reads(VGPR).only(NAMED)).states(1),
    hazard("hazard-lane", CDNA4, any(VALU).writes(VGPR), any(PERMLANE).reads(VGPR)).states(2),

    hazard("hazard-partial-write", CDNA3_ON, any(SHIFTED_RESULT).writes(VGPR), any(VALU).reads(VGPR)).states(1),
    hazard("hazard-partial-write", CDNA3_ON, any(SHIFTED_RESULT).writes(VGPR), any(VALU).writes(VGPR)).states(1).cautious(),

    hazard("hazard-transcendental", CDNA3_ON, any(TRANSCENDENTAL).writes(VGPR), any(VALU).but(TRANSCENDENTAL).reads(VGPR)).states(1),
    hazard("hazard-transcendental", GFX125, any(TRANSCENDENTAL).writes(VGPR), any(VALU).but(TRANSCENDENTAL).reads(VGPR)).vector_instructions([1; 4]),
    hazard("hazard-transcendental", GFX125, any(TRANSCENDENTAL).reads(VGPR), any(VALU).but(TRANSCENDENTAL).writes(VGPR)).vector_instructions([1; 4]),

    hazard("hazard-dot", CDNA2_ON, any(DOT).writes(VGPR), any(VALU | VECTOR_MEMORY).but(MFMA).reads(VGPR).only(ROLES & !ADDEND)).states(3),
    hazard("hazard-dot", CDNA2_ON, any(DOT).writes(VGPR), any(VALU).but(MFMA).touches(VGPR)).linked(Link::OtherOperation).states(3),
    hazard("hazard-dot", CDNA2_ON, any(DOT).writes(VGPR), any(MFMA).touches(VGPR)).states(3).doubtful(MANUAL_ONLY),
    hazard("hazard-dot", CDNA2_ON, any(DOT).writes(VGPR), any(VECTOR_MEMORY).writes(VGPR)).states(3).cautious(),
];

/// After a page fault, a run of memory instructions of one kind starts again from its first, so
/// none of them may overwrite what one of them reads. Any other instruction ends the run.
#[rustfmt::skip]
static REPLAY_RULES: &[Rule] = &[
    replay(VMEM, any(VECTOR_LOAD).reads(VECTOR), any(VMEM).writes(VECTOR)).twisted(NEARBY),
    replay(VMEM, any(VECTOR_LOAD).reads(VECTOR), any(VMEM).writes(VECTOR)).doubtful(FAR_APART),
    replay(VMEM, any(VECTOR_LOAD).writes(VECTOR), any(OVERWRITES_ADDRESS).but(SMEM)).twisted(NEARBY),
    replay(VMEM, any(OVERWRITES_ADDRESS).but(SMEM), any(VMEM)),
    replay(SMEM, any(SMEM).reads(SCALAR), any(SMEM).writes(SCALAR)).twisted(NEARBY),
    replay(SMEM, any(SMEM).reads(SCALAR), any(SMEM).writes(SCALAR)).doubtful(FAR_APART),
    replay(SMEM, any(SMEM).writes(SCALAR), any(OVERWRITES_ADDRESS).but(VMEM)).twisted(NEARBY),
    replay(SMEM, any(OVERWRITES_ADDRESS).but(VMEM), any(SMEM)),
];

/// LLVM looks no further back than this, so compiled code breaks the rule in longer runs.
const NEARBY: Twist = Twist::FewerThan(5, ANY);
const FAR_APART: &str = "compilers let this pass when the two are so far apart";

const fn replay(run: Classes, first: Side, second: Side) -> Rule {
    hazard(REPLAY, REPLAYS | MAY_REPLAY, first, second).in_run_of(run)
}

/// Compilers count an MFMA as one wait state, but the next MFMA waits for its passes.
const NO_MFMA_BETWEEN: Twist = Twist::FewerThan(1, MFMA);
const HELD_UP: &str = "the MFMA between them may hold it up enough; shipped kernels rely on that";

// From here on, a list of four distances is for a first instruction of 2, 4, 8 and 16 passes.

#[rustfmt::skip]
static CDNA1_RULES: &[Rule] = &[
    hazard("hazard-mfma", CDNA1, any(VALU).writes(VGPR), any(ACC_WRITE).reads(VGPR)).states(2),
    hazard("hazard-mfma", CDNA1, any(VALU).writes(VGPR), any(MFMA).reads(VGPR)).states(2).twisted(NO_MFMA_BETWEEN),
    hazard("hazard-mfma", CDNA1, any(VALU).writes(VGPR), any(MFMA).reads(VGPR)).states(2).doubtful(HELD_UP),
    hazard("hazard-mfma", CDNA1, any(MFMA).writes(AGPR), any(MFMA).reads(AGPR).only(ADDEND)).linked(Link::Shifted).states(2),
    hazard("hazard-mfma", CDNA1, any(MFMA).writes(AGPR), any(MFMA).reads(AGPR).only(PLAIN)).states(4),
    hazard("hazard-mfma", CDNA1, any(MFMA).writes(AGPR), any(ACC_READ).reads(AGPR)).by_passes([4, 0, 10, 18]),
    hazard("hazard-mfma", CDNA1, any(MFMA).writes(AGPR), any(ACC_WRITE).writes(AGPR)).by_passes([1, 0, 7, 15]),
    hazard("hazard-mfma", CDNA1, any(MFMA).reads(AGPR).only(ADDEND), any(ACC_WRITE).writes(AGPR)).by_passes([0, 0, 5, 13]),
    hazard("hazard-agpr", CDNA1, any(ACC_WRITE).writes(AGPR), any(MFMA).reads(AGPR).only(ADDEND)).states(1),
    hazard("hazard-agpr", CDNA1, any(ACC_WRITE).writes(AGPR), any(MFMA | ACC_READ).reads(AGPR).only(PLAIN)).states(3),
    hazard("hazard-agpr", CDNA1, any(ACC_READ).writes(VGPR), any(VECTOR_MEMORY).reads(VGPR)).states(2).cautious(),
    hazard("hazard-agpr", CDNA1, any(VALU).but(ACC_READ).writes(VGPR), any(VECTOR_MEMORY).reads(VGPR)).states(2).twisted(Twist::Across(ACC_READ | ACC_WRITE)).cautious(),
];

#[rustfmt::skip]
static MFMA_RULES: &[Rule] = &[
    hazard("hazard-mfma", CDNA2_ON, any(VALU).but(MFMA | DOT).writes(VECTOR), any(MFMA).reads(VECTOR)).states(2).twisted(NO_MFMA_BETWEEN),
    hazard("hazard-mfma", CDNA2_ON, any(VALU).but(MFMA | DOT).writes(VECTOR), any(MFMA).reads(VECTOR)).states(2).doubtful(HELD_UP),
    hazard("hazard-mfma", CDNA2, any(VALU).but(MFMA).writes(VECTOR), any(VECTOR_MEMORY).reads(VECTOR)).states(2).twisted(Twist::Across(DGEMM)),
    hazard("hazard-mfma", CDNA2_ON, any(DGEMM), any(FMA_F64)).states(2),

    // A result is the next addend, in the very same registers.
    hazard("hazard-mfma", CDNA2_ON, any(DGEMM).writes(VECTOR), any(DGEMM).reads(VECTOR).only(ADDEND)).linked(Link::Same).by_passes([0, 4, 0, 0]).twisted(NO_MFMA_BETWEEN),
    hazard("hazard-mfma", CDNA2_ON, any(DGEMM).writes(VECTOR), any(DGEMM).reads(VECTOR).only(ADDEND)).linked(Link::Same).by_passes([0, 4, 0, 0]).doubtful(HELD_UP),
    hazard("hazard-mfma", CDNA3_ON, any(XDL | SGEMM).writes(VECTOR), any(MFMA).reads(VECTOR).only(ADDEND)).linked(Link::Same).by_passes([2, 0, 0, 0]),

    // A result overlaps the next addend.
    hazard("hazard-mfma", CDNA2, any(XDL | SGEMM).writes(VECTOR), any(XDL | SGEMM).reads(VECTOR).only(ADDEND)).linked(Link::Shifted).by_passes([2, 0, 8, 16]),
    hazard("hazard-mfma", CDNA2, any(XDL | SGEMM).writes(VECTOR), any(DGEMM).reads(VECTOR).only(ADDEND)).linked(Link::Shifted).by_passes([3, 0, 9, 17]),
    hazard("hazard-mfma", CDNA2, any(DGEMM).writes(VECTOR), any(DGEMM).reads(VECTOR).only(ADDEND)).linked(Link::Shifted).by_passes([0, 4, 9, 0]),
    hazard("hazard-mfma", CDNA3_ON, any(DGEMM).writes(VECTOR), any(SGEMM | DGEMM).reads(VECTOR).only(ADDEND)).linked(Link::Shifted).by_passes([0, 4, 9, 17]),
    hazard("hazard-mfma", CDNA3_ON, any(SGEMM).writes(VECTOR), any(SGEMM | DGEMM).reads(VECTOR).only(ADDEND)).linked(Link::Shifted).by_passes([2, 4, 8, 16]),
    hazard("hazard-mfma", CDNA3, any(SGEMM).writes(VECTOR), any(XDL).reads(VECTOR).only(ADDEND)).linked(Link::Shifted).by_passes([2, 4, 8, 16]).doubtful(MANUAL_ONLY),
    hazard("hazard-mfma", CDNA3, any(XDL).writes(VECTOR), any(MFMA).reads(VECTOR).only(ADDEND)).linked(Link::Shifted).by_passes([3, 5, 9, 17]),
    hazard("hazard-mfma", CDNA4, any(XDL).writes(VECTOR), any(XDL).reads(VECTOR).only(ADDEND)).linked(Link::Shifted).by_passes([4, 6, 10, 18]),
    hazard("hazard-mfma", CDNA4, any(XDL).writes(VECTOR), any(SGEMM | DGEMM).reads(VECTOR).only(ADDEND)).linked(Link::Shifted).by_passes([3, 6, 10, 18]),

    // A result is read in any other way.
    hazard("hazard-mfma", CDNA2, any(XDL | SGEMM).writes(VECTOR), RESULT_READER).by_passes([5, 0, 11, 19]),
    hazard("hazard-mfma", CDNA3, any(XDL).writes(VECTOR), RESULT_READER).by_passes([5, 7, 11, 19]),
    hazard("hazard-mfma", CDNA4, any(XDL).writes(VECTOR), RESULT_READER).by_passes([5, 8, 12, 20]),
    hazard("hazard-mfma", CDNA3_ON, any(SGEMM).writes(VECTOR), RESULT_READER).by_passes([4, 6, 10, 18]),
    hazard("hazard-mfma", CDNA2_ON, any(DGEMM).writes(VECTOR), RESULT_READER.but(VECTOR_MEMORY)).by_passes([0, 6, 11, 19]),
    hazard("hazard-mfma", CDNA2_ON, any(DGEMM).writes(VECTOR), RESULT_READER.but(VALU)).by_passes([0, 9, 18, 18]),

    // A result is overwritten.
    hazard("hazard-mfma", CDNA2, any(XDL | SGEMM).writes(VECTOR), OVERWRITER).by_passes([5, 0, 11, 19]),
    hazard("hazard-mfma", CDNA3, any(XDL).writes(VECTOR), OVERWRITER).by_passes([5, 7, 11, 19]),
    hazard("hazard-mfma", CDNA4, any(XDL).writes(VECTOR), OVERWRITER).by_passes([5, 8, 12, 20]),
    hazard("hazard-mfma", CDNA3_ON, any(SGEMM).writes(VECTOR), OVERWRITER).by_passes([4, 6, 10, 18]),
    hazard("hazard-mfma", CDNA2_ON, any(DGEMM).writes(VECTOR), OVERWRITER).by_passes([0, 6, 11, 11]),

    // An addend is overwritten.
    hazard("hazard-mfma", CDNA2, any(XDL | SGEMM).reads(VECTOR).only(ADDEND), OVERWRITER).by_passes([1, 0, 7, 15]),
    hazard("hazard-mfma", CDNA3_ON, any(XDL).reads(VECTOR).only(ADDEND), OVERWRITER).by_passes([1, 3, 7, 15]),
];

const RESULT_READER: Side = any(VALU | VECTOR_MEMORY).reads(VECTOR).but_addend_of(MFMA);
const OVERWRITER: Side = any(VALU | VECTOR_MEMORY).but(MFMA).writes(VECTOR);

#[rustfmt::skip]
static WMMA_RULES: &[Rule] = &[
    hazard("hazard-wmma", GFX11 | RDNA4, any(WMMA).writes(VGPR), any(WMMA).reads(VGPR).only(PLAIN)).vector_instructions([1; 4]),

    hazard("hazard-wmma", GFX125, any(DENSE_WMMA).writes(VGPR), any(DENSE_WMMA | SPARSE_WMMA).reads(VGPR).only(PLAIN)).vector_instructions([0, 0, 5, 9]),
    hazard("hazard-wmma", GFX125, any(SPARSE_WMMA).writes(VGPR), any(DENSE_WMMA | SPARSE_WMMA).reads(VGPR).only(PLAIN)).vector_instructions([0, 0, 3, 5]),
    hazard("hazard-wmma", GFX125, any(DENSE_WMMA).writes(VGPR), PLAIN_VALU.touches(VGPR)).vector_instructions([0, 0, 4, 8]),
    hazard("hazard-wmma", GFX125, any(SPARSE_WMMA).writes(VGPR), PLAIN_VALU.touches(VGPR)).vector_instructions([0, 0, 2, 4]),
    hazard("hazard-wmma", GFX125, any(DENSE_WMMA).reads(VGPR).only(PLAIN), PLAIN_VALU.writes(VGPR)).vector_instructions([0, 0, 4, 8]),
    hazard("hazard-wmma", GFX125, any(SPARSE_WMMA).reads(VGPR).only(PLAIN), PLAIN_VALU.writes(VGPR)).vector_instructions([0, 0, 2, 4]),
    hazard("hazard-wmma", GFX125, any(DENSE_WMMA).writes(VGPR), any(DUAL).reads(VGPR)).vector_instructions([0, 0, 4, 8]),
    hazard("hazard-wmma", GFX125, any(SPARSE_WMMA).writes(VGPR), any(DUAL).reads(VGPR)).vector_instructions([0, 0, 2, 4]),
    hazard("hazard-wmma", GFX125, any(DENSE_WMMA).touches(VGPR).but_addend_of(WMMA), any(DUAL).writes(VGPR)).vector_instructions([0, 0, 4, 8]).doubtful(MANUAL_ONLY),
    hazard("hazard-wmma", GFX125, any(SPARSE_WMMA).touches(VGPR).but_addend_of(WMMA), any(DUAL).writes(VGPR)).vector_instructions([0, 0, 2, 4]).doubtful(MANUAL_ONLY),
];

/// A transcendental does not run beside a WMMA, and so waits for it.
const PLAIN_VALU: Side = any(VALU).but(WMMA | TRANSCENDENTAL | DUAL);

/// Faults that compilers work round. Tensile's kernels do not, so none is an error.
#[rustfmt::skip]
static RDNA_RULES: &[Rule] = &[
    hazard("hazard-sgpr", RDNA1, any(VMEM | LDS).reads(SCALAR), any(SALU | SMEM).writes(SCALAR).only(NAMED))
        .until(Dependency::MemorySources).ended_by(VALU).cautious(),
    hazard("hazard-sgpr", RDNA1, any(SMEM).reads(SCALAR), any(VALU).writes(SCALAR))
        .cured_by(Cure::ScalarMove).ended_by(SALU | WAIT).cautious(),
    hazard("hazard-exec", RDNA1, any(SALU | SMEM).reads(EXEC), any(VALU).writes(EXEC))
        .until(Dependency::ScalarResult).ended_by(VALU_WRITES_SGPR).cautious(),
    hazard("hazard-exec", RDNA1 | GFX11 | RDNA4, any(VALU).writes(EXEC), any(PERMLANE))
        .cured_by(Cure::VectorMove).cautious(),

    hazard("hazard-message", GFX11 | RDNA4, any(VALU | VECTOR_MEMORY), any(FREES_VGPRS)).states(1).cautious(),

    hazard("hazard-transcendental", RDNA3, any(TRANSCENDENTAL).writes(VGPR), any(VALU).reads(VGPR))
        .vector_instructions([6; 4]).cured_by(Cure::Wait(Dependency::VectorResult))
        .ended_by(VECTOR_MEMORY).twisted(Twist::FewerThan(2, TRANSCENDENTAL)).cautious(),
    hazard("hazard-mask", GFX11_WAVE64, any(SALU).writes(SGPR_OR_VCC), any(SALU | VALU).reads(SGPR_OR_VCC))
        .until(Dependency::ScalarResult).twisted(Twist::AfterMaskRead).cautious(),

    hazard("hazard-mask", GFX11_WAVE64, any(VALU).writes(SGPR), any(SALU | VALU).reads(SGPR))
        .until(Dependency::VectorSgprResult).twisted(Twist::AfterMaskRead).cautious(),

    hazard("hazard-sgpr", RDNA4, any(SALU).writes(SGPR_OR_VCC), any(SALU | VALU).reads(SGPR_OR_VCC))
        .until(Dependency::ScalarResult).ended_by(VMEM | SMEM).twisted(Twist::AfterVectorRead).cautious(),
    hazard("hazard-sgpr", RDNA4, any(VALU).writes(SGPR), any(VALU).reads(SGPR))
        .until(Dependency::VectorSgprResult).ended_by(VMEM | SMEM | SALU_READS_SGPR).twisted(Twist::AfterVectorRead).cautious(),
    hazard("hazard-sgpr", RDNA4, any(VALU).writes(VCC), any(VALU).reads(VCC))
        .until(Dependency::VectorVccResult).ended_by(VMEM | SMEM | SALU_READS_VCC).twisted(Twist::AfterVectorRead).cautious(),
];
