//! Choosing a device, and what it can tell or be told.

use crate::caller::Caller;
use crate::error::{Result, Status, require};
use crate::memory::{self, Kind};
use crate::pointers::{Out, Text};
use crate::properties::{self, FIRST_BUS, Layout};
use crate::runtime::{CURRENT_DEVICE, DeviceState, RUNTIME, call, current_device, device_index};
use crate::streams;

const STACK_SIZE: i32 = 0;
const HEAP_SIZE: i32 = 2;

fn give_properties(out: &Out<u8>, layout: Layout, device: i32) -> Result {
    require(!out.is_null())?;
    let bytes = properties::all(layout, device_index(device)?)?;
    (0..)
        .zip(bytes)
        .try_for_each(|(index, byte)| out.set_at(index, byte))
}

fn bus_id(device: usize) -> String {
    format!("0000:{:02x}:00.0", FIRST_BUS + device)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceCount(count: Out<i32>) -> Status {
    call(|| {
        count.set(0)?;
        RUNTIME.target()?;
        count.set(RUNTIME.devices.len() as i32)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevice(device: Out<i32>) -> Status {
    call(|| device.set(CURRENT_DEVICE.get() as i32))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipSetDevice(device: i32) -> Status {
    call(|| device_index(device).map(|index| CURRENT_DEVICE.set(index)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGet(device: Out<i32>, ordinal: i32) -> Status {
    call(|| device.set(device_index(ordinal)? as i32))
}

/// All devices are alike.
#[unsafe(no_mangle)]
pub extern "C" fn hipChooseDevice(device: Out<i32>, wishes: u64) -> Status {
    call(|| require(wishes != 0).and(device.set(0)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipChooseDeviceR0000(device: Out<i32>, wishes: u64) -> Status {
    hipChooseDevice(device, wishes)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipChooseDeviceR0600(device: Out<i32>, wishes: u64) -> Status {
    hipChooseDevice(device, wishes)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceProperties(out: Out<u8>, device: i32) -> Status {
    call(|| give_properties(&out, Layout::Hip5, device))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevicePropertiesR0000(out: Out<u8>, device: i32) -> Status {
    hipGetDeviceProperties(out, device)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevicePropertiesR0600(out: Out<u8>, device: i32) -> Status {
    call(|| give_properties(&out, Layout::Hip6, device))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetAttribute(value: Out<i32>, attribute: i32, device: i32) -> Status {
    call(|| value.set(properties::attribute(attribute, device_index(device)?)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetName(name: Out<u8>, room: i32, device: i32) -> Status {
    call(|| device_index(device).and_then(|_| name.set_text(&properties::name()?, room)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetUuid(uuid: Out<u8>, device: i32) -> Status {
    call(|| {
        let digits = properties::uuid(device_index(device)?);
        (0..)
            .zip(digits.bytes())
            .try_for_each(|(index, digit)| uuid.set_at(index, digit))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceComputeCapability(
    major: Out<i32>,
    minor: Out<i32>,
    device: i32,
) -> Status {
    call(|| {
        device_index(device)?;
        let version = RUNTIME.target()?.gpu.version();
        major
            .set(version[0].into())
            .and(minor.set(version[1].into()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceTotalMem(bytes: Out<u64>, device: i32) -> Status {
    call(|| device_index(device).and_then(|_| bytes.set(memory::capacity())))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetPCIBusId(id: Out<u8>, room: i32, device: i32) -> Status {
    call(|| id.set_text(&bus_id(device_index(device)?), room))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetByPCIBusId(device: Out<i32>, id: Text) -> Status {
    call(|| {
        let id = id.get()?;
        let found =
            (0..RUNTIME.devices.len()).find(|&index| bus_id(index).eq_ignore_ascii_case(&id));
        device.set(found.ok_or(Status::INVALID_VALUE)? as i32)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSynchronize() -> Status {
    call(|| {
        streams::wait_for_device(Some(CURRENT_DEVICE.get()));
        streams::take_failure(CURRENT_DEVICE.get())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceReset() -> Status {
    call(|| {
        let (device, caller) = (CURRENT_DEVICE.get(), Caller::here());
        streams::wait_for_device(Some(device));
        for allocation in memory::all() {
            let request = &allocation.request;
            if request.device == device && !request.is_static && request.kind != Kind::Registered {
                memory::release(allocation.buffer.address(), caller.clone());
            }
        }
        *current_device() = DeviceState::default();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipSetDeviceFlags(flags: u32) -> Status {
    call(|| {
        const KNOWN: u32 = 0x1f;
        require(flags & !KNOWN == 0).map(|()| current_device().flags = flags)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceFlags(flags: Out<u32>) -> Status {
    call(|| flags.set(current_device().flags))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetLimit(value: Out<u64>, limit: i32) -> Status {
    call(|| match limit {
        STACK_SIZE => value.set(current_device().stack_size),
        HEAP_SIZE => value.set(current_device().heap_size),
        _ => Err(Status::UNSUPPORTED_LIMIT),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSetLimit(limit: i32, value: u64) -> Status {
    call(|| {
        const LARGEST_STACK: u64 = 128 << 10;
        match limit {
            STACK_SIZE => {
                require(value <= LARGEST_STACK).map(|()| current_device().stack_size = value)
            }
            HEAP_SIZE => require(value != 0).map(|()| current_device().heap_size = value),
            _ => Err(Status::UNSUPPORTED_LIMIT),
        }
    })
}

// AMD's GPUs have neither choice, so AMD's runtime takes any and keeps none.

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSetCacheConfig(choice: u32) -> Status {
    call(|| require(choice <= 3))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetCacheConfig(choice: Out<u32>) -> Status {
    call(|| choice.set(0))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSetSharedMemConfig(choice: u32) -> Status {
    call(|| require(choice <= 2))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetSharedMemConfig(choice: Out<u32>) -> Status {
    call(|| {
        const BANKS_OF_FOUR_BYTES: u32 = 1;
        choice.set(BANKS_OF_FOUR_BYTES)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) -> Status {
    call(|| can.set((device_index(device)? != device_index(peer)?).into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceEnablePeerAccess(peer: i32, flags: u32) -> Status {
    call(|| {
        let (peer, mut own) = (device_index(peer)?, current_device());
        require(flags == 0)?;
        Status::INVALID_DEVICE.unless(peer != CURRENT_DEVICE.get())?;
        Status::PEER_ALREADY_ENABLED.unless(own.peers.insert(peer))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceDisablePeerAccess(peer: i32) -> Status {
    call(|| Status::PEER_NOT_ENABLED.unless(current_device().peers.remove(&device_index(peer)?)))
}
