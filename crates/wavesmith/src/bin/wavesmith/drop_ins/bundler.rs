//! `clang-offload-bundler`. Archives, and host objects with device code in their sections, go to
//! the real one, if that is installed.

mod flags;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use wavesmith_base::{Diagnostic, StoredFile};
use wavesmith_obj::bundle::{self, Catalog, EntryId};
use wavesmith_obj::elf;

use super::{Invocation, version_line};
use crate::failure::{Failure, Outcome, print_to_stderr, warn};
use crate::files;
use flags::{Action, Job};

const HELP: &str = "\
Usage: clang-offload-bundler --type=TYPE --targets=ID,... --input=FILE... --output=FILE...

  --type=TYPE              o, bc, gch, ast (binary); s, ll, i, ii, cui, hipi, d (text)
  --list                   Print the ids in the input
  --unbundle               Write an output for each target
  --allow-missing-bundles  Write an empty output for a target that has no entry
  --hip-openmp-compatible  Let HIP and OpenMP entries stand in for each other
  --bundle-align=BYTES     Start each entry at a multiple of this
  --compress               Compress the bundle with zstd
  --compression-level=N    zstd's level
  --verbose                Print the size of each output
  --limit=NAME=N           Raise a limit, such as file-size
";

pub fn run(invocation: &Invocation<'_>) -> Outcome {
    let job = Job::parse(&invocation.arguments()?)?;
    let work = match job.action {
        Action::Help => return files::print(HELP),
        Action::Version => return files::print(version_line("clang-offload-bundler")),
        Action::List => list,
        Action::Unbundle => unbundle,
        Action::Bundle => pack,
    };
    let open = |path: &PathBuf| files::open(path, &job.options.limits);
    let inputs = job.inputs.iter().map(open).collect::<Result<Vec<_>, _>>()?;
    if let Some(what) = beyond_us(&job, &inputs) {
        return invocation.hand_over(Failure::input(format!(
            "{what} is not supported without LLVM's clang-offload-bundler"
        )));
    }
    files::check_outputs(&job.outputs)?;
    work(&job, inputs)
}

fn beyond_us(job: &Job, inputs: &[StoredFile]) -> Option<&'static str> {
    let is_host_object = |(id, input): (&EntryId, &StoredFile)| {
        let start = input.storage().part(0..4).load();
        id.is_host() && start.is_ok_and(|start| elf::File::has_magic(&start))
    };
    match (job.file_type.as_str(), job.action) {
        ("a", _) => Some("--type=a"),
        ("o", Action::Bundle) if job.targets.iter().zip(inputs).any(is_host_object) => {
            Some("adding entries to a host object")
        }
        ("o", Action::List | Action::Unbundle)
            if bundle::has_entry_sections(inputs[0].storage()) =>
        {
            Some("reading entries from the sections of a host object")
        }
        _ => None,
    }
}

fn about_input(job: &Job) -> impl Fn(Diagnostic) -> Diagnostic {
    |error| error.about(files::input_name(&job.inputs[0]))
}

fn catalog_of<'a>(job: &Job, input: &'a StoredFile) -> Result<Catalog<'a>, Diagnostic> {
    let catalog = match job.options.text_comment {
        Some(comment) => Catalog::read_text(input.storage(), comment, &job.options.limits),
        None => Catalog::read(input.storage(), &job.options.limits),
    };
    catalog.map_err(about_input(job))
}

fn list(job: &Job, inputs: Vec<StoredFile>) -> Outcome {
    let catalog = catalog_of(job, &inputs[0])?;
    let ids = catalog.entries().map(|entry| format!("{}\n", entry.id));
    files::print(ids.collect::<String>())
}

fn unbundle(job: &Job, inputs: Vec<StoredFile>) -> Outcome {
    let catalog = catalog_of(job, &inputs[0])?;
    let find = |target: &EntryId| {
        let stand_in = || {
            target.with_kind(if target.kind() == "openmp" {
                "hip"
            } else {
                "openmp"
            })
        };
        catalog
            .find(target)
            .or_else(|error| match job.hip_openmp_compatible {
                true => catalog.find(&stand_in()).map_err(|_| error),
                false => Err(error),
            })
    };
    let found: Vec<_> = job.targets.iter().map(find).collect();
    let found_none = found.iter().all(Result::is_err);
    // Nothing is written until every target is known to have an entry.
    if let Some(Err(error)) = found.iter().find(|it| it.is_err() && !job.allow_missing) {
        return Err(about_input(job)(error.clone()).into());
    }
    let mut reader = catalog.reader();
    for ((target, entry), output) in job.targets.iter().zip(found).zip(&job.outputs) {
        let contents = match entry {
            Ok(entry) => reader.read(entry),
            // A file that is no bundle is taken for the host's part.
            Err(_) if found_none && target.is_host() => inputs[0].storage().load(),
            Err(_) => Ok(Cow::default()),
        };
        write(job, output, &contents.map_err(about_input(job))?)?;
    }
    Ok(())
}

fn pack(job: &Job, inputs: Vec<StoredFile>) -> Outcome {
    let whole = |input: StoredFile| input.into_whole(&job.options.limits);
    let inputs = inputs
        .into_iter()
        .map(whole)
        .collect::<Result<Vec<_>, _>>()?;
    let hosts = job.targets.iter().filter(|id| id.is_host()).count();
    let needs_host = job.targets.iter().any(|id| id.kind() == "openmp");
    if hosts > 1 || hosts == 0 && needs_host {
        return Err(Failure::input(format!(
            "expecting exactly one host target but got {hosts}"
        )));
    }
    for (id, spelling) in job.targets.iter().zip(&job.target_spellings) {
        if !id.is_host() && id.target_id().is_empty() && !spelling.ends_with('-') {
            warn(format_args!(
                "`{spelling}` names no known GPU after its triple of four parts, so it is stored as `{id}`"
            ));
        }
    }
    let entries: Vec<_> = job
        .targets
        .iter()
        .cloned()
        .zip(inputs.iter().map(|input| &input[..]))
        .collect();
    write(
        job,
        &job.outputs[0],
        &bundle::write(&entries, &job.options)?,
    )
}

fn write(job: &Job, output: &Path, data: &[u8]) -> Outcome {
    if job.verbose {
        print_to_stderr(format_args!("{}: {} bytes\n", output.display(), data.len()));
    }
    files::write(output, data)
}
