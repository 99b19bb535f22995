//! From a descriptor back to directives that give the same bytes.

use wavesmith_isa::Target;

use super::fields::{ACCUM_BLOCKS, SGPR_BLOCKS, VGPR_BLOCKS};
use super::registers::{self, SGPR_BLOCK_SIZE};
use super::{Descriptor, DescriptorBuilder, Field};
use crate::metadata::Kernel;

impl Descriptor {
    /// The directives of an `.amdhsa_kernel` block that assembles to this descriptor for
    /// `target`, or `None` if it has bits that no directive sets.
    ///
    /// A descriptor rounds its register counts; the kernel's `metadata` gives exact ones, which
    /// are used where they round to the same.
    pub fn directives(
        &self,
        target: Target,
        metadata: Option<&Kernel>,
    ) -> Option<Vec<(Field, u32)>> {
        let stated_vgprs = metadata.map(|kernel| kernel.vgpr_count);
        let stated_sgprs = metadata.map(|kernel| kernel.sgpr_count);
        let vgpr_counts = stated_vgprs.into_iter().chain([self.vgpr_count()]);
        // The fewer registers are reserved, the lower the count of blocks can go.
        for reserve in [true, false] {
            for sgprs in self.sgpr_candidates(&target, reserve, stated_sgprs) {
                let mut blocks = vgpr_counts
                    .clone()
                    .map(|vgprs| self.block(vgprs, sgprs, reserve));
                if let Some(block) = blocks.find(|block| self.results_from(target, block)) {
                    return Some(block);
                }
            }
        }
        None
    }

    /// This descriptor without the bits that its GPU reserves. Compilers before LLVM 22 set some.
    pub fn without_reserved_bits(&self) -> Descriptor {
        let gpu = self.gpu;
        let fields = Field::all().filter(|field| field.exists_on(gpu));
        let sgprs = self.sgpr_count().map(|_| SGPR_BLOCKS);
        let accum_offset = self.accum_offset().map(|_| ACCUM_BLOCKS);
        let counts = [Some(VGPR_BLOCKS), sgprs, accum_offset];
        let mut cleared = Descriptor {
            gpu,
            bytes: [0; Self::SIZE],
        };
        cleared.bytes[Self::ENTRY_OFFSET_POSITION..][..8]
            .copy_from_slice(&self.entry_offset().to_le_bytes());
        for bits in fields.map(|field| field.bits(gpu)).chain(counts).flatten() {
            cleared.write(bits, self.read(bits).into());
        }
        cleared
    }

    fn sgpr_candidates(&self, target: &Target, reserve: bool, stated: Option<u32>) -> Vec<u32> {
        let flat_scratch = reserve || !Field::ReserveFlatScratch.exists_on(self.gpu);
        let xnack = registers::reserves_xnack_mask(target);
        let extra = registers::extra_sgprs(self.gpu, reserve, flat_scratch, xnack);
        let Some(allocated) = self.sgpr_count() else {
            return vec![stated.unwrap_or(0)];
        };
        // Compilers count the reserved registers in the metadata; hand-written kernels do not.
        let stated = stated
            .into_iter()
            .flat_map(|count| [count, count.saturating_sub(extra)]);
        let block = (0..SGPR_BLOCK_SIZE).map(|unused| allocated.saturating_sub(extra + unused));
        stated.chain(block).collect()
    }

    fn block(&self, vgprs: u32, sgprs: u32, reserve: bool) -> Vec<(Field, u32)> {
        let value = |field| match field {
            Field::NextFreeVgpr => Some(vgprs),
            Field::NextFreeSgpr => Some(sgprs),
            Field::AccumOffset => self.accum_offset(),
            Field::ReserveVcc | Field::ReserveFlatScratch => (!reserve).then_some(0),
            // LLVM refuses shared VGPRs beside this directive, but not beside its default.
            Field::WavefrontSize32 if self.is_set(field) && self.is_set(Field::SharedVgprCount) => {
                None
            }
            _ => self.get(field),
        };
        let fields = Field::all().filter(|field| field.exists_on(self.gpu));
        fields
            .filter_map(|field| Some((field, value(field)?)))
            .collect()
    }

    fn results_from(&self, target: Target, block: &[(Field, u32)]) -> bool {
        let mut builder = DescriptorBuilder::new(target);
        let set = |&(field, value): &(Field, u32)| builder.set(field, value.into());
        let built = block
            .iter()
            .try_for_each(set)
            .and_then(|()| builder.build());
        let mut wanted = *self;
        wanted.bytes[Self::ENTRY_OFFSET_POSITION..][..8].fill(0);
        built == Ok(wanted)
    }
}
