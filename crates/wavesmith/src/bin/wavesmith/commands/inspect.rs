//! `wavesmith inspect`

use std::path::PathBuf;

use wavesmith::binary::Binary;

use crate::failure::{Failure, Outcome};
use crate::files;
use crate::limit_flags::LimitFlags;

#[derive(clap::Args)]
pub struct Arguments {
    /// An object, a code object, a bundle, or a host library with bundles inside
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Leave out the arguments: one row for each kernel
    #[arg(long, conflicts_with = "json")]
    brief: bool,
    /// Only the kernels with this text in their name
    #[arg(long, value_name = "TEXT")]
    kernel: Option<String>,
    #[command(flatten)]
    limits: LimitFlags,
}

pub fn run(arguments: Arguments) -> Outcome {
    let (name, limits) = (
        files::input_name(&arguments.file),
        arguments.limits.limits()?,
    );
    let file = files::open(&arguments.file, &limits)?;
    let mut inspection = Binary::open_stored(&name, file.storage(), &limits)?.inspect()?;
    if let Some(wanted) = &arguments.kernel {
        for file in &mut inspection.files {
            file.kernels.retain(|kernel| kernel.name.contains(wanted));
        }
        if inspection.files.iter().all(|file| file.kernels.is_empty()) {
            return Err(Failure::input(format!(
                "{name}: no kernel has `{wanted}` in its name"
            )));
        }
    }
    files::print(match (arguments.json, arguments.brief) {
        (true, _) => inspection.to_json() + "\n",
        (_, true) => format!("{inspection:#}"),
        _ => inspection.to_string(),
    })
}
