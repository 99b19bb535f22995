//! The loads and stores of each kind of memory.

use wavesmith_isa::Operation::{self, *};

/// Each list is for 1 and 2 bytes, and then for 1 to 4 dwords.
pub(super) struct Instructions {
    pub loads: [Operation; 6],
    pub stores: [Operation; 6],
    /// For 1 and 2 bytes from the upper half of a register.
    pub high_stores: [Operation; 2],
    /// For integers, and for `f32`.
    pub atomic_adds: [Operation; 2],
}

impl Instructions {
    pub fn column(bytes: u32) -> usize {
        (if bytes < 4 { bytes - 1 } else { bytes / 4 + 1 }) as usize
    }
}

#[rustfmt::skip]
pub(super) const GLOBAL: Instructions = Instructions {
    loads: [GlobalLoadUbyte, GlobalLoadUshort, GlobalLoadDword, GlobalLoadDwordx2, GlobalLoadDwordx3, GlobalLoadDwordx4],
    stores: [GlobalStoreByte, GlobalStoreShort, GlobalStoreDword, GlobalStoreDwordx2, GlobalStoreDwordx3, GlobalStoreDwordx4],
    high_stores: [GlobalStoreByteD16Hi, GlobalStoreShortD16Hi],
    atomic_adds: [GlobalAtomicAdd, GlobalAtomicAddF32],
};

#[rustfmt::skip]
pub(super) const BUFFER: Instructions = Instructions {
    loads: [BufferLoadUbyte, BufferLoadUshort, BufferLoadDword, BufferLoadDwordx2, BufferLoadDwordx3, BufferLoadDwordx4],
    stores: [BufferStoreByte, BufferStoreShort, BufferStoreDword, BufferStoreDwordx2, BufferStoreDwordx3, BufferStoreDwordx4],
    high_stores: [BufferStoreByteD16Hi, BufferStoreShortD16Hi],
    atomic_adds: [BufferAtomicAdd, BufferAtomicAddF32],
};

pub(super) const LDS: Instructions = Instructions {
    loads: [
        DsReadU8, DsReadU16, DsReadB32, DsReadB64, DsReadB96, DsReadB128,
    ],
    stores: [
        DsWriteB8,
        DsWriteB16,
        DsWriteB32,
        DsWriteB64,
        DsWriteB96,
        DsWriteB128,
    ],
    high_stores: [DsWriteB8D16Hi, DsWriteB16D16Hi],
    atomic_adds: [DsAddU32, DsAddF32],
};

/// The transposing loads: the bits of an element, the instruction, and the dwords that a lane gets.
pub(super) const TRANSPOSING: [(u32, Operation, u32); 8] = [
    (16, DsReadB64TrB16, 2),
    (16, DsLoadTr16B128, 4),
    (8, DsReadB64TrB8, 2),
    (8, DsLoadTr8B64, 2),
    (6, DsReadB96TrB6, 3),
    (6, DsLoadTr6B96, 3),
    (4, DsReadB64TrB4, 2),
    (4, DsLoadTr4B64, 2),
];

const SCALAR_LOADS: [(Operation, u32); 4] = [
    (SLoadDwordx16, 16),
    (SLoadDwordx8, 8),
    (SLoadDwordx4, 4),
    (SLoadDwordx2, 2),
];

/// The widest scalar loads for `dwords` registers, each with its first register and its count.
pub(crate) fn scalar_pieces(
    dwords: u32,
    alignment_at: impl Fn(u32) -> u32,
) -> Vec<(Operation, u32, u32)> {
    let (mut pieces, mut first) = (Vec::new(), 0);
    while first < dwords {
        let fits = |&(_, count): &(Operation, u32)| {
            first + count <= dwords && alignment_at(first) >= count.min(4)
        };
        let (load, count) = SCALAR_LOADS
            .into_iter()
            .find(fits)
            .unwrap_or((SLoadDword, 1));
        pieces.push((load, first, count));
        first += count;
    }
    pieces
}
