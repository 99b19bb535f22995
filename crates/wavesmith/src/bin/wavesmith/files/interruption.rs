//! Removes the temporary files of unfinished outputs when a signal ends the program.
//!
//! The handler does so itself: a thread to wait for signals would lengthen every short run.

use std::io;

use wavesmith_base::OutputFile;

#[cfg(unix)]
pub(super) fn guard(create: impl FnOnce() -> io::Result<OutputFile>) -> io::Result<OutputFile> {
    unix::guard(create)
}

#[cfg(not(unix))]
pub(super) fn guard(create: impl FnOnce() -> io::Result<OutputFile>) -> io::Result<OutputFile> {
    create()
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "calls into the C library")]
mod unix {
    use std::ffi::{CString, c_int};
    use std::os::unix::ffi::OsStrExt;
    use std::sync::atomic::{AtomicI32, Ordering, fence};
    use std::sync::{Mutex, Once, PoisonError};

    use super::{OutputFile, io};

    /// Those that are gone stay listed: their names are random, so nothing else has them.
    static TEMPORARY_FILES: Mutex<Vec<CString>> = Mutex::new(Vec::new());

    /// The signal that has come, or 0.
    static PENDING: AtomicI32 = AtomicI32::new(0);

    /// Runs `create`, which must not block, and sees to the temporary file that it makes.
    pub fn guard(create: impl FnOnce() -> io::Result<OutputFile>) -> io::Result<OutputFile> {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(install_handlers);

        let mut list = TEMPORARY_FILES
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let file = create();
        let path = file.as_ref().ok().and_then(OutputFile::temporary_path);
        list.extend(path.and_then(|path| CString::new(path.as_os_str().as_bytes()).ok()));
        drop(list);

        fence(Ordering::SeqCst);
        match PENDING.load(Ordering::SeqCst) {
            0 => {}
            signal => end_by(signal),
        }
        file
    }

    fn install_handlers() {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            // SAFETY: `end_by` allocates nothing, never waits, and makes only calls that POSIX
            // allows in a handler.
            unsafe {
                // A signal that our parent has turned off, as nohup does, stays off.
                let mut before: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut before);
                if before.sa_sigaction != libc::SIG_IGN {
                    libc::signal(signal, end_by as *const () as libc::sighandler_t);
                }
            }
        }
    }

    /// If the list is in use, this is left to `guard`, which holds it.
    extern "C" fn end_by(signal: c_int) {
        PENDING.store(signal, Ordering::SeqCst);
        fence(Ordering::SeqCst);
        let Ok(list) = TEMPORARY_FILES.try_lock() else {
            return;
        };
        // SAFETY: each path ends in a zero.
        unsafe {
            for path in list.iter() {
                libc::unlink(path.as_ptr());
            }
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        // No other thread may start a file in the moment that is left.
        std::mem::forget(list);
    }
}
