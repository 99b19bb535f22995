//! The hazards of gfx10 and later, matrix instructions aside. Their manuals promise that hardly
//! any nop is needed, so most rows are faults that LLVM works round.

use super::{Cure, HazardRow, History, Link, Measure, NAMED, SGPR_OR_VCC};
use crate::tables::class::*;
use crate::tables::counters::Counter::*;
use crate::tables::family::*;
use crate::tables::rule::{error, pedantic, warning};
use crate::tables::side::{Side, any};
use crate::tables::sources::*;
use crate::tables::usage::*;

const NO_MANUAL: &str = "LLVM works round this fault, but no manual names it";

#[rustfmt::skip]
pub(super) static RDNA1_ROWS: &[HazardRow] = &[
    pedantic("hazard-sgpr", "memory-source-then-scalar-write", LLVM_NOPS)
        .between(RDNA1, any(VMEM | LDS).reads(SCALAR), any(SALU | SMEM).writes(SCALAR).only(NAMED))
        .until(MemorySources).ended_by(VALU),
    pedantic("hazard-sgpr", "scalar-load-source-then-vector-write", LLVM_NOPS)
        .between(RDNA1, any(SMEM).reads(SCALAR), any(VALU).writes(SCALAR))
        .cured_by(Cure::ScalarMove).ended_by(SALU).awaited(Lds),
    pedantic("hazard-exec", "exec-read-then-vector-write", LLVM_NOPS)
        .between(RDNA1, any(ANY).but(VALU).reads(EXEC), any(VALU).writes(EXEC))
        .until(ScalarResult).ended_by(VALU_WRITES_SGPR).but_not_by(ONE_LANE),
    pedantic("hazard-exec", "message-then-exec-write", LLVM_NOPS)
        .between(RDNA1, any(MESSAGE), any(VALU).writes(EXEC))
        .until(ScalarResult).ended_by(VALU_WRITES_SGPR).but_not_by(ONE_LANE),
    warning("hazard-exec", "exec-then-permlane", LLVM_NOPS).because(NO_MANUAL)
        .between(RDNA1 | GFX11 | RDNA4, any(VALU).writes(EXEC), any(PERMLANE)).cured_by(Cure::VectorMove),
    pedantic("hazard-memory", "lds-branch-memory", LLVM_NOPS)
        .between(RDNA1, any(LDS), any(VMEM)).across(BRANCH).until(Store).ended_by(LDS | VMEM),
    pedantic("hazard-memory", "memory-branch-lds", LLVM_NOPS)
        .between(RDNA1, any(VMEM), any(LDS)).across(BRANCH).until(Store).ended_by(LDS | VMEM),
    warning("hazard-memory", "long-image-then-buffer", LLVM_NOPS).because(NO_MANUAL)
        .between(RDNA1, any(LONG_IMAGE), any(UNEVEN_BUFFER)).states(1),
    warning("hazard-setreg", "float-atomic-then-denorm-mode", LLVM_NOPS).because(NO_MANUAL)
        .between(GFX10, any(FLOAT_ATOMIC), any(SETS_DENORMALS)).states(3).ended_by(VALU | WAIT),
];

const SCALAR_READER: Side = any(SALU | VALU).reads(SGPR_OR_VCC);

#[rustfmt::skip]
pub(super) static GFX11_ROWS: &[HazardRow] = &[
    pedantic("hazard-message", "free-vgprs", LLVM_WAITS)
        .between(GFX11 | RDNA4, any(VALU | VECTOR_MEMORY), any(FREES_VGPRS)).states(1),
    pedantic("hazard-transcendental", "rdna3-transcendental", LLVM_NOPS)
        .between(RDNA3, any(TRANSCENDENTAL).writes(VGPR), any(VALU).reads(VGPR))
        .within(6, Measure::VectorInstructions).until(VectorResult).ended_by(VECTOR_MEMORY).ended_by_two(TRANSCENDENTAL),
    warning("hazard-exec", "partial-forwarding", LLVM_NOPS).because(NO_MANUAL)
        .between(GFX11_WAVE64, any(VALU).writes(VGPR), any(VALU).reads(VGPR)).linked(Link::WithLaterResult)
        .across(SALU_WRITES_EXEC).within(8, Measure::VectorInstructions).until(VectorResult).ended_by(VECTOR_MEMORY | INDIRECT),

    pedantic("hazard-mask", "mask-then-scalar-write", LLVM_NOPS)
        .between(GFX11_WAVE64, any(SALU).writes(SGPR_OR_VCC), SCALAR_READER).after(History::MaskRead).until(ScalarResult),
    pedantic("hazard-mask", "mask-then-vector-write", LLVM_NOPS)
        .between(GFX11_WAVE64, any(VALU).writes(SGPR), SCALAR_READER).after(History::MaskRead).until(VectorSgprResult),
    pedantic("hazard-mask", "mask-then-vcc-write", LLVM_NOPS)
        .between(GFX11_WAVE64, any(VALU).writes(VCC), SCALAR_READER).after(History::MaskRead).until(VectorVccResult),
];

const SCRATCH_READER: Side = any(ANY).reads(SCRATCH_BASE);
const ANY_OP_WILL_DO: &str =
    "the manual asks for one independent op, and shipped kernels use `s_nop`";
const NOT_TRANSCENDENTAL: Side = any(VALU).but(TRANSCENDENTAL);

#[rustfmt::skip]
pub(super) static GFX12_ROWS: &[HazardRow] = &[
    pedantic("hazard-sgpr", "rdna4-scalar-write", LLVM_SGPRS)
        .between(RDNA4, any(SALU).writes(SGPR_OR_VCC), SCALAR_READER)
        .after(History::VectorRead).until(ScalarResult).ended_by(VMEM | SMEM),
    pedantic("hazard-sgpr", "rdna4-vector-write", LLVM_SGPRS)
        .between(RDNA4, any(VALU).writes(SGPR), any(VALU).reads(SGPR))
        .after(History::VectorRead).until(VectorSgprResult).ended_by(VMEM | SMEM | SALU_READS_SGPR),
    pedantic("hazard-sgpr", "rdna4-vcc-write", LLVM_SGPRS)
        .between(RDNA4, any(VALU).writes(VCC), any(VALU).reads(VCC))
        .after(History::VectorRead).until(VectorVccResult).ended_by(VMEM | SMEM | SALU_READS_VCC),

    error("hazard-setreg", "status-then-get", GFX12_CASES)
        .between(GFX12, any(SETS_STATUS).writes(HARDWARE), any(GET_REGISTER).reads(HARDWARE)).states(1),
    error("hazard-setreg", "mode-then-banks", CDNA5_CASES)
        .between(GFX125, any(SET_REGISTER).writes(HARDWARE), any(SETS_BANKS).writes(HARDWARE)).states(1),
    pedantic("hazard-setreg", "two-nops-before-mode", LLVM_NOPS)
        .between(GFX125, any(ANY).but(V_NOP), any(SETS_MODE)).vector_instructions(2),
    pedantic("hazard-setreg", "two-nops-from-entry", LLVM_NOPS)
        .between(GFX125, any(V_NOP), any(SETS_MODE)).after(History::Entry).vector_instructions(1),
    warning("hazard-setreg", "flags-read-early", CDNA5_CASES).because("the earlier instruction may be long over")
        .between(GFX125, any(VALU).but(V_NOP), any(GETS_FLAGS)).awaited(VectorResult).cured_by(Cure::WaitForAlu),

    error("hazard-transcendental", "transcendental-result", CDNA5_CASES)
        .between(GFX125, any(TRANSCENDENTAL).writes(VGPR), NOT_TRANSCENDENTAL.reads(VGPR)).states(1).cured_by(Cure::VectorNops),
    error("hazard-transcendental", "transcendental-source", CDNA5_CASES)
        .between(GFX125, any(TRANSCENDENTAL).reads(VGPR), NOT_TRANSCENDENTAL.writes(VGPR)).states(1).cured_by(Cure::VectorNops),
    pedantic("hazard-transcendental", "transcendental-result-past-scalar", LLVM_NOPS).because(ANY_OP_WILL_DO)
        .between(GFX125, any(TRANSCENDENTAL).writes(VGPR), NOT_TRANSCENDENTAL.reads(VGPR)).vector_instructions(1),
    pedantic("hazard-transcendental", "transcendental-source-past-scalar", LLVM_NOPS).because(ANY_OP_WILL_DO)
        .between(GFX125, any(TRANSCENDENTAL).reads(VGPR), NOT_TRANSCENDENTAL.writes(VGPR)).vector_instructions(1),

    warning("hazard-sgpr", "scalar-write-then-scratch-base", LLVM_NOPS).because(NO_MANUAL)
        .between(GFX125, any(SALU).that_is(WRITES_S102).writes(SGPR), SCRATCH_READER)
        .within(10, Measure::SgprWrites).until(ScalarResult),
    warning("hazard-sgpr", "vector-write-then-scratch-base", LLVM_NOPS).because(NO_MANUAL)
        .between(GFX125, any(VALU).that_is(WRITES_S102).writes(SGPR), SCRATCH_READER)
        .within(8, Measure::SgprWrites).until(VectorSgprResult),

    warning("hazard-memory", "before-async-arrival", LLVM_NOPS).because(NO_MANUAL)
        .between(GFX125, any(VMEM | LDS), any(ASYNC_ARRIVAL)).until(MemorySources),
    warning("hazard-memory", "after-async-arrival", LLVM_NOPS).because(NO_MANUAL)
        .between(GFX125, any(ASYNC_ARRIVAL), any(VMEM | LDS)).until(MemorySources),
];
