//! Which counter counts each memory instruction, and in what order they finish.

use wavesmith_isa::Operation;

use super::Certainty::{self, Cautious, Certain, Possible};
use super::class::*;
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
}

impl Counter {
    pub(crate) const COUNT: usize = Counter::Tensor as usize + 1;
    pub(crate) const ALL: [Counter; Counter::COUNT] = {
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
pub(crate) const WAITCNT_FIELDS: [(&str, Counter); 3] = [
    ("vmcnt", Counter::Load),
    ("expcnt", Counter::Export),
    ("lgkmcnt", Counter::Lds),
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

/// What may not be touched until an instruction has left its queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    /// Its results are not there yet, and neither is what it stores.
    Results,
    /// It has yet to read its vector registers.
    Data,
    /// It may be replayed, and then reads all its registers again.
    Sources,
}

/// Instructions that one counter counts, and that behave alike.
#[derive(Debug)]
pub(crate) struct Queue {
    /// The code of its findings.
    pub code: &'static str,
    pub families: Families,
    pub members: Classes,
    pub counter: Counter,
    /// These, if they are issued later, finish later. Only they can make a count above 0 enough.
    pub followed_by: Classes,
    /// These may write the registers that a member holds, because they write them later.
    pub overwritten_by: Classes,
    /// These wait for all members by themselves.
    pub drained_by: Classes,
    pub holds: Holds,
    pub certainty: Certainty,
    /// Why the wait may be needed, where that is not certain.
    pub doubt: &'static str,
}

const fn queue(
    families: Families,
    members: Classes,
    counter: Counter,
    followed_by: Classes,
    overwritten_by: Classes,
) -> Queue {
    Queue {
        code: "wait-missing",
        families,
        members,
        counter,
        followed_by,
        overwritten_by,
        drained_by: NONE,
        holds: Holds::Results,
        certainty: Certain,
        doubt: "",
    }
}

impl Queue {
    const fn holding(mut self, holds: Holds) -> Queue {
        self.holds = holds;
        self
    }

    const fn drained_by(mut self, classes: Classes) -> Queue {
        self.drained_by = classes;
        self
    }

    const fn doubtful(mut self, certainty: Certainty, (code, doubt): Doubt) -> Queue {
        self.code = code;
        self.certainty = certainty;
        self.doubt = doubt;
        self
    }
}

const ADDRESSED: Classes = LOAD | STORE | SAMPLE;
const COUNTED: Classes = VECTOR_LOAD | VECTOR_STORE;
const LEAVES_GROUP: Classes = BRANCH | BARRIER | MESSAGE | SET_REGISTER | GET_REGISTER | SETS_BANKS;

/// A code, and why the wait may be needed.
type Doubt = (&'static str, &'static str);

const IN_LDS: Doubt = (
    "wait-flat",
    "this matters if a flat address can lie in the LDS",
);
const REPLAYED: Doubt = (
    "wait-replay",
    "this matters if the access is replayed after a page fault (xnack)",
);
const GDS_DATA: Doubt = (
    "wait-missing",
    "the manuals ask for this wait, though the GDS may read its data in time",
);

#[rustfmt::skip]
pub(crate) static QUEUES: &[Queue] = &[
    //    GPUs           members       counter          followed by   overwritten by
    queue(UP_TO_GFX8,    COUNTED,      Counter::Load,   COUNTED,      COUNTED),
    queue(GFX9,          ADDRESSED,    Counter::Load,   ADDRESSED,    ADDRESSED),
    queue(GFX9,          FLAT,         Counter::Load,   COUNTED,      COUNTED),
    queue(GFX9,          FLAT,         Counter::Load,   NONE,         NONE).doubtful(Possible, IN_LDS),
    queue(GFX9,          FLAT,         Counter::Lds,    NONE,         NONE).doubtful(Possible, IN_LDS),
    queue(GFX10 | GFX11, LOAD | FLAT_LOAD, Counter::Load, VECTOR_LOAD, LOAD | FLAT_LOAD),
    queue(GFX10 | GFX11, SAMPLE,       Counter::Load,   VECTOR_LOAD,  SAMPLE),
    queue(GFX10 | GFX11, RAY,          Counter::Load,   VECTOR_LOAD,  RAY),
    queue(GFX12,         LOAD | FLAT_LOAD, Counter::Load, LOAD | FLAT_LOAD, NONE),
    queue(GFX12,         SAMPLE,       Counter::Sample, SAMPLE,       NONE),
    queue(GFX12,         RAY,          Counter::Ray,    RAY,          NONE),
    queue(GFX10_ON,      VECTOR_STORE, Counter::Store,  VECTOR_STORE, NONE),
    queue(GFX10_ON,      FLAT,         Counter::Lds,    LDS | FLAT,   LDS).doubtful(Possible, IN_LDS),

    queue(GCN,           LDS,          Counter::Lds,    LDS,          LDS),
    queue(GFX10_ON,      LDS,          Counter::Lds,    LDS | FLAT,   LDS),
    queue(EVERY_GPU,     GDS,          Counter::Lds,    GDS,          GDS),
    queue(EVERY_GPU & !GFX12, SMEM | MESSAGE, Counter::Lds, NONE,     NONE),
    queue(GFX12,         SMEM | MESSAGE, Counter::Scalar, NONE,       NONE),
    queue(GFX125,        ASYNC_COPY,   Counter::Async,  NONE,         NONE),
    queue(GFX125,        TENSOR_COPY,  Counter::Tensor, TENSOR_COPY,  NONE),

    queue(GFX10_ON,      PARAMETER_LOAD, Counter::Export, PARAMETER_LOAD, PARAMETER_LOAD),
    queue(EVERY_GPU,     EXPORT,       Counter::Export, EXPORT,       NONE).holding(Holds::Data),
    queue(GCN | GFX10,   GDS,          Counter::Export, GDS,          GDS).holding(Holds::Data).doubtful(Cautious, GDS_DATA),
    queue(GFX6,          STORE,        Counter::Export, STORE,        NONE).holding(Holds::Data),

    queue(GFX125,        VMEM,         Counter::Translation, VMEM,    VMEM).holding(Holds::Sources)
        .drained_by(SMEM | LEAVES_GROUP).doubtful(Possible, REPLAYED),
    queue(GFX125,        SMEM,         Counter::Translation, NONE,    NONE).holding(Holds::Sources)
        .drained_by(VMEM | LEAVES_GROUP).doubtful(Possible, REPLAYED),
];
