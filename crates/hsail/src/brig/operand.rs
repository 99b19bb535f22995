//! The entries of `hsa_operand`.

use super::wire::{CodeOffset, DataOffset, Kinded, OperandOffset, Reader, Wire, kinds, records};
use crate::types::Type;
use crate::vocabulary::{
    Addressing, Alignment, ChannelOrder, ChannelType, Coordinates, Filter, Geometry, RegisterKind,
};

kinds! {
    /// An operand of an instruction or a directive.
    Operand {
        /// What the offset zero leads to.
        0x0000 Absent,
        0x3000 Address(address: Address),
        /// Padding in an aggregate constant.
        0x3001 Align(alignment: Alignment),
        /// Labels, functions or the arguments of a call.
        0x3002 Names(list: DataOffset),
        0x3003 Name(entry: CodeOffset),
        /// A number or a packed value, or an array of them.
        0x3004 Bytes(constant: Constant),
        0x3006 Image(image: Image),
        /// An aggregate, or an array of images or samplers.
        0x3007 Constants(constant: Constant),
        0x3008 Sampler(sampler: Sampler),
        0x3009 Vector(list: DataOffset),
        0x300a Register(register: Register),
        0x300b String(text: DataOffset),
        // The manual misprints this one as 0x3009c.
        0x300c Wavesize,
    }
}

records! {
    /// The sum of a variable's address, a register and a number, each of which is optional.
    Address {
        variable: CodeOffset,
        register: OperandOffset,
        offset: u64,
    }

    /// A type, with the value's bytes or with a list of operands.
    Constant {
        data_type: Type,
        contents: DataOffset,
    }

    /// The properties of an image. An extent that its geometry lacks is zero.
    Image {
        data_type: Type,
        geometry: Geometry,
        channel_order: ChannelOrder,
        channel_type: ChannelType,
        width: u64,
        height: u64,
        depth: u64,
        array: u64,
    }

    /// The properties of a sampler.
    Sampler {
        data_type: Type,
        coordinates: Coordinates,
        filter: Filter,
        addressing: Addressing,
    }

    /// `$s7` and the like.
    Register {
        kind: RegisterKind,
        number: u16,
    }
}

impl Image {
    /// Each extent with its name, in the order of [`Geometry::extents`].
    pub fn extents(&self) -> [(&'static str, u64); 4] {
        [
            ("width", self.width),
            ("height", self.height),
            ("depth", self.depth),
            ("array", self.array),
        ]
    }
}

impl Operand {
    /// Its type, if it is a constant.
    pub fn constant_type(&self) -> Option<Type> {
        match self {
            Operand::Bytes(constant) | Operand::Constants(constant) => Some(constant.data_type),
            Operand::Image(image) => Some(image.data_type),
            Operand::Sampler(sampler) => Some(sampler.data_type),
            _ => None,
        }
    }
}
