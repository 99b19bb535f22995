//! `wavesmith gemm`

use std::io::Write;
use std::path::PathBuf;

use wavesmith::kernel::{Comments, Gemm, Options, Policy, Type};

use crate::failure::{Failure, Outcome, print_to_stderr};
use crate::files;
use crate::target_flags::TargetFlags;

#[derive(clap::Args)]
#[command(
    after_help = "The kernel computes D = alpha A B + beta C for any size. Its arguments \
    are A, B, C, D (packed by rows), u32 M, N, K, and f32 alpha, beta. The launch for the size \
    given here is printed as JSON."
)]
pub struct Arguments {
    /// The type of the matrices: f32, f16 or bf16
    #[arg(long = "type", value_name = "TYPE", default_value = "f32")]
    element: Type,
    /// The rows of A, C and D
    #[arg(short)]
    m: u32,
    /// The columns of B, C and D
    #[arg(short)]
    n: u32,
    /// The columns of A and the rows of B
    #[arg(short)]
    k: u32,
    /// A listing (.s, or - for standard output), an object (.o) or a code object (.co, .hsaco)
    /// [default: a listing named after the kernel and the GPU]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What a workgroup computes in a step [default: 128x128x16 for f32, else 128x128x32]
    #[arg(long, value_name = "MxNxK", value_parser = sizes::<3>)]
    tile: Option<[u32; 3]>,
    /// The waves of a workgroup [default: up to 256 lanes]
    #[arg(long, value_name = "MxN", value_parser = sizes::<2>)]
    waves: Option<[u32; 2]>,
    /// A is stored transposed, with K rows
    #[arg(long)]
    transpose_a: bool,
    /// B is stored transposed, with N rows
    #[arg(long)]
    transpose_b: bool,
    /// Multiply by FMA, even if the GPU has matrix instructions
    #[arg(long)]
    fma: bool,
    /// sequential, round-robin, random, cooperative or priority
    #[arg(long, value_name = "POLICY", default_value = "sequential")]
    scheduler: Policy,
    /// Where the random scheduler starts [default: $WAVESMITH_SEED, or 0]
    #[arg(long)]
    seed: Option<u64>,
    /// The kernel's name
    #[arg(long, default_value = "gemm")]
    name: String,
    #[command(flatten)]
    target: TargetFlags,
}

enum Format {
    Listing,
    Object,
    CodeObject,
}

fn sizes<const N: usize>(text: &str) -> Result<[u32; N], String> {
    let numbers: Option<Vec<u32>> = text
        .split(['x', 'X', ','])
        .map(|it| it.trim().parse().ok())
        .collect();
    let sizes = numbers.and_then(|numbers| numbers.try_into().ok());
    sizes.ok_or_else(|| format!("give {N} numbers with an x between them"))
}

impl Arguments {
    fn format(&self) -> Outcome<Format> {
        let Some(path) = self
            .output
            .as_ref()
            .filter(|path| !files::is_standard_stream(path))
        else {
            return Ok(Format::Listing);
        };
        match path
            .extension()
            .unwrap_or_default()
            .to_ascii_lowercase()
            .to_str()
        {
            Some("s") => Ok(Format::Listing),
            Some("o") => Ok(Format::Object),
            Some("co" | "hsaco") => Ok(Format::CodeObject),
            _ => Err(Failure::usage(format!(
                "{} must end in .s, .o, .co or .hsaco",
                path.display()
            ))),
        }
    }

    fn gemm(&self) -> Gemm {
        let mut gemm = Gemm::new(self.element);
        gemm.tile = self.tile.unwrap_or(gemm.tile);
        gemm.waves = self.waves;
        gemm.transpose_a = self.transpose_a;
        gemm.transpose_b = self.transpose_b;
        gemm.matrix_instructions = !self.fma;
        gemm.policy = self.scheduler;
        gemm.name.clone_from(&self.name);
        gemm
    }
}

pub fn run(arguments: Arguments) -> Outcome {
    let no_gpu = || Failure::usage("name the GPU, as in -mcpu=gfx942");
    let target = arguments.target.target()?.ok_or_else(no_gpu)?;
    let format = arguments.format()?;
    let mut options = Options::from_environment().map_err(Failure::usage)?;
    options.seed = arguments.seed.unwrap_or(options.seed);
    if !matches!(format, Format::Listing) {
        options.comments = Comments::None;
    }
    let kernel = arguments
        .gemm()
        .build_with(target, options)
        .map_err(Failure::usage)?;

    let Arguments {
        m, n, k, output, ..
    } = arguments;
    let description = kernel.description();
    let sizes = [("m", m.into()), ("n", n.into()), ("k", k.into())];
    let launch = serde_json::json!({
        "kernel": description.name,
        "groups": description.groups(&sizes).map_err(Failure::usage)?,
        "group_size": description.workgroup_size,
    });
    let output = output.unwrap_or_else(|| kernel.listing_file());
    match format {
        Format::Listing => files::write(&output, kernel.listing().as_bytes())?,
        Format::Object => files::write(&output, &kernel.object())?,
        Format::CodeObject => {
            let bytes = kernel.code_object()?;
            files::write_executable(&output, |file| file.write_all(&bytes))?;
        }
    }
    if files::is_standard_stream(&output) {
        print_to_stderr(format_args!("{launch}\n"));
        return Ok(());
    }
    files::print(format!("{launch}\n"))
}
