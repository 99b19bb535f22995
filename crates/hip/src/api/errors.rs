//! The last error, and the words for each.

use std::ffi::{CStr, c_char};

use crate::error::Status;
use crate::pointers::Out;
use crate::runtime::{LAST_ERROR, call};

fn words(status: Status) -> (&'static CStr, &'static CStr) {
    status
        .words()
        .or(Status::UNKNOWN.words())
        .unwrap_or_default()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetLastError() -> Status {
    LAST_ERROR.replace(Status::SUCCESS)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipExtGetLastError() -> Status {
    hipGetLastError()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipPeekAtLastError() -> Status {
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetErrorName(status: Status) -> *const c_char {
    words(status).0.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetErrorString(status: Status) -> *const c_char {
    words(status).1.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDrvGetErrorName(status: Status, name: Out<*const c_char>) -> Status {
    call(|| name.set(status.words().ok_or(Status::INVALID_VALUE)?.0.as_ptr()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDrvGetErrorString(status: Status, text: Out<*const c_char>) -> Status {
    call(|| text.set(status.words().ok_or(Status::INVALID_VALUE)?.1.as_ptr()))
}
