//! Runs the files in `cases/`. Their expectations are model-labelled from AMD's ISA manuals.
//!
//! A case starts with `= TARGET... [wave64] [pedantic] [advise] : TITLE`. A line that ends in
//! `//~ TIER CODE` must draw that finding, and no other line any. A line that starts with `+`
//! is left out of the source, and is what a repair must insert there.

use std::collections::BTreeSet;

use wavesmith::check::{self, Options};
use wavesmith::{Target, WaveSize};

use crate::{checked, fixed};

const FILES: [&str; 6] = [
    include_str!("cases/waits.txt"),
    include_str!("cases/hazards.txt"),
    include_str!("cases/rdna.txt"),
    include_str!("cases/paths.txt"),
    include_str!("cases/resources.txt"),
    include_str!("cases/text.txt"),
];

struct Case {
    title: String,
    target: Target,
    options: Options,
    source: String,
    repaired: String,
}

impl Case {
    /// Each as `LINE TIER CODE`.
    fn marked_findings(&self) -> BTreeSet<String> {
        let lines = self.source.lines().zip(1..);
        let marks = lines.flat_map(|(line, number)| {
            let marks = line.split("//~").skip(1);
            marks.map(move |mark| format!("{number} {}", mark.trim()))
        });
        marks.collect()
    }

    fn findings_in(&self, source: &str) -> BTreeSet<String> {
        let report = checked(source, self.target, &self.options);
        let findings = report.findings.iter().map(|found| {
            let (tier, diagnostic) = (found.tier().name(), &found.diagnostic);
            let line = diagnostic.location.as_ref().map_or(0, |place| place.line);
            format!("{line} {tier} {}", diagnostic.code)
        });
        findings.collect()
    }
}

fn cases() -> impl Iterator<Item = Case> {
    let blocks = FILES
        .into_iter()
        .flat_map(|file| file.split("\n= ").skip(1));
    blocks.flat_map(|block| {
        let (header, body) = block.split_once('\n').unwrap();
        let (settings, title) = header.split_once(" : ").unwrap();
        let words = Vec::from_iter(settings.split(' '));
        let kept = body.lines().filter(|line| !line.starts_with('+'));
        let source = String::from_iter(kept.map(|line| format!("{line}\n")));
        let all = body.lines().map(|line| line.trim_start_matches('+'));
        let repaired = String::from_iter(all.map(|line| format!("{line}\n")));

        let mut options = Options::default();
        options.pedantic = words.contains(&"pedantic");
        options.advise = words.contains(&"advise");
        let gpus = words.iter().filter(|word| word.starts_with("gfx"));
        Vec::from_iter(gpus.map(|gpu| {
            let mut target: Target = gpu.parse().unwrap();
            if words.contains(&"wave64") {
                target.wave_size = WaveSize::Wave64;
            }
            Case {
                title: format!("{gpu}: {title}"),
                target,
                options: options.clone(),
                source: source.clone(),
                repaired: repaired.clone(),
            }
        }))
    })
}

/// Fails with every complaint that `judge` has.
fn for_every_case(judge: impl Fn(&Case) -> Option<String>) {
    let complaints = cases().filter_map(|case| Some(format!("{}\n{}", case.title, judge(&case)?)));
    let complaints = Vec::from_iter(complaints);
    assert!(complaints.is_empty(), "{}", complaints.join("\n\n"));
}

#[test]
fn the_marked_lines_and_no_others_draw_findings() {
    for_every_case(|case| {
        let (marked, found) = (case.marked_findings(), case.findings_in(&case.source));
        (marked != found).then(|| format!("marked {marked:?}, found {found:?}"))
    });
}

#[test]
fn a_repair_inserts_the_marked_lines() {
    for_every_case(|case| {
        let text = fixed(&case.source, case.target, &case.options);
        (text != case.repaired).then_some(text)
    });
}

#[test]
fn pedantic_findings_are_neither_shown_nor_repaired_unless_asked_for() {
    for_every_case(|case| {
        let marks = case.marked_findings();
        if marks.is_empty() || !marks.iter().all(|mark| mark.contains("pedantic")) {
            return None;
        }
        let options = Options::default();
        let report = checked(&case.source, case.target, &options);
        let text = fixed(&case.source, case.target, &options);
        (!report.findings.is_empty() || text != case.source).then_some(text)
    });
}

#[test]
fn windows_line_ends_change_no_finding_and_are_kept() {
    for_every_case(|case| {
        let [source, repaired] = [&case.source, &case.repaired].map(|it| it.replace('\n', "\r\n"));
        let text = fixed(&source, case.target, &case.options);
        (text != repaired || case.findings_in(&source) != case.marked_findings()).then_some(text)
    });
}

#[test]
fn every_code_has_a_case_and_is_in_the_manual() {
    let manual = include_str!("../../../../docs/checking.md");
    let marks = Vec::from_iter(cases().flat_map(|case| case.marked_findings()));
    for code in check::codes() {
        assert!(marks.iter().any(|mark| mark.ends_with(code)), "{code}");
        assert!(manual.contains(&format!("`{code}`")), "{code}");
    }
}
