//! Where an action's log goes, by comgr's environment variables.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};

/// The value of `name`, unless it is unset, empty or 0.
fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty() && value != "0")
}

/// Whether the log is also to say what each action was.
pub(super) fn is_verbose() -> bool {
    setting("AMD_COMGR_EMIT_VERBOSE_LOGS").is_some()
}

/// Sends `log` where `AMD_COMGR_REDIRECT_LOGS` says, and gives what is left for the caller.
pub(super) fn redirect(log: String) -> String {
    let Some(place) = setting("AMD_COMGR_REDIRECT_LOGS") else {
        return log;
    };
    let write = |stream: &mut dyn Write| {
        stream.write_all(log.as_bytes())?;
        stream.flush()
    };
    let written = match place.to_str() {
        Some("stdout" | "-") => write(&mut io::stdout().lock()),
        Some("stderr") => write(&mut io::stderr().lock()),
        _ => File::options()
            .append(true)
            .create(true)
            .open(&place)
            .and_then(|mut file| write(&mut file)),
    };
    match written {
        Ok(()) => String::new(),
        Err(cause) => format!(
            "cannot write the log to {}: {cause}\n{log}",
            place.display()
        ),
    }
}
