//! How many of a kernel's waves fit on a SIMD at once, by the model that LLVM's compiler uses.

use std::fmt;

use wavesmith_isa::{Capability, Gpu, WaveSize};

use super::registers::{max_lds_size, vgpr_block_size};
use super::{Descriptor, Field};

/// What a kernel takes of the resources that waves share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The GPU.
    pub gpu: Gpu,
    /// Lanes in a wave.
    pub wave_size: WaveSize,
    /// Whether a workgroup may spread over a pair of compute units.
    pub workgroup_processor_mode: bool,
    /// Vector registers for a lane, with the AGPRs where both are one range.
    pub vgprs: u32,
    /// Scalar registers for a wave, with the special ones.
    pub sgprs: u32,
    /// Bytes of LDS for a workgroup.
    pub lds_size: u32,
    /// Work-items in a workgroup.
    pub workgroup_size: u32,
}

/// A resource that keeps more waves from fitting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Vector registers.
    Vgprs,
    /// Scalar registers.
    Sgprs,
    /// LDS.
    Lds,
    /// Only whole workgroups fit, and only as many as there are barriers.
    WorkgroupSize,
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Limit::Vgprs => "VGPRs",
            Limit::Sgprs => "SGPRs",
            Limit::Lds => "LDS",
            Limit::WorkgroupSize => "workgroup size",
        })
    }
}

/// How many waves a SIMD holds at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Waves of this kernel; 0 if it asks for more than there is.
    pub waves: u32,
    /// Waves of the smallest kernel.
    pub max_waves: u32,
    /// What is used up first, unless `waves` is `max_waves`.
    pub limit: Option<Limit>,
}

impl Descriptor {
    /// What the kernel takes when it runs in workgroups of `workgroup_size` work-items.
    pub fn usage(&self, workgroup_size: u32) -> Usage {
        Usage {
            gpu: self.gpu,
            wave_size: self.wave_size(),
            workgroup_processor_mode: self.is_set(Field::WorkgroupProcessorMode),
            vgprs: self.vgpr_count(),
            sgprs: self.sgpr_count().unwrap_or(0),
            lds_size: self.lds_size(),
            workgroup_size,
        }
    }
}

impl Usage {
    /// How many waves fit, and why no more do.
    pub fn occupancy(&self) -> Occupancy {
        let max_waves = self.wave_slots();
        let bounds = [
            (self.waves_by_vgprs(), Limit::Vgprs),
            (self.waves_by_sgprs(), Limit::Sgprs),
            (self.waves_in(self.workgroup_slots()), Limit::WorkgroupSize),
            (self.waves_in(self.workgroups_by_lds()), Limit::Lds),
        ];
        let tightest = bounds.into_iter().min_by_key(|&(waves, _)| waves);
        let tightest = tightest.filter(|&(waves, _)| waves < max_waves);
        Occupancy {
            waves: tightest.map_or(max_waves, |(waves, _)| waves),
            max_waves,
            limit: tightest.map(|(_, limit)| limit),
        }
    }

    fn wave_slots(&self) -> u32 {
        if self.gpu.has(Capability::UnifiedVgprFile) {
            8
        } else if self.gpu.has(Capability::SixteenWaveSlots) {
            16
        } else if self.gpu.has(Capability::Wave32) {
            20
        } else {
            10
        }
    }

    fn waves_by_vgprs(&self) -> u32 {
        let has = |capability| self.gpu.has(capability);
        let (file, step) = if !has(Capability::Wave32) {
            let block = vgpr_block_size(self.gpu, self.wave_size);
            (block * 64, block)
        } else if has(Capability::LargeVgprFile) {
            (768, 12)
        } else if has(Capability::SixteenWaveSlots) {
            (512, 8)
        } else {
            (512, 4)
        };
        // Half as many lanes make twice as many registers, which come in steps twice as large.
        let step_in_registers = match self.wave_size {
            WaveSize::Wave32 => step * 2,
            WaveSize::Wave64 => step,
        };
        file / step / self.vgprs.max(1).div_ceil(step_in_registers)
    }

    fn waves_by_sgprs(&self) -> u32 {
        if !self.gpu.has(Capability::AllocatedSgprs) {
            u32::MAX
        } else if self.gpu.has(Capability::LargeSgprFile) {
            800 / self.sgprs.max(1)
        } else {
            512 / self.sgprs.clamp(1, 102).next_multiple_of(8).min(102)
        }
    }

    /// The SIMDs over which a workgroup can spread.
    fn simds(&self) -> u32 {
        let half = self.gpu.has(Capability::WorkgroupProcessors) && !self.workgroup_processor_mode;
        if half { 2 } else { 4 }
    }

    fn compute_units(&self) -> u32 {
        if self.workgroup_processor_mode { 2 } else { 1 }
    }

    fn waves_in_workgroup(&self) -> u32 {
        self.workgroup_size.max(1).div_ceil(self.wave_size.lanes())
    }

    fn workgroup_slots(&self) -> u32 {
        let by_waves = self.wave_slots() * self.simds() / self.waves_in_workgroup();
        let barriers = 16 * self.compute_units();
        match self.waves_in_workgroup() {
            1 => by_waves,
            _ => by_waves.min(barriers),
        }
    }

    fn workgroups_by_lds(&self) -> u32 {
        let max = max_lds_size(self.gpu);
        match self.lds_size > max {
            true => 0,
            false => max * self.compute_units() / self.lds_size.max(1),
        }
    }

    fn waves_in(&self, workgroups: u32) -> u32 {
        workgroups
            .saturating_mul(self.waves_in_workgroup())
            .div_ceil(self.simds())
    }
}
