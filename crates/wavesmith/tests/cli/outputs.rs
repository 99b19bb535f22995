//! Accidents with outputs: the old file stays whole, and nothing is left lying about.

use std::process::{Command, Stdio};

use crate::sandbox::{Sandbox, WAVESMITH, finish, kernel};

/// Each command that writes a file, and its input. `OUT` is to be replaced.
const WRITERS: [(&str, &str); 13] = [
    ("build -mcpu=gfx900 k.s -o OUT", "k.s"),
    ("as -mcpu=gfx900 k.s -o OUT", "k.s"),
    ("link k.o -o OUT", "k.o"),
    ("bundle k.co -o OUT", "k.co"),
    ("unbundle k.bundle --target gfx900 -o OUT", "k.bundle"),
    ("dis k.co -o OUT", "k.co"),
    ("hsail as k.hsail -o OUT", "k.hsail"),
    ("clang -target amdgcn-amdhsa -mcpu=gfx900 k.s -o OUT", "k.s"),
    (
        "clang -target amdgcn-amdhsa -mcpu=gfx900 -c k.s -o OUT",
        "k.s",
    ),
    (
        "llvm-mc -triple=amdgcn--amdhsa -mcpu=gfx900 -filetype=obj k.s -o OUT",
        "k.s",
    ),
    ("ld.lld -shared k.o -o OUT", "k.o"),
    (
        "clang-offload-bundler -type=o -unbundle -input=k.bundle -output=OUT \
         -targets=hipv4-amdgcn-amd-amdhsa--gfx900",
        "k.bundle",
    ),
    ("HSAILasm k.hsail -o OUT", "k.hsail"),
];

fn writers_to(output: &str) -> impl Iterator<Item = String> {
    let lines = WRITERS.into_iter();
    lines.map(move |(line, _)| line.replace("OUT", output))
}

/// Whatever is made of it is more than a pipe holds.
fn large_kernel(name: &str) -> String {
    kernel(name) + ".rept 10000\n.quad \\+ * 0x123456789\n.endr\n"
}

fn with_old_output() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", large_kernel("k"));
    sandbox.run("as -mcpu=gfx900 k.s").succeeds();
    sandbox.run("link k.o -o k.co").succeeds();
    sandbox.run("bundle k.co -o k.bundle").succeeds();
    let body = "ret;\n".repeat(8000);
    let module = format!("module &m:1:0:$full:$large:$default;\nkernel &k() {{ {body} }};\n");
    sandbox.write("k.hsail", module);
    sandbox.write("out", "old");
    sandbox
}

/// Runs wavesmith with `line` after the shell commands `before`.
fn in_shell(sandbox: &Sandbox, before: &str, line: &str) -> Command {
    let mut shell = sandbox.command_for("/bin/sh");
    shell.args(["-c", &format!(r#"{before}; exec "$0" {line}"#), WAVESMITH]);
    shell
}

#[test]
fn bad_input_leaves_the_old_output() {
    let sandbox = with_old_output();
    let before = sandbox.files();
    for (line, input) in WRITERS {
        sandbox.write(input, "s_nap 0");
        sandbox.run(&line.replace("OUT", "out")).ends_with(1, input);
        assert_eq!(sandbox.read_text("out"), "old");
        assert_eq!(sandbox.files(), before);
    }
}

/// A limit on file sizes makes a write fail half way, as a full disk does.
#[test]
fn a_full_disk_leaves_the_old_output() {
    let sandbox = with_old_output();
    let before = sandbox.files();
    for line in writers_to("out") {
        let mut command = in_shell(&sandbox, r#"trap "" XFSZ; ulimit -f 16"#, &line);
        finish(&mut command).ends_with(1, "cannot write out");
        assert_eq!(sandbox.read_text("out"), "old");
        assert_eq!(sandbox.files(), before);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_an_error() {
    let sandbox = with_old_output();
    let printers = ["inspect k.co", "targets", "--help", "clang --version"].map(String::from);
    for line in writers_to("-").chain(printers) {
        finish(&mut in_shell(&sandbox, "exec >/dev/full", &line)).ends_with(1, "No space left");
    }
}

/// Unless its signal is ignored, passing the limit kills the process in the middle of its write.
#[test]
fn a_kill_in_mid_write_leaves_the_old_output() {
    let sandbox = with_old_output();
    for line in writers_to("out") {
        let status = in_shell(&sandbox, "ulimit -c 0; ulimit -f 16", &line).status();
        assert_eq!(status.unwrap().code(), None, "{line}");
        assert_eq!(sandbox.read_text("out"), "old");
    }
}

#[test]
fn a_missing_folder_is_named() {
    let sandbox = with_old_output();
    for line in writers_to("missing/out") {
        sandbox.run(&line).ends_with(1, "cannot write missing/out");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let sandbox = with_old_output();
    for line in writers_to("-") {
        let mut command = sandbox.command(&line);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        drop(child.stdout.take());
        let finished = child.wait_with_output().unwrap();
        let end = (finished.status.code(), finished.stderr);
        assert_eq!(end, (Some(1), Vec::new()), "{line}");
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
    for (line, _) in WRITERS.into_iter().filter(|(_, input)| *input == "k.s") {
        let status = if line.contains("amdhsa") { 1 } else { 2 };
        let finished = sandbox.run(&line.replace("OUT", "./k.s"));
        finished.ends_with(status, "both an input and the output");
    }
    assert_eq!(sandbox.read_text("k.s"), large_kernel("k"));
}

#[test]
fn what_a_source_prints_never_ends_up_in_the_output() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", ".print \"hello\"\n");
    for (line, _) in WRITERS.into_iter().filter(|(_, input)| *input == "k.s") {
        let printed = sandbox.run(&line.replace("OUT", "out")).succeeds();
        assert_eq!(printed, "hello\n");
        let piped = sandbox.run(&line.replace("OUT", "-"));
        piped.ends_with(0, "hello\n");
        assert_eq!(
            piped.stdout(),
            String::from_utf8_lossy(&sandbox.read("out"))
        );
    }
}
