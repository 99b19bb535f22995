//! What the forms of many operations have in common: everything but opcode and name.

use crate::{Encoding, Field, ModifierSet, Words, flags};

flags! {
    /// Registers that an instruction uses without naming them.
    Implicit {
        /// The scalar condition code.
        SCC = 0,
        /// The vector condition code.
        VCC = 1,
        /// The mask of active lanes.
        EXEC = 2,
        /// `m0`.
        M0 = 3,
        /// The base of private memory.
        FLAT_SCRATCH = 4,
    }
}

flags! {
    /// The rules that hold between the operands and modifiers of a form.
    Checks {
        /// Only so many scalar sources and literals.
        CONSTANT_BUS = 0,
        /// The cache policy suits the kind of access.
        POLICY = 1,
        /// Channels and dimensions suit the image operation.
        IMAGE = 2,
        /// The lane pattern is one that 64-bit operations have.
        WIDE_DPP = 3,
        /// The matrix that is added is the result's own registers, or apart from them.
        ACCUMULATOR = 4,
        /// A scalar source of packed 32-bit maths is read through its low half alone.
        PACKED_SCALAR = 5,
        /// The sources of an export are enabled and, with `compr`, moved.
        EXPORT = 6,
        /// The part of the sparse index exists in this wave size.
        SPARSE_INDEX = 7,
    }
}

flags! {
    /// Oddities of LLVM 22 that change what it accepts, emits or prints.
    Quirks {
        /// Register halves are read without `+real-true16` too.
        HALVES_ALWAYS = 0,
        /// Two blanks are printed after the mnemonic.
        TWO_BLANKS = 1,
        /// In wide dual issue, only the first source's bank is checked; after `::`, as the second.
        SHIFTED_BANKS = 2,
        /// An atomic that returns into AGPRs loses its `sc1`.
        AGPRS_DROP_SC1 = 3,
        /// The third entry of `op_sel` is not stored, but the assembler wants it to equal the fourth.
        SELECTS_ACCUMULATOR = 4,
    }
}

/// A layout of bits with its operands and modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The family of the layout.
    pub encoding: Encoding,
    /// Its size without a literal or a list of coordinates.
    pub dwords: u8,
    /// Whether the mnemonic is printed with the encoding's suffix.
    pub suffixed: bool,
    /// Whether 16-bit operands are register halves, which takes `+real-true16`.
    pub halves: bool,
    /// For dual issue, whether it is the operation after `::`.
    pub second_of_pair: bool,
    /// The rules between operands.
    pub checks: Checks,
    /// Where LLVM departs from its own rules.
    pub quirks: Quirks,
    /// What it reads without naming it.
    pub reads: Implicit,
    /// What it writes without naming it.
    pub writes: Implicit,
    /// A bit for each `Trait`.
    pub traits: u64,
    /// Where its slots start and end in the list of all.
    pub slots: [u16; 2],
    /// Where its modifier slots start and end in the list of all.
    pub modifiers: [u16; 2],
    /// Where the opcode goes.
    pub opcode: Field,
    /// The fixed bits, and the defaults of the modifiers.
    pub initial: Words,
    /// The bits that no opcode, operand or modifier changes.
    pub fixed: Words,
    /// The modifiers that it takes.
    pub allowed: ModifierSet,
    /// The modifiers that must be written.
    pub required: ModifierSet,
}

/// A hash of a mnemonic that is the same in any letter case.
#[inline]
pub fn mnemonic_hash(name: &[u8]) -> u32 {
    const LOWER_CASE: u64 = 0x2020_2020_2020_2020;
    let mix = |hash: u64, chunk: [u8; 8]| {
        let word = u64::from_le_bytes(chunk) | LOWER_CASE;
        (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    let last = name.last_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 8];
        padded[..name.len()].copy_from_slice(name);
        padded
    });
    let (chunks, _) = name.as_chunks();
    let hash = chunks.iter().copied().fold(name.len() as u64, mix);
    (mix(hash, last) >> 40) as u32
}
