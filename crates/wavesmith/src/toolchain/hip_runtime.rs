//! The GPUs as the HIP runtime numbers them, which `HIP_VISIBLE_DEVICES` affects.

#![allow(unsafe_code, reason = "calls into a C library")]

use std::ffi::{CStr, c_int};
use std::io;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use libloading::Library;

use super::{Device, rocm};

#[cfg(windows)]
const LIBRARY_NAMES: &[&str] = &["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"];
#[cfg(not(windows))]
const LIBRARY_NAMES: &[&str] = &[
    "libamdhip64.so",
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "libamdhip64.so.5",
];

/// The functions that fill a `hipDeviceProp_t`, newest first, each with the offset of
/// `gcnArchName` in its layout.
const PROPERTY_LAYOUTS: [(&str, usize); 2] = [
    ("hipGetDevicePropertiesR0600", 1160),
    ("hipGetDeviceProperties", 396),
];

const ERROR_NO_DEVICE: c_int = 100;

/// Room for a `hipDeviceProp_t` of either layout, which take under 2 KiB.
#[repr(C, align(16))]
struct Properties([u8; 4096]);

/// The HIP runtime library. It stays loaded, since it starts threads that would outlive it.
#[derive(Debug)]
pub struct HipRuntime(ManuallyDrop<Library>);

impl HipRuntime {
    /// The library that this process already has, that of the ROCm installation, or else the
    /// system's.
    pub fn load() -> io::Result<HipRuntime> {
        if let Some(library) = LIBRARY_NAMES.iter().find_map(|name| already_loaded(name)) {
            return Ok(HipRuntime(ManuallyDrop::new(library)));
        }
        let folder =
            rocm::rocm_root().map(|root| root.join(if cfg!(windows) { "bin" } else { "lib" }));
        let mut failure = None;
        for folder in folder.into_iter().chain([PathBuf::new()]) {
            for name in LIBRARY_NAMES {
                match HipRuntime::load_from(&folder.join(name)) {
                    Ok(runtime) => return Ok(runtime),
                    Err(cause) => failure = failure.or(Some(cause)),
                }
            }
        }
        Err(failure.expect("there is a name to try"))
    }

    /// Loads the library at `path`, which must be a HIP runtime.
    pub fn load_from(path: &Path) -> io::Result<HipRuntime> {
        // SAFETY: a HIP runtime's initialisers ask nothing of the process that loads it.
        match unsafe { Library::new(path) } {
            Ok(library) => Ok(HipRuntime(ManuallyDrop::new(library))),
            Err(cause) => Err(io::Error::other(format!(
                "cannot load the HIP runtime: {cause}"
            ))),
        }
    }

    /// # Safety
    /// `F` must be the type of a pointer to the function.
    pub(crate) unsafe fn function<F: Copy>(&self, name: &str) -> io::Result<F> {
        // SAFETY: the caller promises the type, and the library is never unloaded.
        let found = unsafe { self.0.get::<F>(name.as_bytes()) };
        found.map(|symbol| *symbol).map_err(io::Error::other)
    }

    /// Every device, in HIP's order. With no GPU the list is empty.
    pub fn devices(&self) -> io::Result<Vec<Device>> {
        const NAME: &str = "hipGetDeviceCount";
        let mut count: c_int = 0;
        // SAFETY: this is the function's declaration in `hip_runtime_api.h`.
        let status = unsafe {
            let get: unsafe extern "C" fn(*mut c_int) -> c_int = self.function(NAME)?;
            get(&mut count)
        };
        match status {
            0 => (0..count)
                .map(|number| self.device(number as u32))
                .collect(),
            ERROR_NO_DEVICE => Ok(Vec::new()),
            _ => Err(io::Error::other(format!(
                "{NAME} failed with error {status}"
            ))),
        }
    }

    /// The device with this number.
    pub fn device(&self, number: u32) -> io::Result<Device> {
        type Get = unsafe extern "C" fn(*mut Properties, c_int) -> c_int;
        let found = PROPERTY_LAYOUTS.iter().find_map(|&(name, offset)| {
            // SAFETY: `Get` is the declaration of both functions in `hip_runtime_api.h`.
            let get = unsafe { self.function::<Get>(name) };
            Some((get.ok()?, offset))
        });
        let (get, offset) =
            found.ok_or_else(|| io::Error::other("the library has no hipGetDeviceProperties"))?;
        let mut properties = Properties([0; _]);
        // SAFETY: the buffer is aligned and larger than the structure that is written to it.
        let status = unsafe { get(&mut properties, number as c_int) };
        if status != 0 {
            let message = format!("HIP has no device {number} (error {status})");
            return Err(io::Error::other(message));
        }
        let name = CStr::from_bytes_until_nul(&properties.0[offset..]).map_err(io::Error::other)?;
        let id = name.to_string_lossy().into_owned();
        Ok(Device {
            number,
            id,
            unique_id: 0,
        })
    }
}

/// A second runtime in one process would know nothing of the first one's memory.
fn already_loaded(name: &str) -> Option<Library> {
    #[cfg(target_os = "linux")]
    {
        use libloading::os::unix;
        const ONLY_IF_LOADED: c_int = 4;
        // SAFETY: nothing new is loaded, so no initialiser runs.
        let found = unsafe { unix::Library::open(Some(name), unix::RTLD_LAZY | ONLY_IF_LOADED) };
        found.ok().map(Library::from)
    }
    #[cfg(not(target_os = "linux"))]
    {
        _ = name;
        None
    }
}
