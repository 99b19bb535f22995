//! Events: points in a stream that others can wait for.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::{Handle, STATE, State, take_failure, wait_for};
use crate::error::{Result, Status};
use crate::ledger::Clock;
use crate::runtime::new_handle;
use crate::work::Work;

const DISABLE_TIMING: u32 = 2;

pub(super) struct Event {
    flags: u32,
    last: Option<Record>,
}

#[derive(Clone)]
enum Record {
    InStream {
        device: usize,
        clock: Clock,
        time: Arc<OnceLock<Instant>>,
    },
    /// In a capture, after these nodes.
    Captured { capture: u64, nodes: Vec<u64> },
}

pub fn create_event(flags: u32) -> u64 {
    let handle = new_handle();
    STATE
        .lock()
        .events
        .insert(handle, Event { flags, last: None });
    handle
}

pub fn destroy_event(event: u64) -> Result {
    STATE
        .lock()
        .events
        .remove(&event)
        .map(drop)
        .ok_or(Status::INVALID_HANDLE)
}

pub fn record_event(event: u64, stream: Handle) -> Result {
    let mut state = STATE.lock();
    state.event(event)?;
    let stream = state.resolve(stream)?;
    let record = match &state.streams[&stream].capture {
        Some(member) => Record::Captured {
            capture: member.capture,
            nodes: member.last_nodes.clone(),
        },
        None => {
            let time = Arc::<OnceLock<_>>::default();
            Record::InStream {
                device: state.streams[&stream].properties.device,
                clock: state.push(stream, Work::Stamp(time.clone()))?,
                time,
            }
        }
    };
    state.event(event)?.last = Some(record);
    Ok(())
}

/// Has the later work of `stream` come after what the event was last recorded after.
pub fn wait_for_event(stream: Handle, event: u64) -> Result {
    let mut state = STATE.lock();
    let record = state.event(event)?.last.clone();
    let stream = state.resolve(stream)?;
    match record {
        Some(Record::InStream { clock, .. }) => state.stream(stream).clock.join(&clock),
        Some(Record::Captured { capture, nodes }) => state.join_capture(stream, capture, nodes)?,
        None => {}
    }
    Ok(())
}

pub fn synchronize_event(event: u64) -> Result {
    finish(event, true)
}

pub fn query_event(event: u64) -> Result {
    finish(event, false)
}

fn finish(event: u64, may_wait: bool) -> Result {
    let mut state = STATE.lock();
    match state.event(event)?.last.clone() {
        Some(Record::InStream { device, clock, .. }) => {
            Status::NOT_READY.unless(may_wait || state.is_done(&clock))?;
            wait_for(&mut state, &clock);
            take_failure(device)
        }
        Some(Record::Captured { .. }) => Err(Status::CAPTURED_EVENT),
        None => Ok(()),
    }
}

/// The milliseconds between two events, which are the emulator's and say nothing of a GPU.
pub fn elapsed(events: [u64; 2]) -> Result<f32> {
    let mut state = STATE.lock();
    let [start, stop] = events.map(|event| match state.event(event)? {
        Event {
            flags,
            last: Some(Record::InStream { time, .. }),
        } if *flags & DISABLE_TIMING == 0 => time.get().copied().ok_or(Status::NOT_READY),
        _ => Err(Status::INVALID_HANDLE),
    });
    let (start, stop) = (start?, stop?);
    Ok(1000.0 * ((stop - start).as_secs_f32() - (start - stop).as_secs_f32()))
}

impl State {
    fn event(&mut self, handle: u64) -> Result<&mut Event> {
        self.events.get_mut(&handle).ok_or(Status::INVALID_HANDLE)
    }
}
