//! Findings in each of the formats.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::Path;

use wavesmith::Diagnostic;
use wavesmith::base::Severity;
use wavesmith::check::{self, Finding};

use super::{Arguments, Checked, Format, Found, SHOWN_OF_A_KIND, sarif};
use crate::failure::{Failure, Outcome, print_diagnostics};
use crate::files;

/// Prints the findings, and tells whether one counts as an error.
pub(super) fn print(
    mut checked: Vec<Checked>,
    failures: &[(&Path, Failure)],
    arguments: &Arguments,
) -> Outcome<bool> {
    let mut has_errors = false;
    for Found { finding, .. } in checked.iter_mut().flat_map(|file| &mut file.findings) {
        if arguments.assembly.warnings.fatal_warnings {
            finding.diagnostic.severity = Severity::Error;
        }
        has_errors |= finding.diagnostic.is_error();
    }
    let findings_of = |file: Checked| file.findings.into_iter().map(|found| found.finding);
    match arguments.format() {
        Format::Sarif => {
            files::print(sarif::log(&checked, failures, arguments.baseline.is_some()))?
        }
        Format::Json => {
            let findings = Vec::from_iter(checked.into_iter().flat_map(findings_of));
            files::print(check::to_json(&findings) + "\n")?;
        }
        Format::Text => {
            let most = SHOWN_OF_A_KIND.filter(|_| !arguments.all && arguments.baseline.is_some());
            for file in checked {
                print_diagnostics(&folded(findings_of(file), most));
            }
        }
    }
    Ok(has_errors)
}

/// The first `most` findings of each kind, the last of which counts the rest. The checker does so
/// itself, unless a baseline has to see them all first.
fn folded(findings: impl Iterator<Item = Finding>, most: Option<NonZeroUsize>) -> Vec<Diagnostic> {
    let mut shown: Vec<Diagnostic> = Vec::new();
    let mut kinds: HashMap<_, (usize, usize)> = HashMap::new();
    for Finding { diagnostic, .. } in findings {
        let (count, last) = kinds
            .entry((diagnostic.code, diagnostic.severity))
            .or_default();
        if most.is_some_and(|most| *count == most.get()) {
            shown[*last].repeats += 1 + diagnostic.repeats;
        } else {
            (*count, *last) = (*count + 1, shown.len());
            shown.push(diagnostic);
        }
    }
    shown
}
