//! `clang-offload-bundler`. Archives, and host objects with device code in their sections, go to
//! the real one, if that is installed.

mod flags;

use std::path::Path;

use wavesmith_base::{Diagnostic, InputFile};
use wavesmith_obj::bundle::{self, Bundle, EntryId};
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
    let read = |path: &std::path::PathBuf| files::read_within(path, &job.options.limits);
    let inputs = job.inputs.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    if let Some(what) = beyond_us(&job, &inputs) {
        return invocation.hand_over(Failure::input(format!(
            "{what} is not supported without LLVM's clang-offload-bundler"
        )));
    }
    work(&job, &inputs)
}

fn beyond_us(job: &Job, inputs: &[InputFile]) -> Option<&'static str> {
    let is_host_object =
        |(id, input): (&EntryId, &InputFile)| id.is_host() && elf::File::has_magic(input);
    match (job.file_type.as_str(), job.action) {
        ("a", _) => Some("--type=a"),
        ("o", Action::Bundle) if job.targets.iter().zip(inputs).any(is_host_object) => {
            Some("adding entries to a host object")
        }
        ("o", Action::List | Action::Unbundle) if bundle::has_entry_sections(&inputs[0]) => {
            Some("reading entries from the sections of a host object")
        }
        _ => None,
    }
}

fn read_bundles<'a>(job: &Job, input: &'a [u8]) -> Result<Vec<Bundle<'a>>, Diagnostic> {
    let bundles = match job.options.text_comment {
        Some(comment) => {
            bundle::read_text(input, comment, &job.options.limits).map(|bundle| vec![bundle])
        }
        None => bundle::read(input, &job.options.limits),
    };
    bundles.map_err(|error| error.about(files::input_name(&job.inputs[0])))
}

fn list(job: &Job, inputs: &[InputFile]) -> Outcome {
    let bundles = read_bundles(job, &inputs[0])?;
    files::print(
        bundles
            .iter()
            .flat_map(Bundle::entries)
            .map(|entry| format!("{}\n", entry.id))
            .collect::<String>(),
    )
}

fn unbundle(job: &Job, inputs: &[InputFile]) -> Outcome {
    let bundles = read_bundles(job, &inputs[0])?;
    let find = |target: &EntryId| {
        let stand_in = || {
            target.with_kind(if target.kind() == "openmp" {
                "hip"
            } else {
                "openmp"
            })
        };
        bundle::find(&bundles, target).or_else(|error| match job.hip_openmp_compatible {
            true => bundle::find(&bundles, &stand_in()).map_err(|_| error),
            false => Err(error),
        })
    };
    let found: Vec<_> = job.targets.iter().map(find).collect();
    let found_none = found.iter().all(Result::is_err);
    // Nothing is written until every target is known to have its contents.
    let mut contents = Vec::new();
    for (target, entry) in job.targets.iter().zip(found) {
        contents.push(match entry {
            Ok(entry) => entry.data,
            Err(error) if !job.allow_missing => {
                return Err(error.about(files::input_name(&job.inputs[0])).into());
            }
            // A file that is no bundle is taken for the host's part.
            Err(_) if found_none && target.is_host() => &inputs[0],
            Err(_) => &[],
        });
    }
    files::check_outputs(&job.outputs)?;
    job.outputs
        .iter()
        .zip(contents)
        .try_for_each(|(output, data)| write(job, output, data))
}

fn pack(job: &Job, inputs: &[InputFile]) -> Outcome {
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
