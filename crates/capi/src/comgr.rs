//! The part of AMD's comgr interface, versions 2 and 3, that assembling in process uses.
//!
//! Its enumerations are plain integers here, since C may pass any value for one.

mod action;
mod action_info;
mod action_kind;
mod data;
mod log;
mod metadata;

use std::ffi::{c_char, c_uint};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::pointers::{self, BadArgument};

pub type amd_comgr_status_t = c_uint;
pub const AMD_COMGR_STATUS_SUCCESS: amd_comgr_status_t = 0;
pub const AMD_COMGR_STATUS_ERROR: amd_comgr_status_t = 1;
pub const AMD_COMGR_STATUS_ERROR_INVALID_ARGUMENT: amd_comgr_status_t = 2;

pub const AMD_COMGR_INTERFACE_VERSION_MAJOR: usize = 2;
pub const AMD_COMGR_INTERFACE_VERSION_MINOR: usize = 4;

/// A status other than success.
struct Failure(amd_comgr_status_t);

const ERROR: Failure = Failure(AMD_COMGR_STATUS_ERROR);
const INVALID: Failure = Failure(AMD_COMGR_STATUS_ERROR_INVALID_ARGUMENT);

impl From<BadArgument> for Failure {
    fn from(_: BadArgument) -> Failure {
        INVALID
    }
}

/// Runs the body of a function, so that no panic reaches C.
fn guard(work: impl FnOnce() -> Result<(), Failure>) -> amd_comgr_status_t {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => AMD_COMGR_STATUS_SUCCESS,
        Ok(Err(Failure(status))) => status,
        Err(_) => AMD_COMGR_STATUS_ERROR,
    }
}

/// Hands back the value that `make` gives. Nothing is made if there is no place for it.
unsafe fn hand_back<T>(
    place: *mut T,
    make: impl FnOnce() -> Result<T, Failure>,
) -> amd_comgr_status_t {
    guard(|| {
        let place = pointers::output(place)?;
        place.write(make()?);
        Ok(())
    })
}

/// comgr's way with bytes: with no buffer, say the size; with one, fill its first `size` bytes.
unsafe fn copy_out(bytes: &[u8], size: *mut usize, buffer: *mut c_char) -> Result<(), Failure> {
    if buffer.is_null() {
        return Ok(pointers::store(size, bytes.len())?);
    }
    let room = *size.as_ref().ok_or(INVALID)?;
    buffer.copy_from(bytes.as_ptr().cast(), room.min(bytes.len()));
    Ok(())
}

/// The same for a string, whose last zero counts.
unsafe fn copy_string_out(
    string: impl Into<Vec<u8>>,
    size: *mut usize,
    buffer: *mut c_char,
) -> Result<(), Failure> {
    copy_out(&pointers::terminated(string), size, buffer)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_status_string(
    status: amd_comgr_status_t,
    status_string: *mut *const c_char,
) -> amd_comgr_status_t {
    let names = [
        c"SUCCESS",
        c"ERROR",
        c"INVALID_ARGUMENT",
        c"OUT_OF_RESOURCES",
    ];
    hand_back(status_string, || {
        Ok(names.get(status as usize).ok_or(INVALID)?.as_ptr())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn amd_comgr_get_version(major: *mut usize, minor: *mut usize) {
    _ = pointers::store(major, AMD_COMGR_INTERFACE_VERSION_MAJOR);
    _ = pointers::store(minor, AMD_COMGR_INTERFACE_VERSION_MINOR);
}
