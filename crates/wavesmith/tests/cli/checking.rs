//! `wavesmith check`

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const EXAMPLE: &str = include_str!("../../../../examples/vector_add.s");
const WAIT: &str = "    s_waitcnt vmcnt(0)\n";

fn with_missing_wait() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", EXAMPLE.replace(WAIT, ""));
    sandbox
}

#[test]
fn a_finding_points_at_both_instructions_and_the_path_between() {
    let sandbox = Sandbox::new();
    let source = "again:\nv_mov_b32 v2, v1\nds_read_b32 v1, v0\ns_cbranch_scc0 again\ns_endpgm";
    sandbox.write("k.s", source);
    let finished = sandbox.run("check -mcpu=gfx942 k.s");
    for part in [
        "k.s:2:1: error: `v1` is read before its load is waited for [wait-missing]",
        "k.s:3:1: note: it is loaded here",
        "k.s:4:1: note: the path goes back to line 2",
        "insert `s_waitcnt lgkmcnt(0)` before it",
    ] {
        finished.ends_with(1, part);
    }
}

#[test]
fn fix_rewrites_the_file_or_prints_what_it_read() {
    let sandbox = with_missing_wait();
    let piped = sandbox.run_with_input("check --fix -", &sandbox.read_text("k.s"));
    assert_eq!(piped.stdout(), EXAMPLE);
    let finished = sandbox.run("check --fix k.s");
    finished.ends_with(0, "k.s: inserted 1 instruction");
    assert_eq!(sandbox.read_text("k.s"), EXAMPLE);
    sandbox.run("check k.s").succeeds();
}

#[test]
fn fix_says_what_it_will_not_touch() {
    let sandbox = Sandbox::new();
    for (source, reason) in [
        (
            ".rept 2\nds_read_b32 v1, v0\nv_mov_b32 v2, v1\n.endr\n",
            "inside a macro or repetition",
        ),
        (
            "s_cbranch_scc0 3\nds_read_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm\n",
            "write distances with labels",
        ),
    ] {
        sandbox.write("k.s", source);
        let finished = sandbox.run("check -mcpu=gfx942 --fix k.s");
        finished.ends_with(1, reason);
        assert_eq!(sandbox.read_text("k.s"), source);
    }
}

#[test]
fn a_code_object_is_checked_by_offset_and_never_rewritten() {
    let sandbox = with_missing_wait();
    sandbox.run("build k.s").succeeds();
    sandbox.run("bundle k.co -o k.bundle").succeeds();
    sandbox.run("check k.co").ends_with(1, "k.co:(.text+0x48)");
    sandbox.run("check k.bundle").ends_with(1, "wait-missing");
    sandbox
        .run("check --fix k.co")
        .ends_with(2, "wavesmith dis");
}

#[test]
fn json_has_the_place_and_the_cure() {
    let finished = with_missing_wait().run("check --json k.s");
    finished.ends_with(1, "");
    let finding = &serde_json::from_str::<Value>(&finished.stdout()).unwrap()["findings"][0];
    let line = EXAMPLE.split(WAIT).next().unwrap().lines().count() + 1;
    let place = json!({ "file": "k.s", "line": line, "column": 5 });
    assert_eq!(finding["code"], "wait-missing");
    assert_eq!(finding["location"], place);
    assert_eq!(finding["instructions"], json!(["s_waitcnt vmcnt(0)"]));
}

#[test]
fn only_errors_fail_unless_warnings_are_fatal() {
    let sandbox = with_missing_wait();
    sandbox.run("check --allow wait k.s").succeeds();
    sandbox.write("w.s", "ds_write_b32 v0, v1\ns_barrier");
    let run = |flags: &str| sandbox.run(&format!("check -mcpu=gfx942 w.s {flags}"));
    run("").ends_with(0, "wait-barrier");
    run("-w").succeeds();
    run("--fatal-warnings").ends_with(1, "wait-barrier");
}

#[test]
fn a_code_that_allows_nothing_is_an_error() {
    let sandbox = with_missing_wait();
    for codes in ["nonsense", "wait-missing,wai", "wait-", "''"] {
        let finished = sandbox.run(&format!("check --allow {codes} k.s"));
        finished.ends_with(2, "is no finding's code");
    }
    sandbox
        .run("check --allow set-too-late,Wait-Missing k.s")
        .succeeds();
}

#[test]
fn what_compilers_pad_out_of_caution_is_a_warning_only_with_pedantic() {
    let sandbox = Sandbox::new();
    let source = "v_cmp_eq_u32 vcc, v0, v1\nv_cndmask_b32 v2, v0, v1, vcc\ns_endpgm\n";
    sandbox.write("k.s", source);
    let strict = "check -mcpu=gfx942 --fatal-warnings k.s";
    sandbox.run(strict).succeeds();
    let finished = sandbox.run(&format!("{strict} --pedantic"));
    finished.ends_with(1, "rule `mask-then-select` (pedantic)");

    let printed = sandbox.run("check -mcpu=gfx942 --pedantic --json k.s");
    let findings: Value = serde_json::from_str(&printed.stdout()).unwrap();
    let keys = ["severity", "tier", "rule"].map(|key| &findings["findings"][0][key]);
    assert_eq!(keys, ["warning", "pedantic", "mask-then-select"]);
}

#[test]
fn explain_prints_a_wrong_and_a_right_example_and_the_sources() {
    let sandbox = Sandbox::new();
    let text = sandbox.run("check --explain hazard-m0").stdout().to_owned();
    for part in [
        "Wrong, on gfx942:",
        "Right:",
        "    s_nop 0\n",
        "manuals, 4.5",
    ] {
        assert!(text.contains(part), "{text}");
    }
    let unknown = sandbox.run("check --explain m0");
    unknown.ends_with(2, "none of the checker's codes");
}
