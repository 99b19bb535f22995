//! Telling of faults, and remembering that there were some.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use wavesmith_base::Diagnostic;

use crate::error::Status;
use crate::printf;
use crate::runtime::RUNTIME;

/// A loop that launches a faulty kernel would otherwise bury the first reports.
const MOST_SHOWN: usize = 50;

static COUNT: AtomicUsize = AtomicUsize::new(0);

pub fn count() -> usize {
    COUNT.load(Ordering::Relaxed)
}

/// Prints a fault, after which the process cannot end with status 0.
pub fn report(fault: Diagnostic) {
    let fault = match fault.location {
        Some(_) => fault,
        None => fault.about("wavesmith"),
    };
    match COUNT.fetch_add(1, Ordering::Relaxed) {
        ..MOST_SHOWN => print(fault),
        MOST_SHOWN => print("wavesmith: note: further faults of this process are not shown"),
        _ => return,
    }
    let log = RUNTIME.settings.fault_log.as_ref();
    if let Some(mut log) = log.and_then(|path| File::options().append(true).open(path).ok()) {
        _ = log.write_all(b"\n");
    }
}

/// Says once that something is not implemented, and gives the status for that.
pub fn not_implemented(what: &str) -> Status {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if TOLD.lock().insert(what.to_owned()) {
        print(format_args!("wavesmith: {what} is not implemented"));
    }
    Status::NOT_SUPPORTED
}

/// Writes a line to standard error, after what the program has written so far.
pub fn print(line: impl Display) {
    printf::flush();
    _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}
