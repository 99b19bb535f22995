//! `wavesmith run`

mod data_file;
mod npy;
mod replay;
mod value;

use std::io::{self, BufWriter, Write};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use wavesmith::binary::Binary;
use wavesmith::emu::{Allowance, Device, Kernel, Launch, Module, WaveId};
use wavesmith::obj::{elf, link};
use wavesmith::{BuildOptions, Diagnostic};

use self::value::Named;
use crate::assembly_flags::AssemblyFlags;
use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly, an object, a code object, a bundle, a host library with bundles inside, or a launch file
    file: PathBuf,
    /// The kernel's arguments in order: in:FILE, out:FILE:BYTES, inout:FILE, u32:7, f32:1.5, ...
    ///
    /// A buffer is in:FILE, inout:FILE or out:FILE:SIZE, which starts zeroed. A file is raw bytes,
    /// or a NumPy array if its name ends in .npy; in:FILE.npz:NAME is one array of an archive.
    /// SIZE is a count of bytes, or a shape and a type such as 64x64xf32. A number is TYPE:VALUE
    /// with one of u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64; commas join several into one
    /// argument. bytes:FILE passes a file's contents by value, and lds:BYTES allocates LDS for a
    /// pointer into it. NAME=ARG passes an
    /// argument by its name in the kernel's metadata; the others fill the remaining places in order.
    #[arg(value_name = "ARG", value_parser = OsStringValueParser::new().try_map(Named::parse))]
    values: Vec<Named>,
    /// The kernel to run [default: the only one]
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// Workgroups in the grid [default: 1]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_sizes)]
    groups: Option<[u32; 3]>,
    /// Work-items in a workgroup [default: one wave]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_sizes)]
    group_size: Option<[u32; 3]>,
    /// Workgroups in a cluster [default: as the kernel's metadata says]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_sizes)]
    cluster_size: Option<[u32; 3]>,
    /// Let the workgroups wait for each other at the barrier of AMD's device library
    #[arg(long)]
    cooperative: bool,
    /// LDS beyond the kernel's fixed size [default: 0]
    #[arg(long, value_name = "BYTES")]
    lds: Option<u32>,
    /// Scratch memory for each lane of a kernel with a dynamic stack [default: 16384]
    #[arg(long, value_name = "BYTES")]
    stack: Option<u32>,
    /// Also stop at a use of what was never written, or a race in the LDS or in global memory
    #[arg(long)]
    strict: bool,
    /// Turn off the fault with this code, such as missing-wait; can be repeated
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = parse_allowance)]
    allow: Vec<Allowance>,
    /// Compute units, which limit the resident workgroups [default: the most for the GPU's kind]
    #[arg(long, value_name = "N")]
    compute_units: Option<NonZeroU32>,
    /// Decides the order of waves and of workgroups with --strict
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The most instructions for one workgroup [default: 500000000, or a tenth with --strict]
    #[arg(long, visible_alias = "max-steps", value_name = "N")]
    step_limit: Option<u64>,
    /// Print each instruction of a wave with its results [default: 0:0]; can be repeated
    #[arg(long, value_name = "X[,Y,Z][:WAVE]", num_args = 0..=1, require_equals = true,
        default_missing_value = "0", value_parser = parse_wave)]
    trace: Vec<WaveId>,
    /// The most bytes of trace [default: 67108864]
    #[arg(long, value_name = "BYTES")]
    trace_limit: Option<u64>,
    /// Print the instruction mix, and each line's executions, bank conflicts and coalescing
    #[arg(long)]
    profile: bool,
    /// How many threads run workgroups [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

pub fn run(arguments: Arguments) -> Outcome {
    let limits = arguments.assembly.limits.limits()?;
    let device = Device::new();
    let name = files::input_name(&arguments.file);
    let (kernel, launch, passed, outputs) = if replay::is_launch_file(&arguments.file) {
        if !arguments.values.is_empty() || arguments.kernel.is_some() {
            return Err(Failure::usage(
                "a launch file names its own kernel and arguments",
            ));
        }
        let (kernel, launch, passed) = replay::load(&arguments.file, &device, &limits)?;
        (kernel, launch, passed, Vec::new())
    } else {
        let kernel = load_kernel(&arguments, &device)?;
        let named = arguments
            .values
            .iter()
            .map(|named| (named.name.as_deref(), &named.value));
        let values = kernel.arrange(named).map_err(|cause| cause.about(&name))?;
        let (passed, outputs) = value::upload(&values, &device, &limits)?;
        let one_wave = Launch::new([1; 3], [kernel.target().wave_size.lanes(), 1, 1]);
        (kernel, one_wave, passed, outputs)
    };

    let mut trace = BufWriter::new(io::stdout().lock());
    let mut printed = Ok(());
    let outcome =
        device.launch_tracing(&kernel, &arguments.apply_to(launch), &passed, &mut |line| {
            if printed.is_ok() {
                printed = writeln!(trace, "{line}");
            }
        });
    let printed = printed.and_then(|()| trace.flush());
    drop(trace);
    let report = outcome.map_err(|fault| about(&name, fault))?;
    printed.map_err(|cause| files::write_failure("-".as_ref(), cause))?;
    value::save(&outputs, &device)?;
    report
        .profile
        .map_or(Ok(()), |profile| files::print(profile.to_string()))
}

impl Arguments {
    fn apply_to(&self, mut launch: Launch) -> Launch {
        launch.groups = self.groups.unwrap_or(launch.groups);
        launch.group_size = self.group_size.unwrap_or(launch.group_size);
        launch.cluster_size = self.cluster_size.or(launch.cluster_size);
        launch.cooperative |= self.cooperative;
        launch.lds = self.lds.unwrap_or(launch.lds);
        launch.stack = self.stack.unwrap_or(launch.stack);
        launch.strict = self.strict;
        launch.allow = self.allow.clone();
        launch.compute_units = self.compute_units;
        launch.trace_limit = self.trace_limit.unwrap_or(launch.trace_limit);
        launch.seed = self.seed;
        launch.step_limit = self.step_limit;
        launch.threads = self.jobs;
        launch.trace = self.trace.clone();
        launch.profile = self.profile;
        launch
    }

    fn kernel_in(&self, module: &Module) -> Result<Kernel, Diagnostic> {
        match &self.kernel {
            Some(name) => module.kernel(name),
            None => module.only_kernel(),
        }
    }
}

fn about(name: &str, diagnostic: Diagnostic) -> Diagnostic {
    match diagnostic.location {
        Some(_) => diagnostic,
        None => diagnostic.about(name),
    }
}

fn load_kernel(arguments: &Arguments, device: &Device) -> Outcome<Kernel> {
    let flags = &arguments.assembly;
    let (name, limits) = (files::input_name(&arguments.file), flags.limits.limits()?);
    let file = files::open(&arguments.file, &limits)?;
    if !Binary::is_binary(file.storage()) {
        let bytes = file.into_whole(&limits)?;
        let target = flags.target.target_for_source(&name, &bytes)?;
        let mut options = BuildOptions::new(target);
        options.name = name.clone();
        options.assembler = flags.options(&arguments.file, &bytes, target)?;
        options.assembler.address_table = true;
        let built = wavesmith::build_with(&*bytes, &options)?;
        files::note_inputs(&built.included_files);
        flags.warnings.report(built.warnings.clone())?;
        let module = device
            .load(&built.code_object)
            .map_err(|cause| cause.about(&name))?;
        let module = module.with_sources(move |address| built.source_of(address));
        return Ok(arguments
            .kernel_in(&module)
            .map_err(|cause| cause.about(name))?);
    }
    let binary = Binary::open_stored(&name, file.storage(), &limits)?;
    let chosen = binary.code_for(flags.target.target()?)?;
    if let Some([(first, _), (second, _)]) =
        chosen.array_windows().find(|[a, b]| a.0.gpu != b.0.gpu)
    {
        return Err(Failure::usage(format!(
            "{name} has code for {first} and for {second}; choose with -mcpu"
        )));
    }
    let mut found = Err(Diagnostic::error(
        "bad-file",
        "no code for this target is inside",
    ));
    for (_, code) in &chosen {
        let module = match elf::File::parse(code)?.kind() {
            elf::FileKind::CodeObject => device.load(code),
            _ => device
                .load(&link::link(&[link::Input::new(&name, code)], &Default::default())?.to_vec()),
        };
        found = module.and_then(|module| arguments.kernel_in(&module));
        if found.is_ok() {
            break;
        }
    }
    Ok(found.map_err(|cause| cause.about(name))?)
}

/// Up to three numbers with commas between; the others are `missing`.
fn parse_triple(text: &str, missing: u32) -> Result<[u32; 3], String> {
    let numbers: Result<Vec<u32>, _> = text.split(',').map(|part| part.trim().parse()).collect();
    let numbers = numbers.ok().filter(|numbers| numbers.len() <= 3);
    let numbers = numbers.ok_or("expected one to three numbers with commas between")?;
    Ok([0, 1, 2].map(|axis| *numbers.get(axis).unwrap_or(&missing)))
}

fn parse_sizes(text: &str) -> Result<[u32; 3], String> {
    let sizes = Some(parse_triple(text, 1)?).filter(|sizes| !sizes.contains(&0));
    Ok(sizes.ok_or("each size must be at least 1")?)
}

pub fn parse_allowance(code: &str) -> Result<Allowance, String> {
    code.parse().map_err(|cause: Diagnostic| cause.message)
}

fn parse_wave(text: &str) -> Result<WaveId, String> {
    let (group, wave) = text.split_once(':').unwrap_or((text, "0"));
    let wave = wave
        .parse()
        .map_err(|_| "expected a wave's number after the colon")?;
    Ok(WaveId {
        group: parse_triple(group, 0)?,
        wave,
    })
}
