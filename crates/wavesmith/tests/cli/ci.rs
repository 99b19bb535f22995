//! `wavesmith check` as CI runs it: folders, baselines and SARIF.

use serde_json::{Value, json};

use crate::sandbox::{Finished, Sandbox, finish};

const TARGET: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n";

/// A use of `v1` that does not wait for its load from `address`.
fn hasty(address: &str) -> String {
    format!("ds_read_b32 v1, {address}\nv_mov_b32 v2, v1\ns_waitcnt lgkmcnt(0)\n")
}

fn source(body: &str) -> String {
    format!("{TARGET}{body}s_endpgm\n")
}

fn json_of(finished: &Finished) -> Value {
    serde_json::from_str(&finished.stdout()).unwrap()
}

/// `FILE:LINE` of each finding of `line`.
fn places(sandbox: &Sandbox, line: &str) -> Vec<String> {
    let report = json_of(&sandbox.run(&format!("check --json {line}")));
    let findings = report["findings"].as_array().unwrap().iter();
    let place = |at: &Value| format!("{}:{}", at["file"].as_str().unwrap(), at["line"]);
    findings
        .map(|finding| place(&finding["location"]))
        .collect()
}

fn with_baseline(body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("src/k.s", source(body));
    sandbox
        .run("check src --write-baseline known")
        .ends_with(0, "known: ");
    sandbox
}

#[test]
fn a_folder_stands_for_the_kernels_below_it() {
    let sandbox = Sandbox::new();
    for name in ["src/z.s", "src/a/b.ASM", "src/.hidden/k.s", "src/k.inc"] {
        sandbox.write(name, source(&hasty("v0")));
    }
    assert_eq!(
        places(&sandbox, "src src/z.s"),
        ["src/a/b.ASM:3", "src/z.s:3"]
    );
    sandbox.run("build src/z.s -o src/z.co").succeeds();
    sandbox
        .run("check --fix src src/z.s")
        .ends_with(0, "src/z.s: inserted 1");
    sandbox
        .run("check src")
        .ends_with(1, "src/z.co:(.text+0x8)");
    sandbox
        .run("check rocm")
        .ends_with(1, "no file in rocm ends in .s");
}

#[test]
fn a_baseline_survives_moved_and_reformatted_lines() {
    let sandbox = with_baseline(&hasty("v0"));
    let moved = "s_nop 0\r\n\r\nds_read_b32 v1, v7\r\n\t/* now */ V_MOV_B32  v2 ,v1 // here\r\n";
    sandbox.write("src/k.s", source(moved));
    sandbox
        .run("check src --baseline known")
        .ends_with(0, "hides 1 finding\n");
    let mut elsewhere = sandbox.command("check ./k.s --baseline ../known --fatal-warnings");
    finish(elsewhere.current_dir(sandbox.path("src"))).ends_with(0, "hides 1 finding\n");
}

#[test]
fn of_equal_statements_the_new_one_is_reported() {
    let sandbox = with_baseline(&(hasty("v3") + &hasty("v4")));
    for (order, new) in [(["v9", "v3", "v4"], 3), (["v3", "v4", "v9"], 9)] {
        let body = format!("{}{}{}", hasty(order[0]), hasty(order[1]), hasty(order[2]));
        sandbox.write("src/k.s", source(&body));
        assert_eq!(
            places(&sandbox, "src --baseline known"),
            [format!("src/k.s:{new}")]
        );
        sandbox
            .run("check src --baseline known")
            .ends_with(1, "wait-missing");
    }
}

#[test]
fn another_file_or_another_call_of_a_macro_is_new() {
    let definition = format!(".macro hasty\n{}.endm\n", hasty("v0"));
    let sandbox = with_baseline(&format!("{definition}hasty\n"));
    sandbox.write("src/other.s", sandbox.read("src/k.s"));
    assert_eq!(places(&sandbox, "src --baseline known"), ["src/other.s:4"]);
    sandbox.write("src/k.s", source(&format!("{definition}hasty\nhasty\n")));
    assert_eq!(places(&sandbox, "src/k.s --baseline known"), ["src/k.s:4"]);
}

#[test]
fn a_binary_keeps_its_baseline_when_code_moves() {
    let sandbox = Sandbox::new();
    let build = |body: &str| {
        sandbox.write("k.s", source(body));
        sandbox.run("build k.s").succeeds();
    };
    build(&hasty("v0"));
    sandbox
        .run("check k.co --write-baseline known")
        .ends_with(0, "1 finding");
    build(&format!("s_nop 0\n{}", hasty("v0")));
    sandbox
        .run("check k.co --baseline known")
        .ends_with(0, "hides 1");
    build(&hasty("v0").replace("v2", "v3"));
    sandbox
        .run("check k.co --baseline known")
        .ends_with(1, "wait-missing");
}

#[test]
fn writing_a_baseline_keeps_other_files_and_drops_what_is_gone() {
    let sandbox = with_baseline(&hasty("v0"));
    sandbox.write("two words.s", source(&hasty("v0")));
    sandbox
        .run("check 'two words.s' --write-baseline known")
        .ends_with(0, "2 findings");
    sandbox.write("src/k.s", source(""));
    sandbox
        .run("check . --baseline known")
        .ends_with(0, "would drop 1 finding");
    sandbox
        .run("check src --write-baseline known")
        .ends_with(0, "1 finding");
    std::fs::remove_file(sandbox.path("two words.s")).unwrap();
    sandbox
        .run("check src --write-baseline known")
        .ends_with(0, "0 findings");
    sandbox.run("check src --baseline known").succeeds();
}

#[test]
fn a_baseline_never_hides_that_a_file_was_not_checked() {
    let sandbox = with_baseline(&hasty("v0"));
    let before = sandbox.read("known");
    sandbox.write("src/k.s", source("s_nap 0\n"));
    sandbox
        .run("check src --write-baseline known")
        .ends_with(1, "no baseline is written");
    assert_eq!(sandbox.read("known"), before);
    sandbox
        .run("check src --baseline known")
        .ends_with(1, "s_nap");
}

#[test]
fn another_kind_of_file_is_no_baseline() {
    let sandbox = with_baseline("");
    sandbox
        .run("check src --baseline absent")
        .ends_with(1, "absent");
    for text in [
        "s_nop 0",
        r#"{"findings": []}"#,
        r#"{"wavesmith-baseline": 2, "findings": []}"#,
        r#"{"wavesmith-baseline": 1, "findings": [{"file": "k.s"}]}"#,
    ] {
        sandbox.write("other", text);
        for flag in ["--baseline", "--write-baseline"] {
            sandbox
                .run(&format!("check src {flag} other"))
                .ends_with(1, "other is no baseline");
        }
        assert_eq!(sandbox.read_text("other"), text);
    }
}

/// The names and their meanings are those of the SARIF 2.1.0 standard.
#[test]
fn sarif_has_places_rules_and_failures() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "my src/k.s",
        source(".include \"load.inc\"\n/* é */ v_mov_b32 v2, v1\n"),
    );
    sandbox.write("load.inc", "ds_read_b32 v1, v0\n");
    let finished = sandbox.run("check --format sarif './my src' absent.s");
    finished.ends_with(1, "absent.s");
    let log = json_of(&finished);
    assert_eq!(log["version"], "2.1.0");

    let run = &log["runs"][0];
    let result = &run["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["level"]),
        (&json!("wait-missing"), &json!("error"))
    );
    let index = result["ruleIndex"].as_u64().unwrap() as usize;
    let rule = &run["tool"]["driver"]["rules"][index];
    assert_eq!(rule["id"], "wait-missing");
    assert_eq!(
        rule["help"]["text"],
        sandbox.run("check --explain wait-missing").succeeds()
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({ "artifactLocation": { "uri": "my%20src/k.s" }, "region": { "startLine": 3, "startColumn": 9 } })
    );
    let load = &result["relatedLocations"][0]["physicalLocation"];
    assert_eq!(load["artifactLocation"]["uri"], "load.inc");

    let invocation = &run["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    let failure = &invocation["toolExecutionNotifications"][0]["locations"][0];
    assert_eq!(
        failure["physicalLocation"]["artifactLocation"]["uri"],
        "absent.s"
    );
}

#[test]
fn sarif_fingerprints_differ_and_stay_when_lines_move() {
    let sandbox = Sandbox::new();
    let fingerprints = |before: &str| {
        sandbox.write("k.s", source(&format!("{before}{}", hasty("v0").repeat(2))));
        let log = json_of(&sandbox.run("check --format sarif k.s"));
        [0, 1].map(|index| log["runs"][0]["results"][index]["partialFingerprints"].clone())
    };
    let first = fingerprints("");
    assert_ne!(first[0], first[1]);
    assert_eq!(first, fingerprints("s_nop 0\n"));
}
