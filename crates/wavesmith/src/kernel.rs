//! The kernel builder: write kernels in Rust, with registers, arguments, waits and hazards handled.
//!
//! Start with [`Builder`], or with [`Gemm`] for a ready-made generator.

pub use wavesmith_kernel::*;

use crate::toolchain::{self, HipRuntime};

/// Starts the kernel `name` for a GPU of this machine: the one with this HIP device number, or
/// else the first. Without a HIP runtime, the GPUs count in the order of the driver's list.
pub fn builder_for_device(
    name: &str,
    device: Option<u32>,
    mut options: Options,
) -> Result<Builder> {
    let devices = HipRuntime::load().map_or_else(|_| toolchain::devices(), |hip| hip.devices());
    let devices = devices.map_err(|cause| Error::new(ErrorKind::Unsupported, cause))?;
    let number = device.unwrap_or(0);
    let Some(found) = devices.get(number as usize) else {
        let count = devices.len();
        let message = format!("there is no device {number}: this machine has {count} AMD GPUs");
        return Err(Error::new(ErrorKind::Usage, message));
    };
    options.device = Some(number);
    Builder::with_options(name, found.target()?, options)
}
