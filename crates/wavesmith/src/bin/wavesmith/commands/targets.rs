//! `wavesmith targets`

use wavesmith_isa::{Capability, Gpu};

use crate::failure::{Failure, Outcome};
use crate::files;

#[derive(clap::Args)]
pub struct Arguments {
    /// List the capabilities of this GPU instead
    gpu: Option<String>,
}

pub fn run(arguments: Arguments) -> Outcome {
    match arguments.gpu {
        Some(id) => {
            let target: wavesmith::Target = id.parse().map_err(Failure::usage)?;
            let capabilities = Capability::all().filter(|&known| target.gpu.has(known));
            let lines = capabilities.map(|capability| format!("{}\n", capability.name()));
            files::print(lines.collect::<String>())
        }
        None => {
            let heading = row("GPU", "WAVE SIZES", "SETTINGS", "OTHER NAMES");
            files::print(heading + &Gpu::all().map(describe).collect::<String>())
        }
    }
}

fn describe(gpu: Gpu) -> String {
    let present = |choices: [(Capability, &str); 2]| {
        let present = choices.iter().filter(|choice| gpu.has(choice.0));
        present.map(|choice| choice.1).collect::<Vec<_>>().join(" ")
    };
    let wave_sizes = present([(Capability::Wave32, "32"), (Capability::Wave64, "64")]);
    let settings = match gpu.has(Capability::FixedTargetId) {
        true => String::new(),
        false => present([
            (Capability::Sramecc, "sramecc"),
            (Capability::Xnack, "xnack"),
        ]),
    };
    let other_names: Vec<_> = gpu.other_names().collect();
    row(gpu.name(), &wave_sizes, &settings, &other_names.join(" "))
}

fn row(name: &str, wave_sizes: &str, settings: &str, other_names: &str) -> String {
    let line = format!("{name:17}{wave_sizes:12}{settings:15}{other_names}");
    format!("{}\n", line.trim_end())
}
