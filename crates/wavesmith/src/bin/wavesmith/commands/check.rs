//! `wavesmith check`

mod baseline;
mod fingerprint;
mod folders;
mod printing;
mod sarif;
mod uri;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use wavesmith::Diagnostics;
use wavesmith::binary::Binary;
use wavesmith::check::{self, Finding, Options, Repair};

use self::baseline::{Baseline, Recording};
use self::fingerprint::Fingerprint;
use crate::assembly_flags::AssemblyFlags;
use crate::failure::{Failure, Outcome, print_to_stderr};
use crate::files::{self, Editable};
use crate::{heap, workers};

/// How many findings of one kind are spelt out for a file.
const SHOWN_OF_A_KIND: Option<NonZeroUsize> = NonZeroUsize::new(10);

#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly files, objects, code objects, bundles, host libraries or folders; - is standard input
    #[arg(required_unless_present = "explain")]
    inputs: Vec<PathBuf>,
    /// Insert the missing waits and nops into the source; from standard input, print the result
    #[arg(long)]
    fix: bool,
    /// Also report, and repair, what compilers pad only out of caution
    #[arg(long, conflicts_with = "no_warnings")]
    pedantic: bool,
    /// Print what a code means, with a wrong and a right example
    #[arg(long, value_name = "CODE", exclusive = true)]
    explain: Option<String>,
    /// Also list waits and nops that are stronger than needed
    #[arg(long, conflicts_with = "no_warnings")]
    advise: bool,
    /// Neither report nor repair these codes; `hazard` stands for every hazard-* code
    #[arg(long, value_name = "CODES", value_delimiter = ',', value_parser = wavesmith::allowed_code)]
    allow: Vec<String>,
    /// Spell out every finding, not the first ten of each kind
    #[arg(long)]
    all: bool,
    /// How to print findings; json and sarif have all of them, and go to standard output
    #[arg(long, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Leave out the findings that this file lists, so that only new ones fail
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record the findings of these inputs in this file, for --baseline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "format", "json"])]
    write_baseline: Option<PathBuf>,
    /// How many files to check at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

/// What came of one input.
struct Checked<'a> {
    path: &'a Path,
    findings: Vec<Found>,
    /// If not, its findings say why, and no baseline may hide them.
    is_complete: bool,
}

struct Found {
    finding: Finding,
    /// It is taken only if a baseline or SARIF needs it.
    fingerprint: Fingerprint,
    /// Its column in characters, as SARIF counts.
    column: u32,
}

impl Arguments {
    fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    /// Whether each finding is to be known by more than its place.
    fn needs_fingerprints(&self) -> bool {
        self.format() == Format::Sarif || self.baseline.is_some() || self.write_baseline.is_some()
    }
}

fn explain(code: &str) -> Outcome {
    let explanation = check::explain(code).ok_or_else(|| {
        let known = check::codes().join(", ");
        Failure::usage(format!("{code:?} is none of the checker's codes: {known}"))
    })?;
    files::print(explanation.to_string())
}

pub fn run(arguments: Arguments) -> Outcome {
    if let Some(code) = &arguments.explain {
        return explain(code);
    }
    let reads_stdin = arguments
        .inputs
        .iter()
        .any(|path| files::is_standard_stream(path));
    if arguments.fix && arguments.format() != Format::Text && reads_stdin {
        return Err(Failure::usage(
            "the repaired text and the JSON cannot both go to standard output",
        ));
    }
    // Resolved first, so that a bad flag is reported once and not for each file.
    arguments.assembly.target.target()?;
    arguments.assembly.limits.limits()?;

    let mut options = Options::default();
    options.warnings = !arguments.assembly.warnings.no_warnings;
    options.pedantic = arguments.pedantic;
    options.advise = arguments.advise;
    options.allowed = arguments.allow.clone();
    let is_brief = !arguments.all && !arguments.needs_fingerprints();
    options.most_of_a_kind =
        SHOWN_OF_A_KIND.filter(|_| is_brief && arguments.format() == Format::Text);

    let baseline = arguments
        .baseline
        .as_deref()
        .map(Baseline::read)
        .transpose()?;
    let recording = arguments
        .write_baseline
        .as_deref()
        .map(Recording::start)
        .transpose()?;
    let inputs = folders::expand(&arguments.inputs, arguments.fix)?;

    // One file that cannot be checked does not hide the findings of the others.
    let outcomes = workers::map(&inputs, arguments.jobs, |path| {
        Ok(check_file(path, &arguments, &options))
    })?;
    let (mut checked, mut failures) = (Vec::new(), Vec::new());
    for (path, outcome) in inputs.iter().zip(outcomes) {
        match outcome {
            Ok(file) => checked.push(file),
            Err(failure) => failures.push((path.as_path(), failure)),
        }
    }
    match (baseline, recording) {
        (Some(baseline), _) => baseline.remove_known(&mut checked),
        (_, Some(recording))
            if failures.is_empty() && checked.iter().all(|file| file.is_complete) =>
        {
            return recording.finish(&checked);
        }
        (_, Some(_)) => {
            checked.retain(|file| !file.is_complete);
            let refusal = "no baseline is written, since not every input could be checked";
            failures.push((Path::new(""), Failure::input(refusal)));
        }
        _ => {}
    }
    let has_errors = printing::print(checked, &failures, &arguments)?;
    Failure::gather(
        failures
            .into_iter()
            .map(|(_, failure)| Err::<(), _>(failure)),
    )?;
    if has_errors {
        Err(Failure::silent(1))
    } else {
        Ok(())
    }
}

impl<'a> Checked<'a> {
    /// `text` is the source that the findings point into, and is empty for a binary.
    fn new(path: &'a Path, findings: Vec<Finding>, text: &[u8], arguments: &Arguments) -> Self {
        let found = |finding: Finding| {
            let (fingerprint, column) = match arguments.needs_fingerprints() {
                true => (
                    Fingerprint::of(&finding, text),
                    sarif::column(&finding.diagnostic, text),
                ),
                false => Default::default(),
            };
            Found {
                finding,
                fingerprint,
                column,
            }
        };
        Checked {
            path,
            findings: findings.into_iter().map(found).collect(),
            is_complete: true,
        }
    }
}

fn check_file<'a>(
    path: &'a Path,
    arguments: &Arguments,
    options: &Options,
) -> Outcome<Checked<'a>> {
    let flags = &arguments.assembly;
    let (name, limits) = (files::input_name(path), flags.limits.limits()?);
    let editable = arguments
        .fix
        .then(|| Editable::read(path, &limits))
        .transpose()?;
    let only_read;
    let contents = match &editable {
        Some(file) if Binary::is_binary(file.contents().into()) => {
            return Err(Failure::usage(format!(
                "{name} is no source; `wavesmith dis` turns it into one that --fix can repair"
            )));
        }
        Some(file) => file.contents(),
        None => {
            let file = files::open(path, &limits)?;
            if Binary::is_binary(file.storage()) {
                let (target, mut options) = (flags.target.target()?, options.clone());
                options.wave_size = target.map(|target| target.wave_size);
                let binary = Binary::open_stored(&name, file.storage(), &limits)?;
                let findings = binary.check(target, &options)?.findings;
                return Ok(Checked::new(path, findings, &[], arguments));
            }
            only_read = file.into_whole(&limits)?;
            &only_read
        }
    };
    if contents.len() >= heap::LARGE_INPUT {
        heap::expect_much();
    }
    let target = flags.target.target_for_source(&name, contents)?;
    let assembler = flags.options(path, contents, target)?;
    let work = if arguments.fix {
        check::fix_source
    } else {
        check::check_source
    };
    let report = match work(&name, contents, &assembler, options) {
        Ok(report) => report,
        Err(errors) => {
            return Ok(Checked {
                is_complete: false,
                ..Checked::new(path, as_findings(errors, options), contents, arguments)
            });
        }
    };
    if let Some(file) = &editable {
        save(path, file, report.repair.as_ref())?;
    }
    let text = report
        .repair
        .as_ref()
        .map_or(contents, |repair| &repair.text);
    Ok(Checked::new(path, report.findings, text, arguments))
}

fn as_findings(errors: Diagnostics, options: &Options) -> Vec<Finding> {
    let wanted = errors
        .into_iter()
        .filter(|one| one.is_error() || options.warnings);
    wanted.map(Finding::from).collect()
}

fn save(path: &Path, original: &Editable<'_>, repair: Option<&Repair>) -> Outcome {
    let Some(Repair { text, inserted, .. }) = repair else {
        return if files::is_standard_stream(path) {
            files::print(original.contents())
        } else {
            Ok(())
        };
    };
    original.replace(text)?;
    let plural = if *inserted == 1 { "" } else { "s" };
    print_to_stderr(format!(
        "{}: inserted {inserted} instruction{plural}\n",
        files::input_name(path)
    ));
    Ok(())
}
