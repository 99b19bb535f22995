//! Sets of the families of `isa/tables/families.txt`.

use wavesmith_isa::{Family, Target, WaveSize};

/// A bit for each family.
pub(crate) type Families = u32;

pub(crate) const GFX6: Families = 1 << 0;
pub(crate) const GFX7: Families = 1 << 1;
pub(crate) const GFX8: Families = 1 << 2;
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
/// A target belongs to this as well as to its GPU's family.
pub(crate) const GFX11_WAVE64: Families = 1 << 14;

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
pub(crate) const BEFORE_GFX12: Families = GCN | GFX10 | GFX11;
pub(crate) const EVERY_GPU: Families = GCN | GFX10_ON;

/// The families that `target` belongs to. A new one needs its rules before it is listed here.
pub(crate) fn of(target: &Target) -> Families {
    let family = match target.gpu.family() {
        Family::Gfx6 => GFX6,
        Family::Gfx7 => GFX7,
        Family::Gfx8 => GFX8,
        Family::Vega => VEGA,
        Family::Cdna1 => CDNA1,
        Family::Cdna2 => CDNA2,
        Family::Cdna3 => CDNA3,
        Family::Cdna4 => CDNA4,
        Family::Rdna1 => RDNA1,
        Family::Rdna2 => RDNA2,
        Family::Rdna3 => RDNA3,
        Family::Rdna35 => RDNA3_5,
        Family::Rdna4 => RDNA4,
        Family::Gfx125 => GFX125,
    };
    match target.wave_size {
        WaveSize::Wave64 if family & GFX11 != 0 => family | GFX11_WAVE64,
        _ => family,
    }
}
