//! wavesmith's own interface, `wavesmith.h`.

mod emulator;
mod hsail;
mod jobs;
mod result;

use std::ffi::{c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::pointers::{self, BadArgument};

/// How a call ended: one of the values below.
pub type wavesmith_status = c_int;
/// It worked. There may be warnings.
pub const WAVESMITH_OK: wavesmith_status = 0;
/// An input, a target or a flag was refused. The result's diagnostics say why.
pub const WAVESMITH_ERROR_INPUT: wavesmith_status = 1;
/// An argument is null, stale or not UTF-8.
pub const WAVESMITH_ERROR_ARGUMENT: wavesmith_status = 2;
/// A fault in wavesmith itself.
pub const WAVESMITH_ERROR_INTERNAL: wavesmith_status = 3;

/// Bytes to work on. They are not kept after the call.
#[repr(C)]
pub struct wavesmith_input {
    /// What messages call them, or null.
    pub name: *const c_char,
    /// The first byte.
    pub data: *const c_void,
    /// How many there are.
    pub size: usize,
}

/// The name and the bytes of an input.
unsafe fn read<'a>(input: *const wavesmith_input) -> Result<(&'a str, &'a [u8]), BadArgument> {
    let input = input.as_ref().ok_or(BadArgument)?;
    let name = pointers::optional_text(input.name)?.unwrap_or("<input>");
    Ok((name, pointers::array(input.data.cast(), input.size)?))
}

/// Runs the body of a function, so that no panic reaches C.
fn guard_status(work: impl FnOnce() -> Result<wavesmith_status, BadArgument>) -> wavesmith_status {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(status)) => status,
        Ok(Err(BadArgument)) => WAVESMITH_ERROR_ARGUMENT,
        Err(_) => WAVESMITH_ERROR_INTERNAL,
    }
}

/// The same, for a function that can fail only by its arguments.
fn guard(work: impl FnOnce() -> Result<(), BadArgument>) -> wavesmith_status {
    guard_status(|| work().map(|()| WAVESMITH_OK))
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A few words on what a status means.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_status_string(status: wavesmith_status) -> *const c_char {
    let text = match status {
        WAVESMITH_OK => c"success",
        WAVESMITH_ERROR_INPUT => c"the input was refused",
        WAVESMITH_ERROR_ARGUMENT => c"an argument is null, stale or not UTF-8",
        WAVESMITH_ERROR_INTERNAL => c"a fault in wavesmith",
        _ => c"an unknown status",
    };
    text.as_ptr()
}
