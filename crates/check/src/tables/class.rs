//! The kinds of instruction that the rules tell apart. An instruction can be of several.

use wavesmith_isa::Operation::*;
use wavesmith_isa::{Encoding, Instruction, Modifier, Role, Trait};

use crate::model::immediate;

/// A bit for each class.
pub(crate) type Classes = u64;

pub(crate) const NONE: Classes = 0;
/// Every instruction has this bit.
pub(crate) const ANY: Classes = 1 << 0;
/// Scalar arithmetic and moves, but not program control.
pub(crate) const SALU: Classes = 1 << 1;
/// Vector arithmetic, matrix instructions included.
pub(crate) const VALU: Classes = 1 << 2;

// A memory instruction is in exactly one of these. A load is whatever returns data.
pub(crate) const LOAD: Classes = 1 << 3;
pub(crate) const STORE: Classes = 1 << 4;
pub(crate) const SAMPLE: Classes = 1 << 5;
pub(crate) const RAY: Classes = 1 << 6;
pub(crate) const FLAT_LOAD: Classes = 1 << 7;
pub(crate) const FLAT_STORE: Classes = 1 << 8;
/// A cache operation or prefetch that no counter counts.
pub(crate) const UNCOUNTED: Classes = 1 << 9;
pub(crate) const ASYNC_COPY: Classes = 1 << 10;
pub(crate) const TENSOR_COPY: Classes = 1 << 11;
pub(crate) const LDS: Classes = 1 << 12;
pub(crate) const GDS: Classes = 1 << 13;
pub(crate) const SMEM: Classes = 1 << 14;
pub(crate) const MESSAGE: Classes = 1 << 15;
pub(crate) const EXPORT: Classes = 1 << 16;
pub(crate) const PARAMETER_LOAD: Classes = 1 << 17;

pub(crate) const FLAT: Classes = FLAT_LOAD | FLAT_STORE;
pub(crate) const VECTOR_LOAD: Classes = LOAD | SAMPLE | RAY | FLAT_LOAD;
pub(crate) const VECTOR_STORE: Classes = STORE | FLAT_STORE;
pub(crate) const VMEM: Classes = VECTOR_LOAD | VECTOR_STORE | UNCOUNTED | ASYNC_COPY;
/// What reads or writes vector registers without the VALU.
pub(crate) const VECTOR_MEMORY: Classes = VMEM | LDS | GDS | EXPORT;

/// It stores, or is an atomic.
pub(crate) const CHANGES_MEMORY: Classes = 1 << 18;
/// It copies between memory and the LDS.
pub(crate) const LDS_COPY: Classes = 1 << 19;
/// A load whose result overlaps its own address.
pub(crate) const OVERWRITES_ADDRESS: Classes = 1 << 20;
/// Other waves may depend on what came before it: an atomic, a cache operation, a message.
pub(crate) const FENCE: Classes = 1 << 21;
pub(crate) const BARRIER: Classes = 1 << 22;

pub(crate) const TRANSCENDENTAL: Classes = 1 << 23;
pub(crate) const DOT: Classes = 1 << 24;
pub(crate) const DPP: Classes = 1 << 25;
/// `dst_sel` or `op_sel` moves its result within the register.
pub(crate) const SHIFTED_RESULT: Classes = 1 << 26;
pub(crate) const ONE_LANE: Classes = 1 << 27;
pub(crate) const PERMLANE: Classes = 1 << 28;
pub(crate) const DIV_FMAS: Classes = 1 << 29;
pub(crate) const FMA_F64: Classes = 1 << 30;
pub(crate) const V_NOP: Classes = 1 << 31;
pub(crate) const ACC_READ: Classes = 1 << 32;
pub(crate) const ACC_WRITE: Classes = 1 << 33;

/// An MFMA or SMFMAC on inputs of less than 32 bits, or on xf32.
pub(crate) const XDL: Classes = 1 << 34;
/// An MFMA on f32 inputs.
pub(crate) const SGEMM: Classes = 1 << 35;
/// An MFMA on f64 inputs.
pub(crate) const DGEMM: Classes = 1 << 36;
pub(crate) const MFMA: Classes = XDL | SGEMM | DGEMM;
pub(crate) const DENSE_WMMA: Classes = 1 << 37;
pub(crate) const SPARSE_WMMA: Classes = 1 << 38;
/// A WMMA on f32 inputs, beside which nothing else runs.
pub(crate) const F32_WMMA: Classes = 1 << 39;
pub(crate) const WMMA: Classes = DENSE_WMMA | SPARSE_WMMA | F32_WMMA;

/// It reads `m0` too early to see the instruction before it.
pub(crate) const EARLY_M0: Classes = 1 << 40;
/// The message that gives a wave's VGPRs back.
pub(crate) const FREES_VGPRS: Classes = 1 << 41;
pub(crate) const SALU_READS_SGPR: Classes = 1 << 42;
pub(crate) const SALU_READS_VCC: Classes = 1 << 43;
pub(crate) const VALU_WRITES_SGPR: Classes = 1 << 44;
/// A VALU instruction with an SGPR or a literal among its sources.
pub(crate) const VALU_READS_SCALAR: Classes = 1 << 45;
pub(crate) const SET_REGISTER: Classes = 1 << 46;
pub(crate) const GET_REGISTER: Classes = 1 << 47;
pub(crate) const SETS_VSKIP: Classes = 1 << 48;
pub(crate) const SETS_STATUS: Classes = 1 << 49;
pub(crate) const TRAP_RETURN: Classes = 1 << 50;
pub(crate) const SETS_BANKS: Classes = 1 << 51;
/// Control need not go on to the next instruction.
pub(crate) const BRANCH: Classes = 1 << 52;
pub(crate) const S_NOP: Classes = 1 << 53;
/// It waits for memory counters.
pub(crate) const WAIT: Classes = 1 << 54;
/// It waits for ALU dependency counters.
pub(crate) const ALU_WAIT: Classes = 1 << 55;
/// Two vector operations that are issued together.
pub(crate) const DUAL: Classes = 1 << 56;
/// It waits for a memory counter, be it a wait or not.
pub(crate) const LIMITS_COUNT: Classes = 1 << 57;
/// What the checker may insert.
pub(crate) const PADDING: Classes = WAIT | ALU_WAIT | S_NOP | V_NOP;

/// The value of `dst_sel` that leaves a result where it is.
const WHOLE_DWORD: i32 = 6;
/// `MSG_DEALLOC_VGPRS`, from gfx11 on.
const DEALLOC_MESSAGE: u32 = 3;

/// The classes that follow from the operation and its modifiers. Those that follow from its
/// registers, and the matrix unit, are added by [`Footprint`](crate::footprint::Footprint).
pub(crate) fn of(instruction: &Instruction) -> Classes {
    let parts = instruction.parts();
    let by_operation = parts.fold(NONE, |all, part| all | by_operation(&part));
    ANY | by_encoding(instruction) | by_operation | by_traits(instruction)
}

fn by_encoding(instruction: &Instruction) -> Classes {
    use Encoding::*;
    match instruction.encoding() {
        Sop1 | Sop2 | Sopc | Sopk => SALU,
        Sopp => NONE,
        Smem => SMEM,
        Dpp | E64Dpp => VALU | DPP,
        Dual => VALU | DUAL,
        LdsDirect => PARAMETER_LOAD,
        Ds if instruction.has(Modifier::Gds) => GDS | EARLY_M0,
        Ds => LDS,
        Buffer | Flat | Global | Scratch | Image => vector_memory(instruction),
        Tensor => TENSOR_COPY,
        Export => EXPORT,
        _ => VALU,
    }
}

fn vector_memory(instruction: &Instruction) -> Classes {
    let returns = instruction.is(Trait::Load) || instruction.returns_old_value();
    let changes = instruction.is(Trait::Store) || instruction.is(Trait::Atomic);
    let samples = || instruction.operand(Role::Ssamp).is_some() || instruction.is(Trait::Gather);
    match (instruction.operation(), instruction.encoding()) {
        (GlobalInv, _) => LOAD | FENCE,
        (GlobalWb | GlobalWbinv | BufferWbl2, _) => STORE | FENCE,
        (ImageBvhIntersectRay | ImageBvh64IntersectRay, _) => RAY,
        (ImageBvhDualIntersectRay | ImageBvh8IntersectRay, _) => RAY,
        _ if instruction.is(Trait::AsyncLds) => ASYNC_COPY,
        _ if !returns && !changes => UNCOUNTED | FENCE,
        (_, Encoding::Flat) if returns => FLAT_LOAD,
        (_, Encoding::Flat) => FLAT_STORE,
        (_, Encoding::Image) if samples() => SAMPLE,
        _ if returns => LOAD,
        _ => STORE,
    }
}

#[rustfmt::skip]
fn by_operation(instruction: &Instruction) -> Classes {
    match instruction.operation() {
        SBarrier | SBarrierSignal | SBarrierSignalIsfirst                   => BARRIER | FENCE,
        SSendmsg if immediate(instruction) == DEALLOC_MESSAGE               => MESSAGE | FENCE | EARLY_M0 | FREES_VGPRS,
        SSendmsg | SSendmsghalt                                             => MESSAGE | FENCE | EARLY_M0,
        SSendmsgRtnB32 | SSendmsgRtnB64 | SGetBarrierState                  => MESSAGE,
        SDcacheInv | SDcacheInvVol | SDcacheWb | SDcacheWbVol | SGl1Inv     => FENCE,
        SMemtime | SMemrealtime                                             => FENCE,
        STtracedata | DsReadAddtidB32 | DsWriteAddtidB32                    => EARLY_M0,
        SMovreldB32 | SMovreldB64 | SMovrelsB32 | SMovrelsB64               => EARLY_M0,
        SSetregB32 | SSetregImm32B32                                        => SET_REGISTER,
        SGetregB32                                                          => GET_REGISTER,
        SSethalt | SSetprio                                                 => SETS_STATUS,
        SRfeB64 | SRfeRestoreB64                                            => TRAP_RETURN,
        SSetVgprMsb                                                         => SETS_BANKS,
        SNop                                                                => S_NOP,
        SWaitcntDepctr                                                      => ALU_WAIT,
        VNop                                                                => V_NOP,
        VAccvgprReadB32                                                     => ACC_READ,
        VAccvgprWriteB32                                                    => ACC_WRITE,
        VDivFmasF32 | VDivFmasF64                                           => DIV_FMAS,
        VFmaF64 | VFmacF64                                                  => FMA_F64,
        VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32                    => ONE_LANE,
        VPermlane16B32 | VPermlanex16B32 | VPermlane64B32
        | VPermlane16VarB32 | VPermlanex16VarB32
        | VPermlane16SwapB32 | VPermlane32SwapB32                           => PERMLANE,
        VDot2F32F16 | VDot2F32Bf16 | VDot2I32I16 | VDot2U32U16
        | VDot2cF32F16 | VDot2cF32Bf16 | VDot2cI32I16
        | VDot4I32I8 | VDot4U32U8 | VDot4cI32I8
        | VDot8I32I4 | VDot8U32U4 | VDot8cI32I4                             => DOT,
        _                                                                   => NONE,
    }
}

fn by_traits(instruction: &Instruction) -> Classes {
    let is = |known| instruction.is(known);
    let copies_by_m0 = is(Trait::ToLds) || instruction.has(Modifier::Lds);
    [
        (is(Trait::Transcendental), TRANSCENDENTAL),
        (is(Trait::Store), CHANGES_MEMORY),
        (is(Trait::Atomic), CHANGES_MEMORY | FENCE),
        (is(Trait::AsyncLds), LDS_COPY),
        (copies_by_m0, LDS_COPY | EARLY_M0),
        (shifts_result(instruction), SHIFTED_RESULT),
    ]
    .into_iter()
    .filter(|&(holds, _)| holds)
    .fold(NONE, |all, (_, classes)| all | classes)
}

fn shifts_result(instruction: &Instruction) -> bool {
    match instruction.encoding() {
        Encoding::Sdwa => instruction
            .modifier(Modifier::DstSel)
            .is_some_and(|part| part != WHOLE_DWORD),
        Encoding::E64 if instruction.has(Modifier::OpSel) => {
            let sources = instruction
                .operands()
                .filter(|operand| matches!(operand.role, Role::Src0 | Role::Src1 | Role::Src2));
            instruction.modifier(Modifier::OpSel).unwrap_or(0) >> sources.count() != 0
        }
        _ => false,
    }
}
