//! A wave's way to memory: up to a dword for each lane at a time.

use std::sync::atomic::{AtomicU32, Ordering};

use super::space::{Global, LDS_APERTURE, PRIVATE_APERTURE, SCRATCH_WINDOW, Space};
use crate::fault::{Fault, Result};
use crate::number::ones;
use crate::row::{LANES, Row, is_set, join, lanes_of, mask_where};
use crate::wave::Wave;

pub type Addresses = [u64; LANES];

/// Kernels switch a lane's LDS access off with an address that no GPU has. A negative one is a
/// mistake all the same.
pub const DISCARDED_LDS: std::ops::Range<u32> = 1 << 20..1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
    Update,
}

/// What some lanes access at once.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub addresses: &'a Addresses,
    pub lanes: u64,
    /// In bytes. Only an update can have more than 4.
    pub size: u32,
}

/// A request that was made.
#[derive(Clone)]
pub struct Access {
    pub direction: Direction,
    pub addresses: Addresses,
    pub lanes: u64,
    pub size: u32,
    /// What was stored, or what an update was given.
    pub sent: Row,
    /// The low and high dwords that came back.
    pub received: [Row; 2],
}

impl Access {
    pub fn lanes_in(&self, space: Space) -> u64 {
        self.lanes & mask_where(|lane| Space::of(self.addresses[lane]) == space)
    }
}

/// The sizes and rules of a kernel's own memory.
#[derive(Clone, Copy)]
pub struct Private {
    /// Bytes of scratch memory for a lane.
    pub scratch_size: u32,
    /// What scratch memory holds before it is written.
    pub fill: u32,
    /// Whether a flat address names the lane whose scratch memory it means.
    pub lane_in_address: bool,
}

pub struct Port<'a> {
    pub global: &'a Global,
    pub lds: &'a mut [u32],
    pub private: Private,
    /// Gets the accesses of an instruction.
    pub log: Option<&'a mut Vec<Access>>,
    /// If there is one, global memory is left alone and answers as it did in this log.
    pub replay: Option<&'a [Access]>,
}

/// A dword of memory.
enum Cell<'a> {
    Shared(&'a AtomicU32),
    Own(&'a mut u32),
    Discarded,
}

impl Cell<'_> {
    #[inline(always)]
    fn get(&self) -> u32 {
        match self {
            Cell::Shared(word) => word.load(Ordering::Acquire),
            Cell::Own(word) => **word,
            Cell::Discarded => 0,
        }
    }

    #[inline(always)]
    fn update(self, change: impl Fn(u32) -> u32) -> u32 {
        match self {
            Cell::Shared(word) => word.update(Ordering::AcqRel, Ordering::Acquire, change),
            Cell::Own(word) => std::mem::replace(word, change(*word)),
            Cell::Discarded => 0,
        }
    }

    /// Writes the low `size` bytes of `value` at the byte that `address` names.
    #[inline(always)]
    fn put(self, address: u64, size: u32, value: u32) {
        match self {
            Cell::Shared(word) if size == 4 => word.store(value, Ordering::Release),
            _ => {
                let (shift, field) = (8 * (address as u32 % 4), ones(8 * size) as u32);
                self.update(|old| old & !(field << shift) | (value & field) << shift);
            }
        }
    }
}

/// The dwords that a whole request falls in, with the index of each lane's.
enum Window<'a> {
    Global(&'a [AtomicU32]),
    Lds,
}

impl<'a> Port<'a> {
    /// The usual request stays in one buffer or in the LDS, and no lane's part crosses a dword.
    #[inline(always)]
    fn window(&self, request: Request<'_>, writes: bool) -> Option<(Window<'a>, Row)> {
        let Request {
            addresses,
            lanes,
            size,
        } = request;
        let first = addresses[lanes.trailing_zeros() as usize % LANES];
        let (window, start, length) = match Space::of(first) {
            _ if self.log.is_some() || lanes == 0 => return None,
            Space::Lds => (Window::Lds, LDS_APERTURE, 4 * self.lds.len() as u64),
            Space::Global => {
                let region = self
                    .global
                    .before(first)
                    .filter(|region| region.is_writable || !writes)?;
                (
                    Window::Global(&region.words),
                    region.address,
                    region.size.min(1 << 34),
                )
            }
            Space::Scratch => return None,
        };
        let last = length.checked_sub(size.into())?;
        let fits = |lane: usize| {
            addresses[lane].wrapping_sub(start) <= last
                && addresses[lane] % 4 + u64::from(size) <= 4
        };
        let indices = Row::from_fn(|lane| {
            if is_set(lanes, lane) {
                (addresses[lane].wrapping_sub(start) / 4) as u32
            } else {
                0
            }
        });
        (lanes & !mask_where(fits) == 0).then_some((window, indices))
    }

    /// Gives each lane its bytes with others above them, and 0 if it makes no request.
    #[inline(always)]
    pub fn load(&mut self, wave: &mut Wave, request: Request<'_>) -> Result<Row> {
        let Some((window, indices)) = self.window(request, false) else {
            return self.load_lanes(wave, request);
        };
        let mut row = Row::ZERO;
        let used = row.iter_mut().zip(*indices).take(wave.lane_count());
        match window {
            Window::Global(words) => used
                .for_each(|(value, index)| *value = words[index as usize].load(Ordering::Acquire)),
            Window::Lds => used.for_each(|(value, index)| *value = self.lds[index as usize]),
        }
        Ok(Row::from_fn(|lane| match is_set(request.lanes, lane) {
            true => row[lane] >> (8 * (request.addresses[lane] as u32 % 4)),
            false => 0,
        }))
    }

    #[inline(always)]
    pub fn store(&mut self, wave: &mut Wave, request: Request<'_>, values: &Row) -> Result {
        let Some((window, indices)) = self.window(request, true) else {
            return self.store_lanes(wave, request, values);
        };
        for lane in lanes_of(request.lanes) {
            let index = indices[lane] as usize;
            match window {
                Window::Lds if request.size == 4 => self.lds[index] = values[lane],
                Window::Lds => Cell::Own(&mut self.lds[index]).put(
                    request.addresses[lane],
                    request.size,
                    values[lane],
                ),
                Window::Global(words) => Cell::Shared(&words[index]).put(
                    request.addresses[lane],
                    request.size,
                    values[lane],
                ),
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn load_lanes(&mut self, wave: &mut Wave, request: Request<'_>) -> Result<Row> {
        let (lanes, [mut row, _]) = self.replayed(request);
        for lane in lanes_of(lanes) {
            row[lane] = 0;
            for (step, size) in pieces(request, lane) {
                let address = request.addresses[lane].wrapping_add(step.into());
                let word = self
                    .cell(wave, request, lane, (address, size), Direction::Read)?
                    .get();
                row[lane] |= (word >> (8 * (address % 4)) & ones(8 * size) as u32) << (8 * step);
            }
        }
        self.record(Direction::Read, request, &Row::ZERO, [row, Row::ZERO]);
        Ok(row)
    }

    #[inline(never)]
    fn store_lanes(&mut self, wave: &mut Wave, request: Request<'_>, values: &Row) -> Result {
        for lane in lanes_of(self.replayed(request).0) {
            for (step, size) in pieces(request, lane) {
                let address = request.addresses[lane].wrapping_add(step.into());
                let cell = self.cell(wave, request, lane, (address, size), Direction::Write)?;
                cell.put(address, size, values[lane] >> (8 * step));
            }
        }
        self.record(Direction::Write, request, values, [Row::ZERO; 2]);
        Ok(())
    }

    /// Changes 4 or 8 bytes for each lane in turn, and gives their old values. `sent` stands for
    /// the operands in the log.
    pub fn update(
        &mut self,
        wave: &mut Wave,
        request: Request<'_>,
        sent: &Row,
        change: impl Fn(usize, u64) -> u64,
    ) -> Result<[Row; 2]> {
        let (lanes, mut old) = self.replayed(request);
        for lane in lanes_of(lanes) {
            let value = self.update_lane(wave, request, lane, |old| change(lane, old))?;
            (old[0][lane], old[1][lane]) = (value as u32, (value >> 32) as u32);
        }
        self.record(Direction::Update, request, sent, old);
        Ok(old)
    }

    fn update_lane(
        &mut self,
        wave: &mut Wave,
        request: Request<'_>,
        lane: usize,
        change: impl Fn(u64) -> u64,
    ) -> Result<u64> {
        let (address, size) = (request.addresses[lane], request.size);
        if address % u64::from(size) != 0 {
            let message = format!("an atomic of {size} bytes at {address:#x} is not aligned");
            return Err(Fault::new("misaligned-atomic", message).in_lane(lane));
        }
        let global = self.global;
        let low = self.cell(wave, request, lane, (address, size), Direction::Update)?;
        if size == 4 {
            return Ok(low.update(|old| change(old.into()) as u32).into());
        }
        let low = low.get();
        if let Some(region) = global
            .before(address)
            .filter(|region| region.holds(address, size))
        {
            let index = ((address - region.address) / 4) as usize;
            return Ok(global.update_pair([&region.words[index], &region.words[index + 1]], change));
        }
        let high = self.cell(wave, request, lane, (address + 4, 4), Direction::Update)?;
        let old = join(low, high.get());
        high.put(0, 4, (change(old) >> 32) as u32);
        self.cell(wave, request, lane, (address, 4), Direction::Update)?
            .put(0, 4, change(old) as u32);
        Ok(old)
    }

    /// Fills `values` from global memory, if they start in a buffer. Compilers widen an aligned
    /// scalar load past the end of what they need, so such a one reads zeros there.
    pub fn load_scalars(&self, address: u64, values: &mut [u32]) -> bool {
        let size = size_of_val(values) as u32;
        let needed = if address.is_multiple_of(size.into()) {
            1
        } else {
            size
        };
        let Some(region) = self
            .global
            .before(address)
            .filter(|region| region.holds(address, needed))
        else {
            return false;
        };
        let mut words = region.words[((address - region.address) / 4) as usize..].iter();
        values.fill_with(|| words.next().map_or(0, |word| word.load(Ordering::Acquire)));
        true
    }

    /// The lanes that do access memory, and the answers for the others.
    fn replayed(&self, request: Request<'_>) -> (u64, [Row; 2]) {
        let Some(replay) = self.replay else {
            return (request.lanes, [Row::ZERO; 2]);
        };
        let global = mask_where(|lane| Space::of(request.addresses[lane]) == Space::Global);
        let earlier = self.log.as_ref().and_then(|log| replay.get(log.len()));
        (
            request.lanes & !global,
            earlier.map_or([Row::ZERO; 2], |access| access.received),
        )
    }

    fn record(
        &mut self,
        direction: Direction,
        request: Request<'_>,
        sent: &Row,
        received: [Row; 2],
    ) {
        if let Some(log) = &mut self.log {
            let Request {
                addresses,
                lanes,
                size,
            } = request;
            log.push(Access {
                direction,
                addresses: *addresses,
                lanes,
                size,
                sent: *sent,
                received,
            });
        }
    }

    #[inline(always)]
    fn cell<'c>(
        &'c mut self,
        wave: &'c mut Wave,
        request: Request<'_>,
        lane: usize,
        (address, size): (u64, u32),
        direction: Direction,
    ) -> Result<Cell<'c>> {
        let outside = |place: String| outside(request.size, direction, &place).in_lane(lane);
        let offset = address as u32;
        match Space::of(address) {
            Space::Global => match self
                .global
                .before(address)
                .filter(|region| region.holds(address, size))
            {
                Some(region) if region.is_writable || direction == Direction::Read => Ok(
                    Cell::Shared(&region.words[((address - region.address) / 4) as usize]),
                ),
                Some(region) => Err(outside(format!("in {}, which is read-only", region.name))),
                None => Err(outside(self.global.describe(request.addresses[lane]))),
            },
            Space::Lds if DISCARDED_LDS.contains(&offset) => Ok(Cell::Discarded),
            Space::Lds => {
                let length = 4 * self.lds.len();
                self.lds.get_mut(offset as usize / 4).map(Cell::Own).ok_or_else(|| {
                    outside(format!("at offset {} of the LDS, which has {length} bytes", offset as i32))
                        .with_help("LDS beyond .amdhsa_group_segment_fixed_size must be asked for at launch")
                })
            }
            Space::Scratch => {
                let lanes = wave.lane_count() as u64;
                let index = match address.checked_sub(PRIVATE_APERTURE) {
                    Some(_) if self.private.lane_in_address => {
                        u64::from(offset / 4) * lanes + (address >> 52) % lanes
                    }
                    Some(_) => u64::from(offset / 4) * lanes + lane as u64,
                    None => (address - SCRATCH_WINDOW) / 4,
                };
                let (start, length) = (index / lanes * 4, self.private.scratch_size);
                if start >= length.into() {
                    let offset = start as i32;
                    return Err(outside(format!(
                        "at offset {offset} of scratch memory, which has {length} bytes a lane"
                    )));
                }
                if wave.scratch.len() as u64 <= index {
                    wave.scratch.resize(
                        (index + 1).next_multiple_of(lanes) as usize,
                        self.private.fill,
                    );
                }
                Ok(Cell::Own(&mut wave.scratch[index as usize]))
            }
        }
    }
}

/// The offsets and sizes of a lane's access, which is split where it crosses a dword.
#[inline(always)]
fn pieces(request: Request<'_>, lane: usize) -> impl Iterator<Item = (u32, u32)> {
    let first = request.size.min(4 - request.addresses[lane] as u32 % 4);
    [(0, first), (first, request.size - first)]
        .into_iter()
        .filter(|&(_, size)| size != 0)
}

#[cold]
fn outside(size: u32, direction: Direction, place: &str) -> Fault {
    let access = match direction {
        Direction::Read => "a load",
        Direction::Write => "a store",
        Direction::Update => "an atomic",
    };
    let bytes = if size == 1 { "byte" } else { "bytes" };
    Fault::new(
        "out-of-bounds",
        format!("{access} of {size} {bytes} {place}"),
    )
}
