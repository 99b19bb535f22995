//! Runs the program, passes signals on to it, and ends as it did.
//!
//! This process stays, since a fault in any process of the program must spoil the status.

#![expect(unsafe_code, reason = "waits for signals and sends them")]

use std::ffi::{OsString, c_int};
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::{mem, ptr};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use tempfile::NamedTempFile;

use super::Variables;
use crate::failure::{Failure, Outcome, print_to_stderr};

const PASSED_ON: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM];

pub fn run(words: &[OsString], variables: &Variables) -> Outcome {
    let log = NamedTempFile::with_prefix("wavesmith-faults-")?;
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .env("WAVESMITH_FAULT_LOG", log.path());
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let status = supervise(command).map_err(|cause| {
        print_to_stderr(format_args!(
            "wavesmith: error: cannot run {}: {cause}\n",
            words[0].display()
        ));
        // As shells have it.
        Failure::silent(if cause.kind() == ErrorKind::NotFound {
            127
        } else {
            126
        })
    })?;
    let faults = log.as_file().metadata()?.len();
    drop(log);
    match (status.code(), status.signal()) {
        (Some(0), _) if faults == 0 => Ok(()),
        (Some(0), _) => Err(Failure::input(
            "the program ended well, but one of its processes had a fault",
        )),
        (Some(code), _) => Err(Failure::silent(code as u8)),
        (None, signal) => Err(die_of(signal.unwrap_or(SIGTERM))),
    }
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: zeros are a valid set, and the calls write only to it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        signals
            .into_iter()
            .for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

fn supervise(mut command: Command) -> io::Result<ExitStatus> {
    let (awaited, mut before) = (set_of(PASSED_ON.into_iter().chain([SIGCHLD])), set_of([]));
    // SAFETY: the sets are valid, and the closure only makes system calls, as one must after a fork.
    unsafe {
        // If the caller had it ignored, the program's status would be thrown away.
        libc::signal(SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut before);
        command.pre_exec(move || {
            libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut());
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let mut child = command.spawn()?;
    loop {
        match child.try_wait()? {
            Some(status) => return Ok(status),
            None => pass_on_next(&awaited, &child),
        }
    }
}

fn pass_on_next(awaited: &libc::sigset_t, child: &Child) {
    // SAFETY: zeros are a valid `siginfo_t`. The child has not been waited for, so its id is its own.
    unsafe {
        let mut details: libc::siginfo_t = mem::zeroed();
        let signal = libc::sigwaitinfo(awaited, &mut details);
        // What the terminal sends has reached the program too.
        if PASSED_ON.contains(&signal) && details.si_code != libc::SI_KERNEL {
            libc::kill(child.id() as libc::pid_t, signal);
        }
    }
}

/// It returns only if the signal does not end this process, as it does not the first of a container.
fn die_of(signal: c_int) -> Failure {
    let no_core = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: the arguments are valid, and nothing is left to do in this process.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of([signal]), ptr::null_mut());
        libc::raise(signal);
    }
    Failure::silent(128 + signal as u8)
}
