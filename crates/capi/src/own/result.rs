//! What a job hands back: its output and its diagnostics.

use std::ffi::{c_char, c_void};

use wavesmith::{Diagnostic, Diagnostics, flags};

use super::{WAVESMITH_ERROR_INPUT, WAVESMITH_OK, guard, guard_status, wavesmith_status};
use crate::handles::Handles;
use crate::pointers::{self, BadArgument, terminated};

static RESULTS: Handles<Kept> = Handles::new();

/// The output and the diagnostics of a job. A job makes one if it returns WAVESMITH_OK or
/// WAVESMITH_ERROR_INPUT, unless it is given null as the place for it. Pointers into it are good
/// until it is destroyed.
#[repr(C)]
pub struct wavesmith_result {
    /// 0 is no result.
    pub handle: u64,
}

/// An error or a warning.
#[repr(C)]
pub struct wavesmith_diagnostic {
    /// False for a warning.
    pub is_error: bool,
    /// The kind of mistake, such as "unknown-instruction".
    pub code: *const c_char,
    /// What is wrong, in one line.
    pub message: *const c_char,
    /// The input that it is about, or "".
    pub file: *const c_char,
    /// Counted from 1, or 0 if the place is not in text.
    pub line: u32,
    /// The byte in the line, counted from 1, or 0.
    pub column: u32,
}

/// Why a job gave no output.
pub(super) enum Failure {
    Argument,
    Input(Diagnostics),
}

impl From<BadArgument> for Failure {
    fn from(_: BadArgument) -> Failure {
        Failure::Argument
    }
}

impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Failure {
        Failure::Input(diagnostics)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Failure::Input(diagnostic.into())
    }
}

impl From<flags::Error> for Failure {
    fn from(error: flags::Error) -> Failure {
        Diagnostic::from(error).into()
    }
}

/// A job's output and its warnings.
pub(super) type Outcome = Result<(Vec<u8>, Diagnostics), Failure>;

/// The outcome of a job that has no warnings.
pub(super) fn plain(output: impl Into<Vec<u8>>) -> Outcome {
    Ok((output.into(), Diagnostics::default()))
}

/// Runs a job, and hands its result back if there is a place for it.
pub(super) unsafe fn run_job(
    result: *mut wavesmith_result,
    job: impl FnOnce() -> Outcome,
) -> wavesmith_status {
    guard_status(|| {
        let place = pointers::output(result).ok();
        let place = place.map(|place| place.write(wavesmith_result { handle: 0 }));
        let (output, diagnostics) = match job() {
            Ok(done) => done,
            Err(Failure::Input(diagnostics)) => (Vec::new(), diagnostics),
            Err(Failure::Argument) => return Err(BadArgument),
        };
        if let Some(place) = place {
            place.handle = RESULTS.add(Kept {
                output: terminated(output),
                log: terminated(crate::log(&diagnostics)),
                diagnostics: diagnostics.iter().map(KeptDiagnostic::new).collect(),
            });
        }
        Ok(match diagnostics.has_errors() {
            true => WAVESMITH_ERROR_INPUT,
            false => WAVESMITH_OK,
        })
    })
}

/// Every `Vec<u8>` here ends in a zero.
struct Kept {
    output: Vec<u8>,
    log: Vec<u8>,
    diagnostics: Vec<KeptDiagnostic>,
}

struct KeptDiagnostic {
    is_error: bool,
    code: Vec<u8>,
    message: Vec<u8>,
    file: Vec<u8>,
    line: u32,
    column: u32,
}

impl KeptDiagnostic {
    fn new(diagnostic: &Diagnostic) -> KeptDiagnostic {
        let (file, line, column) = match &diagnostic.location {
            Some(place) => (&*place.file, place.line, place.column),
            None => (diagnostic.subject.as_deref().unwrap_or(""), 0, 0),
        };
        KeptDiagnostic {
            is_error: diagnostic.is_error(),
            code: terminated(diagnostic.code),
            message: terminated(diagnostic.message.as_str()),
            file: terminated(file),
            line,
            column,
        }
    }

    fn view(&self) -> wavesmith_diagnostic {
        wavesmith_diagnostic {
            is_error: self.is_error,
            code: self.code.as_ptr().cast(),
            message: self.message.as_ptr().cast(),
            file: self.file.as_ptr().cast(),
            line: self.line,
            column: self.column,
        }
    }
}

/// The job's output. A zero follows it, which `size` does not count, so text is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_result_output(
    result: wavesmith_result,
    data: *mut *const c_void,
    size: *mut usize,
) -> wavesmith_status {
    guard(|| {
        RESULTS.with(result.handle, |kept| {
            pointers::store(data, kept.output.as_ptr().cast())?;
            pointers::store(size, kept.output.len() - 1)
        })?
    })
}

/// The diagnostics as the wavesmith program prints them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_result_log(
    result: wavesmith_result,
    log: *mut *const c_char,
) -> wavesmith_status {
    guard(|| {
        pointers::store(
            log,
            RESULTS.with(result.handle, |kept| kept.log.as_ptr().cast())?,
        )
    })
}

/// How many errors and warnings there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_result_diagnostic_count(
    result: wavesmith_result,
    count: *mut usize,
) -> wavesmith_status {
    guard(|| {
        pointers::store(
            count,
            RESULTS.with(result.handle, |kept| kept.diagnostics.len())?,
        )
    })
}

/// The error or warning with this index, counted from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_result_diagnostic(
    result: wavesmith_result,
    index: usize,
    diagnostic: *mut wavesmith_diagnostic,
) -> wavesmith_status {
    guard(|| {
        RESULTS.with(result.handle, |kept| {
            let found = kept.diagnostics.get(index).ok_or(BadArgument)?;
            pointers::store(diagnostic, found.view())
        })?
    })
}

/// Frees a result.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_result_destroy(result: wavesmith_result) -> wavesmith_status {
    guard(|| RESULTS.remove(result.handle).map(drop))
}
