//! How far an access is seen, by the memory model of LLVM's AMDGPUUsage.

use wavesmith_isa::{Encoding, Generation, Instruction, Modifier, Trait};
use wavesmith_obj::descriptor::{Descriptor, Field};

/// The waves that an access is coherent with. The device stands for the system too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Wave,
    Workgroup,
    Device,
}

impl Scope {
    /// What the cache bits of a load, a store or a cache instruction say. An atomic is always done
    /// where all can see it.
    pub fn of(instruction: &Instruction) -> Scope {
        use Generation::*;
        let has = |modifier| instruction.has(modifier);
        let (generation, is_store) = (instruction.gpu().generation(), instruction.is(Trait::Store));
        let (device, workgroup) = match generation {
            _ if instruction.encoding() == Encoding::Ds => (false, false),
            _ if instruction.is(Trait::Atomic) => (true, true),
            Gfx12 | Gfx125 => {
                let scope = instruction.modifier(Modifier::Scope).unwrap_or(0);
                (scope >= 2, scope >= 1)
            }
            _ if instruction.encoding() == Encoding::Smem => {
                (has(Modifier::Glc) || is_store, false)
            }
            Cdna3 => (has(Modifier::Sc1), has(Modifier::Sc0)),
            // Here an atomic store is an ordinary one.
            _ if is_store => (true, true),
            Gfx10 => (has(Modifier::Glc) && has(Modifier::Dlc), has(Modifier::Glc)),
            _ => (has(Modifier::Glc), false),
        };
        match (device, workgroup) {
            (true, _) => Scope::Device,
            (false, true) => Scope::Workgroup,
            (false, false) => Scope::Wave,
        }
    }
}

/// What the caches of a kernel's GPU do without being told.
#[derive(Clone, Copy, Debug)]
pub struct Caches {
    /// Whether a store that has finished has reached all workgroups, with no write-back.
    pub write_through: bool,
    /// Whether the waves of a workgroup have one cache, so that they need not invalidate.
    pub shared_in_group: bool,
    /// Whether they also see each other's stores in the order of issue, with no wait.
    pub ordered_in_group: bool,
    /// Whether an atomic store has the bits of an ordinary one.
    pub has_unmarked_stores: bool,
    /// Whether an atomic access of workgroup scope has.
    pub has_unmarked_group_scope: bool,
}

impl Caches {
    pub fn of(descriptor: &Descriptor) -> Caches {
        use Generation::*;
        let generation = descriptor.gpu().generation();
        let is_spread =
            descriptor.is_set(Field::TgSplit) || descriptor.is_set(Field::WorkgroupProcessorMode);
        let shared_in_group = !is_spread || generation == Gfx125;
        Caches {
            write_through: !matches!(generation, Cdna3 | Gfx125),
            shared_in_group,
            ordered_in_group: !is_spread && generation != Gfx125,
            has_unmarked_stores: matches!(generation, Gfx9 | Cdna2 | Gfx10 | Gfx11),
            has_unmarked_group_scope: shared_in_group && generation != Cdna3,
        }
    }
}
