//! `wavesmith unbundle`

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use wavesmith_base::Diagnostic;
use wavesmith_obj::bundle::{Catalog, EntryId, Listed};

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
    let file = files::open(&arguments.input, &limits)?;
    let about_input = |error: Diagnostic| error.about(files::input_name(&arguments.input));
    let catalog = Catalog::read(file.storage(), &limits).map_err(about_input)?;
    if catalog.bundles().len() == 0 {
        let message = "this is no offload bundle, nor a host file with one in .hip_fatbin";
        return Err(about_input(Diagnostic::error("no-bundle", message)).into());
    }
    if let Some(target) = &arguments.target {
        catalog.find(target).map_err(about_input)?;
    }
    let chosen: Vec<Vec<&Listed>> = catalog
        .bundles()
        .map(|entries| choose(entries, &arguments))
        .collect();
    let mut reader = catalog.reader();
    let mut write =
        |entry: &Listed, path: &Path| files::write(path, &reader.read(entry).map_err(about_input)?);
    match (&arguments.output, &arguments.directory) {
        (Some(output), _) => write(only_one(&chosen.concat(), &arguments)?, output),
        (_, Some(directory)) => {
            let outputs = outputs_in(directory, &chosen)?;
            files::check_outputs(outputs.iter().map(|(_, path)| path))?;
            outputs.into_iter().try_for_each(|(entry, path)| {
                write(entry, &path)?;
                files::print([path.as_os_str().as_encoded_bytes(), b"\n"].concat())
            })
        }
        _ => {
            let ids = chosen
                .iter()
                .flatten()
                .map(|entry| format!("{}\n", entry.id));
            files::print(ids.collect::<String>())
        }
    }
}

fn choose<'a>(entries: &'a [Listed], arguments: &Arguments) -> Vec<&'a Listed> {
    match &arguments.target {
        Some(target) => Listed::choose(entries, target).into_iter().collect(),
        None => entries
            .iter()
            .filter(|entry| arguments.list || entry.size() != 0)
            .collect(),
    }
}

fn only_one<'a>(entries: &[&'a Listed], arguments: &Arguments) -> Outcome<&'a Listed> {
    match entries {
        [] => Err(Failure::input("all entries of the bundle are empty")),
        [entry] => Ok(entry),
        [first, ..] if arguments.target.is_some() => {
            warn(format_args!(
                "{} bundles have such an entry; this is the first, and --directory writes them all",
                entries.len()
            ));
            Ok(first)
        }
        _ => {
            let ids: BTreeSet<&str> = entries.iter().map(|entry| &*entry.id).collect();
            Err(Failure::usage(format!(
                "choose an entry with --target, or write all with --directory: {}",
                Vec::from_iter(ids).join(", ")
            )))
        }
    }
}

/// Makes the folder, and gives each entry with its own path in it.
fn outputs_in<'a>(
    directory: &Path,
    bundles: &[Vec<&'a Listed>],
) -> Outcome<Vec<(&'a Listed, PathBuf)>> {
    std::fs::create_dir_all(directory)
        .map_err(|cause| Failure::input(format!("cannot make {}: {cause}", directory.display())))?;
    let (mut outputs, mut taken) = (Vec::new(), HashSet::new());
    for (number, entries) in (1..).zip(bundles) {
        for &entry in entries {
            let mut stem = if bundles.len() > 1 {
                format!("{number}-{}", file_stem(entry))
            } else {
                file_stem(entry)
            };
            if !taken.insert(stem.clone()) {
                stem = format!("{stem}.{}", taken.len());
                taken.insert(stem.clone());
            }
            outputs.push((entry, directory.join(format!("{stem}.co"))));
        }
    }
    Ok(outputs)
}

/// An id comes from the file, so only its harmless characters get into a path.
fn file_stem(entry: &Listed) -> String {
    let identity = entry.identity();
    let name = identity
        .as_ref()
        .map(EntryId::target_id)
        .filter(|name| !name.is_empty())
        .unwrap_or(&entry.id);
    name.replace(
        |character: char| !character.is_ascii_alphanumeric() && !"+_".contains(character),
        "-",
    )
}
