//! The library itself: its version, and its functions by name.

use std::ffi::{CStr, CString, c_void};

use crate::error::{Status, require};
use crate::pointers::{Out, Text};
use crate::runtime::call;
use crate::{abi, faults};

/// The functions that have a second form for the structures of HIP 6.
const RENEWED: [&CStr; 2] = [c"hipGetDeviceProperties", c"hipChooseDevice"];

#[unsafe(no_mangle)]
pub extern "C" fn hipInit(flags: u32) -> Status {
    call(|| require(flags == 0))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipRuntimeGetVersion(version: Out<i32>) -> Status {
    call(|| version.set(abi::version_number()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDriverGetVersion(version: Out<i32>) -> Status {
    hipRuntimeGetVersion(version)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetProcAddress(
    name: Text,
    function: Out<*mut c_void>,
    version: i32,
    _flags: u64,
    outcome: Out<i32>,
) -> Status {
    call(|| {
        const NOT_FOUND: i32 = 1;
        let name = name.as_c_str()?;
        let suffix: &[u8] = if version >= 600 && RENEWED.contains(&name) {
            b"R0600"
        } else {
            b""
        };
        let name = CString::new([name.to_bytes(), suffix].concat()).unwrap_or_default();
        let found = match name.as_bytes().starts_with(b"hip") {
            // SAFETY: the name is a C string.
            true => unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) },
            false => std::ptr::null_mut(),
        };
        outcome.set_if_wanted(if found.is_null() { NOT_FOUND } else { 0 });
        function.set(found)?;
        require(!found.is_null())
    })
}

/// Every function of HIP that this library lacks comes here.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_hip_not_implemented(name: Text) -> Status {
    call(|| Err(faults::not_implemented(&name.get()?)))
}
