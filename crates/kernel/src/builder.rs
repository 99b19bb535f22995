//! The state of a kernel while it is built. Its methods are in the modules of their subjects.

use std::io::Write;
use std::sync::Arc;

use wavesmith_isa::{Operation, Target, WaveSize};

use crate::code::Code;
use crate::control::Block;
use crate::emit::Labels;
use crate::entry::Entry;
use crate::error::{Result, bail, check_name};
use crate::expr::Extras;
use crate::machine::Machine;
use crate::registers::{Allocation, Pools};
use crate::schedule::Recording;
use crate::{Description, Kernel, Observer, Options, Tags};

/// Builds one kernel.
///
/// First declare the kernel's shape and arguments. The first instruction or register ends that
/// part: the builder writes the prolog, and what follows is the body. Generated code may change
/// SCC, VCC and M0.
pub struct Builder {
    pub(crate) target: Target,
    pub(crate) machine: &'static Machine,
    pub(crate) extras: Extras,
    pub(crate) options: Options,
    pub(crate) description: Description,
    pub(crate) entry: Entry,
    pub(crate) pools: Arc<Pools>,
    pub(crate) allocations_made: u32,
    /// Deferred allocations, which the next label places.
    pub(crate) deferred: Vec<std::sync::Weak<Allocation>>,
    /// All the LDS from where the launch's own part begins.
    pub(crate) dynamic_lds: Option<Arc<Allocation>>,
    pub(crate) code: Code,
    pub(crate) live_listing: Option<Box<dyn Write + Send + Sync>>,
    pub(crate) labels: Labels,
    /// The operand of the last `s_set_vgpr_msb`.
    pub(crate) banks: u8,
    pub(crate) blocks: Vec<Block>,
    pub(crate) recording: Recording,
    pub(crate) observers: Vec<Box<dyn Observer>>,
    pub(crate) tags: Tags,
    pub(crate) random: fastrand::Rng,
}

impl Builder {
    /// Starts the kernel `name`, with the default options. Its wave size is the target's.
    pub fn new(name: &str, target: Target) -> Result<Builder> {
        Builder::with_options(name, target, Options::default())
    }

    /// Starts the kernel `name`, or `a` if that is empty.
    pub fn with_options(name: &str, target: Target, options: Options) -> Result<Builder> {
        let name = kernel_name(name)?;
        // LLVM lets a target name a wave size that its GPU lacks.
        let target = target.with_wave_size(target.wave_size)?;
        let has = |operation: Operation| operation.mnemonic(target.gpu).is_some();
        Ok(Builder {
            target,
            machine: Machine::of(target.gpu)?,
            extras: Extras {
                has_random: has(Operation::VPrngB32),
                rounds_to_bf16: has(Operation::VCvtPkBf16F32),
            },
            description: Description::new(name, target.wave_size.lanes()),
            entry: Entry::default(),
            pools: Arc::new(Pools::new(&target, &options)),
            allocations_made: 0,
            deferred: Vec::new(),
            dynamic_lds: None,
            code: Code::default(),
            live_listing: None,
            labels: Labels::default(),
            banks: 0,
            blocks: Vec::new(),
            recording: Recording::default(),
            observers: Vec::new(),
            tags: Tags::default(),
            random: fastrand::Rng::with_seed(options.seed),
            options,
        })
    }

    /// Starts a kernel that is launched like the one described, as when that was read from a file:
    /// it has the same name, wave size, grid, arguments, requirements and scratch sizes.
    pub fn from_description(
        stored: &Description,
        target: Target,
        options: Options,
    ) -> Result<Builder> {
        let wave_size = match stored.wave_size {
            32 => WaveSize::Wave32,
            64 => WaveSize::Wave64,
            lanes => bail!(Usage, "no wave has {lanes} lanes"),
        };
        let mut builder =
            Builder::with_options(&stored.name, target.with_wave_size(wave_size)?, options)?;
        let dimensions = stored.dimensions.clamp(1, 3) as usize;
        match &stored.workitems {
            Some(counts) => {
                builder.set_grid(&counts[..dimensions], &stored.workgroup_size[..dimensions])?
            }
            None => builder.set_workgroup_size(&stored.workgroup_size[..dimensions])?,
        }
        if let Some(size) = stored.cluster_size {
            builder.set_cluster_size(size)?;
        }
        for argument in &stored.arguments {
            builder.add_argument_at(argument.offset, argument.clone())?;
        }
        let own = &mut builder.description;
        own.dynamic_lds.clone_from(&stored.dynamic_lds);
        own.requirements.clone_from(&stored.requirements);
        own.scratch.clone_from(&stored.scratch);
        own.command.clone_from(&stored.command);
        own.graph.clone_from(&stored.graph);
        own.graph_dot.clone_from(&stored.graph_dot);
        Ok(builder)
    }

    /// Renames the kernel, and with it its labels.
    pub fn set_name(&mut self, name: &str) -> Result {
        self.description.name = kernel_name(name)?.to_owned();
        Ok(())
    }

    /// What the kernel is built for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The options that it was started with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The kernel's name, shape and arguments so far.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Lanes in a wave: 32 or 64.
    pub fn wave_size(&self) -> u32 {
        self.target.wave_size.lanes()
    }

    /// Whether the GPU has this instruction.
    pub fn has(&self, operation: Operation) -> bool {
        operation.mnemonic(self.target.gpu).is_some()
    }

    /// The registers and expressions that are known by number.
    pub fn tags(&mut self) -> &mut Tags {
        &mut self.tags
    }

    /// The next number of the kernel's random source, which the random scheduler draws on too.
    pub fn random(&mut self) -> u64 {
        self.random.u64(..)
    }

    /// Starts the random source again.
    pub fn reseed(&mut self, seed: u64) {
        self.random.seed(seed);
    }

    /// Ends the program, inserts the waits and nops that it needs, and lays it out.
    pub fn finish(mut self) -> Result<Kernel> {
        if let Some(block) = self.blocks.last() {
            bail!(Usage, "{block} has not been ended");
        }
        if self.recording.is_on() {
            bail!(Usage, "a stream has not been ended");
        }
        self.op(Operation::SEndpgm, &[])?;
        Kernel::new(self)
    }

    /// Of an operation on lane masks, the form for this wave size.
    pub(crate) fn for_wave<T>(&self, wave32: T, wave64: T) -> T {
        match self.target.wave_size {
            WaveSize::Wave32 => wave32,
            WaveSize::Wave64 => wave64,
        }
    }
}

fn kernel_name(given: &str) -> Result<&str> {
    let name = if given.is_empty() { "a" } else { given };
    check_name("a kernel", name).map(|()| name)
}
