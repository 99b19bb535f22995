//! A folder to run the program in, with no compiler, ROCm or GPU in sight.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub const WAVESMITH: &str = env!("CARGO_BIN_EXE_wavesmith");

/// The smallest kernel with a descriptor. `NAME` is to be replaced.
const KERNEL: &str = "\
.globl NAME
.type NAME, @function
.p2align 8
NAME:
    s_endpgm
.rodata
.p2align 6
.amdhsa_kernel NAME
    .amdhsa_next_free_sgpr 8
    .amdhsa_next_free_vgpr 4
.end_amdhsa_kernel
";

/// The source of a kernel for any GPU without accumulation registers.
pub fn kernel(name: &str) -> String {
    KERNEL.replace("NAME", name)
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Sandbox {
        let sandbox = Sandbox(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.path("rocm")).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes a shell script that can be run.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // A file that this process has had open for writing may be held open by another test's
        // child, and could then not be run. So another process makes it.
        let text = self.write(&format!("{name}.text"), format!("#!/bin/sh\n{body}\n"));
        let path = self.path(name);
        let copied = Command::new("install").args([&text, &path]).status();
        assert!(copied.unwrap().success());
        path
    }

    /// Makes a named pipe.
    pub fn pipe(&self, name: &str) -> PathBuf {
        let path = self.path(name);
        assert!(
            Command::new("mkfifo")
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );
        path
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The names in the folder, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name != "rocm").collect();
        names.sort();
        names
    }

    /// A command for `program`. Its `PATH` is the folders `links` and `bin` of the sandbox.
    pub fn command_for(&self, program: impl AsRef<Path>) -> Command {
        let search_path = std::env::join_paths([self.path("links"), self.path("bin")]).unwrap();
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).env_clear();
        command.env("PATH", search_path);
        command.env("ROCM_PATH", self.path("rocm"));
        command.env("WAVESMITH_KFD_TOPOLOGY", self.path("topology"));
        command
    }

    /// A command for wavesmith, with `line` split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.command_for(WAVESMITH);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Finished {
        finish(&mut self.command(line))
    }

    pub fn run_with_input(&self, line: &str, input: &str) -> Finished {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        finish(self.command(line).stdin(file))
    }
}

pub fn finish(command: &mut Command) -> Finished {
    Finished(command.output().unwrap())
}

#[must_use]
pub struct Finished(Output);

impl Finished {
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.0.stdout).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into_owned()
    }

    /// Asserts success with nothing on standard error, and gives standard output.
    #[track_caller]
    pub fn succeeds(&self) -> String {
        assert_eq!(
            (self.0.status.code(), self.stderr().as_str()),
            (Some(0), "")
        );
        self.stdout()
    }

    /// Asserts the exit status and a part of standard error.
    #[track_caller]
    pub fn ends_with(&self, status: i32, message: &str) {
        let stderr = self.stderr();
        assert_eq!(self.0.status.code(), Some(status), "{stderr}");
        assert!(stderr.contains(message), "no `{message}` in:\n{stderr}");
    }
}
