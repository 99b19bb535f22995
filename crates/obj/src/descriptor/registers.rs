//! How many registers and how much LDS a kernel can ask for, and in what steps.

use wavesmith_isa::target::Setting;
use wavesmith_isa::{Capability, Gpu, Target, WaveSize};

pub(super) const SGPR_BLOCK_SIZE: u32 = 8;
pub(super) const ACCUM_BLOCK_SIZE: u32 = 4;

/// What every wave asks for on a GPU with [`Capability::FixedSgprCount`].
pub(super) const FIXED_SGPR_COUNT: u32 = 96;

/// The unit in which the descriptor counts vector registers.
pub(super) fn vgpr_block_size(gpu: Gpu, wave_size: WaveSize) -> u32 {
    let large = gpu.has(Capability::UnifiedVgprFile) || gpu.has(Capability::WideVgprNumbers);
    let for_wave64 = if large { 8 } else { 4 };
    match wave_size {
        WaveSize::Wave32 => for_wave64 * 2,
        WaveSize::Wave64 => for_wave64,
    }
}

/// How many SGPRs a launch can fill with pointers and preloaded arguments.
pub fn max_user_sgprs(gpu: Gpu) -> u32 {
    match gpu.has(Capability::ManyUserSgprs) {
        true => 32,
        false => 16,
    }
}

pub(super) fn reserves_xnack_mask(target: &Target) -> bool {
    matches!(target.xnack, Setting::Any | Setting::On)
}

/// The SGPRs that a wave needs beyond those it names, to hold VCC, the flat scratch address and
/// the XNACK mask. They lie in a fixed order, so one that is used also reserves those before it.
pub fn extra_sgprs(gpu: Gpu, vcc: bool, flat_scratch: bool, xnack: bool) -> u32 {
    let for_vcc = if vcc { 2 } else { 0 };
    if !gpu.has(Capability::AllocatedSgprs) {
        for_vcc
    } else if !gpu.has(Capability::XnackMaskField) {
        if flat_scratch { 4 } else { for_vcc }
    } else if flat_scratch || gpu.has(Capability::ArchitectedFlatScratch) {
        6
    } else if xnack {
        4
    } else {
        for_vcc
    }
}

/// The largest `.amdhsa_next_free_sgpr` beside `extra` special SGPRs, where there is a limit.
pub(super) fn max_named_sgprs(gpu: Gpu, extra: u32) -> Option<u32> {
    let limit = if gpu.has(Capability::FixedSgprCount) {
        FIXED_SGPR_COUNT - extra
    } else if gpu.has(Capability::LargeSgprFile) {
        102
    } else {
        104 - extra
    };
    gpu.has(Capability::AllocatedSgprs).then_some(limit)
}

/// The bytes of LDS that one workgroup can have.
pub fn max_lds_size(gpu: Gpu) -> u32 {
    let unusual = [
        (Capability::Lds32k, 32),
        (Capability::Lds160k, 160),
        (Capability::Lds320k, 320),
    ];
    let found = unusual.iter().find(|(capability, _)| gpu.has(*capability));
    found.map_or(64, |&(_, kibibytes)| kibibytes) * 1024
}
