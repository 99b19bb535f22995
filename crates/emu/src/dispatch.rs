//! A launch under way: its memory, and the threads that run its workgroups.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use wavesmith_base::Diagnostic;
use wavesmith_isa::Capability;
use wavesmith_obj::descriptor::{Field, InitialSgprs, max_lds_size};

use crate::abi::{PACKET_SIZE, QUEUE_SIZE};
use crate::arguments::Segment;
use crate::device::out_of_memory;
use crate::fault::Fault;
use crate::launch::{WaveId, bad_launch, volume};
use crate::memory::port::Private;
use crate::memory::space::Global;
use crate::watch::Watch;
use crate::worker::Worker;
use crate::{Argument, Kernel, Launch, Report};

/// The most scratch memory that any GPU gives a lane.
const LARGEST_SCRATCH: u64 = 1 << 21;

pub struct Dispatch<'a> {
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    pub cluster_size: Option<[u32; 3]>,
    /// The waves of a workgroup.
    pub waves: usize,
    pub lds_size: u32,
    pub scratch_size: u32,
    pub arguments_address: u64,
    pub packet_address: u64,
    pub initial_sgprs: Vec<InitialSgprs>,
    pub preloaded: Vec<u32>,
    /// The next cluster to start, and the first that has faulted.
    next: AtomicU64,
    first_failed: AtomicU64,
}

/// A fault with its place.
pub struct Stop {
    pub fault: Fault,
    pub wave: WaveId,
    pub address: u64,
}

impl<'a> Dispatch<'a> {
    pub fn prepare(
        kernel: &'a Kernel,
        launch: &'a Launch,
        arguments: &[Argument],
        global: &mut Global,
    ) -> Result<Self, Diagnostic> {
        let cluster_size = launch.check_grid(kernel)?;
        let Segment { bytes, lds_size } = Segment::new(kernel, launch, arguments)?;
        let (descriptor, gpu) = (&kernel.descriptor, kernel.target.gpu);
        let most = max_lds_size(gpu);
        if lds_size > most.into() {
            return Err(bad_launch(format!(
                "a workgroup needs {lds_size} bytes of LDS, but {} has {most}",
                gpu.name()
            )));
        }
        let stack = if has_dynamic_stack(kernel) {
            launch.stack
        } else {
            0
        };
        let scratch_size = u64::from(descriptor.scratch_size()) + u64::from(stack);
        if scratch_size > LARGEST_SCRATCH {
            return Err(bad_launch(format!(
                "a lane cannot have {scratch_size} bytes of scratch memory"
            )));
        }
        for (index, argument) in arguments.iter().enumerate().rev() {
            if let Argument::Buffer(buffer) = argument
                && let Some(region) = global
                    .before_mut(buffer.address())
                    .filter(|region| region.address == buffer.address())
            {
                region.name = format!("the buffer of {}", kernel.argument_name(index));
            }
        }
        let first_preloaded = descriptor
            .get(Field::UserSgprKernargPreloadOffset)
            .unwrap_or(0) as usize;
        let dwords = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&dword| u32::from_le_bytes(dword));
        let mut dispatch = Dispatch {
            kernel,
            launch,
            cluster_size,
            waves: volume(launch.group_size).div_ceil(kernel.target.wave_size.lanes().into())
                as usize,
            lds_size: lds_size as u32,
            scratch_size: scratch_size as u32,
            arguments_address: constant(
                global,
                &bytes,
                bytes.len() as u64,
                "the kernel arguments",
            )?,
            packet_address: 0,
            initial_sgprs: descriptor.initial_sgprs(),
            preloaded: dwords.skip(first_preloaded).take(128).collect(),
            next: AtomicU64::new(0),
            first_failed: AtomicU64::new(u64::MAX),
        };
        let packet = dispatch.packet_and_queue();
        dispatch.packet_address = constant(
            global,
            &packet,
            PACKET_SIZE + QUEUE_SIZE,
            "the dispatch packet",
        )?;
        Ok(dispatch)
    }

    pub fn release(self, global: &mut Global) {
        global.free(self.arguments_address);
        global.free(self.packet_address);
    }

    pub fn private(&self, fill: u32) -> Private {
        let lane_in_address = self.kernel.target.gpu.has(Capability::FlatScalarAddress);
        Private {
            scratch_size: self.scratch_size,
            fill,
            lane_in_address,
        }
    }

    pub fn step_limit(&self) -> u64 {
        let usual = if self.launch.strict {
            50_000_000
        } else {
            500_000_000
        };
        self.launch.step_limit.unwrap_or(usual)
    }

    /// Without clusters, each workgroup counts as one.
    pub fn clusters(&self) -> [u32; 3] {
        [0, 1, 2]
            .map(|axis| self.launch.groups[axis] / self.cluster_size.map_or(1, |size| size[axis]))
    }

    /// Whether an earlier cluster has faulted, which makes this one's outcome of no interest.
    pub fn is_abandoned(&self, cluster: u64) -> bool {
        self.first_failed.load(Ordering::Relaxed) < cluster
    }

    pub fn run(&self, global: &Global, trace: &mut dyn FnMut(&str)) -> Result<Report, Diagnostic> {
        let launch = self.launch;
        let mut watch = (launch.strict || launch.profile || !launch.trace.is_empty())
            .then(|| Watch::new(self, trace));
        let clusters = volume(self.clusters());
        let threads = match launch.threads {
            _ if watch.is_some() || clusters == 1 => 1,
            Some(threads) => threads.get(),
            None => thread::available_parallelism().map_or(1, NonZeroUsize::get),
        };
        let outcomes = thread::scope(|scope| {
            // If a thread cannot be started, the others do its share.
            let start = |_| {
                thread::Builder::new()
                    .spawn_scoped(scope, || self.work(global, None))
                    .ok()
            };
            let others: Vec<_> = (1..clusters.min(threads as u64)).map_while(start).collect();
            let mut outcomes = vec![self.work(global, watch.as_mut())];
            outcomes.extend(others.into_iter().map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }));
            outcomes
        });
        let instructions = outcomes.iter().flatten().sum();
        match outcomes
            .into_iter()
            .filter_map(Result::err)
            .min_by_key(|(cluster, _)| *cluster)
        {
            Some((_, stop)) => Err(self.explain(stop)),
            None => Ok(Report {
                instructions,
                profile: watch.and_then(Watch::into_profile),
            }),
        }
    }

    /// Takes clusters in order until none is left. Gives the count of instructions.
    fn work(&self, global: &Global, mut watch: Option<&mut Watch<'_>>) -> Result<u64, (u64, Stop)> {
        let mut worker = Worker::new(self, global);
        let (count, mut instructions) = (volume(self.clusters()), 0);
        loop {
            let cluster = self.next.fetch_add(1, Ordering::Relaxed);
            if cluster >= count || self.is_abandoned(cluster) {
                return Ok(instructions);
            }
            instructions += worker.run(cluster, watch.as_deref_mut()).map_err(|stop| {
                self.first_failed.fetch_min(cluster, Ordering::Relaxed);
                (cluster, stop)
            })?;
        }
    }

    fn explain(
        &self,
        Stop {
            fault: Fault(fault),
            wave,
            address,
        }: Stop,
    ) -> Diagnostic {
        let kernel = self.kernel;
        let listed = |address| match kernel.decode(address) {
            Some(instruction) => format!("{}: {instruction}", kernel.label(address)),
            None => kernel.label(address),
        };
        let mut diagnostic = Diagnostic::error(fault.code, fault.message);
        diagnostic = match kernel.source_of(address) {
            Some(location) => diagnostic.at(location),
            None => diagnostic.with_note(format!("at {}", listed(address))),
        };
        let lane = fault
            .lane
            .map_or(String::new(), |lane| format!(", lane {lane}"));
        diagnostic = diagnostic.with_note(format!("in {wave}{lane}"));
        for (address, how) in fault.related {
            diagnostic = match kernel.source_of(address) {
                Some(location) => diagnostic.with_note_at(location, format!("{how} here")),
                None => diagnostic.with_note(format!("{how} at {}", listed(address))),
            };
        }
        if self.launch.strict {
            diagnostic = diagnostic.with_note(format!("the seed was {}", self.launch.seed));
        }
        fault
            .help
            .into_iter()
            .fold(diagnostic, Diagnostic::with_help)
    }
}

fn has_dynamic_stack(kernel: &Kernel) -> bool {
    let stated = kernel
        .metadata
        .as_ref()
        .and_then(|metadata| metadata.uses_dynamic_stack);
    stated == Some(true) || kernel.descriptor.is_set(Field::UsesDynamicStack)
}

/// The address of a new read-only buffer that starts with `bytes`.
fn constant(global: &mut Global, bytes: &[u8], size: u64, name: &str) -> Result<u64, Diagnostic> {
    let region = global
        .allocate(size, name)
        .ok_or_else(|| out_of_memory(size))?;
    region.write(0, bytes);
    region.is_writable = false;
    Ok(region.address)
}
