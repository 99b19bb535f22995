//! Which major version of HIP the program was linked against. A few numbers and rules differ.

#![expect(unsafe_code, reason = "reads the loader's tables")]

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicU8, Ordering};

const NEWEST: u8 = 7;
const SONAME: &[u8] = b"libamdhip64.so.";

/// 0 until an object is found that names one.
static LINKED: AtomicU8 = AtomicU8::new(0);

/// 5, 6 or 7. A program that opens the library by itself gets the newest.
pub fn major_version() -> u8 {
    match LINKED.load(Ordering::Relaxed) {
        0 => NEWEST,
        version => version,
    }
}

/// As `hipRuntimeGetVersion` gives it: the last release of each version whose interface is known.
pub fn version_number() -> i32 {
    let minor = match major_version() {
        5 => 7,
        6 => 4,
        _ => 1,
    };
    i32::from(major_version()) * 10_000_000 + minor * 100_000
}

/// A `hipMemoryType`. HIP 6 made room for "unregistered" at 0.
#[derive(Clone, Copy, PartialEq)]
pub enum MemoryType {
    Unregistered,
    Host,
    Device,
    Managed,
    Array,
}

impl MemoryType {
    pub fn number(self) -> i32 {
        match (self, major_version()) {
            (MemoryType::Unregistered, _) | (MemoryType::Host, 5) => 0,
            (MemoryType::Host, _) | (MemoryType::Device, 5) => 1,
            (MemoryType::Device, _) | (MemoryType::Array, 5) => 2,
            (MemoryType::Managed, 5) => 4,
            (MemoryType::Managed, _) => 3,
            (MemoryType::Array, _) => 10,
        }
    }
}

/// Looks at what the loaded objects need. Call it again when there may be new ones.
pub fn detect() {
    if LINKED.load(Ordering::Relaxed) == 0 {
        // SAFETY: `visit` has the type that the loader calls.
        unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::null_mut()) };
    }
}

/// Gives 1, which ends the search, if the object needs one of HIP's sonames.
unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
    const NEEDED: usize = 1;
    const STRINGS: usize = 5;
    // SAFETY: the loader describes an object that stays mapped during the call. Its dynamic
    // section ends with a tag of 0, and each `NEEDED` is an offset into its strings.
    unsafe {
        let base = (*object).dlpi_addr as usize;
        let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
        let Some(dynamic) = headers.iter().find(|it| it.p_type == libc::PT_DYNAMIC) else {
            return 0;
        };
        let first = (base + dynamic.p_vaddr as usize) as *const [usize; 2];
        let entries = (0..)
            .map(|index| *first.add(index))
            .take_while(|it| it[0] != 0);
        let Some([_, strings]) = entries.clone().find(|it| it[0] == STRINGS) else {
            return 0;
        };
        // The loader has relocated the address, unless the section is read-only.
        let strings = if strings < base {
            base + strings
        } else {
            strings
        };
        for [_, offset] in entries.filter(|it| it[0] == NEEDED) {
            let name = CStr::from_ptr((strings + offset) as *const _).to_bytes();
            if let Some(&[digit @ b'5'..=b'7']) = name.strip_prefix(SONAME) {
                LINKED.store(digit - b'0', Ordering::Relaxed);
                return 1;
            }
        }
    }
    0
}
