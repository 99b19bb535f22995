//! How the parts of a symbolic operand are packed into its number. Reading and printing share it.

use wavesmith_isa_layout::Shape;

use crate::names::Names;
use crate::tables::ShapeParts;
use crate::{Capability, Gpu, Trait};

/// The channels of an attribute.
pub(crate) const CHANNELS: &[u8; 4] = b"xyzw";
/// The values of `omod`.
pub(crate) const OUTPUT_MODIFIERS: [&str; 4] = ["mul:1", "mul:2", "mul:4", "div:2"];
/// The parts of `s_delay_alu`: name, values, shift and mask.
pub(crate) const DELAY_PARTS: [(&str, Names, u32, u32); 3] = [
    ("instid0", Names::DelayDependency, 0, 0xf),
    ("instskip", Names::DelaySkip, 4, 0x7),
    ("instid1", Names::DelayDependency, 7, 0xf),
];

/// The modes of `ds_swizzle_b32`.
pub(crate) mod swizzle {
    pub const LANE_MASK: u32 = 0x1f;
    pub const QUAD_PERM: u32 = 0x8000;
    pub const ROTATE: u32 = 0xc000;
    pub const FFT: u32 = 0xe000;
}

/// The register, its first bit and the number of bits.
pub(crate) fn split_hardware_register(bits: u32) -> [u32; 3] {
    [bits & 0x3f, bits >> 6 & 0x1f, (bits >> 11 & 0x1f) + 1]
}

pub(crate) fn join_hardware_register([register, offset, size]: [u32; 3]) -> u32 {
    register | offset << 6 | (size - 1) << 11
}

/// The operand of `s_sendmsg`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Message {
    pub id: u32,
    pub operation: u32,
    pub stream: u32,
}

impl Message {
    const GEOMETRY: u32 = 2;
    const GEOMETRY_DONE: u32 = 3;
    const SYSTEM: u32 = 15;

    pub fn highest_id(gpu: Gpu) -> u32 {
        if gpu.has(Capability::MessageOperations) {
            0xf
        } else {
            0xff
        }
    }

    pub fn split(bits: u32, gpu: Gpu) -> Message {
        let id = bits & Message::highest_id(gpu);
        match gpu.has(Capability::MessageOperations) {
            true => Message {
                id,
                operation: bits >> 4 & 7,
                stream: bits >> 8 & 3,
            },
            false => Message {
                id,
                ..Message::default()
            },
        }
    }

    pub fn join(self) -> u32 {
        self.id | self.operation << 4 | self.stream << 8
    }

    /// The operations from which this message needs one.
    pub fn operations(self, gpu: Gpu) -> Option<Names> {
        match self.id {
            Message::SYSTEM => Some(Names::SystemOperation),
            Message::GEOMETRY | Message::GEOMETRY_DONE
                if gpu.has(Capability::MessageOperations) =>
            {
                Some(Names::GeometryOperation)
            }
            _ => None,
        }
    }

    pub fn has_stream(self, gpu: Gpu) -> bool {
        self.operations(gpu) == Some(Names::GeometryOperation) && self.operation != 0
    }

    /// Whether its operation and stream are ones that its message has.
    pub fn is_meaningful(self, gpu: Gpu) -> bool {
        let has_operation = match self.operations(gpu) {
            Some(_) if self.id == Message::GEOMETRY && self.operation == 0 => false,
            Some(operations) => operations.name_of(self.operation, gpu).is_some(),
            None => self.operation == 0,
        };
        has_operation && (self.stream == 0 || self.has_stream(gpu))
    }
}

/// How a temporal hint was spelt.
#[derive(Clone, Copy)]
pub(crate) struct Hint {
    pub names: Names,
    pub bypasses: bool,
}

impl Hint {
    /// The hint that has another name in the system's scope.
    pub const BYPASS: i32 = 3;
    pub const DEVICE_SCOPE: i32 = 2;
    pub const SYSTEM_SCOPE: i32 = 3;

    /// The names that suit an instruction.
    pub fn names_for(shape: &Shape) -> Names {
        match (shape.is(Trait::Atomic), shape.is(Trait::Store)) {
            (true, _) => Names::AtomicHint,
            (false, true) => Names::StoreHint,
            (false, false) => Names::LoadHint,
        }
    }
}
