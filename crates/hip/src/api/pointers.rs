//! What can be asked about an address.

use std::sync::Arc;

use super::contexts::Context;
use crate::abi::{self, MemoryType};
use crate::error::{Result, Status, require};
use crate::faults;
use crate::memory::{self, Allocation, Kind};
use crate::pointers::{In, Out};
use crate::runtime::call;

/// A `hipPointerAttribute_t`.
#[derive(Default)]
#[repr(C)]
pub struct Attributes {
    memory_type: i32,
    device: i32,
    on_device: u64,
    on_host: u64,
    is_managed: i32,
    flags: u32,
}

fn find(address: u64) -> Result<Arc<Allocation>> {
    memory::find(address).ok_or(Status::INVALID_VALUE)
}

fn find_on_the_host(address: u64) -> Result<Arc<Allocation>> {
    let found = find(address)?;
    require(found.request.kind.is_on_the_host()).map(|()| found)
}

fn type_of(kind: &Kind) -> MemoryType {
    match kind {
        Kind::Device | Kind::Variable(_) => MemoryType::Device,
        Kind::Managed if abi::major_version() >= 6 => MemoryType::Managed,
        Kind::Pinned | Kind::Registered | Kind::Managed => MemoryType::Host,
    }
}

/// `attribute` is a `hipPointer_attribute`.
fn give_attribute(out: &Out<u8>, attribute: i32, address: u64) -> Result {
    const READ_AND_WRITE: u32 = 3;
    let found = find(address)?;
    let request = &found.request;
    match attribute {
        1 => out.cast().set(Context::of(request.device)),
        2 => out.cast().set(type_of(&request.kind).number()),
        3 => out.cast().set(address),
        4 => require(request.kind.is_on_the_host()).and_then(|()| out.cast().set(address)),
        7 => out.cast().set(found.id as u32),
        8 => out.cast().set(u32::from(request.kind == Kind::Managed)),
        9 => out.cast().set(request.device as i32),
        11 => out.cast().set(found.buffer.address()),
        12 => out.cast().set(found.buffer.size()),
        13 => out.cast().set(1_u32),
        16 => out.cast().set(READ_AND_WRITE),
        17 => out.cast().set(request.pool.unwrap_or(0)),
        ..=0 | 18.. => Err(Status::INVALID_VALUE),
        _ => Err(faults::not_implemented(&format!(
            "the pointer attribute {attribute}"
        ))),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hipPointerGetAttributes(out: Out<Attributes>, address: u64) -> Status {
    call(|| {
        const NO_DEVICE: i32 = -2;
        require(address != 0)?;
        let Some(found) = memory::find(address) else {
            let memory_type = MemoryType::Unregistered.number();
            out.set(Attributes {
                memory_type,
                device: NO_DEVICE,
                ..Attributes::default()
            })?;
            return require(abi::major_version() >= 6);
        };
        let request = &found.request;
        out.set(Attributes {
            memory_type: type_of(&request.kind).number(),
            device: request.device as i32,
            on_device: address,
            on_host: if request.kind.is_on_the_host() {
                address
            } else {
                0
            },
            is_managed: (request.kind == Kind::Managed).into(),
            flags: request.flags,
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipPointerGetAttribute(out: Out<u8>, attribute: i32, address: u64) -> Status {
    call(|| give_attribute(&out, attribute, address))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDrvPointerGetAttributes(
    count: u32,
    attributes: In<i32>,
    outs: In<Out<u8>>,
    address: u64,
) -> Status {
    call(|| {
        require(count != 0)?;
        (0..count as usize)
            .try_for_each(|index| give_attribute(&outs.at(index)?, attributes.at(index)?, address))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemGetAddressRange(start: Out<u64>, size: Out<u64>, address: u64) -> Status {
    call(|| {
        let found = memory::find(address).ok_or(Status::NOT_FOUND)?;
        start.set_if_wanted(found.buffer.address());
        size.set_if_wanted(found.buffer.size());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemPtrGetInfo(address: u64, size: Out<u64>) -> Status {
    call(|| size.set(find(address)?.buffer.size()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostGetDevicePointer(on_device: Out<u64>, address: u64, flags: u32) -> Status {
    call(|| {
        require(flags == 0)?;
        find_on_the_host(address).and_then(|_| on_device.set(address))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostGetFlags(flags: Out<u32>, address: u64) -> Status {
    call(|| flags.set(find_on_the_host(address)?.request.flags))
}
