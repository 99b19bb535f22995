//! What must be waited for with a counter, and in what order instructions finish.

mod row;

pub(crate) use row::{MOST_QUEUES, Queue, QueueRow, SETTLING};
use row::{ahead_of, counted};

use super::class::*;
use super::counters::Counter::{self, *};
use super::family::*;
use super::findings::NEEDLESS_WAIT;
use super::rule::{Rule, error, pedantic, warning};
use super::side::{Side, any};
use super::sources::*;
use super::usage::*;

/// Every row, of every GPU.
pub(crate) fn all() -> impl Iterator<Item = &'static QueueRow> {
    [RESULTS, LATE_READS, SHARED_MEMORY, REPLAYS, EXPERT_MODE]
        .into_iter()
        .flatten()
}

const MISSING: &str = "wait-missing";
const ADDRESSED: Classes = LOAD | STORE | SAMPLE;
const COUNTED: Classes = VECTOR_LOAD | VECTOR_STORE;
const PLAIN_LOAD: Classes = LOAD | FLAT_LOAD;
const IN_LDS: &str = "this matters if a flat address can lie in the LDS";

impl Rule {
    /// The results of `members` are not there until `counter` says so. Instructions of the classes
    /// `overwritten_by` may write those registers, because they write them later.
    const fn results(
        self,
        families: Families,
        members: Classes,
        counter: Counter,
        followed_by: Classes,
        overwritten_by: Classes,
    ) -> QueueRow {
        let user = any(ANY).touches(REGISTERS).except(WRITE, overwritten_by);
        self.waits(families, any(members).writes(REGISTERS), user)
            .by(counted(counter, followed_by))
    }
}

/// A row whose members write no registers gives only the order of memory, which advice needs.
#[rustfmt::skip]
static RESULTS: &[QueueRow] = &[
    //           GPUs           members         counter followed by  overwritten by
    error(MISSING, "gcn-load", COUNTERS)
        .results(UP_TO_GFX8,    COUNTED,        Load,   COUNTED,     COUNTED),
    error(MISSING, "gfx9-load", COUNTERS)
        .results(GFX9,          ADDRESSED,      Load,   ADDRESSED,   ADDRESSED),
    error(MISSING, "gfx9-flat", COUNTERS)
        .results(GFX9,          FLAT,           Load,   COUNTED,     COUNTED),
    warning("wait-flat", "gfx9-flat-out-of-order", COUNTERS).because(IN_LDS)
        .results(GFX9,          FLAT,           Load,   NONE,        NONE),
    warning("wait-flat", "gfx9-flat-in-lds", COUNTERS).because(IN_LDS)
        .results(GFX9,          FLAT,           Lds,    NONE,        NONE),
    error(MISSING, "rdna-load", COUNTERS)
        .results(GFX10 | GFX11, PLAIN_LOAD,     Load,   VECTOR_LOAD, PLAIN_LOAD),
    error(MISSING, "rdna-sample", COUNTERS)
        .results(GFX10 | GFX11, SAMPLE,         Load,   VECTOR_LOAD, SAMPLE),
    error(MISSING, "rdna-ray", COUNTERS)
        .results(GFX10 | GFX11, RAY,            Load,   VECTOR_LOAD, RAY),
    error(MISSING, "gfx12-load", GFX12_COUNTERS)
        .results(GFX12,         PLAIN_LOAD,     Load,   PLAIN_LOAD,  NONE),
    error(MISSING, "gfx12-sample", GFX12_COUNTERS)
        .results(RDNA4,         SAMPLE,         Sample, SAMPLE,      NONE),
    error(MISSING, "gfx12-ray", GFX12_COUNTERS)
        .results(RDNA4,         RAY,            Ray,    RAY,         NONE),
    error(MISSING, "rdna-store", COUNTERS)
        .results(GFX10_ON,      VECTOR_STORE,   Store,  VECTOR_STORE, NONE),
    warning("wait-flat", "rdna-flat-in-lds", GFX12_COUNTERS).because(IN_LDS)
        .results(GFX10_ON,      FLAT,           Lds,    LDS | FLAT,  LDS),

    error(MISSING, "gcn-lds", COUNTERS)
        .results(GCN,           LDS,            Lds,    LDS,         LDS),
    error(MISSING, "rdna-lds", COUNTERS)
        .results(GFX10_ON,      LDS,            Lds,    LDS | FLAT,  LDS),
    error(MISSING, "gds", COUNTERS)
        .results(BEFORE_GFX12,  GDS,            Lds,    GDS,         GDS),
    error(MISSING, "scalar-load", COUNTERS)
        .results(BEFORE_GFX12,  SMEM | MESSAGE, Lds,    NONE,        NONE),
    error(MISSING, "gfx12-scalar-load", GFX12_COUNTERS)
        .results(GFX12,         SMEM | MESSAGE, Scalar, NONE,        NONE),
    error(MISSING, "first-at-barrier", LLVM_WAITS)
        .results(GFX12,         ASKS_IF_FIRST,  Scalar, NONE,        NONE).ended_by(AWAITS_BARRIER),
    error(MISSING, "async-copy", GFX12_COUNTERS)
        .results(GFX125,        ASYNC_COPY,     Async,  NONE,        NONE),
    error(MISSING, "tensor-copy", GFX12_COUNTERS)
        .results(GFX125,        TENSOR_COPY,    Tensor, TENSOR_COPY, NONE),
    error(MISSING, "parameter-load", "RDNA3 and RDNA4 manuals, 12.2.1.2")
        .results(GFX11 | RDNA4, PARAMETER_LOAD, Export, PARAMETER_LOAD, PARAMETER_LOAD),
];

const OVERWRITER: Side = any(ANY).writes(VECTOR);

/// Instructions that read their registers some time after they are issued.
#[rustfmt::skip]
static LATE_READS: &[QueueRow] = &[
    error(MISSING, "export-data", COUNTERS)
        .waits(EVERY_GPU, any(EXPORT).reads(VECTOR), OVERWRITER).by(counted(Export, EXPORT)),
    error(MISSING, "gfx6-store-data", LLVM_WAITS)
        .waits(GFX6, any(STORE).reads(VECTOR), OVERWRITER).by(counted(Export, STORE)),
    pedantic(MISSING, "gds-data", COUNTERS).because("the GDS may well read its data in time")
        .waits(GCN | GFX10, any(GDS).reads(VECTOR), OVERWRITER.but(GDS)).by(counted(Export, GDS)),
    pedantic(MISSING, "lds-load-over-load", LLVM_WAITS).because("the manuals keep accesses to the LDS in order")
        .waits(GFX10_ON, any(LDS).writes(VECTOR), any(LDS).writes(VECTOR)).by(counted(Lds, LDS | FLAT)),
    warning("wait-alu", "parameter-load-overwrites", "RDNA3 and RDNA4 manuals, 12.2.1.2")
        .waits(GFX11 | RDNA4, any(VALU).touches(VGPR), any(PARAMETER_LOAD).writes(VGPR))
        .by(counted(VectorResult, VALU).but(TRANSCENDENTAL)).ended_by(VECTOR_MEMORY),
    warning("hardware-fault", "vccz-beside-scalar-load", "LLVM's workaround (hasReadVCCZBug)")
        .waits(GFX6 | GFX7, any(SMEM), any(BRANCHES_ON_VCC)).by(counted(Lds, NONE))
        .says("this branch may see a wrong `vccz` while a scalar load is under way"),
];

const STORE_AT_BARRIER: &str = "a store to the LDS may not have finished at this barrier";
const READ_AT_BARRIER: &str = "a read of the LDS may not have finished at this barrier";
const READ_AFTER_COPY: &str = "the LDS is read before any copy into it is waited for";
const UNAWAITED_COPY: &str = "the LDS is read after a copy into it that no wait covers";
const OTHER_BUFFER: &str = "this is harmless only if what is copied is never read";
const OTHERS_READ: &str = "this matters if another wave reads it after the barrier";
const OTHERS_WRITE: &str = "this matters if another wave overwrites the place after the barrier";
const NOTHING_ELSE: &str = "on this path the wave has put nothing else into the LDS";
const LDS_STORE: Side = any(LDS).that_is(CHANGES_MEMORY);
const LDS_READ: Side = any(READS_LDS);

/// Addresses are not known, so none of these is an error.
#[rustfmt::skip]
static SHARED_MEMORY: &[QueueRow] = &[
    warning("wait-barrier", "gcn-store-at-barrier", MEMORY_MODEL).because(OTHERS_READ)
        .waits(GCN, LDS_STORE, any(BARRIER)).by(counted(Lds, LDS)).says(STORE_AT_BARRIER),
    warning("wait-barrier", "rdna-store-at-barrier", MEMORY_MODEL).because(OTHERS_READ)
        .waits(GFX10_ON, LDS_STORE, any(BARRIER)).by(counted(Lds, LDS | FLAT)).says(STORE_AT_BARRIER),
    warning("wait-barrier", "gcn-read-at-barrier", MEMORY_MODEL).because(OTHERS_WRITE)
        .waits(GCN, LDS_READ, any(BARRIER)).by(counted(Lds, LDS)).says(READ_AT_BARRIER),
    warning("wait-barrier", "rdna-read-at-barrier", MEMORY_MODEL).because(OTHERS_WRITE)
        .waits(GFX10_ON, LDS_READ, any(BARRIER)).by(counted(Lds, LDS | FLAT)).says(READ_AT_BARRIER),

    warning("wait-copy", "gcn-read-after-copy", LLVM_WAITS).because(NOTHING_ELSE)
        .waits(GCN, any(LOAD).that_is(FILLS_LDS), LDS_READ).by(counted(Load, ADDRESSED))
        .in_empty_lds().ended_by(WRITES_LDS).says(READ_AFTER_COPY),
    warning("wait-copy", "rdna-read-after-copy", LLVM_WAITS).because(NOTHING_ELSE)
        .waits(GFX10 | GFX11, any(LOAD).that_is(FILLS_LDS), LDS_READ).by(counted(Load, VECTOR_LOAD))
        .in_empty_lds().ended_by(WRITES_LDS).says(READ_AFTER_COPY),
    warning("wait-copy", "read-after-async-copy", GFX12_COUNTERS).because(NOTHING_ELSE)
        .waits(GFX125, any(ASYNC_COPY).that_is(FILLS_LDS), LDS_READ).by(counted(Async, ASYNC_COPY).if_they_are(FILLS_LDS))
        .in_empty_lds().ended_by(WRITES_LDS | TENSOR_COPY).says(READ_AFTER_COPY),
    warning("wait-copy", "read-after-tensor-copy", GFX12_COUNTERS).because(NOTHING_ELSE)
        .waits(GFX125, any(TENSOR_COPY).that_is(FILLS_LDS), LDS_READ).by(counted(Tensor, TENSOR_COPY))
        .in_empty_lds().ended_by(WRITES_LDS | ASYNC_COPY).says(READ_AFTER_COPY),

    warning("wait-copy", "gcn-unawaited-copy", LLVM_WAITS).because(OTHER_BUFFER)
        .waits(GCN, any(LOAD).that_is(UNAWAITED), LDS_READ).by(counted(Load, ADDRESSED)).says(UNAWAITED_COPY),
    warning("wait-copy", "rdna-unawaited-copy", LLVM_WAITS).because(OTHER_BUFFER)
        .waits(GFX10 | GFX11, any(LOAD).that_is(UNAWAITED), LDS_READ).by(counted(Load, VECTOR_LOAD)).says(UNAWAITED_COPY),
    warning("wait-copy", "unawaited-async-copy", GFX12_COUNTERS).because(OTHER_BUFFER)
        .waits(GFX125, any(ASYNC_COPY).that_is(UNAWAITED), LDS_READ).by(counted(Async, ASYNC_COPY).if_they_are(FILLS_LDS)).says(UNAWAITED_COPY),
    warning("wait-copy", "unawaited-tensor-copy", GFX12_COUNTERS).because(OTHER_BUFFER)
        .waits(GFX125, any(TENSOR_COPY).that_is(UNAWAITED), LDS_READ).by(counted(Tensor, TENSOR_COPY)).says(UNAWAITED_COPY),
];

pub(crate) const REPLAY: &str = "wait-replay";
const REPLAYED: &str = "this matters if the access is replayed after a page fault (xnack)";
const REPLAYED_ATOMIC: &str = "this atomic can take effect twice if an earlier access is replayed";
const LEAVES_GROUP: Classes = BRANCH | BARRIER | MESSAGE | SET_REGISTER | GET_REGISTER | SETS_BANKS;
const SOURCE_OVERWRITER: Side = any(ANY).but(VMEM).writes(REGISTERS);
const TRANSLATED: Queue = counted(Translation, VMEM);
const LOADED: Queue = counted(Load, PLAIN_LOAD);
const STORED: Queue = counted(Store, VECTOR_STORE);
/// Addresses are translated in order, so any access is past replay once a later load is over.
const LATER_LOAD: Queue = ahead_of(Load, PLAIN_LOAD);

/// Until its address is translated, an access can be replayed, and then reads its registers again.
#[rustfmt::skip]
static REPLAYS: &[QueueRow] = &[
    warning(REPLAY, "load-sources", LLVM_WAITS).because(REPLAYED)
        .waits(GFX125, any(VECTOR_LOAD).reads(REGISTERS), SOURCE_OVERWRITER)
        .by(TRANSLATED).by(LOADED).by(SOURCES_READ).ended_by(SMEM | LEAVES_GROUP),
    warning(REPLAY, "store-sources", LLVM_WAITS).because(REPLAYED)
        .waits(GFX125, any(VECTOR_STORE).reads(REGISTERS), SOURCE_OVERWRITER)
        .by(TRANSLATED).by(STORED).by(LATER_LOAD).by(SOURCES_READ).ended_by(SMEM | LEAVES_GROUP),
    warning(REPLAY, "copy-sources", LLVM_WAITS).because(REPLAYED)
        .waits(GFX125, any(ASYNC_COPY).reads(REGISTERS), SOURCE_OVERWRITER)
        .by(TRANSLATED).by(counted(Async, NONE)).by(LATER_LOAD).by(SOURCES_READ).ended_by(SMEM | LEAVES_GROUP),
    warning(REPLAY, "scalar-load-sources", LLVM_WAITS).because(REPLAYED)
        .waits(GFX125, any(SMEM).but(PREFETCH).reads(REGISTERS), any(ANY).writes(REGISTERS))
        .by(counted(Translation, NONE)).by(counted(Scalar, NONE)).ended_by(VMEM | LEAVES_GROUP),
    warning(REPLAY, "atomic-after-load", MEMORY_MODEL).because(REPLAYED)
        .waits(GFX125, any(VECTOR_LOAD).but(FENCE), any(VMEM).that_is(ATOMIC))
        .by(TRANSLATED).by(LOADED).ended_by(SMEM | LEAVES_GROUP).says(REPLAYED_ATOMIC),
    warning(REPLAY, "atomic-after-store", MEMORY_MODEL).because(REPLAYED)
        .waits(GFX125, any(VECTOR_STORE).but(FENCE), any(VMEM).that_is(ATOMIC))
        .by(TRANSLATED).by(STORED).by(LATER_LOAD).ended_by(SMEM | LEAVES_GROUP).says(REPLAYED_ATOMIC),
];

const ALU: &str = "wait-alu";
const EXPERT_WAITS: &str = "the waits that LLVM inserts in its expert scheduling mode";
const LATER_EXPERT_WAITS: &str = "the waits that LLVM inserts in that mode after release 22";
const UNDOCUMENTED: &str = "no manual describes expert scheduling mode";
const SIDE_PIPES: Classes = TRANSCENDENTAL | WMMA | DOUBLE;
const EXPERT_ACCESS: Side = any(VECTOR_MEMORY).that_is(EXPERT);
const EXPERT_VALU: Side = any(VALU).that_is(EXPERT);
const SOURCES_READ: Queue = counted(MemorySources, VMEM | LDS);
const IN_ORDER: Queue = counted(VectorResult, VALU).but(TRANSCENDENTAL);
/// `s_delay_alu` can name a dependency on no more than the last four VALU instructions.
const MAIN_PIPE_DEPTH: u8 = 4;
/// The longest that any VALU instruction needs to be kept from a WMMA.
const SIDE_PIPE_DEPTH: u8 = 16;

const fn expert(id: &'static str) -> Rule {
    warning(ALU, id, EXPERT_WAITS).because(UNDOCUMENTED)
}

/// In expert scheduling mode, memory instructions and the VALU do not wait for each other. Only
/// transcendentals finish out of order with the rest of the VALU.
#[rustfmt::skip]
static EXPERT_MODE: &[QueueRow] = &[
    expert("vector-result")
        .waits(GFX12, EXPERT_VALU.but(SIDE_PIPES).writes(VGPR), EXPERT_ACCESS.touches(VGPR))
        .by(IN_ORDER).settled_after(MAIN_PIPE_DEPTH),
    expert("transcendental-pipe-result")
        .waits(GFX12, any(TRANSCENDENTAL).that_is(EXPERT).writes(VGPR), EXPERT_ACCESS.touches(VGPR))
        .by(counted(VectorResult, TRANSCENDENTAL)).settled_after(SIDE_PIPE_DEPTH),
    expert("wmma-result")
        .waits(GFX12, any(WMMA).that_is(EXPERT).writes(VGPR), EXPERT_ACCESS.touches(VGPR))
        .by(IN_ORDER).settled_after(SIDE_PIPE_DEPTH),
    expert("double-result")
        .waits(GFX12, any(DOUBLE).that_is(EXPERT).writes(VGPR), EXPERT_ACCESS.touches(VGPR))
        .by(IN_ORDER).settled_after(SIDE_PIPE_DEPTH),
    warning(ALU, "vector-source", LATER_EXPERT_WAITS).because("the load would have to overtake the VALU")
        .waits(GFX12, EXPERT_VALU.reads(VGPR), EXPERT_ACCESS.writes(VGPR))
        .by(counted(VectorResult, VALU)).settled_after(1),

    expert("expert-load-sources")
        .waits(GFX12, any(VECTOR_LOAD).that_is(EXPERT).reads(VGPR), EXPERT_VALU.writes(VGPR))
        .by(SOURCES_READ).by(LOADED).by(TRANSLATED),
    expert("expert-store-sources")
        .waits(GFX12, any(VECTOR_STORE).that_is(EXPERT).reads(VGPR), EXPERT_VALU.writes(VGPR))
        .by(SOURCES_READ).by(STORED).by(TRANSLATED),
    expert("expert-copy-sources")
        .waits(GFX125, any(ASYNC_COPY).that_is(EXPERT).reads(VGPR), EXPERT_VALU.writes(VGPR))
        .by(SOURCES_READ).by(counted(Async, ASYNC_COPY)).by(TRANSLATED),
    expert("expert-lds-sources")
        .waits(GFX12, any(LDS).that_is(EXPERT).reads(VGPR), EXPERT_VALU.writes(VGPR))
        .by(SOURCES_READ).by(counted(Lds, LDS | FLAT)),
];

/// Pairs that a written wait may be there to keep in order, though no register shows it.
#[rustfmt::skip]
const ORDERINGS: [(Classes, Classes, Classes); 2] = [
    // The first is, but is not; the second is
    (LDS_COPY | CHANGES_MEMORY | FENCE, LDS,  VMEM | SMEM | LDS | TENSOR_COPY | FENCE | ENDS_WAVE),
    (ANY,                               NONE, FENCE),
];
const AFTER_LDS: Classes = FLAT | LDS_COPY | FENCE;

/// The rows that only advice follows.
pub(crate) fn orderings() -> impl Iterator<Item = QueueRow> {
    RESULTS.iter().flat_map(|row| {
        let members = any(row.first.classes());
        let pairs = ORDERINGS.map(|(is, is_not, second)| match members.classes() {
            LDS => (members, any(AFTER_LDS)),
            _ => (members.that_is(is).but(is_not), any(second)),
        });
        pairs.map(|(first, second)| QueueRow {
            rule: NEEDLESS_WAIT,
            first,
            second,
            ..*row
        })
    })
}
