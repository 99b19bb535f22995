//! The facts about each GPU generation that only the builder needs.

use std::ops::RangeInclusive;

use wavesmith_isa::{Generation, Gpu};

use crate::error::{Result, bail};

pub(crate) struct Machine {
    /// What the offset field of a global access holds.
    pub global_offsets: RangeInclusive<i64>,
    /// Whether the 32 bits that a lane adds to a scalar base address have a sign.
    pub signed_lane_offsets: bool,
    /// What the offset field of a buffer access holds.
    pub buffer_offsets: RangeInclusive<i64>,
    /// Whether a buffer load can put its data into the LDS.
    pub buffer_loads_to_lds: bool,
    /// Whether workgroups can form clusters.
    pub clusters: bool,
    /// Whether a kernel first lets XNACK replay several groups of accesses, as clang's do.
    pub sets_replay_mode: bool,
    /// The instruction prefetcher reads past the end of the code, so it is aligned to this power
    /// of two and followed by this many dwords, each with this value.
    pub padding: Option<(u32, u32, u32)>,
}

pub(crate) const LDS_OFFSETS: RangeInclusive<i64> = 0..=0xffff;
pub(crate) const SCALAR_OFFSETS: RangeInclusive<i64> = 0..=0xf_ffff;
pub(crate) const MAX_WORKGROUP_SIZE: u32 = 1024;
/// The VGPRs that an instruction can name without `s_set_vgpr_msb`.
pub(crate) const BANK_SIZE: u32 = 256;
const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;

const GFX9: Machine = Machine {
    global_offsets: -0x1000..=0xfff,
    signed_lane_offsets: false,
    buffer_offsets: 0..=0xfff,
    buffer_loads_to_lds: true,
    clusters: false,
    sets_replay_mode: false,
    padding: None,
};

const CDNA: Machine = Machine {
    padding: Some((6, 256, S_NOP)),
    ..GFX9
};

const GFX10: Machine = Machine {
    global_offsets: -0x800..=0x7ff,
    padding: Some((6, 48, S_CODE_END)),
    ..GFX9
};

const GFX11: Machine = Machine {
    buffer_loads_to_lds: false,
    padding: Some((7, 96, S_CODE_END)),
    ..GFX9
};

const GFX12: Machine = Machine {
    global_offsets: -0x80_0000..=0x7f_ffff,
    buffer_offsets: 0..=0x7f_ffff,
    ..GFX11
};

const GFX125: Machine = Machine {
    signed_lane_offsets: true,
    clusters: true,
    sets_replay_mode: true,
    ..GFX12
};

impl Machine {
    pub fn of(gpu: Gpu) -> Result<&'static Machine> {
        Ok(match gpu.generation() {
            Generation::Gfx9 => &GFX9,
            Generation::Cdna2 | Generation::Cdna3 => &CDNA,
            Generation::Gfx10 => &GFX10,
            Generation::Gfx11 => &GFX11,
            Generation::Gfx12 => &GFX12,
            Generation::Gfx125 => &GFX125,
            _ => bail!(
                Unsupported,
                "kernels can be built for gfx900 and later, not for {gpu}"
            ),
        })
    }
}
