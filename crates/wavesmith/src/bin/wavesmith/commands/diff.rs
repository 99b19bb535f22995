//! `wavesmith diff`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use wavesmith::binary::{Binary, DiffOptions, Difference};
use wavesmith_base::Limits;

use crate::failure::{Failure, Outcome};
use crate::files;
use crate::limit_flags::LimitFlags;

#[derive(clap::Args)]
#[command(
    after_help = "Prints nothing and exits with 0 if only the producer's name or the build id differs."
)]
pub struct Arguments {
    /// An object, a code object, a bundle, or a folder
    first: PathBuf,
    /// What to compare it with
    second: PathBuf,
    /// Compare only what is loaded of code objects, and so not the names of labels
    #[arg(long)]
    loaded_only: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

pub fn run(arguments: Arguments) -> Outcome {
    let (first, second) = (&arguments.first, &arguments.second);
    let mut rules = Rules {
        options: DiffOptions::default(),
        limits: arguments.limits.limits()?,
    };
    rules.options.loaded_only = arguments.loaded_only;
    match (first.is_dir(), second.is_dir()) {
        (true, true) => compare_folders(first, second, &rules),
        (false, false) => compare_files([first, second], &rules, Others::Refused),
        _ => Err(Failure::usage("name two files or two folders")),
    }
}

struct Rules {
    options: DiffOptions,
    limits: Limits,
}

/// What becomes of files that hold no GPU code.
#[derive(Clone, Copy, PartialEq)]
enum Others {
    Refused,
    ComparedAsBytes,
}

fn compare_files(paths: [&Path; 2], rules: &Rules, others: Others) -> Outcome {
    let Rules { options, limits } = rules;
    let [first_name, second_name] = paths.map(files::input_name);
    let first = files::open(paths[0], limits)?;
    let second = files::open(paths[1], limits)?;
    let binaries = (
        Binary::open_stored(&first_name, first.storage(), limits),
        Binary::open_stored(&second_name, second.storage(), limits),
    );
    let difference = match binaries {
        (Err(_), Err(_)) if others == Others::ComparedAsBytes => {
            let [first, second] = [first.into_whole(limits)?, second.into_whole(limits)?];
            Difference::in_bytes("the contents", &first, &second)
        }
        (first, second) => first?.diff(&second?, options)?,
    };
    difference.map_or(Ok(()), |difference| {
        report(&format!(
            "{first_name} and {second_name} differ in {difference}"
        ))
    })
}

/// Goes on after a difference, so that each file that differs is named.
fn compare_folders(first: &Path, second: &Path, rules: &Rules) -> Outcome {
    let mut names = BTreeSet::new();
    for folder in [first, second] {
        let unreadable =
            |cause| Failure::input(format!("cannot read {}: {cause}", folder.display()));
        for entry in folder.read_dir().map_err(unreadable)? {
            names.insert(entry.map_err(unreadable)?.file_name());
        }
    }
    let outcomes = names.iter().map(|name| {
        let [ours, theirs] = [first, second].map(|folder| folder.join(name));
        let only_in =
            |folder: &Path| report(&format!("only in {}: {}", folder.display(), name.display()));
        if !ours.exists() {
            only_in(second)
        } else if !theirs.exists() {
            only_in(first)
        } else if is_real_folder(&ours) && is_real_folder(&theirs) {
            compare_folders(&ours, &theirs, rules)
        } else {
            compare_files([&ours, &theirs], rules, Others::ComparedAsBytes)
        }
    });
    Failure::gather(outcomes).map(drop)
}

fn report(difference: &str) -> Outcome {
    files::print(format!("{difference}\n"))?;
    Err(Failure::silent(1))
}

/// A link to a folder is not followed, since it may lead in a circle.
fn is_real_folder(path: &Path) -> bool {
    path.is_dir() && !path.is_symlink()
}
