//! The end of the process: work is finished, leaks are told, and a fault spoils a status of 0.

#![expect(unsafe_code, reason = "hooks into the C library's exit")]

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};

use crate::runtime::RUNTIME;
use crate::{faults, memory, streams};

/// The process that started the runtime. A fork of it has none of the streams' threads.
static OWNER: AtomicU32 = AtomicU32::new(0);
static STATUS: AtomicI32 = AtomicI32::new(0);

unsafe extern "C" {
    fn on_exit(function: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// A library's destructors run after those of the program, which may still free memory.
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = conclude;

pub fn install() {
    OWNER.store(std::process::id(), Ordering::Relaxed);
    // SAFETY: the library is never unloaded, so the function stays.
    unsafe { on_exit(note_status, std::ptr::null_mut()) };
}

pub fn is_owner() -> bool {
    OWNER.load(Ordering::Relaxed) == std::process::id()
}

extern "C" fn note_status(status: c_int, _: *mut c_void) {
    STATUS.store(status, Ordering::Relaxed);
}

extern "C" fn conclude() {
    if !is_owner() {
        return;
    }
    streams::drain();
    if RUNTIME.settings.strict {
        memory::report_leaks();
    }
    if faults::count() != 0 {
        let status = STATUS.load(Ordering::Relaxed) & 0xff;
        // SAFETY: every stream is written out, and only other libraries' destructors are left out.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(if status == 0 { 1 } else { status });
        }
    }
}
