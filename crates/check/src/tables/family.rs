//! Sets of GPUs that have the same counters and hazards.

use wavesmith_isa::target::Setting;
use wavesmith_isa::{Capability, Generation, Target, WaveSize};

/// A bit for each family.
pub(crate) type Families = u32;

pub(crate) const GFX6: Families = 1 << 0;
pub(crate) const GFX7: Families = 1 << 1;
pub(crate) const GFX8: Families = 1 << 2;
/// gfx9 without matrix instructions.
pub(crate) const VEGA: Families = 1 << 3;
pub(crate) const CDNA1: Families = 1 << 4;
pub(crate) const CDNA2: Families = 1 << 5;
pub(crate) const CDNA3: Families = 1 << 6;
pub(crate) const CDNA4: Families = 1 << 7;
pub(crate) const RDNA1: Families = 1 << 8;
pub(crate) const RDNA2: Families = 1 << 9;
pub(crate) const RDNA3: Families = 1 << 10;
pub(crate) const RDNA3_5: Families = 1 << 11;
pub(crate) const RDNA4: Families = 1 << 12;
pub(crate) const GFX125: Families = 1 << 13;

// A target belongs to these as well as to its GPU's family.
/// gfx8 or gfx9 with `xnack+`.
pub(crate) const REPLAYS: Families = 1 << 14;
/// gfx8 or gfx9 with `xnack` left open.
pub(crate) const MAY_REPLAY: Families = 1 << 15;
pub(crate) const GFX11_WAVE64: Families = 1 << 16;

pub(crate) const UP_TO_GFX8: Families = GFX6 | GFX7 | GFX8;
pub(crate) const CDNA3_ON: Families = CDNA3 | CDNA4;
pub(crate) const CDNA2_ON: Families = CDNA2 | CDNA3_ON;
pub(crate) const CDNA: Families = CDNA1 | CDNA2_ON;
pub(crate) const GFX9: Families = VEGA | CDNA;
pub(crate) const GCN: Families = UP_TO_GFX8 | GFX9;
pub(crate) const GFX10: Families = RDNA1 | RDNA2;
pub(crate) const GFX11: Families = RDNA3 | RDNA3_5;
pub(crate) const GFX12: Families = RDNA4 | GFX125;
pub(crate) const GFX10_ON: Families = GFX10 | GFX11 | GFX12;
pub(crate) const EVERY_GPU: Families = GCN | GFX10_ON;

/// The families that `target` belongs to.
pub(crate) fn of(target: &Target) -> Families {
    let has = |capability| target.gpu.has(capability);
    let family = match target.gpu.generation() {
        Generation::Gfx6 => GFX6,
        Generation::Gfx7 => GFX7,
        Generation::Gfx8 => GFX8,
        Generation::Gfx9 if has(Capability::Agprs) => CDNA1,
        Generation::Gfx9 => VEGA,
        Generation::Cdna2 => CDNA2,
        Generation::Cdna3 if has(Capability::Cdna4Operations) => CDNA4,
        Generation::Cdna3 => CDNA3,
        Generation::Gfx10 if has(Capability::Rdna1Operations) => RDNA1,
        Generation::Gfx10 => RDNA2,
        Generation::Gfx11 if has(Capability::ScalarFloats) => RDNA3_5,
        Generation::Gfx11 => RDNA3,
        Generation::Gfx12 => RDNA4,
        _ => GFX125,
    };
    let mode = match (target.xnack, target.wave_size) {
        (Setting::On, _) if family & GCN != 0 => REPLAYS,
        (Setting::Any, _) if family & GCN != 0 => MAY_REPLAY,
        (_, WaveSize::Wave64) if family & GFX11 != 0 => GFX11_WAVE64,
        _ => 0,
    };
    family | mode
}

/// The most wait states that one `s_nop` gives.
pub(crate) fn longest_nop(families: Families) -> u8 {
    match families {
        _ if families & (GFX6 | GFX7) != 0 => 8,
        _ if families & GFX12 != 0 => 128,
        _ => 16,
    }
}
