//! `wavesmith check`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use wavesmith::Diagnostics;
use wavesmith::base::Severity;
use wavesmith::binary::Binary;
use wavesmith::check::{self, Finding, Options, Repair};
use wavesmith::obj::elf::File;

use crate::assembly_flags::AssemblyFlags;
use crate::failure::{Failure, Outcome, print_diagnostics, print_to_stderr};
use crate::files::{self, Editable};
use crate::workers;

/// How many findings of one kind are spelt out for a file.
const SHOWN_OF_A_KIND: Option<NonZeroUsize> = NonZeroUsize::new(10);
/// How a plain and a compressed bundle start.
const BUNDLE_STARTS: [&[u8]; 2] = [b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"];

#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly files, objects, code objects, bundles or host libraries; - is standard input
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Insert the missing waits and nops into the source; from standard input, print the result
    #[arg(long)]
    fix: bool,
    /// Also list waits and nops that are stronger than needed
    #[arg(long, conflicts_with = "no_warnings")]
    advise: bool,
    /// Neither report nor repair these codes; `hazard` stands for every hazard-* code
    #[arg(long, value_name = "CODES", value_delimiter = ',', value_parser = wavesmith::allowed_code)]
    allow: Vec<String>,
    /// Spell out every finding, not the first ten of each kind
    #[arg(long)]
    all: bool,
    /// Print every finding as JSON, on standard output
    #[arg(long)]
    json: bool,
    /// How many files to check at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

pub fn run(arguments: Arguments) -> Outcome {
    let reads_stdin = arguments
        .inputs
        .iter()
        .any(|path| files::is_standard_stream(path));
    if arguments.fix && arguments.json && reads_stdin {
        return Err(Failure::usage(
            "the repaired text and the JSON cannot both go to standard output",
        ));
    }
    // Resolved first, so that a bad flag is reported once and not for each file.
    arguments.assembly.target.target()?;
    arguments.assembly.limits.limits()?;

    let mut options = Options::default();
    options.warnings = !arguments.assembly.warnings.no_warnings;
    options.advise = arguments.advise;
    options.allowed = arguments.allow.clone();
    options.most_of_a_kind = SHOWN_OF_A_KIND.filter(|_| !arguments.all && !arguments.json);

    // One file that cannot be checked does not hide the findings of the others.
    let outcomes = workers::map(&arguments.inputs, arguments.jobs, |path| {
        Ok(findings_in(path, &arguments, &options))
    })?;
    let mut findings = Vec::new();
    let failures = outcomes
        .into_iter()
        .map(|outcome| outcome.map(|found| findings.extend(found)));
    let checked = Failure::gather(failures);
    if arguments.assembly.warnings.fatal_warnings {
        findings
            .iter_mut()
            .for_each(|finding| finding.diagnostic.severity = Severity::Error);
    }
    let has_errors = findings.iter().any(|finding| finding.diagnostic.is_error());
    match arguments.json {
        true => files::print(check::to_json(&findings) + "\n")?,
        false => print_diagnostics(&Vec::from_iter(
            findings.into_iter().map(|finding| finding.diagnostic),
        )),
    }
    checked?;
    if has_errors {
        Err(Failure::silent(1))
    } else {
        Ok(())
    }
}

fn findings_in(path: &Path, arguments: &Arguments, options: &Options) -> Outcome<Vec<Finding>> {
    let flags = &arguments.assembly;
    let (name, limits) = (files::input_name(path), flags.limits.limits()?);
    let editable = arguments
        .fix
        .then(|| Editable::read(path, &limits))
        .transpose()?;
    let only_read;
    let contents = match &editable {
        Some(file) => file.contents(),
        None => {
            only_read = files::read_within(path, &limits)?;
            &only_read
        }
    };
    if File::has_magic(contents)
        || BUNDLE_STARTS
            .iter()
            .any(|start| contents.starts_with(start))
    {
        if arguments.fix {
            return Err(Failure::usage(format!(
                "{name} is no source; `wavesmith dis` turns it into one that --fix can repair"
            )));
        }
        let (target, mut options) = (flags.target.target()?, options.clone());
        options.wave_size = target.map(|target| target.wave_size);
        return Ok(Binary::open(&name, contents, &limits)?
            .check(target, &options)?
            .findings);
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
        Err(errors) => return Ok(as_findings(errors, options)),
    };
    if let Some(file) = &editable {
        save(path, file, report.repair.as_ref())?;
    }
    Ok(report.findings)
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
