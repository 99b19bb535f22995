//! The waits and hazards of a program in a file: reporting, repairing and advising.

use std::cmp::Reverse;

use foldhash::HashSet;
use wavesmith_base::Severity;

use crate::footprint::Flow;
use crate::padding::Padding;
use crate::program::Step;
use crate::report::{Findings, Places};
use crate::source::{self, Edits};
use crate::tables::class;
use crate::walk::{Clash, Stance, Walker};
use crate::watch::Cause;
use crate::{explain, repair, slack};

/// Reports the clashes, and adds their cures to `edits` if that is given.
pub(crate) fn check(places: &Places<'_>, findings: &mut Findings<'_>, edits: Option<&mut Edits>) {
    let program = places.program;
    let mut walker = Walker::new(program, Stance::PossiblePaths);
    let mut clashes = walker.all_clashes();
    clashes.retain(|Clash { watch, step, .. }| {
        let spans = [watch.origin, *step]
            .into_iter()
            .flat_map(|step| places.spans(step));
        findings.wants(watch.code(), explain::severity(watch), spans)
    });

    let mut incurable = HashSet::default();
    if let Some(edits) = edits {
        let left = repair::repair(&mut walker, clashes.clone(), |step| {
            source::sites(places, step)
        });
        incurable.extend(left.iter().map(|clash| clash.step));
        for (site, padding) in walker.plan.paddings() {
            edits.insert(places, site, padding.instructions(&program.model));
        }
    }

    // One finding tells of all the waits, or all the hazards of a kind, that one instruction needs.
    let subject = |clash: &Clash| match clash.watch.cause {
        Cause::Hazard(rule, _) => (clash.step, rule.code),
        _ => (clash.step, ""),
    };
    clashes.sort_by_key(|clash| {
        let shortfall = i32::from(clash.watch.distance) - i32::from(clash.progress.count);
        (
            subject(clash),
            Reverse((clash.watch.certainty(), shortfall)),
        )
    });
    for group in clashes.chunk_by(|one, other| subject(one) == subject(other)) {
        let worst = &group[0];
        let span = places.row(worst.step).map(|row| row.span);
        findings.add(
            worst.watch.code(),
            explain::severity(&worst.watch),
            span,
            || {
                let mut cure = Padding::NONE;
                group
                    .iter()
                    .for_each(|clash| cure.raise_to(&clash.cure(program)));
                let mut finding = explain::clash(places, worst, &cure);
                if incurable.contains(&worst.step) {
                    let obstacle = source::obstacle(places, worst.step);
                    finding.diagnostic = finding
                        .diagnostic
                        .with_note(format!("it is not inserted for you: {obstacle}"));
                }
                finding
            },
        );
    }
}

/// Reports written waits and nops that do more than is needed. `kernel_entries` is sorted.
pub(crate) fn advise(places: &Places<'_>, kernel_entries: &[Step], findings: &mut Findings<'_>) {
    let program = places.program;
    // The padding that a function starts with serves callers that may not be in this file.
    let functions = program
        .roots
        .iter()
        .filter(|root| kernel_entries.binary_search(root).is_err());
    let for_callers = functions
        .flat_map(|&root| (root..).take_while(|&step| program.at(step).is(class::PADDING)));
    let for_callers = HashSet::from_iter(for_callers);
    // A line of a macro serves all its calls, and alignment has no line to change.
    let is_a_line = |step| match places.source {
        Some(_) => places
            .row(step)
            .is_some_and(|row| row.expanded_from.is_none()),
        None => true,
    };
    let follows_unknown_code = |step: Step| {
        let earlier = (0..step).rfind(|&it| !program.at(it).is(class::PADDING));
        earlier.is_some_and(|it| {
            program.at(it).flow == Flow::IndirectCall && program.targets(it).is_empty()
        })
    };
    let candidates = program.reached_steps().filter(|&step| {
        program.at(step).is(class::PADDING)
            && !for_callers.contains(&step)
            && is_a_line(step)
            && !follows_unknown_code(step)
            && findings.wants(
                explain::advice_code(places, step),
                Severity::Warning,
                places.spans(step),
            )
    });
    for (step, enough) in slack::needless(program, candidates) {
        findings.add(
            explain::advice_code(places, step),
            Severity::Warning,
            None,
            || explain::advice(places, step, &enough),
        );
    }
}
