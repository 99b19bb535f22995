//! Accidents with outputs: the old file stays whole, and nothing is left lying about.

use std::process::Stdio;

use crate::sandbox::{Sandbox, WAVESMITH, finish, kernel};

const COMMANDS: [&str; 4] = [
    "build -mcpu=gfx900",
    "as -mcpu=gfx900",
    "clang --target=amdgcn-amd-amdhsa -mcpu=gfx900",
    "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj",
];

fn large_kernel(name: &str) -> String {
    kernel(name) + ".fill 1 << 20, 1, 7\n"
}

fn with_old_output() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", large_kernel("k"));
    sandbox.write("out", "old");
    sandbox
}

#[test]
fn bad_source_leaves_the_old_output() {
    let sandbox = with_old_output();
    sandbox.write("k.s", "s_nap 0");
    for command in COMMANDS {
        sandbox
            .run(&format!("{command} k.s -o out"))
            .ends_with(1, "k.s:1:1: error:");
        assert_eq!(sandbox.read_text("out"), "old");
        assert_eq!(sandbox.files(), ["k.s", "out"]);
    }
}

/// A limit on file sizes makes a write fail half way, as a full disk does.
#[test]
fn a_full_disk_leaves_the_old_output() {
    let sandbox = with_old_output();
    for command in COMMANDS {
        let script = format!(r#"trap "" XFSZ; ulimit -f 16; exec "$0" {command} k.s -o out"#);
        let finished = finish(
            sandbox
                .command_for("/bin/sh")
                .args(["-c", &script, WAVESMITH]),
        );
        finished.ends_with(1, "cannot write out");
        assert_eq!(sandbox.read_text("out"), "old");
        assert_eq!(sandbox.files(), ["k.s", "out"]);
    }
}

/// Unless its signal is ignored, passing the limit kills the process in the middle of its write.
#[test]
fn a_kill_in_mid_write_leaves_the_old_output() {
    let sandbox = with_old_output();
    for command in COMMANDS {
        let script = format!(r#"ulimit -c 0; ulimit -f 16; exec "$0" {command} k.s -o out"#);
        let mut shell = sandbox.command_for("/bin/sh");
        let status = shell.args(["-c", &script, WAVESMITH]).status().unwrap();
        assert_eq!(status.code(), None);
        assert_eq!(sandbox.read_text("out"), "old");
    }
}

#[test]
fn a_missing_folder_is_named() {
    let sandbox = with_old_output();
    for command in COMMANDS {
        let finished = sandbox.run(&format!("{command} k.s -o missing/out"));
        finished.ends_with(1, "cannot write missing/out");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let sandbox = with_old_output();
    for command in COMMANDS {
        let mut command = sandbox.command(&format!("{command} k.s -o -"));
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let finished = child.wait_with_output().unwrap();
        assert_eq!(
            (finished.status.code(), finished.stderr),
            (Some(1), Vec::new())
        );
    }
}

#[test]
fn of_two_builds_to_one_output_one_wins_whole() {
    let sandbox = Sandbox::new();
    let alone = ["first", "second"].map(|name| {
        sandbox.write(name, large_kernel(name));
        sandbox
            .run(&format!("build -mcpu=gfx900 {name} -o out"))
            .succeeds();
        sandbox.read("out")
    });
    for _ in 0..5 {
        let start = |name| {
            sandbox
                .command(&format!("build -mcpu=gfx900 {name} -o out"))
                .spawn()
        };
        for child in ["first", "second"].map(start) {
            assert!(alone.contains(&sandbox.read("out")));
            assert!(child.unwrap().wait().unwrap().success());
        }
        assert!(alone.contains(&sandbox.read("out")));
    }
    assert_eq!(sandbox.files(), ["first", "out", "second"]);
}

#[test]
fn a_source_is_never_overwritten_by_its_own_output() {
    let sandbox = with_old_output();
    for command in ["build", "as"] {
        let finished = sandbox.run(&format!("{command} -mcpu=gfx900 k.s -o ./k.s"));
        finished.ends_with(2, "both an input and the output");
    }
    assert_eq!(sandbox.read_text("k.s"), large_kernel("k"));
}
