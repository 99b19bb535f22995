//! From the directives of an `.amdhsa_kernel` block to a descriptor, with LLVM's checks.

use std::fmt;

use wavesmith_isa::{Capability, Gpu, Target, WaveSize};

use super::fields::{ACCUM_BLOCKS, SGPR_BLOCKS, VGPR_BLOCKS};
use super::launch::USER_SGPRS;
use super::registers::{self, ACCUM_BLOCK_SIZE, FIXED_SGPR_COUNT, SGPR_BLOCK_SIZE};
use super::{Descriptor, Field};

/// Why settings make no descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DescriptorError {
    /// The field that is wrong or missing.
    pub field: Field,
    /// What is wrong with it.
    pub message: String,
}

impl fmt::Display for DescriptorError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for DescriptorError {}

#[cold]
fn refuse<T>(field: Field, fault: impl fmt::Display) -> Result<T, DescriptorError> {
    let message = format!("`{}` {fault}", field.directive());
    Err(DescriptorError { field, message })
}

/// Collects the settings of one kernel.
///
/// An assembler may [`defer`](Self::defer) a value until its symbols are defined. LLVM checks
/// only what it knows at the end of the block, so [`check`](Self::check) and
/// [`encode`](Self::encode) are separate steps; everyone else calls [`build`](Self::build).
#[derive(Clone, Debug)]
pub struct DescriptorBuilder {
    target: Target,
    /// In the order given. A deferred field has no value yet.
    given: Vec<(Field, Option<u64>)>,
}

impl DescriptorBuilder {
    /// A builder with the target's defaults.
    pub fn new(target: Target) -> Self {
        let given = Vec::new();
        DescriptorBuilder { target, given }
    }

    /// Gives a field its value.
    pub fn set(&mut self, field: Field, value: i64) -> Result<(), DescriptorError> {
        self.admit(field)?;
        // LLVM takes any count of named barriers that is not negative.
        if value < 0 || field != Field::NamedBarrierCount {
            self.check_range(field, value)?;
        }
        self.given.push((field, Some(value as u64)));
        Ok(())
    }

    /// Notes that the value of a field will come through [`settle`](Self::settle).
    pub fn defer(&mut self, field: Field) -> Result<(), DescriptorError> {
        self.admit(field)?;
        // LLVM compares the target id with 0 in place of a value that it does not know yet.
        let must_be_one =
            field == Field::ReserveXnackMask && registers::reserves_xnack_mask(&self.target);
        if !field.can_wait() || must_be_one {
            return refuse(
                field,
                "needs a value that is known here: define its symbols first",
            );
        }
        self.given.push((field, None));
        Ok(())
    }

    /// The deferred fields that have a bearing on the descriptor, in the order in which LLVM
    /// writes them, which decides the order of their symbols in an object.
    pub fn deferred(&self) -> Vec<Field> {
        let gpu = self.gpu();
        let counts_sgprs =
            gpu.has(Capability::AllocatedSgprs) && !gpu.has(Capability::FixedSgprCount);
        // Within a word, the counts follow the plain fields.
        let rank = |field| match field {
            Field::AccumOffset | Field::NamedBarrierCount => Some((ACCUM_BLOCKS.word(), 1)),
            Field::NextFreeVgpr => Some((VGPR_BLOCKS.word(), 1)),
            Field::NextFreeSgpr if counts_sgprs => Some((SGPR_BLOCKS.word(), 2)),
            Field::ReserveVcc if counts_sgprs => Some((SGPR_BLOCKS.word(), 3)),
            Field::ReserveFlatScratch if counts_sgprs => Some((SGPR_BLOCKS.word(), 4)),
            _ => field.bits(gpu).map(|bits| (bits.word(), 0)),
        };
        let waiting = self
            .given
            .iter()
            .filter(|(field, value)| value.is_none() && rank(*field).is_some());
        let mut fields: Vec<Field> = waiting.map(|&(field, _)| field).collect();
        fields.sort_by_key(|&field| rank(field));
        fields
    }

    /// Gives a deferred field its value, unchecked.
    pub fn settle(&mut self, field: Field, value: i64) {
        if let Some(entry) = self.given.iter_mut().find(|entry| entry.0 == field) {
            entry.1 = Some(value as u64);
        }
    }

    /// The descriptor, if the settings are complete and agree with each other.
    pub fn build(&self) -> Result<Descriptor, DescriptorError> {
        self.check()?;
        self.check_ranges()?;
        Ok(self.encode())
    }

    /// Checks that nothing is missing, and that the values known so far agree with each other.
    pub fn check(&self) -> Result<(), DescriptorError> {
        let required = |field: &Field| field.is_required() && field.exists_on(self.gpu());
        if let Some(field) = Field::all()
            .filter(required)
            .find(|&field| !self.has(field))
        {
            return refuse(field, format_args!("is missing: {} needs it", self.gpu()));
        }
        self.check_user_sgprs()?;
        self.check_preload()?;
        self.check_sgprs()?;
        self.check_vgprs()?;
        self.check_accum_offset()
    }

    fn check_ranges(&self) -> Result<(), DescriptorError> {
        let mut known = self
            .given
            .iter()
            .filter_map(|&(field, value)| Some((field, value?)));
        known.try_for_each(|(field, value)| self.check_range(field, value as i64))
    }

    /// The descriptor, unchecked. A value that is still deferred counts as 0.
    pub fn encode(&self) -> Descriptor {
        let gpu = self.gpu();
        let bytes = [0; Descriptor::SIZE];
        let mut descriptor = Descriptor { gpu, bytes };
        let defaults = Field::all()
            .filter(|field| field.exists_on(gpu))
            .map(|field| {
                let value = field.default_value(&self.target);
                (field, value.map(u64::from))
            });
        let user_sgprs = (Field::UserSgprCount, Some(self.user_sgpr_count()));
        let given = self.given.iter().copied();
        for (field, value) in defaults.chain(given).chain([user_sgprs]) {
            if let Some(bits) = field.bits(gpu) {
                descriptor.write(bits, value.unwrap_or(0));
            }
        }
        descriptor.write(VGPR_BLOCKS, self.vgpr_blocks().unwrap_or(0));
        descriptor.write(SGPR_BLOCKS, self.sgpr_blocks().unwrap_or(0));
        if let Some(offset) = self.value(Field::AccumOffset) {
            let blocks = offset as i64 / i64::from(ACCUM_BLOCK_SIZE) - 1;
            descriptor.write(ACCUM_BLOCKS, blocks as u64);
        }
        descriptor
    }

    fn gpu(&self) -> Gpu {
        self.target.gpu
    }

    fn has(&self, field: Field) -> bool {
        self.given.iter().any(|entry| entry.0 == field)
    }

    /// The given value, or else the default.
    fn value(&self, field: Field) -> Option<u64> {
        match self.given.iter().find(|entry| entry.0 == field) {
            Some(&(_, value)) => value,
            None => field.default_value(&self.target).map(u64::from),
        }
    }

    fn admit(&self, field: Field) -> Result<(), DescriptorError> {
        if self.has(field) {
            return refuse(field, "is given twice");
        }
        if !field.exists_on(self.gpu()) {
            let gpus = gpus_with(field);
            return refuse(
                field,
                format_args!("is not for {}, only for {gpus}", self.gpu()),
            );
        }
        Ok(())
    }

    fn check_range(&self, field: Field, value: i64) -> Result<(), DescriptorError> {
        if value < 0 {
            return refuse(field, format_args!("is {value}, but cannot be negative"));
        }
        let max = match field {
            Field::UserSgprKernargPreloadLength => Some(registers::max_user_sgprs(self.gpu())),
            _ => field.max(self.gpu()),
        };
        if let Some(max) = max.filter(|&max| value > max.into()) {
            return refuse(field, format_args!("is {value}, but can be at most {max}"));
        }
        let reserved = i64::from(registers::reserves_xnack_mask(&self.target));
        if field == Field::ReserveXnackMask && value != reserved {
            let rule = "the mask is reserved just when the target id allows xnack";
            return refuse(field, format_args!("must be {reserved} here: {rule}"));
        }
        Ok(())
    }

    fn enabled_user_sgprs(&self) -> u64 {
        let count = |&(field, _, size)| self.value(field).unwrap_or(0) * u64::from(size);
        USER_SGPRS.iter().map(count).sum()
    }

    fn user_sgpr_count(&self) -> u64 {
        let stated = self.value(Field::UserSgprCount);
        stated.unwrap_or_else(|| self.enabled_user_sgprs())
    }

    fn preload_length(&self) -> u64 {
        self.value(Field::UserSgprKernargPreloadLength).unwrap_or(0)
    }

    fn check_user_sgprs(&self) -> Result<(), DescriptorError> {
        let (count, enabled) = (self.user_sgpr_count(), self.enabled_user_sgprs());
        if count < enabled {
            let fault = format_args!("is {count}, but the enabled user SGPRs take {enabled}");
            return refuse(Field::UserSgprCount, fault);
        }
        self.check_range(Field::UserSgprCount, count as i64)
    }

    fn check_preload(&self) -> Result<(), DescriptorError> {
        let size = self.value(Field::KernargSize).unwrap_or(0);
        let offset = self.value(Field::UserSgprKernargPreloadOffset).unwrap_or(0);
        let end = (offset + self.preload_length()) * 4;
        if self.preload_length() != 0 && size != 0 && end > size {
            let fault = format_args!("reaches byte {end}, but the arguments end at byte {size}");
            return refuse(Field::UserSgprKernargPreloadLength, fault);
        }
        Ok(())
    }

    /// Preloaded arguments need their registers even if the code never names them.
    fn named_sgprs(&self) -> Option<u64> {
        let named = self.value(Field::NextFreeSgpr)?;
        Some(match self.preload_length() {
            0 => named,
            _ => named.max(self.user_sgpr_count()),
        })
    }

    fn extra_sgprs(&self) -> Option<u32> {
        let vcc = self.value(Field::ReserveVcc)? != 0;
        let flat_scratch = self.value(Field::ReserveFlatScratch)? != 0;
        let xnack = registers::reserves_xnack_mask(&self.target);
        Some(registers::extra_sgprs(self.gpu(), vcc, flat_scratch, xnack))
    }

    fn check_sgprs(&self) -> Result<(), DescriptorError> {
        // While the reserved registers are unknown, LLVM skips a limit that depends on them.
        let limit = |extra| registers::max_named_sgprs(self.gpu(), extra);
        let max = match self.extra_sgprs() {
            Some(extra) => limit(extra),
            None => limit(0).filter(|_| limit(0) == limit(2)),
        };
        match self.named_sgprs().zip(max) {
            Some((named, max)) if named > max.into() => {
                let fault = format_args!("is {named}, but {} allows {max} here", self.gpu());
                refuse(Field::NextFreeSgpr, fault)
            }
            _ => Ok(()),
        }
    }

    fn sgpr_blocks(&self) -> Option<u64> {
        let count = if !self.gpu().has(Capability::AllocatedSgprs) {
            0
        } else if self.gpu().has(Capability::FixedSgprCount) {
            FIXED_SGPR_COUNT.into()
        } else {
            self.named_sgprs()?.wrapping_add(self.extra_sgprs()?.into())
        };
        Some(blocks_less_one(count, SGPR_BLOCK_SIZE))
    }

    fn vgpr_block_size(&self) -> u32 {
        let wave_size = match self.value(Field::WavefrontSize32) {
            Some(1) => WaveSize::Wave32,
            _ => WaveSize::Wave64,
        };
        registers::vgpr_block_size(self.gpu(), wave_size)
    }

    fn vgpr_blocks(&self) -> Option<u64> {
        let count = self.value(Field::NextFreeVgpr)?;
        Some(blocks_less_one(count, self.vgpr_block_size()))
    }

    fn check_vgprs(&self) -> Result<(), DescriptorError> {
        let shared = self.value(Field::SharedVgprCount).unwrap_or(0);
        let says_wave32 = self.given.contains(&(Field::WavefrontSize32, Some(1)));
        if shared != 0 && says_wave32 {
            return refuse(Field::SharedVgprCount, "is only for wave64");
        }
        let Some((count, blocks)) = self.value(Field::NextFreeVgpr).zip(self.vgpr_blocks()) else {
            return Ok(());
        };
        let max_blocks = u64::from(VGPR_BLOCKS.max());
        if blocks > max_blocks {
            let max = (max_blocks + 1) * u64::from(self.vgpr_block_size());
            let fault = format_args!("is {}, but can be at most {max}", count as i64);
            return refuse(Field::NextFreeVgpr, fault);
        }
        if blocks + shared * 2 > max_blocks {
            let max = (max_blocks - blocks) / 2;
            let fault = format_args!("is {shared}, but {count} VGPRs leave room for {max}");
            return refuse(Field::SharedVgprCount, fault);
        }
        Ok(())
    }

    fn check_accum_offset(&self) -> Result<(), DescriptorError> {
        let Some(offset) = self.value(Field::AccumOffset) else {
            return Ok(());
        };
        let step = u64::from(ACCUM_BLOCK_SIZE);
        if !(step..=256).contains(&offset) || offset % step != 0 {
            let fault = format_args!("is {offset}, but must be a multiple of 4 from 4 to 256");
            return refuse(Field::AccumOffset, fault);
        }
        match self.value(Field::NextFreeVgpr) {
            Some(count) if offset > count.max(1).next_multiple_of(step) => {
                let fault = format_args!("is {offset}, but the kernel has only {count} VGPRs");
                refuse(Field::AccumOffset, fault)
            }
            _ => Ok(()),
        }
    }
}

fn blocks_less_one(count: u64, block_size: u32) -> u64 {
    ((count as i64).max(1) as u64).div_ceil(block_size.into()) - 1
}

/// The GPUs that have a field, with neighbours in the table joined into ranges.
fn gpus_with(field: Field) -> String {
    let gpus: Vec<Gpu> = Gpu::all().filter(|gpu| !gpu.is_generic()).collect();
    let runs = gpus.split(|&gpu| !field.exists_on(gpu));
    let names = runs.filter_map(|run| match run {
        [] => None,
        [only] => Some(only.to_string()),
        [first, second] => Some(format!("{first}, {second}")),
        [first, .., last] => Some(format!("{first} to {last}")),
    });
    names.collect::<Vec<_>>().join(", ")
}
