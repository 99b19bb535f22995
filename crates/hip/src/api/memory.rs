//! Allocating and freeing.

use super::copies::{Extent, Pitched};
use crate::caller::Caller;
use crate::error::{Result, Status, require};
use crate::memory::{self, Kind, Request};
use crate::pages;
use crate::pointers::Out;
use crate::properties::TEXTURE_ALIGNMENT;
use crate::runtime::{CURRENT_DEVICE, call, device_index};
use crate::streams::{self, Handle};
use crate::work::Work;

/// The ordinal that stands for the host.
const HOST: i32 = -1;

/// Asking for nothing gives a null pointer.
pub fn allocate(address: &Out<u64>, request: Request) -> Result {
    address.set(0)?;
    match request.size {
        0 => Ok(()),
        _ => address.set(memory::allocate(request)?),
    }
}

fn allocate_rows(address: &Out<u64>, pitch: &Out<u64>, width: u64, rows: Option<u64>) -> Result {
    let padded = width.checked_next_multiple_of(TEXTURE_ALIGNMENT);
    let (padded, rows) = padded.zip(rows).ok_or(Status::OUT_OF_MEMORY)?;
    pitch.set(padded)?;
    allocate(
        address,
        Request::new(Kind::Device, padded.saturating_mul(rows)),
    )
}

/// HIP waits for the device first, so no work of it can be using the memory.
fn free(address: u64, is_suitable: impl Fn(&Kind) -> bool) -> Result {
    if address == 0 {
        return Ok(());
    }
    let request = &memory::find_to_free(address)?.request;
    require(is_suitable(&request.kind))?;
    streams::wait_for_device(Some(request.device).filter(|_| request.kind == Kind::Device));
    memory::release(address, Caller::here());
    Ok(())
}

/// All memory is in one place here, so advice on where to keep it is only checked.
fn check_advice(address: u64, size: u64, device: i32) -> Result {
    let found = memory::find(address).ok_or(Status::INVALID_VALUE)?;
    require(size != 0 && size <= found.range().end - address)?;
    Status::INVALID_DEVICE.unless(device == HOST || device_index(device).is_ok())
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc(address: Out<u64>, size: u64) -> Status {
    call(|| allocate(&address, Request::new(Kind::Device, size)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipExtMallocWithFlags(address: Out<u64>, size: u64, flags: u32) -> Status {
    call(|| {
        const FOR_SIGNALS: u32 = 2;
        require(flags <= 4)?;
        let kind = if flags == FOR_SIGNALS {
            Kind::Pinned
        } else {
            Kind::Device
        };
        allocate(
            &address,
            Request {
                flags,
                ..Request::new(kind, size)
            },
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMallocPitch(
    address: Out<u64>,
    pitch: Out<u64>,
    width: u64,
    rows: u64,
) -> Status {
    call(|| allocate_rows(&address, &pitch, width, Some(rows)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemAllocPitch(
    address: Out<u64>,
    pitch: Out<u64>,
    width: u64,
    rows: u64,
    element: u32,
) -> Status {
    call(|| {
        require(matches!(element, 4 | 8 | 16))?;
        allocate_rows(&address, &pitch, width, Some(rows))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc3D(out: Out<Pitched>, Extent([width, height, depth]): Extent) -> Status {
    call(|| {
        out.set(Pitched {
            address: 0,
            pitch: 0,
            width,
            height,
        })?;
        allocate_rows(
            &out.cast(),
            &out.cast::<u64>().next(),
            width,
            height.checked_mul(depth),
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostMalloc(address: Out<u64>, size: u64, flags: u32) -> Status {
    call(|| {
        const COHERENT_AND_NOT: u32 = 0xc000_0000;
        require(flags & COHERENT_AND_NOT != COHERENT_AND_NOT)?;
        allocate(
            &address,
            Request {
                flags,
                ..Request::new(Kind::Pinned, size)
            },
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostAlloc(address: Out<u64>, size: u64, flags: u32) -> Status {
    hipHostMalloc(address, size, flags)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipExtHostAlloc(address: Out<u64>, size: u64, flags: u32) -> Status {
    hipHostMalloc(address, size, flags)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMallocHost(address: Out<u64>, size: u64) -> Status {
    hipHostMalloc(address, size, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemAllocHost(address: Out<u64>, size: u64) -> Status {
    hipHostMalloc(address, size, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMallocManaged(address: Out<u64>, size: u64, flags: u32) -> Status {
    call(|| {
        require(matches!(flags, 1 | 2))?;
        allocate(
            &address,
            Request {
                flags,
                ..Request::new(Kind::Managed, size)
            },
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipFree(address: u64) -> Status {
    call(|| free(address, |_| true))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostFree(address: u64) -> Status {
    call(|| free(address, Kind::is_on_the_host))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipFreeHost(address: u64) -> Status {
    hipHostFree(address)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostRegister(address: u64, size: u64, flags: u32) -> Status {
    call(|| {
        let end = address.checked_add(size).ok_or(Status::INVALID_VALUE)?;
        require(address != 0 && size != 0 && flags <= 0xf && pages::are_mapped(&(address..end)))?;
        let buffer = pages::register(address, size).ok_or(Status::ALREADY_REGISTERED)?;
        memory::adopt(
            Request {
                flags,
                ..Request::new(Kind::Registered, size)
            },
            buffer,
        );
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostUnregister(address: u64) -> Status {
    call(|| {
        require(address != 0)?;
        let is_registered = memory::find(address).is_some_and(|it| {
            it.buffer.address() == address && it.request.kind == Kind::Registered
        });
        Status::NOT_REGISTERED.unless(is_registered)?;
        streams::wait_for_device(None);
        memory::release(address, Caller::here());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemGetInfo(available: Out<u64>, total: Out<u64>) -> Status {
    call(|| {
        available.set_if_wanted(memory::available(CURRENT_DEVICE.get()));
        total.set_if_wanted(memory::capacity());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemAdvise(address: u64, size: u64, _advice: i32, device: i32) -> Status {
    call(|| check_advice(address, size, device))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemPrefetchAsync(
    address: u64,
    size: u64,
    device: i32,
    stream: Handle,
) -> Status {
    call(|| {
        check_advice(address, size, device)?;
        streams::enqueue(stream, Work::Nothing)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamAttachMemAsync(
    stream: Handle,
    address: u64,
    size: u64,
    _flags: u32,
) -> Status {
    call(|| {
        check_advice(address, size.max(1), HOST)?;
        streams::enqueue(stream, Work::Nothing)
    })
}
