//! Holds the checker against the waits and nops that clang 22 puts into `compiled/chain.c`.

use std::fs;
use std::path::Path;

use wavesmith::Target;

use crate::{checked, fixed, pedantic};

fn compiled() -> Vec<(Target, Vec<String>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/check/compiled");
    let paths = folder.read_dir().unwrap().map(|file| file.unwrap().path());
    let sources = paths.filter(|path| path.extension().is_some_and(|ending| ending == "s"));
    let all = Vec::from_iter(sources.map(|path| {
        let target = path.file_stem().unwrap().to_str().unwrap().parse().unwrap();
        let text = fs::read_to_string(path).unwrap();
        (target, text.lines().map(String::from).collect())
    }));
    assert!(!all.is_empty());
    all
}

fn is_padding(line: &str) -> bool {
    let starts = ["s_nop", "s_waitcnt ", "s_wait_loadcnt", "s_wait_kmcnt"];
    starts.iter().any(|start| line.starts_with(start))
}

fn wait_states(text: &str) -> u32 {
    let nops = text.lines().filter_map(|line| line.strip_prefix("s_nop "));
    nops.map(|count| count.parse::<u32>().unwrap() + 1).sum()
}

#[test]
fn clangs_code_draws_no_finding() {
    for (target, lines) in compiled() {
        let report = checked(&lines.join("\n"), target, &pedantic());
        assert_eq!(report.diagnostics().to_string(), "", "{}", target.gpu);
    }
}

#[test]
fn each_of_clangs_waits_and_nops_is_missed() {
    for (target, lines) in compiled() {
        for cut in (0..lines.len()).filter(|&index| is_padding(&lines[index])) {
            let text = [&lines[..cut], &lines[cut + 1..]].concat().join("\n");
            let report = checked(&text, target, &pedantic());
            assert!(!report.findings.is_empty(), "{}.s:{}", target.gpu, cut + 1);
        }
    }
}

#[test]
fn a_repair_needs_as_many_wait_states_as_clang() {
    for (target, lines) in compiled() {
        let others = lines.iter().filter(|line| !line.starts_with("s_nop"));
        let bare = String::from_iter(others.map(|line| format!("{line}\n")));
        let repaired = fixed(&bare, target, &pedantic());
        let expected = wait_states(&lines.join("\n"));
        assert_eq!(wait_states(&repaired), expected, "{}", target.gpu);
    }
}
