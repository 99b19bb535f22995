//! Copies and fills.

use crate::abi::MemoryType;
use crate::error::{Result, Status, require};
use crate::pointers::In;
use crate::runtime::{call, device_index};
use crate::streams::{self, Handle};
use crate::transfer::{Side, Transfer};
use crate::work::Work;
use crate::{code, faults};

/// The `hipMemcpyKind` that leaves the direction to the addresses, as this runtime always does.
const ANY_DIRECTION: u32 = 4;

/// A `hipExtent`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Extent(pub [u64; 3]);

/// A `hipPitchedPtr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pitched {
    pub address: u64,
    pub pitch: u64,
    pub width: u64,
    pub height: u64,
}

/// A `hipMemcpy3DParms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy3d {
    from: End,
    to: End,
    extent: Extent,
    direction: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct End {
    array: u64,
    position: [u64; 3],
    memory: Pitched,
}

/// A `hip_Memcpy2D`, or with `POSITION` 4 and the others 2 and 3, a `HIP_MEMCPY3D`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DriverCopy<const POSITION: usize, const PITCHES: usize, const AXES: usize> {
    ends: [DriverEnd<POSITION, PITCHES>; 2],
    extent: [u64; AXES],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct DriverEnd<const POSITION: usize, const PITCHES: usize> {
    position: [u64; POSITION],
    memory_type: i32,
    on_host: u64,
    on_device: u64,
    array: u64,
    pitches: [u64; PITCHES],
}

type DriverCopy2d = DriverCopy<2, 1, 2>;
type DriverCopy3d = DriverCopy<4, 2, 3>;

/// `None` if there is nothing to do.
pub type Planned = Result<Option<Transfer>>;

fn no_arrays() -> Status {
    faults::not_implemented("a copy to or from a hipArray")
}

fn check_direction(direction: u32) -> Result {
    const WITHOUT_KERNELS: u32 = 1024;
    Status::INVALID_DIRECTION.unless(direction <= ANY_DIRECTION || direction == WITHOUT_KERNELS)
}

impl Pitched {
    fn side(self) -> Side {
        Side {
            address: self.address,
            pitch: self.pitch,
            height: self.height,
        }
    }
}

impl Copy3d {
    pub fn plan(self) -> Planned {
        check_direction(self.direction)?;
        let side = |end: End| {
            (end.array == 0)
                .then(|| end.memory.side().from(end.position))
                .ok_or_else(no_arrays)
        };
        Transfer::copy(side(self.to)?, side(self.from)?, self.extent.0)
    }
}

impl<const POSITION: usize, const PITCHES: usize, const AXES: usize>
    DriverCopy<POSITION, PITCHES, AXES>
{
    fn plan(self) -> Planned {
        let padded =
            |values: &[u64], rest| [0, 1, 2].map(|axis| values.get(axis).copied().unwrap_or(rest));
        let extent = padded(&self.extent, 1);
        let [from, to] = self.ends.map(|end| {
            let address = match end.memory_type {
                number if number == MemoryType::Array.number() => return Err(no_arrays()),
                number if number == MemoryType::Host.number() => end.on_host,
                _ => end.on_device,
            };
            let [pitch, height, _] = padded(&end.pitches, 0);
            let pitch = if pitch == 0 { extent[0] } else { pitch };
            Ok(Side {
                address,
                pitch,
                height,
            }
            .from(padded(&end.position, 0)))
        });
        Transfer::copy(to?, from?, extent)
    }
}

pub fn copy(to: u64, from: u64, size: u64, direction: u32) -> Planned {
    check_direction(direction)?;
    Transfer::copy(Side::linear(to), Side::linear(from), [size, 1, 1])
}

fn copy_rows([to, from]: [Side; 2], width: u64, rows: u64, direction: u32) -> Planned {
    check_direction(direction)?;
    Status::INVALID_PITCH.unless(to.pitch.min(from.pitch) >= width)?;
    Transfer::copy(to, from, [width, rows, 1])
}

/// The address of some bytes of a variable.
pub fn in_variable(symbol: u64, offset: u64, size: u64) -> Result<u64> {
    let variable = code::variable(symbol)?;
    Ok(variable
        .part(offset, size)
        .ok_or(Status::INVALID_VALUE)?
        .address())
}

fn fill(to: u64, pattern: &[u8], count: u64) -> Planned {
    let size = count
        .checked_mul(pattern.len() as u64)
        .ok_or(Status::INVALID_VALUE)?;
    Transfer::fill(Side::linear(to), pattern, [size, 1, 1])
}

pub fn fill_rows(to: Side, pattern: &[u8], count: u64, rows: u64) -> Planned {
    let width = count
        .checked_mul(pattern.len() as u64)
        .ok_or(Status::INVALID_VALUE)?;
    require(rows <= 1 || to.pitch >= width)?;
    Transfer::fill(to, pattern, [width, rows, 1])
}

/// Queues a transfer, and waits for it if `is_awaited` says so.
fn submit(planned: Planned, stream: Handle, is_awaited: fn(&Transfer) -> bool) -> Result {
    let is_captured = streams::capture_state(stream)?.is_some();
    let Some(transfer) = planned? else {
        return Ok(());
    };
    let is_awaited = is_awaited(&transfer) && !is_captured;
    streams::enqueue(stream, Work::Transfer(transfer))?;
    if is_awaited {
        streams::synchronize(stream)
    } else {
        Ok(())
    }
}

fn start(planned: Planned, stream: Handle) -> Result {
    submit(planned, stream, Transfer::has_pageable_side)
}

fn finish_in(planned: Planned, stream: Handle) -> Result {
    submit(planned, stream, |transfer| !transfer.is_within_device)
}

fn finish(planned: Planned) -> Result {
    finish_in(planned, Handle::NULL)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpy(to: u64, from: u64, size: u64, direction: u32) -> Status {
    call(|| finish(copy(to, from, size, direction)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyWithStream(
    to: u64,
    from: u64,
    size: u64,
    direction: u32,
    stream: Handle,
) -> Status {
    call(|| finish_in(copy(to, from, size, direction), stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyAsync(
    to: u64,
    from: u64,
    size: u64,
    direction: u32,
    stream: Handle,
) -> Status {
    call(|| start(copy(to, from, size, direction), stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyHtoD(to: u64, from: u64, size: u64) -> Status {
    hipMemcpy(to, from, size, ANY_DIRECTION)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyDtoH(to: u64, from: u64, size: u64) -> Status {
    hipMemcpy(to, from, size, ANY_DIRECTION)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyDtoD(to: u64, from: u64, size: u64) -> Status {
    hipMemcpy(to, from, size, ANY_DIRECTION)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyHtoDAsync(to: u64, from: u64, size: u64, stream: Handle) -> Status {
    hipMemcpyAsync(to, from, size, ANY_DIRECTION, stream)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyDtoHAsync(to: u64, from: u64, size: u64, stream: Handle) -> Status {
    hipMemcpyAsync(to, from, size, ANY_DIRECTION, stream)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyDtoDAsync(to: u64, from: u64, size: u64, stream: Handle) -> Status {
    hipMemcpyAsync(to, from, size, ANY_DIRECTION, stream)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyPeer(
    to: u64,
    to_device: i32,
    from: u64,
    from_device: i32,
    size: u64,
) -> Status {
    call(|| {
        device_index(to_device).and(device_index(from_device))?;
        finish(copy(to, from, size, ANY_DIRECTION))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyPeerAsync(
    to: u64,
    to_device: i32,
    from: u64,
    from_device: i32,
    size: u64,
    stream: Handle,
) -> Status {
    call(|| {
        device_index(to_device).and(device_index(from_device))?;
        start(copy(to, from, size, ANY_DIRECTION), stream)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyToSymbol(
    symbol: u64,
    from: u64,
    size: u64,
    offset: u64,
    direction: u32,
) -> Status {
    call(|| {
        finish(copy(
            in_variable(symbol, offset, size)?,
            from,
            size,
            direction,
        ))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyToSymbolAsync(
    symbol: u64,
    from: u64,
    size: u64,
    offset: u64,
    direction: u32,
    stream: Handle,
) -> Status {
    call(|| {
        start(
            copy(in_variable(symbol, offset, size)?, from, size, direction),
            stream,
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyFromSymbol(
    to: u64,
    symbol: u64,
    size: u64,
    offset: u64,
    direction: u32,
) -> Status {
    call(|| {
        finish(copy(
            to,
            in_variable(symbol, offset, size)?,
            size,
            direction,
        ))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyFromSymbolAsync(
    to: u64,
    symbol: u64,
    size: u64,
    offset: u64,
    direction: u32,
    stream: Handle,
) -> Status {
    call(|| {
        start(
            copy(to, in_variable(symbol, offset, size)?, size, direction),
            stream,
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpy2D(
    to: u64,
    to_pitch: u64,
    from: u64,
    from_pitch: u64,
    width: u64,
    rows: u64,
    direction: u32,
) -> Status {
    call(|| {
        let sides = [Side::rows(to, to_pitch), Side::rows(from, from_pitch)];
        finish(copy_rows(sides, width, rows, direction))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpy2DAsync(
    to: u64,
    to_pitch: u64,
    from: u64,
    from_pitch: u64,
    width: u64,
    rows: u64,
    direction: u32,
    stream: Handle,
) -> Status {
    call(|| {
        let sides = [Side::rows(to, to_pitch), Side::rows(from, from_pitch)];
        start(copy_rows(sides, width, rows, direction), stream)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpy3D(copy: In<Copy3d>) -> Status {
    call(|| finish(copy.get()?.plan()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpy3DAsync(copy: In<Copy3d>, stream: Handle) -> Status {
    call(|| start(copy.get()?.plan(), stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyParam2D(copy: In<DriverCopy2d>) -> Status {
    call(|| finish(copy.get()?.plan()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDrvMemcpy2DUnaligned(copy: In<DriverCopy2d>) -> Status {
    hipMemcpyParam2D(copy)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyParam2DAsync(copy: In<DriverCopy2d>, stream: Handle) -> Status {
    call(|| start(copy.get()?.plan(), stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDrvMemcpy3D(copy: In<DriverCopy3d>) -> Status {
    call(|| finish(copy.get()?.plan()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDrvMemcpy3DAsync(copy: In<DriverCopy3d>, stream: Handle) -> Status {
    call(|| start(copy.get()?.plan(), stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemset(to: u64, value: i32, size: u64) -> Status {
    call(|| finish(fill(to, &[value as u8], size)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetAsync(to: u64, value: i32, size: u64, stream: Handle) -> Status {
    call(|| start(fill(to, &[value as u8], size), stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD8(to: u64, value: u8, count: u64) -> Status {
    call(|| finish(fill(to, &[value], count)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD8Async(to: u64, value: u8, count: u64, stream: Handle) -> Status {
    call(|| start(fill(to, &[value], count), stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD16(to: u64, value: u16, count: u64) -> Status {
    call(|| finish(fill(to, &value.to_le_bytes(), count)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD16Async(to: u64, value: u16, count: u64, stream: Handle) -> Status {
    call(|| start(fill(to, &value.to_le_bytes(), count), stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD32(to: u64, value: u32, count: u64) -> Status {
    call(|| finish(fill(to, &value.to_le_bytes(), count)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetD32Async(to: u64, value: u32, count: u64, stream: Handle) -> Status {
    call(|| start(fill(to, &value.to_le_bytes(), count), stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemset2D(to: u64, pitch: u64, value: i32, width: u64, rows: u64) -> Status {
    call(|| {
        finish(fill_rows(
            Side::rows(to, pitch),
            &[value as u8],
            width,
            rows,
        ))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemset2DAsync(
    to: u64,
    pitch: u64,
    value: i32,
    width: u64,
    rows: u64,
    stream: Handle,
) -> Status {
    call(|| {
        start(
            fill_rows(Side::rows(to, pitch), &[value as u8], width, rows),
            stream,
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemset3D(to: Pitched, value: i32, extent: Extent) -> Status {
    call(|| finish(Transfer::fill(to.side(), &[value as u8], extent.0)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemset3DAsync(
    to: Pitched,
    value: i32,
    extent: Extent,
    stream: Handle,
) -> Status {
    call(|| start(Transfer::fill(to.side(), &[value as u8], extent.0), stream))
}
