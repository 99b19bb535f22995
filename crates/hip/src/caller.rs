//! Where in the program a HIP function was called. Noting that is cheap; names are looked up only
//! for a message.

#![expect(unsafe_code, reason = "asks the C library about the stack")]

use std::ffi::{CStr, c_void};
use std::fmt;
use std::sync::Arc;

/// Enough to get out of this library and of HIP's inline wrappers, also with no optimisation.
const FRAMES: usize = if cfg!(debug_assertions) { 40 } else { 16 };

/// Return addresses, innermost first.
#[derive(Clone)]
pub struct Caller(Arc<[usize]>);

impl Caller {
    pub fn here() -> Caller {
        let mut frames = [std::ptr::null_mut(); FRAMES];
        // SAFETY: it writes at most `FRAMES` addresses.
        let count = unsafe { libc::backtrace(frames.as_mut_ptr(), FRAMES as i32) };
        Caller(
            frames[..count as usize]
                .iter()
                .map(|it| it.addr())
                .collect(),
        )
    }

    fn frames_of_the_program(&self) -> impl Iterator<Item = usize> {
        let base_of = |address| object_at(address).map(|(_, base)| base);
        let ours = [Caller::here as *const (), libc::backtrace as *const ()];
        let ours = ours.map(|function| base_of(function.addr()));
        let frames = self.0.iter().copied();
        frames.filter(move |&address| !ours.contains(&base_of(address)))
    }
}

/// `at FILE:LINE`, or without debug information the function or the offset in its file.
impl fmt::Display for Caller {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for address in self.frames_of_the_program() {
            let (mut place, mut is_wrapper) = (None, false);
            // It is called for each inlined function, the innermost first.
            backtrace::resolve(address as *mut c_void, |symbol| {
                let name = symbol.name().map(|name| name.to_string());
                let file = symbol.filename().map(|file| file.display().to_string());
                is_wrapper = name
                    .as_ref()
                    .is_some_and(|it| it.contains("__device_stub__"))
                    || file.as_ref().is_some_and(|it| it.contains("/include/hip/"));
                if place.is_none() && !is_wrapper {
                    place = match (file, symbol.lineno()) {
                        (Some(file), Some(line)) => Some(format!("at {file}:{line}")),
                        _ => name.map(|name| format!("in `{name}`")),
                    };
                }
            });
            match (place, object_at(address)) {
                (Some(place), _) => return out.write_str(&place),
                (None, Some((file, base))) if !is_wrapper => {
                    return write!(out, "at {file}+{:#x}", address - base);
                }
                (None, _) => {}
            }
        }
        out.write_str("at an unknown place")
    }
}

/// The path and the first address of the loaded file that holds `address`.
fn object_at(address: usize) -> Option<(String, usize)> {
    // SAFETY: zeros are a valid `Dl_info`, and on success its file name is a C string.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(address as *const c_void, &mut found) != 0;
        let name =
            (is_known && !found.dli_fname.is_null()).then(|| CStr::from_ptr(found.dli_fname))?;
        Some((name.to_string_lossy().into_owned(), found.dli_fbase.addr()))
    }
}
