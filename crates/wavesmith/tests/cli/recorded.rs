//! Links and bundles whose results were recorded from LLVM 22.1.8's own programs.
//!
//! A case in `tests/recorded` is a series of files, each after a line `--- NAME`, and then a script
//! after `--- script`. Each `.s` file is assembled to a `.o`, for gfx900 unless flags follow its
//! name. In the script:
//!
//! | Line | Meaning |
//! | --- | --- |
//! | `PROGRAM ARGUMENTS` | runs a drop-in, or `ar ARCHIVE MEMBERS` |
//! | `= RESULT` | what LLVM did: `fails`, or its sorted output and the files that it wrote |
//! | `! TEXT` | a part of our message |
//!
//! Files whose names start with `out` are removed after each command, and those of compressed
//! bundles (`.z`) are not recorded, since they depend on zstd's version.
//!
//! With `RECORD_WITH=/usr/lib/llvm-22/bin`, LLVM's programs are run and the `=` lines rewritten.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use md5::{Digest, Md5};

use crate::sandbox::{Sandbox, WAVESMITH};

struct Runner {
    sandbox: Sandbox,
    llvm: Option<PathBuf>,
}

impl Runner {
    fn execute(&self, line: &str) -> Output {
        let words = shlex::split(line).unwrap();
        let (program, arguments) = match &self.llvm {
            Some(folder) => (folder.join(&words[0]), &words[1..]),
            None => (WAVESMITH.into(), &words[..]),
        };
        let mut command = self.sandbox.command_for(program);
        command.args(arguments).env("LLD_VERSION", "LLD");
        command.output().unwrap()
    }

    fn add_file(&self, heading: &str, contents: &str) {
        let (name, flags) = heading.split_once(' ').unwrap_or((heading, "-mcpu=gfx900"));
        self.sandbox.write(name, contents);
        if name.ends_with(".s") {
            let done = self.execute(&format!(
                "clang -c --target=amdgcn-amd-amdhsa {flags} {name}"
            ));
            assert!(done.status.success(), "{done:?}");
        }
    }

    /// An archive with short member names and no index.
    fn archive(&self, words: &str) {
        let mut names = words.split(' ');
        let path = names.next().unwrap();
        let mut bytes = b"!<arch>\n".to_vec();
        for name in names {
            let data = self.sandbox.read(name);
            let (name, size) = (format!("{name}/"), data.len());
            bytes
                .extend(format!("{name:16}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644).bytes());
            bytes.extend(data);
            bytes.resize(bytes.len().next_multiple_of(2), b'\n');
        }
        self.sandbox.write(path, bytes);
    }

    /// The text of the command's `=` line, and its messages.
    fn run(&self, line: &str) -> (String, String) {
        let before = self.sandbox.files();
        let done = self.execute(line);
        let stdout = String::from_utf8(done.stdout).unwrap();
        let mut parts: Vec<String> = stdout.lines().map(String::from).collect();
        parts.sort();
        for name in self.sandbox.files() {
            if !before.contains(&name) && !name.ends_with(".z") {
                let bytes = self.sandbox.read(&name);
                parts.push(format!(
                    "{name} {} {:.16x}",
                    bytes.len(),
                    Md5::digest(&bytes)
                ));
            }
            if name.starts_with("out") {
                fs::remove_file(self.sandbox.path(&name)).unwrap();
            }
        }
        let result = match done.status.code() {
            Some(0) if parts.is_empty() => "succeeds".into(),
            Some(0) => parts.join(", "),
            Some(1) if parts.is_empty() || self.llvm.is_some() => "fails".into(),
            _ => format!("{} after {parts:?}", done.status),
        };
        (result, String::from_utf8_lossy(&done.stderr).into_owned())
    }

    /// The script with the results of this run in it.
    fn play(&self, script: &str) -> String {
        let (mut played, mut messages) = (String::new(), String::new());
        for line in script.lines().filter(|line| !line.starts_with("= ")) {
            writeln!(played, "{line}").unwrap();
            if let Some(words) = line.strip_prefix("ar ") {
                self.archive(words);
            } else if let Some(part) = line.strip_prefix("! ") {
                if self.llvm.is_none() && !messages.contains(part) {
                    writeln!(played, "but the messages are {messages:?}").unwrap();
                }
            } else if !line.is_empty() && !line.starts_with('#') {
                let result;
                (result, messages) = self.run(line);
                writeln!(played, "= {result}").unwrap();
            }
        }
        played
    }
}

fn check(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/recorded/{name}.txt"));
    let text = fs::read_to_string(&path).unwrap();
    let (files, script) = text.split_once("\n--- script\n").unwrap();
    let runner = Runner {
        sandbox: Sandbox::new(),
        llvm: std::env::var_os("RECORD_WITH").map(PathBuf::from),
    };
    for file in files.split("\n--- ").skip(1) {
        let (heading, contents) = file.split_once('\n').unwrap_or((file, ""));
        runner.add_file(heading, contents);
    }
    let played = runner.play(script);
    if runner.llvm.is_some() {
        return fs::write(path, format!("{files}\n--- script\n{played}")).unwrap();
    }
    let mut command = "";
    for (got, recorded) in played.lines().zip(script.lines().chain(["the end"])) {
        assert_eq!(got, recorded, "{name}: {command}");
        command = if got.starts_with(['=', '!']) {
            command
        } else {
            got
        };
    }
}

macro_rules! cases {
    ($($name:ident)*) => {
        $(#[test] fn $name() { check(stringify!($name)) })*
    };
}

cases!(archives bundles calls comdat debug garbage relocations sections targets weak);
