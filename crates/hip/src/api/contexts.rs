//! Contexts, of which AMD's runtime has just one for each device.

use std::cell::RefCell;

use super::devices::hipDeviceSynchronize;
use crate::error::{Result, Status};
use crate::pointers::Out;
use crate::runtime::{CURRENT_DEVICE, RUNTIME, call, device_index};

thread_local! {
    /// The devices to go back to.
    static EARLIER: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// A `hipCtx_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Context(u64);

impl Context {
    const FIRST: u64 = 0x100;

    pub fn of(device: usize) -> Context {
        Context(Context::FIRST + device as u64)
    }

    fn device(self) -> Result<usize> {
        let ordinal = i32::try_from(self.0.wrapping_sub(Context::FIRST)).unwrap_or(-1);
        device_index(ordinal).or(Err(Status::INVALID_CONTEXT))
    }
}

fn push(device: usize) {
    EARLIER.with_borrow_mut(|earlier| earlier.push(CURRENT_DEVICE.replace(device)));
}

#[unsafe(no_mangle)]
pub extern "C" fn hipCtxCreate(context: Out<Context>, _flags: u32, device: i32) -> Status {
    call(|| {
        let device = device_index(device)?;
        context.set(Context::of(device)).map(|()| push(device))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipCtxDestroy(context: Context) -> Status {
    call(|| context.device().map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipCtxPushCurrent(context: Context) -> Status {
    call(|| context.device().map(push))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipCtxPopCurrent(context: Out<Context>) -> Status {
    call(|| {
        let earlier = EARLIER
            .with_borrow_mut(Vec::pop)
            .ok_or(Status::INVALID_CONTEXT)?;
        context.set_if_wanted(Context::of(CURRENT_DEVICE.replace(earlier)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipCtxSetCurrent(context: Context) -> Status {
    call(|| match context.0 {
        0 => Ok(()),
        _ => context.device().map(|device| CURRENT_DEVICE.set(device)),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipCtxGetCurrent(context: Out<Context>) -> Status {
    call(|| context.set(Context::of(CURRENT_DEVICE.get())))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipCtxGetDevice(device: Out<i32>) -> Status {
    call(|| device.set(CURRENT_DEVICE.get() as i32))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipCtxSynchronize() -> Status {
    hipDeviceSynchronize()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDevicePrimaryCtxRetain(context: Out<Context>, device: i32) -> Status {
    call(|| context.set(Context::of(device_index(device)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDevicePrimaryCtxRelease(device: i32) -> Status {
    call(|| device_index(device).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDevicePrimaryCtxGetState(
    device: i32,
    flags: Out<u32>,
    is_active: Out<i32>,
) -> Status {
    call(|| {
        flags.set_if_wanted(RUNTIME.devices[device_index(device)?].lock().flags);
        is_active.set_if_wanted(1);
        Ok(())
    })
}
