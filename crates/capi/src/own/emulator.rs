//! Running a kernel on the CPU.

use std::ffi::{c_char, c_void};

use wavesmith::emu::{Argument, Device, Launch};

use super::result::{plain, run_job, wavesmith_result};
use super::{read, wavesmith_input, wavesmith_status};
use crate::pointers::{self, BadArgument};

/// What a kernel's argument is: one of the values below.
pub type wavesmith_argument_kind = u32;
/// The bytes themselves.
pub const WAVESMITH_VALUE: wavesmith_argument_kind = 0;
/// The address of a buffer with a copy of the bytes.
pub const WAVESMITH_BUFFER_IN: wavesmith_argument_kind = 1;
/// The same, and the buffer is copied back after a run that succeeds.
pub const WAVESMITH_BUFFER_IN_OUT: wavesmith_argument_kind = 2;

/// One argument of a kernel.
#[repr(C)]
pub struct wavesmith_argument {
    pub kind: wavesmith_argument_kind,
    pub data: *mut c_void,
    pub size: usize,
}

/// What to run, and on what grid.
#[repr(C)]
pub struct wavesmith_launch {
    /// The kernel's name, or null for the only one.
    pub kernel: *const c_char,
    /// Workgroups along x, y and z.
    pub groups: [u32; 3],
    /// Work-items of a workgroup along x, y and z.
    pub group_size: [u32; 3],
    /// Bytes of LDS beyond the kernel's fixed size.
    pub lds: u32,
    /// Whether uses of what was never written, and races in memory, are faults.
    pub strict: bool,
}

/// Runs a kernel on the CPU. `arguments` are in the kernel's order, without the hidden ones.
/// A fault in the kernel is WAVESMITH_ERROR_INPUT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavesmith_run(
    code_object: *const wavesmith_input,
    launch: *const wavesmith_launch,
    arguments: *const wavesmith_argument,
    count: usize,
    result: *mut wavesmith_result,
) -> wavesmith_status {
    run_job(result, || {
        let ((name, code), given) = (read(code_object)?, launch.as_ref().ok_or(BadArgument)?);
        let device = Device::new();
        let module = device.load(code).map_err(|cause| cause.about(name))?;
        let kernel = match pointers::optional_text(given.kernel)? {
            Some(name) => module.kernel(name)?,
            None => module.only_kernel()?,
        };
        let mut launch = Launch::new(given.groups, given.group_size);
        (launch.lds, launch.strict) = (given.lds, given.strict);

        let (mut passed, mut outputs) = (Vec::new(), Vec::new());
        for argument in pointers::array(arguments, count)? {
            let bytes = pointers::array(argument.data.cast::<u8>(), argument.size)?;
            passed.push(match argument.kind {
                WAVESMITH_VALUE => Argument::Bytes(bytes.into()),
                WAVESMITH_BUFFER_IN => device.upload(bytes)?.into(),
                WAVESMITH_BUFFER_IN_OUT => {
                    let buffer = device.upload(bytes)?;
                    outputs.extend((!bytes.is_empty()).then_some((argument.data, buffer)));
                    buffer.into()
                }
                _ => return Err(BadArgument.into()),
            });
        }
        device.launch(&kernel, &launch, &passed)?;
        for (data, buffer) in outputs {
            let bytes = device.read::<u8>(buffer)?;
            data.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len());
        }
        plain([])
    })
}
