//! `wavesmith unbundle`

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use wavesmith_base::Diagnostic;
use wavesmith_obj::bundle::{self, Bundle, Entry, EntryId};

use crate::failure::{Failure, Outcome, warn};
use crate::files;
use crate::limit_flags::LimitFlags;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").required(true).args(["list", "output", "directory"]))]
pub struct Arguments {
    /// A bundle, several laid end to end, or a host program or library
    input: PathBuf,
    /// Print the id of each entry
    #[arg(long)]
    list: bool,
    /// Write one entry to this file
    #[arg(short, long)]
    output: Option<PathBuf>,
    /// Write the entries into this folder, named for their targets
    #[arg(short, long, value_name = "FOLDER")]
    directory: Option<PathBuf>,
    /// Take only what runs on this GPU: a target id such as gfx90a:xnack+, or an entry's whole id
    #[arg(long, visible_alias = "mcpu", value_parser = EntryId::from_id_or_gpu)]
    target: Option<EntryId>,
    #[command(flatten)]
    limits: LimitFlags,
}

pub fn run(arguments: Arguments) -> Outcome {
    let limits = arguments.limits.limits()?;
    let bytes = files::read_within(&arguments.input, &limits)?;
    let about_input = |error: Diagnostic| error.about(files::input_name(&arguments.input));
    let bundles = bundle::read(&bytes, &limits).map_err(about_input)?;
    if bundles.is_empty() {
        let error = Diagnostic::error(
            "no-bundle",
            "this is no offload bundle, nor a host file with one in .hip_fatbin",
        );
        return Err(about_input(error).into());
    }
    if let Some(target) = &arguments.target {
        bundle::find(&bundles, target).map_err(about_input)?;
    }
    let chosen: Vec<Vec<Entry>> = bundles
        .iter()
        .map(|bundle| choose(bundle, &arguments))
        .collect();
    match (&arguments.output, &arguments.directory) {
        (Some(output), _) => write_one(&chosen.concat(), arguments.target.is_some(), output),
        (_, Some(directory)) => write_all(&chosen, directory),
        _ => files::print(
            chosen
                .iter()
                .flatten()
                .map(|entry| format!("{}\n", entry.id))
                .collect::<String>(),
        ),
    }
}

fn choose<'a>(bundle: &'a Bundle, arguments: &Arguments) -> Vec<Entry<'a>> {
    match &arguments.target {
        Some(target) => bundle.find(target).into_iter().collect(),
        None => bundle
            .entries()
            .filter(|entry| arguments.list || !entry.data.is_empty())
            .collect(),
    }
}

fn write_one(entries: &[Entry], by_target: bool, output: &Path) -> Outcome {
    match entries {
        [] => Err(Failure::input("all entries of the bundle are empty")),
        [entry] => files::write(output, entry.data),
        [first, ..] if by_target => {
            warn(format_args!(
                "{} bundles have such an entry; this is the first, and --directory writes them all",
                entries.len()
            ));
            files::write(output, first.data)
        }
        _ => {
            let ids: Vec<&str> = entries.iter().map(|entry| entry.id).collect();
            Err(Failure::usage(format!(
                "choose an entry with --target, or write all with --directory: {}",
                ids.join(", ")
            )))
        }
    }
}

fn write_all(bundles: &[Vec<Entry>], directory: &Path) -> Outcome {
    std::fs::create_dir_all(directory)
        .map_err(|cause| Failure::input(format!("cannot make {}: {cause}", directory.display())))?;
    let mut taken = HashSet::new();
    for (number, entries) in (1..).zip(bundles) {
        for entry in entries {
            let mut stem = if bundles.len() > 1 {
                format!("{number}-{}", file_stem(entry))
            } else {
                file_stem(entry)
            };
            if !taken.insert(stem.clone()) {
                stem = format!("{stem}.{}", taken.len());
                taken.insert(stem.clone());
            }
            let path = directory.join(format!("{stem}.co"));
            files::write(&path, entry.data)?;
            files::print(format!("{}\n", path.display()))?;
        }
    }
    Ok(())
}

/// An id comes from the file, so only its harmless characters get into a path.
fn file_stem(entry: &Entry) -> String {
    let identity = entry.identity();
    let name = identity
        .as_ref()
        .map(EntryId::target_id)
        .filter(|name| !name.is_empty())
        .unwrap_or(entry.id);
    name.replace(
        |character: char| !character.is_ascii_alphanumeric() && !"+_".contains(character),
        "-",
    )
}
