//! Races in the LDS, by vector clocks.
//!
//! A wave's time is how many operations have finished on each of its counters. So a barrier orders
//! a write only if the wave waited for that write first. A read counts from when it is issued.

use wavesmith_isa::Encoding;

use super::waits::Waits;
use crate::barrier::{Id, NAMED_BARRIERS};
use crate::control::Counter;
use crate::fault::{Fault, Result};
use crate::memory::port::Direction;
use crate::memory::space::Space;
use crate::row::lanes_of;
use crate::step::Action;
use crate::watch::Taken;

/// The entry of a time that counts reads; the others are those of the counters.
const READS: usize = Counter::ALL.len();

/// For each wave, how much of what it did is known to be over.
type Clock = Vec<[u32; READS + 1]>;

#[derive(Clone, Copy)]
struct Stamp {
    address: u64,
    number: u32,
    wave: u8,
    counter: Counter,
    direction: Direction,
    /// Whether it arrives at a barrier in the LDS, which waves watch with plain reads.
    arrives: bool,
}

impl Stamp {
    fn entry(&self) -> usize {
        if self.direction == Direction::Read {
            READS
        } else {
            self.counter as usize
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Byte {
    write: Option<Stamp>,
    value: u8,
    /// The latest reads of two different waves.
    reads: [Option<Stamp>; 2],
}

pub struct Races {
    bytes: Vec<Byte>,
    waves: Vec<Clock>,
    reads: Vec<u32>,
    /// For each barrier, what its signals have told, and what they had told when it completed.
    barriers: Vec<[Clock; 2]>,
    /// Atomics order like one lock that each of them takes and gives back.
    atomics: Clock,
}

fn merge(into: &mut Clock, from: &Clock) {
    for (own, other) in into.as_flattened_mut().iter_mut().zip(from.as_flattened()) {
        *own = (*own).max(*other);
    }
}

fn may_arrive(action: &Action) -> bool {
    match action {
        Action::Memory(transfer) => transfer.arrives(),
        _ => matches!(action, Action::Tensor(_)),
    }
}

fn index_of(barrier: Id) -> usize {
    match barrier {
        Id::Named(index) => index,
        Id::Workgroup => NAMED_BARRIERS,
        Id::Cluster => NAMED_BARRIERS + 1,
    }
}

impl Races {
    pub fn new(waves: usize) -> Races {
        let clock: Clock = vec![[0; READS + 1]; waves];
        Races {
            bytes: Vec::new(),
            waves: vec![clock.clone(); waves],
            reads: vec![0; waves],
            barriers: vec![[clock.clone(), clock.clone()]; NAMED_BARRIERS + 2],
            atomics: clock,
        }
    }

    fn advance(&mut self, wave: usize, waits: &Waits) {
        let own = &mut self.waves[wave][wave];
        for (known, finished) in own.iter_mut().zip(waits.finished) {
            *known = finished.max(*known);
        }
        own[READS] = self.reads[wave];
    }

    pub fn signal(&mut self, wave: usize, barrier: Id, waits: &Waits) {
        self.advance(wave, waits);
        merge(&mut self.barriers[index_of(barrier)][0], &self.waves[wave]);
    }

    pub fn complete(&mut self, barrier: Id) {
        let [told, completed] = &mut self.barriers[index_of(barrier)];
        completed.clone_from(told);
    }

    pub fn pass(&mut self, wave: usize, barrier: Id) {
        merge(&mut self.waves[wave], &self.barriers[index_of(barrier)][1]);
    }

    /// An atomic follows all that its wave sent to the LDS on the same counter.
    fn release(&mut self, wave: usize, counter: Counter, waits: &Waits) {
        merge(&mut self.atomics, &self.waves[wave]);
        // A tile's copy and its arrival are one operation.
        let itself = u32::from(counter != Counter::Tensor);
        self.atomics[wave][counter as usize] = waits.issued(counter).saturating_sub(itself);
    }

    pub fn check(&mut self, taken: Taken<'_>, waits: &Waits) -> Result {
        let wave = taken.wave.number as usize;
        for access in taken.log {
            let lanes = access.lanes_in(Space::Lds);
            if lanes == 0 {
                continue;
            }
            let counter = match taken.step.instruction.encoding() {
                Encoding::Flat => Counter::Lds,
                _ => waits.counters(taken.step)[0].unwrap_or(Counter::Lds),
            };
            self.reads[wave] += 1;
            self.advance(wave, waits);
            let is_update = access.direction == Direction::Update;
            let arrives = is_update && may_arrive(&taken.step.action);
            if is_update {
                self.release(wave, counter, waits);
            }
            if is_update && !arrives {
                merge(&mut self.waves[wave], &self.atomics);
            }
            let number = if access.direction == Direction::Read {
                self.reads[wave]
            } else {
                waits.issued(counter)
            };
            let now = Stamp {
                address: taken.step.address,
                number,
                wave: wave as u8,
                counter,
                direction: access.direction,
                arrives,
            };
            for lane in lanes_of(lanes) {
                for step in 0..access.size {
                    let value = access.sent[lane].wrapping_shr(8 * step) as u8;
                    let offset = (access.addresses[lane] as u32).wrapping_add(step) as usize;
                    self.touch(offset, now, value, waits)
                        .map_err(|fault| fault.in_lane(lane))?;
                }
            }
        }
        Ok(())
    }

    fn touch(&mut self, offset: usize, now: Stamp, value: u8, waits: &Waits) -> Result {
        if offset >= crate::memory::port::DISCARDED_LDS.start as usize {
            return Ok(());
        }
        if offset >= self.bytes.len() {
            self.bytes
                .resize((offset + 1).next_multiple_of(1024), Byte::default());
        }
        let (byte, known) = (
            &mut self.bytes[offset],
            &mut self.waves[usize::from(now.wave)],
        );
        if now.direction == Direction::Read && byte.write.is_some_and(|write| write.arrives) {
            merge(known, &self.atomics);
            return Ok(());
        }
        let is_open = |earlier: &Stamp| {
            let in_order = earlier.wave == now.wave
                && (earlier.counter == Counter::Lds || earlier.counter == now.counter);
            !in_order && known[usize::from(earlier.wave)][earlier.entry()] < earlier.number
        };
        // Two waves may write the same value, and atomics may meet.
        let is_harmless = byte
            .write
            .is_some_and(|write| match (write.direction, now.direction) {
                (Direction::Write, Direction::Write) => byte.value == value,
                (earlier, later) => earlier == later,
            });
        let reads = byte
            .reads
            .iter()
            .flatten()
            .filter(|_| now.direction != Direction::Read && !now.arrives);
        if let Some(earlier) = byte
            .write
            .iter()
            .filter(|_| !is_harmless)
            .chain(reads)
            .find(|earlier| is_open(earlier))
        {
            return Err(race(offset, *earlier, now, waits));
        }
        match now.direction {
            Direction::Read if byte.reads[0].is_some_and(|read| read.wave == now.wave) => {
                byte.reads[0] = Some(now)
            }
            Direction::Read => byte.reads = [Some(now), byte.reads[0]],
            _ => {
                *byte = Byte {
                    write: Some(now),
                    value,
                    reads: [None; 2],
                }
            }
        }
        Ok(())
    }
}

#[cold]
fn race(offset: usize, earlier: Stamp, now: Stamp, waits: &Waits) -> Fault {
    let verb = |stamp: Stamp| {
        if stamp.direction == Direction::Read {
            "read"
        } else {
            "written"
        }
    };
    if earlier.wave == now.wave {
        let message = format!(
            "offset {offset} of the LDS is {} before the copy into it has arrived",
            verb(now)
        );
        let later = waits.issued(earlier.counter) - earlier.number;
        return waits
            .missing(message, earlier.counter, later)
            .related_to(earlier.address, "the copy is");
    }
    let (first, second) = (earlier.wave, now.wave);
    let message = format!(
        "offset {offset} of the LDS is {} by wave {second} and {} by wave {first}, in no certain order",
        verb(now),
        verb(earlier)
    );
    let help = match earlier.direction {
        Direction::Read => "put a barrier between them".to_owned(),
        _ => format!(
            "put a barrier between them, with `{}` before it",
            waits.wait_for(earlier.counter, 0)
        ),
    };
    Fault::new("lds-race", message)
        .related_to(earlier.address, format!("wave {first}'s access is"))
        .with_help(help)
}
