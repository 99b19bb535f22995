//! The kernel descriptor: the 64 bytes that tell the GPU how to launch a kernel.
//!
//! [`Field`] has a value for each `.amdhsa_*` directive. A [`DescriptorBuilder`] takes such
//! values, checks them as LLVM does and encodes them; a [`Descriptor`] reads the result.
//!
//! ```
//! use wavesmith_isa::{Gpu, Target};
//! use wavesmith_obj::descriptor::{DescriptorBuilder, Field};
//!
//! let mut builder = DescriptorBuilder::new(Target::new(Gpu::from_name("gfx900").unwrap()));
//! builder.set(Field::NextFreeVgpr, 37)?;
//! builder.set(Field::NextFreeSgpr, 20)?;
//! assert_eq!(builder.build()?.vgpr_count(), 40);
//! # Ok::<(), wavesmith_obj::descriptor::DescriptorError>(())
//! ```

mod builder;
mod directives;
mod fields;
mod find;
mod launch;
mod occupancy;
mod registers;

use wavesmith_isa::{Capability, Gpu, WaveSize};

pub use builder::{DescriptorBuilder, DescriptorError};
pub use fields::{Field, prefetch_size};
pub use find::{FileKernel, kernels};
pub use launch::{InitialSgprs, SgprContent};
pub use occupancy::{Limit, Occupancy, Usage};
pub use registers::{extra_sgprs, max_lds_size, max_user_sgprs};

use fields::{Bits, SGPR_BLOCKS, VGPR_BLOCKS};

/// A kernel descriptor, together with the GPU that gives its bits their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    gpu: Gpu,
    bytes: [u8; Descriptor::SIZE],
}

impl Descriptor {
    /// Its size in bytes, which is also the alignment that it needs.
    pub const SIZE: usize = 64;

    /// Where it holds the 8-byte distance from itself to the kernel's code.
    pub const ENTRY_OFFSET_POSITION: usize = 16;

    /// The descriptor that `bytes` begins with, or `None` if there are too few.
    pub fn from_bytes(gpu: Gpu, bytes: &[u8]) -> Option<Descriptor> {
        bytes.first_chunk().map(|&bytes| Descriptor { gpu, bytes })
    }

    /// Its bytes.
    pub fn as_bytes(&self) -> &[u8; Descriptor::SIZE] {
        &self.bytes
    }

    /// The GPU that it is for.
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// The value of a field, or `None` if the GPU lacks it or it is not stored as it is written.
    /// For those there are [`vgpr_count`](Self::vgpr_count), [`sgpr_count`](Self::sgpr_count) and
    /// [`accum_offset`](Self::accum_offset).
    pub fn get(&self, field: Field) -> Option<u32> {
        let bits = field.bits(self.gpu).filter(|_| field.exists_on(self.gpu));
        bits.map(|bits| self.read(bits))
    }

    /// Whether the GPU has the field and it is not zero.
    pub fn is_set(&self, field: Field) -> bool {
        self.get(field).is_some_and(|value| value != 0)
    }

    /// Bytes of LDS for a workgroup, before any that a launch adds.
    pub fn lds_size(&self) -> u32 {
        self.get(Field::GroupSegmentFixedSize).unwrap_or(0)
    }

    /// Bytes of scratch memory for a work-item.
    pub fn scratch_size(&self) -> u32 {
        self.get(Field::PrivateSegmentFixedSize).unwrap_or(0)
    }

    /// Bytes of kernel arguments; 0 leaves the size open.
    pub fn kernarg_size(&self) -> u32 {
        self.get(Field::KernargSize).unwrap_or(0)
    }

    /// The distance from the descriptor to the kernel's code. It is 0 until the object is linked.
    pub fn entry_offset(&self) -> i64 {
        let bytes = std::array::from_fn(|index| self.bytes[Self::ENTRY_OFFSET_POSITION + index]);
        i64::from_le_bytes(bytes)
    }

    /// How many lanes the kernel's waves have.
    pub fn wave_size(&self) -> WaveSize {
        match self.is_set(Field::WavefrontSize32) {
            true => WaveSize::Wave32,
            false => WaveSize::Wave64,
        }
    }

    /// The vector registers that a lane may use: `.amdhsa_next_free_vgpr` rounded up to a block.
    /// Where there is an [`accum_offset`](Self::accum_offset), it includes the AGPRs.
    pub fn vgpr_count(&self) -> u32 {
        (self.read(VGPR_BLOCKS) + 1) * registers::vgpr_block_size(self.gpu, self.wave_size())
    }

    /// The scalar registers that a wave gets, with [`extra_sgprs`] and rounded up to a block.
    /// `None` where every wave gets them all.
    pub fn sgpr_count(&self) -> Option<u32> {
        let count = (self.read(SGPR_BLOCKS) + 1) * registers::SGPR_BLOCK_SIZE;
        self.gpu.has(Capability::AllocatedSgprs).then_some(count)
    }

    /// Where VGPRs end and AGPRs begin, on GPUs that allocate both as one range.
    pub fn accum_offset(&self) -> Option<u32> {
        let offset = (self.read(fields::ACCUM_BLOCKS) + 1) * registers::ACCUM_BLOCK_SIZE;
        Field::AccumOffset.exists_on(self.gpu).then_some(offset)
    }

    fn word(&self, bits: Bits) -> u32 {
        u32::from_le_bytes(self.bytes.as_chunks().0[bits.word()])
    }

    fn read(&self, bits: Bits) -> u32 {
        self.word(bits) >> bits.shift() & bits.max()
    }

    /// As in LLVM, a value that is too large runs over into the fields above it.
    fn write(&mut self, bits: Bits, value: u64) {
        let others = self.word(bits) & !(bits.max() << bits.shift());
        let word = others | (value as u32) << bits.shift();
        self.bytes.as_chunks_mut().0[bits.word()] = word.to_le_bytes();
    }
}
