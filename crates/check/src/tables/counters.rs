//! The counters, and the instructions that wait for them.

use wavesmith_isa::{Modifier, Operation};

use super::family::*;

/// A count of instructions that have not finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Counter {
    Load,
    Store,
    Sample,
    Ray,
    Lds,
    Scalar,
    Export,
    Translation,
    Async,
    Tensor,
    ScalarResult,
    VectorResult,
    VectorSgprResult,
    VectorVccResult,
    VectorSgprSource,
    MemorySources,
}

impl Counter {
    pub(crate) const COUNT: usize = Counter::MemorySources as usize + 1;
    /// Those that count accesses to memory.
    pub(crate) const OF_MEMORY: [Counter; 10] = {
        use Counter::*;
        [
            Load,
            Store,
            Sample,
            Ray,
            Lds,
            Scalar,
            Export,
            Translation,
            Async,
            Tensor,
        ]
    };
}

/// The counters in the operand of `s_waitcnt`, by the names of its fields.
pub(crate) const WAITCNT_FIELDS: &[(&str, Counter)] = &[
    ("vmcnt", Counter::Load),
    ("expcnt", Counter::Export),
    ("lgkmcnt", Counter::Lds),
];

/// The same for `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`.
pub(crate) const DEPENDENCY_FIELDS: &[(&str, Counter)] = &[
    ("depctr_sa_sdst", Counter::ScalarResult),
    ("depctr_va_vdst", Counter::VectorResult),
    ("depctr_va_sdst", Counter::VectorSgprResult),
    ("depctr_va_vcc", Counter::VectorVccResult),
    ("depctr_va_ssrc", Counter::VectorSgprSource),
    ("depctr_vm_vsrc", Counter::MemorySources),
];

/// The modifiers by which other instructions wait, each with the count that does not wait.
pub(crate) const WAITING_MODIFIERS: [(Modifier, Counter, i32); 4] = [
    (Modifier::WaitExp, Counter::Export, 7),
    (Modifier::WaitVdst, Counter::VectorResult, 15),
    (Modifier::WaitVaVdst, Counter::VectorResult, 15),
    (Modifier::WaitVmVsrc, Counter::MemorySources, 1),
];

/// The instructions that wait for one counter, with its highest count.
#[rustfmt::skip]
pub(crate) const SINGLE_WAITS: &[(Families, Operation, Counter, u8)] = &[
    (GFX10 | GFX11, Operation::SWaitcntVmcnt,   Counter::Load,        63),
    (GFX10 | GFX11, Operation::SWaitcntVscnt,   Counter::Store,       63),
    (GFX10 | GFX11, Operation::SWaitcntLgkmcnt, Counter::Lds,         63),
    (GFX10 | GFX11, Operation::SWaitcntExpcnt,  Counter::Export,      7),
    (GFX12,         Operation::SWaitLoadcnt,    Counter::Load,        63),
    (GFX12,         Operation::SWaitStorecnt,   Counter::Store,       63),
    (GFX12,         Operation::SWaitDscnt,      Counter::Lds,         63),
    (GFX12,         Operation::SWaitKmcnt,      Counter::Scalar,      31),
    (RDNA4,         Operation::SWaitSamplecnt,  Counter::Sample,      63),
    (RDNA4,         Operation::SWaitBvhcnt,     Counter::Ray,         7),
    (RDNA4,         Operation::SWaitExpcnt,     Counter::Export,      7),
    (GFX125,        Operation::SWaitXcnt,       Counter::Translation, 63),
    (GFX125,        Operation::SWaitAsynccnt,   Counter::Async,       63),
    (GFX125,        Operation::SWaitTensorcnt,  Counter::Tensor,      63),
];

/// The instructions that wait for [`Counter::Lds`] in their low byte and another in their high one.
pub(crate) const PAIRED_WAITS: [(Operation, Counter); 2] = [
    (Operation::SWaitLoadcntDscnt, Counter::Load),
    (Operation::SWaitStorecntDscnt, Counter::Store),
];
