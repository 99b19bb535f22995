//! Copies and fills, in up to three dimensions.

use std::ops::Range;

use wavesmith_base::Diagnostic;
use wavesmith_emu::{Buffer, Touch, TouchKind};

use crate::caller::Caller;
use crate::error::{Result, Status, require};
use crate::memory::{self, Kind};
use crate::runtime::RUNTIME;
use crate::{faults, pages};

/// How much passes through the host at a time.
const CHUNK: u64 = 1 << 20;

/// The bytes of a row, the rows of a slice, and the slices.
pub type Extent = [u64; 3];

/// Where a transfer reads or writes.
#[derive(Clone, Copy)]
pub struct Side {
    pub address: u64,
    /// The bytes from one row to the next.
    pub pitch: u64,
    /// The rows from one slice to the next.
    pub height: u64,
}

impl Side {
    pub fn rows(address: u64, pitch: u64) -> Side {
        Side {
            address,
            pitch,
            height: 0,
        }
    }

    pub fn linear(address: u64) -> Side {
        Side::rows(address, 0)
    }

    /// The same memory from a byte, a row and a slice on.
    pub fn from(self, [x, y, z]: [u64; 3]) -> Side {
        let rows = z.saturating_mul(self.height).saturating_add(y);
        let offset = rows.saturating_mul(self.pitch).saturating_add(x);
        Side {
            address: self.address.saturating_add(offset),
            ..self
        }
    }

    /// From its first byte to its last.
    fn span(self, [width, rows, slices]: Extent) -> Range<u64> {
        self.address..self.from([width, rows - 1, slices - 1]).address
    }

    fn row_starts(self, [_, rows, slices]: Extent) -> impl Iterator<Item = u64> {
        (0..slices).flat_map(move |z| (0..rows).map(move |y| self.from([0, y, z]).address))
    }

    /// The kind of memory that it is in; `None` for the program's own pageable memory.
    fn check(self, extent: Extent, what: &str, caller: &Caller) -> Result<Option<Kind>> {
        require(self.address != 0)?;
        Status::INVALID_PITCH.unless(extent[1] * extent[2] == 1 || self.pitch >= extent[0])?;
        let span = self.span(extent);
        match memory::find(span.start) {
            Some(found) if span.end <= found.range().end => Ok(Some(found.request.kind.clone())),
            // Only a part of the program's own memory need be registered.
            Some(found) if found.request.kind == Kind::Registered && pages::are_mapped(&span) => {
                Ok(None)
            }
            None if is_pageable(&span) => Ok(None),
            _ => {
                let fault = memory::overrun(what, &span);
                faults::report(fault.with_note(format!("it is asked for {caller}")));
                Err(Status::INVALID_VALUE)
            }
        }
    }
}

/// Whether `span` is ordinary memory, and not what lies beside or is left of an allocation.
fn is_pageable(span: &Range<u64>) -> bool {
    // The emulator keeps at least so many bytes after a buffer unused.
    const SLACK: u64 = 8;
    let before = memory::find(span.start.saturating_sub(SLACK));
    let is_just_past = before.is_some_and(|it| it.request.kind == Kind::Device);
    pages::are_mapped(span) && !is_just_past && !memory::was_freed(span.start)
}

#[derive(Clone)]
enum Source {
    Memory {
        side: Side,
        is_pageable: bool,
    },
    /// A value of 1, 2, 4 or 8 bytes, again and again.
    Pattern(Vec<u8>),
}

#[derive(Clone)]
pub struct Transfer {
    source: Source,
    destination: Side,
    /// `None` if it is pageable.
    destination_kind: Option<Kind>,
    /// Whether both sides are the device's own memory, so that the host need not wait for it.
    pub is_within_device: bool,
    /// Whether it is how a stream tells the host or another that it has come so far.
    is_signal: bool,
    extent: Extent,
    pub caller: Caller,
}

impl Transfer {
    /// `None` if there is nothing to copy.
    pub fn copy(to: Side, from: Side, extent: Extent) -> Result<Option<Transfer>> {
        let Some(mut transfer) = Transfer::to(to, extent, "a copy writes")? else {
            return Ok(None);
        };
        let kind = from.check(extent, "a copy reads", &transfer.caller)?;
        transfer.is_within_device &= kind.as_ref().is_some_and(|it| !it.is_on_the_host());
        transfer.source = Source::Memory {
            side: from,
            is_pageable: kind.is_none(),
        };
        Ok(Some(transfer))
    }

    /// `None` if there is nothing to fill. The extent's width is in bytes.
    pub fn fill(to: Side, pattern: &[u8], extent: Extent) -> Result<Option<Transfer>> {
        let Some(mut transfer) = Transfer::to(to, extent, "a fill writes")? else {
            return Ok(None);
        };
        require(transfer.destination_kind.is_some())?;
        transfer.source = Source::Pattern(pattern.to_vec());
        Ok(Some(transfer))
    }

    fn to(destination: Side, extent: Extent, what: &str) -> Result<Option<Transfer>> {
        if extent.contains(&0) {
            return Ok(None);
        }
        require(extent[1].checked_mul(extent[2]).is_some())?;
        let caller = Caller::here();
        let kind = destination.check(extent, what, &caller)?;
        Ok(Some(Transfer {
            source: Source::Pattern(Vec::new()),
            destination,
            is_within_device: kind.as_ref().is_some_and(|it| !it.is_on_the_host()),
            destination_kind: kind,
            is_signal: false,
            extent,
            caller,
        }))
    }

    pub fn into_signal(self) -> Transfer {
        Transfer {
            is_signal: true,
            ..self
        }
    }

    pub fn is_fill(&self) -> bool {
        matches!(self.source, Source::Pattern(_))
    }

    /// HIP finishes such a copy before it returns, even from a function that is called "async".
    pub fn has_pageable_side(&self) -> bool {
        self.destination_kind.is_none()
            || matches!(
                self.source,
                Source::Memory {
                    is_pageable: true,
                    ..
                }
            )
    }

    /// What it reads and writes of the allocations.
    pub fn touches(&self) -> Vec<Touch> {
        let mut touches = Vec::new();
        let mut add = |side: Side, kind| {
            let row = |start| Touch::new(start..start + self.extent[0], kind);
            touches.extend(side.row_starts(self.extent).map(row));
        };
        if let Source::Memory {
            side,
            is_pageable: false,
        } = self.source
        {
            add(side, TouchKind::Read);
        }
        if self.destination_kind.is_some() && !self.is_signal {
            add(self.destination, TouchKind::Write);
        }
        touches
    }

    pub fn run(&self) -> std::result::Result<(), Diagnostic> {
        let (width, starts) = (self.extent[0], self.destination.row_starts(self.extent));
        let chunks = || {
            (0..width)
                .step_by(CHUNK as usize)
                .map(|at| (at, CHUNK.min(width - at)))
        };
        match &self.source {
            Source::Pattern(pattern) => {
                let bytes = pattern.repeat(CHUNK.min(width) as usize / pattern.len());
                for start in starts {
                    chunks().try_for_each(|(at, size)| {
                        self.write(start + at, &bytes[..size as usize])
                    })?;
                }
            }
            Source::Memory {
                side,
                is_pageable: true,
            } if self.destination_kind.is_some() => {
                for (to, from) in starts.zip(side.row_starts(self.extent)) {
                    pages::with_bytes(from, width, |bytes| self.write(to, bytes))?;
                }
            }
            &Source::Memory { side, is_pageable } => {
                let mut staged = vec![0; CHUNK.min(width) as usize];
                for (to, from) in starts.zip(side.row_starts(self.extent)) {
                    for (at, size) in chunks() {
                        let staged = &mut staged[..size as usize];
                        read(from + at, is_pageable, staged)?;
                        self.write(to + at, staged)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn write(&self, address: u64, bytes: &[u8]) -> std::result::Result<(), Diagnostic> {
        let size = bytes.len() as u64;
        if self.destination_kind.is_none() {
            pages::with_bytes_mut(address, size, |to| to.copy_from_slice(bytes));
            return Ok(());
        }
        RUNTIME
            .emulator
            .write(buffer_at(address, size, "it writes")?, bytes)
    }
}

fn read(address: u64, is_pageable: bool, bytes: &mut [u8]) -> std::result::Result<(), Diagnostic> {
    let size = bytes.len() as u64;
    if is_pageable {
        pages::with_bytes(address, size, |from| bytes.copy_from_slice(from));
        return Ok(());
    }
    RUNTIME
        .emulator
        .read_into(buffer_at(address, size, "it reads")?, bytes)
}

/// The memory may have been freed since the transfer was asked for.
pub fn buffer_at(address: u64, size: u64, what: &str) -> std::result::Result<Buffer, Diagnostic> {
    let whole = RUNTIME.emulator.buffer_at(address);
    let part = whole.and_then(|whole| whole.part(address - whole.address(), size));
    part.ok_or_else(|| memory::overrun(what, &(address..address.saturating_add(size))))
}
