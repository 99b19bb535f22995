//! The table of descriptor fields, from which descriptors are encoded, decoded and printed.

use wavesmith_isa::Capability::{self, *};
use wavesmith_isa::{Gpu, Target, WaveSize};

use super::registers::reserves_xnack_mask;

/// A run of bits inside one 32-bit word of the descriptor.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    first: u32,
    width: u32,
}

impl Bits {
    pub fn word(self) -> usize {
        self.first as usize / 32
    }

    pub fn shift(self) -> u32 {
        self.first % 32
    }

    pub fn max(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }
}

const fn bits(first: u32, width: u32) -> Bits {
    Bits { first, width }
}

// Where the words that hold several fields begin, in bits.
const RSRC3: u32 = 352;
const RSRC1: u32 = 384;
const RSRC2: u32 = 416;
const PROPERTIES: u32 = 448;

pub(super) const VGPR_BLOCKS: Bits = bits(RSRC1, 6);
pub(super) const SGPR_BLOCKS: Bits = bits(RSRC1 + 6, 4);
pub(super) const ACCUM_BLOCKS: Bits = bits(RSRC3, 6);

#[derive(Clone, Copy)]
enum Storage {
    /// The value is stored as it is.
    At(Bits),
    /// The same, with this width on GPUs that have the capability.
    Growing(Bits, Capability, u32),
    /// The value goes into a count of register blocks.
    Count,
    /// A yes or no that goes into the count of SGPR blocks.
    Reserve,
}

const fn at(first: u32, width: u32) -> Storage {
    Storage::At(bits(first, width))
}

/// What a field is when no directive sets it.
#[derive(Clone, Copy)]
enum Unset {
    Is(u32),
    Required,
    /// The total of the enabled user SGPRs.
    Implied,
    FromTarget(fn(&Target) -> bool),
}

/// Whether a value may depend on symbols that are defined later.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Now,
    Later,
}

struct Row {
    directive: &'static str,
    storage: Storage,
    needs: Option<Capability>,
    unset: Unset,
    known: Known,
}

macro_rules! fields {
    ($($field:ident $name:literal $storage:expr, $needs:expr, $unset:expr, $known:expr;)*) => {
        /// A setting of a kernel, named after its directive in an `.amdhsa_kernel` block.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Field {
            $(#[doc = concat!("`.amdhsa_", $name, "`")] $field,)*
        }

        const FIELDS: &[Field] = &[$(Field::$field,)*];

        const ROWS: &[Row] = {
            use {Known::*, Storage::*, Unset::*};
            &[$(Row {
                directive: concat!(".amdhsa_", $name),
                storage: $storage,
                needs: $needs,
                unset: $unset,
                known: $known,
            },)*]
        };
    };
}

const ALL: Option<Capability> = None;

fields! {
    GroupSegmentFixedSize        "group_segment_fixed_size"         at(0, 32),              ALL,                          Is(0),    Later;
    PrivateSegmentFixedSize      "private_segment_fixed_size"       at(32, 32),             ALL,                          Is(0),    Later;
    KernargSize                  "kernarg_size"                     at(64, 32),             ALL,                          Is(0),    Now;

    UserSgprCount                "user_sgpr_count"                  Growing(bits(RSRC2 + 1, 5), ManyUserSgprs, 6), ALL,   Implied,  Now;
    UserSgprPrivateSegmentBuffer "user_sgpr_private_segment_buffer" at(PROPERTIES, 1),      Some(ScratchSgprs),           Is(0),    Now;
    UserSgprDispatchPtr          "user_sgpr_dispatch_ptr"           at(PROPERTIES + 1, 1),  ALL,                          Is(0),    Now;
    UserSgprQueuePtr             "user_sgpr_queue_ptr"              at(PROPERTIES + 2, 1),  ALL,                          Is(0),    Now;
    UserSgprKernargSegmentPtr    "user_sgpr_kernarg_segment_ptr"    at(PROPERTIES + 3, 1),  ALL,                          Is(0),    Now;
    UserSgprDispatchId           "user_sgpr_dispatch_id"            at(PROPERTIES + 4, 1),  ALL,                          Is(0),    Now;
    UserSgprFlatScratchInit      "user_sgpr_flat_scratch_init"      at(PROPERTIES + 5, 1),  Some(ScratchSgprs),           Is(0),    Now;
    UserSgprPrivateSegmentSize   "user_sgpr_private_segment_size"   at(PROPERTIES + 6, 1),  ALL,                          Is(0),    Now;
    UserSgprKernargPreloadLength "user_sgpr_kernarg_preload_length" at(PROPERTIES + 16, 7), Some(KernargPreload),         Is(0),    Now;
    UserSgprKernargPreloadOffset "user_sgpr_kernarg_preload_offset" at(PROPERTIES + 23, 9), Some(KernargPreload),         Is(0),    Now;
    WavefrontSize32              "wavefront_size32"                 at(PROPERTIES + 10, 1), Some(Wave32),                 FromTarget(is_wave32), Now;
    UsesDynamicStack             "uses_dynamic_stack"               at(PROPERTIES + 11, 1), ALL,                          Is(0),    Later;

    EnablePrivateSegment         "enable_private_segment"           at(RSRC2, 1),           Some(ArchitectedFlatScratch), Is(0),    Later;
    SystemSgprPrivateSegmentWavefrontOffset
                                 "system_sgpr_private_segment_wavefront_offset" at(RSRC2, 1), Some(ScratchSgprs),         Is(0),    Later;
    SystemSgprWorkgroupIdX       "system_sgpr_workgroup_id_x"       at(RSRC2 + 7, 1),       ALL,                          Is(1),    Later;
    SystemSgprWorkgroupIdY       "system_sgpr_workgroup_id_y"       at(RSRC2 + 8, 1),       ALL,                          Is(0),    Later;
    SystemSgprWorkgroupIdZ       "system_sgpr_workgroup_id_z"       at(RSRC2 + 9, 1),       ALL,                          Is(0),    Later;
    SystemSgprWorkgroupInfo      "system_sgpr_workgroup_info"       at(RSRC2 + 10, 1),      ALL,                          Is(0),    Later;
    SystemVgprWorkitemId         "system_vgpr_workitem_id"          at(RSRC2 + 11, 2),      ALL,                          Is(0),    Later;

    NextFreeVgpr                 "next_free_vgpr"                   Count,                  ALL,                          Required, Later;
    NextFreeSgpr                 "next_free_sgpr"                   Count,                  ALL,                          Required, Later;
    AccumOffset                  "accum_offset"                     Count,                  Some(UnifiedVgprFile),        Required, Later;
    ReserveVcc                   "reserve_vcc"                      Reserve,                ALL,                          Is(1),    Later;
    ReserveFlatScratch           "reserve_flat_scratch"             Reserve,                Some(FlatScratchSetup),       Is(1),    Later;
    ReserveXnackMask             "reserve_xnack_mask"               Reserve,                Some(XnackMaskField),         FromTarget(reserves_xnack_mask), Later;

    FloatRoundMode32             "float_round_mode_32"              at(RSRC1 + 12, 2),      ALL,                          Is(0),    Later;
    FloatRoundMode16And64        "float_round_mode_16_64"           at(RSRC1 + 14, 2),      ALL,                          Is(0),    Later;
    FloatDenormMode32            "float_denorm_mode_32"             at(RSRC1 + 16, 2),      ALL,                          Is(0),    Later;
    FloatDenormMode16And64       "float_denorm_mode_16_64"          at(RSRC1 + 18, 2),      ALL,                          Is(3),    Later;
    Dx10Clamp                    "dx10_clamp"                       at(RSRC1 + 21, 1),      Some(IeeeAndClampModes),      Is(1),    Later;
    RoundRobinScheduling         "round_robin_scheduling"           at(RSRC1 + 21, 1),      Some(RoundRobinMode),         Is(0),    Later;
    IeeeMode                     "ieee_mode"                        at(RSRC1 + 23, 1),      Some(IeeeAndClampModes),      Is(1),    Later;
    Fp16Overflow                 "fp16_overflow"                    at(RSRC1 + 26, 1),      Some(Fp16OverflowMode),       Is(0),    Later;
    WorkgroupProcessorMode       "workgroup_processor_mode"         at(RSRC1 + 29, 1),      Some(WorkgroupProcessors),    FromTarget(pairs_compute_units), Later;
    MemoryOrdered                "memory_ordered"                   at(RSRC1 + 30, 1),      Some(OrderingModes),          Is(1),    Later;
    ForwardProgress              "forward_progress"                 at(RSRC1 + 31, 1),      Some(OrderingModes),          Is(1),    Later;

    SharedVgprCount              "shared_vgpr_count"                at(RSRC3, 4),           Some(SharedVgprs),            Is(0),    Now;
    InstPrefSize                 "inst_pref_size"                   Growing(bits(RSRC3 + 4, 6), LargePrefetchSize, 8), Some(PrefetchSize), Is(0), Later;
    NamedBarrierCount            "named_barrier_count"              at(RSRC3 + 14, 3),      Some(NamedBarriers),          Is(0),    Later;
    TgSplit                      "tg_split"                         at(RSRC3 + 16, 1),      Some(ThreadgroupSplit),       FromTarget(splits_workgroups), Later;

    ExceptionFpIeeeInvalidOp     "exception_fp_ieee_invalid_op"     at(RSRC2 + 24, 1),      ALL,                          Is(0),    Later;
    ExceptionFpDenormSrc         "exception_fp_denorm_src"          at(RSRC2 + 25, 1),      ALL,                          Is(0),    Later;
    ExceptionFpIeeeDivZero       "exception_fp_ieee_div_zero"       at(RSRC2 + 26, 1),      ALL,                          Is(0),    Later;
    ExceptionFpIeeeOverflow      "exception_fp_ieee_overflow"       at(RSRC2 + 27, 1),      ALL,                          Is(0),    Later;
    ExceptionFpIeeeUnderflow     "exception_fp_ieee_underflow"      at(RSRC2 + 28, 1),      ALL,                          Is(0),    Later;
    ExceptionFpIeeeInexact       "exception_fp_ieee_inexact"        at(RSRC2 + 29, 1),      ALL,                          Is(0),    Later;
    ExceptionIntDivZero          "exception_int_div_zero"           at(RSRC2 + 30, 1),      ALL,                          Is(0),    Later;
}

fn is_wave32(target: &Target) -> bool {
    target.wave_size == WaveSize::Wave32
}

fn pairs_compute_units(target: &Target) -> bool {
    !target.cu_mode
}

fn splits_workgroups(target: &Target) -> bool {
    target.tg_split
}

impl Field {
    /// Every field, in the order in which a block is printed.
    pub fn all() -> impl Iterator<Item = Field> + Clone {
        FIELDS.iter().copied()
    }

    /// The field that a directive such as `.amdhsa_ieee_mode` sets.
    pub fn from_directive(directive: &[u8]) -> Option<Field> {
        Field::all().find(|field| field.directive().as_bytes() == directive)
    }

    /// Its directive, such as `.amdhsa_ieee_mode`.
    pub fn directive(self) -> &'static str {
        self.row().directive
    }

    /// Whether this GPU has it.
    pub fn exists_on(self, gpu: Gpu) -> bool {
        self.row().needs.is_none_or(|needed| gpu.has(needed))
    }

    /// Where it is in the descriptor, if it has a 32-bit word to itself.
    pub fn word_position(self) -> Option<usize> {
        match self.row().storage {
            Storage::At(bits) if bits.width == 32 => Some(bits.word() * 4),
            _ => None,
        }
    }

    fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub(super) fn bits(self, gpu: Gpu) -> Option<Bits> {
        match self.row().storage {
            Storage::Growing(bits, wider, width) if gpu.has(wider) => Some(Bits { width, ..bits }),
            Storage::At(bits) | Storage::Growing(bits, ..) => Some(bits),
            Storage::Count | Storage::Reserve => None,
        }
    }

    /// The largest value, unless that depends on other fields.
    pub(super) fn max(self, gpu: Gpu) -> Option<u32> {
        match self.row().storage {
            Storage::Reserve => Some(1),
            _ => self.bits(gpu).map(Bits::max),
        }
    }

    pub(super) fn default_value(self, target: &Target) -> Option<u32> {
        match self.row().unset {
            Unset::Is(value) => Some(value),
            Unset::FromTarget(test) => Some(test(target).into()),
            Unset::Required | Unset::Implied => None,
        }
    }

    pub(super) fn is_required(self) -> bool {
        matches!(self.row().unset, Unset::Required)
    }

    pub(super) fn can_wait(self) -> bool {
        self.row().known == Known::Later
    }
}

/// The value of `.amdhsa_inst_pref_size` that fetches as much as it can of `code_size` bytes.
pub fn prefetch_size(gpu: Gpu, code_size: u64) -> u32 {
    let line_size = if gpu.has(Capability::LongCacheLines) {
        128
    } else {
        64
    };
    let most = Field::InstPrefSize.max(gpu).unwrap_or_default();
    code_size.div_ceil(line_size).min(most.into()) as u32
}
