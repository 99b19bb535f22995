//! Streams. Each has a thread while it has work, so kernels run beside the host and each other.

mod capture;
mod events;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

pub use capture::{begin_capture, capture_state, end_capture, record_step};
pub use events::{
    create_event, destroy_event, elapsed, query_event, record_event, synchronize_event,
    wait_for_event,
};

use crate::error::{Result, Status};
use crate::graph::Step;
use crate::ledger::{self, Clock};
use crate::runtime::{self, CURRENT_DEVICE, RUNTIME, new_handle};
use crate::work::{self, Work};
use crate::{exit, faults, guard, memory};

/// A `hipStream_t`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(pub u64);

impl Handle {
    pub const NULL: Handle = Handle(0);
    const LEGACY: Handle = Handle(1);
    pub const PER_THREAD: Handle = Handle(2);
}

/// The flag of a stream that the null stream does not wait for.
pub const NON_BLOCKING: u32 = 1;

/// How long an idle stream keeps its thread.
const LINGER: Duration = Duration::from_secs(1);
/// How long a strict run holds the host back, so that work is done before the host can race with it.
const HEAD_START: Duration = Duration::from_secs(2);
/// How long an ending process waits for work that may itself be waiting for the host.
const LAST_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Default)]
pub struct Properties {
    pub device: usize,
    pub flags: u32,
    pub priority: i32,
}

#[derive(Default)]
struct Stream {
    properties: Properties,
    is_null_stream: bool,
    is_destroyed: bool,
    has_thread: bool,
    /// The first job is the one under way.
    jobs: VecDeque<Job>,
    /// All that its next job comes after.
    clock: Clock,
    capture: Option<capture::Member>,
}

#[derive(Clone)]
struct Job {
    ticket: u64,
    work: Work,
    after: Clock,
}

#[derive(Default)]
struct State {
    streams: BTreeMap<Handle, Stream>,
    /// For each device that has used it.
    null_streams: BTreeMap<usize, Handle>,
    events: BTreeMap<u64, events::Event>,
    captures: BTreeMap<u64, capture::Capture>,
}

static STATE: std::sync::LazyLock<Mutex<State>> = std::sync::LazyLock::new(Mutex::default);
/// Told of every new job and every finished one.
static CHANGED: Condvar = Condvar::new();

thread_local! {
    /// For each device, the default stream of this thread.
    static OWN_STREAMS: RefCell<BTreeMap<usize, Handle>> = const { RefCell::new(BTreeMap::new()) };
    static NULL_MEANS_OWN: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` with the null stream standing for the default stream of this thread.
pub fn with_own_default<T>(work: impl FnOnce() -> T) -> T {
    NULL_MEANS_OWN.set(true);
    let outcome = work();
    NULL_MEANS_OWN.set(false);
    outcome
}

pub fn create(properties: Properties) -> Handle {
    STATE.lock().create(properties)
}

/// Its work goes on.
pub fn destroy(handle: Handle) -> Result {
    let mut state = STATE.lock();
    let stream = state.streams.get_mut(&handle).filter(|it| !it.is_destroyed);
    let stream = stream.ok_or(Status::INVALID_HANDLE)?;
    stream.is_destroyed = true;
    let clock = stream.clock.clone();
    // HIP waits here, and programs count on it.
    wait_for(&mut state, &clock);
    state.streams.remove(&handle);
    Ok(())
}

/// The stream that `handle` stands for on this thread, and its properties.
pub fn describe(handle: Handle) -> Result<(Handle, Properties)> {
    let mut state = STATE.lock();
    let handle = state.resolve(handle)?;
    Ok((handle, state.streams[&handle].properties))
}

/// Adds `work` to a stream, or to the graph that it is capturing.
pub fn enqueue(handle: Handle, work: Work) -> Result {
    let mut state = STATE.lock();
    let handle = state.resolve(handle)?;
    if state.streams[&handle].capture.is_some() {
        return state.capture_step(handle, Step::Work(work));
    }
    let touches_memory = matches!(work, Work::Kernel(_) | Work::Transfer(_));
    let can_start = state.is_done(&state.streams[&handle].clock);
    let clock = state.push(handle, work)?;
    if touches_memory
        && can_start
        && RUNTIME.settings.checks_order()
        && memory::any_is_shared_with_the_host()
    {
        CHANGED.wait_while_for(&mut state, |state| !state.is_done(&clock), HEAD_START);
    }
    Ok(())
}

/// Waits for the work of a stream. It fails if some earlier work on its device did.
pub fn synchronize(handle: Handle) -> Result {
    let mut state = STATE.lock();
    let (device, clock) = state.horizon(handle)?;
    wait_for(&mut state, &clock);
    take_failure(device)
}

pub fn query(handle: Handle) -> Result {
    let mut state = STATE.lock();
    let (device, clock) = state.horizon(handle)?;
    Status::NOT_READY.unless(state.is_done(&clock))?;
    wait_for(&mut state, &clock);
    take_failure(device)
}

/// Waits for all streams of `device`, or of all devices.
pub fn wait_for_device(device: Option<usize>) {
    let mut state = STATE.lock();
    let clock = state.clock_of(|it| device.is_none_or(|device| it.properties.device == device));
    wait_for(&mut state, &clock);
}

pub fn take_failure(device: usize) -> Result {
    RUNTIME.devices[device]
        .lock()
        .failure
        .take()
        .map_or(Ok(()), Err)
}

/// Lets work finish when the process ends, so that its faults and its output are not lost.
pub fn drain() {
    if exit::is_owner() {
        let mut state = STATE.lock();
        let clock = state.clock_of(|_| true);
        CHANGED.wait_while_for(&mut state, |state| !state.is_done(&clock), LAST_WAIT);
        ledger::note_seen_by_host(&clock);
    }
}

fn wait_for(state: &mut MutexGuard<'_, State>, clock: &Clock) {
    CHANGED.wait_while(state, |state| !state.is_done(clock));
    ledger::note_seen_by_host(clock);
}

impl Stream {
    /// Whether it and `other` wait for each other without being told to.
    fn is_tied_to(&self, other: &Stream) -> bool {
        let is_blocking = |stream: &Stream| stream.properties.flags & NON_BLOCKING == 0;
        self.properties.device == other.properties.device
            && (self.is_null_stream && is_blocking(other)
                || other.is_null_stream && is_blocking(self))
    }
}

impl State {
    fn create(&mut self, properties: Properties) -> Handle {
        let handle = Handle(new_handle());
        self.streams.insert(
            handle,
            Stream {
                properties,
                ..Stream::default()
            },
        );
        handle
    }

    fn stream(&mut self, resolved: Handle) -> &mut Stream {
        self.streams
            .get_mut(&resolved)
            .expect("the handle was resolved under this lock")
    }

    /// The key of the stream that a program means by `handle`.
    fn resolve(&mut self, handle: Handle) -> Result<Handle> {
        let device = CURRENT_DEVICE.get();
        let properties = Properties {
            device,
            ..Properties::default()
        };
        if handle == Handle::PER_THREAD || (handle == Handle::NULL && NULL_MEANS_OWN.get()) {
            let own = OWN_STREAMS.try_with(|own| {
                *own.borrow_mut()
                    .entry(device)
                    .or_insert_with(|| self.create(properties))
            });
            // A thread that is ending has lost its own.
            return own.or_else(|_| self.resolve(Handle::LEGACY));
        }
        if handle != Handle::NULL && handle != Handle::LEGACY {
            let exists = self.streams.get(&handle).is_some_and(|it| !it.is_destroyed);
            return exists.then_some(handle).ok_or(Status::CONTEXT_IS_DESTROYED);
        }
        if !self.null_streams.contains_key(&device) {
            let handle = self.create(properties);
            self.stream(handle).is_null_stream = true;
            self.null_streams.insert(device, handle);
        }
        Ok(self.null_streams[&device])
    }

    /// All that has been given to the chosen streams.
    fn clock_of(&self, is_chosen: impl Fn(&Stream) -> bool) -> Clock {
        let mut clock = Clock::default();
        for stream in self.streams.values().filter(|stream| is_chosen(stream)) {
            clock.join(&stream.clock);
        }
        clock
    }

    /// The device of a stream, and what waiting for the stream waits for.
    fn horizon(&mut self, handle: Handle) -> Result<(usize, Clock)> {
        let handle = self.resolve(handle)?;
        self.refuse_if_capturing(handle)?;
        let own = &self.streams[&handle];
        let mut clock = self.clock_of(|other| own.is_null_stream && own.is_tied_to(other));
        clock.join(&own.clock);
        Ok((own.properties.device, clock))
    }

    fn is_done(&self, clock: &Clock) -> bool {
        clock.marks().all(|(handle, ticket)| {
            let next = self.streams.get(&handle).and_then(|it| it.jobs.front());
            next.is_none_or(|job| job.ticket > ticket)
        })
    }

    /// Queues `work`, and gives what is done once it is.
    fn push(&mut self, handle: Handle, work: Work) -> Result<Clock> {
        self.refuse_to_join_captures(handle)?;
        let own = &self.streams[&handle];
        let mut after = self.clock_of(|other| own.is_tied_to(other));
        after.join(&own.clock);
        // A stream that is gone was waited for by the host.
        after.retain(|stream| self.streams.contains_key(&stream));
        let ticket = ledger::admit(handle, &after, &work);
        let stream = self.stream(handle);
        if !stream.has_thread {
            let thread = std::thread::Builder::new()
                .name("hip stream".into())
                .stack_size(8 << 20);
            thread
                .spawn(move || serve(handle))
                .map_err(|_| Status::OUT_OF_MEMORY)?;
            stream.has_thread = true;
        }
        stream.clock = after.clone();
        stream.clock.set(handle, ticket);
        stream.jobs.push_back(Job {
            ticket,
            work,
            after,
        });
        CHANGED.notify_all();
        Ok(stream.clock.clone())
    }
}

/// The thread of a stream.
fn serve(handle: Handle) {
    let mut state = STATE.lock();
    loop {
        let is_idle = |state: &mut State| {
            state
                .streams
                .get(&handle)
                .is_some_and(|it| it.jobs.is_empty())
        };
        CHANGED.wait_while_for(&mut state, is_idle, LINGER);
        let Some(stream) = state.streams.get_mut(&handle) else {
            return;
        };
        let Some(job) = stream.jobs.front().cloned() else {
            stream.has_thread = false;
            return;
        };
        let device = stream.properties.device;
        CHANGED.wait_while(&mut state, |state| !state.is_done(&job.after));
        MutexGuard::unlocked(&mut state, || run(job, device));
        let finished = state.stream(handle).jobs.pop_front();
        CHANGED.notify_all();
        MutexGuard::unlocked(&mut state, || drop(finished));
    }
}

fn run(job: Job, device: usize) {
    CURRENT_DEVICE.set(device);
    // A function of the host may tell the host's threads what its stream has done.
    if let Work::Host(_) | Work::Await(_) = job.work {
        ledger::note_seen_by_host(&job.after);
    }
    let open = guard::lift();
    let (touches, failure) = match catch_unwind(AssertUnwindSafe(|| job.work.run())) {
        Ok(Ok(touches)) => (touches, None),
        Ok(Err(fault)) => {
            let status = work::status_of(&fault);
            faults::report(fault);
            (Vec::new(), Some(status))
        }
        Err(_) => (Vec::new(), Some(runtime::crashed())),
    };
    ledger::complete(job.ticket, touches);
    drop(open);
    let mut state = RUNTIME.devices[device].lock();
    state.failure = state.failure.or(failure);
}
