//! `wavesmith bundle`

use std::path::PathBuf;

use wavesmith_obj::bundle::{self, Compression, EntryId, Options};

use crate::failure::Outcome;
use crate::files;
use crate::limit_flags::LimitFlags;

#[derive(clap::Args)]
pub struct Arguments {
    /// Code objects, one for each target; each names its own
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// The bundle to write
    #[arg(short, long)]
    output: PathBuf,
    /// Compress the bundle with zstd
    #[arg(long)]
    compress: bool,
    /// zstd's level [default: 3]
    #[arg(
        long,
        value_name = "LEVEL",
        requires = "compress",
        allow_negative_numbers = true
    )]
    compression_level: Option<i32>,
    /// Start each entry at a multiple of this [default: 4096]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1..))]
    bundle_align: Option<u32>,
    /// Leave out the empty host entry
    #[arg(long)]
    no_host: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

pub fn run(arguments: Arguments) -> Outcome {
    let mut options = Options::default();
    options.limits = arguments.limits.limits()?;
    options.alignment = arguments.bundle_align.unwrap_or(options.alignment);
    let mut compression = Compression::default();
    compression.level = arguments.compression_level.unwrap_or(compression.level);
    options.compression = arguments.compress.then_some(compression);

    let read = |path: &PathBuf| files::read_within(path, &options.limits);
    let files = arguments
        .inputs
        .iter()
        .map(read)
        .collect::<Result<Vec<_>, _>>()?;
    let mut entries = Vec::from_iter((!arguments.no_host).then(|| (EntryId::host(), &[][..])));
    for (path, bytes) in arguments.inputs.iter().zip(&files) {
        entries.push((
            EntryId::for_code_object(&files::input_name(path), bytes)?,
            bytes,
        ));
    }
    files::write(&arguments.output, &bundle::write(&entries, &options)?)
}
