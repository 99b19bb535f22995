//! Finds the host using pinned or managed memory before it has waited for the work that uses it.
//!
//! From the end of such work until the host waits for it, its pages are closed, and the fault of an
//! access is caught. They are open while any work runs, since that may need them.

#![expect(unsafe_code, reason = "handles a signal")]

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use wavesmith_base::Diagnostic;
use wavesmith_emu::{Touch, TouchKind};

use crate::caller::Caller;
use crate::ledger::{self, Clock};
use crate::pages::{self, Protection};
use crate::streams::Handle;
use crate::work::Work;
use crate::{faults, memory};

/// Each costs system calls around every job.
const MOST_GUARDS: usize = 256;

struct Guard {
    stream: Handle,
    ticket: u64,
    work: Arc<Work>,
    touch: Touch,
}

impl Guard {
    fn pages(&self) -> Range<u64> {
        pages::around(&self.touch.range)
    }

    fn protection(&self) -> Protection {
        match self.touch.kind {
            TouchKind::Read => Protection::ReadOnly,
            _ => Protection::Closed,
        }
    }
}

struct State {
    guards: Vec<Guard>,
    running_jobs: usize,
    /// What handled the signal before.
    earlier: Option<libc::sigaction>,
}

static STATE: Mutex<State> = Mutex::new(State {
    guards: Vec::new(),
    running_jobs: 0,
    earlier: None,
});

/// Keeps all pages open for as long as it lives.
pub struct Lifted(());

pub fn lift() -> Lifted {
    change(|state| state.running_jobs += 1);
    Lifted(())
}

impl Drop for Lifted {
    fn drop(&mut self) {
        change(|state| state.running_jobs -= 1);
    }
}

/// Guards what a finished job has touched. One with atomics there may be talking to the host.
pub fn add(stream: Handle, ticket: u64, work: &Work, touches: &[Touch]) {
    if !memory::any_is_shared_with_the_host() {
        return;
    }
    let is_shared =
        |touch: &&Touch| memory::find(touch.range.start).is_some_and(|it| it.has_own_pages());
    let shared: Vec<&Touch> = touches.iter().filter(is_shared).collect();
    if shared.iter().any(|touch| touch.may_signal) {
        return;
    }
    let work = Arc::new(work.clone());
    let guard = |touch: &Touch| Guard {
        stream,
        ticket,
        work: work.clone(),
        touch: touch.clone(),
    };
    change(|state| {
        let room = MOST_GUARDS.saturating_sub(state.guards.len());
        state
            .guards
            .extend(shared.into_iter().take(room).map(guard));
    });
}

/// Opens what the jobs of `clock` have touched.
pub fn remove(clock: &Clock) {
    let is_covered = |guard: &Guard| {
        clock
            .marks()
            .any(|it| it.0 == guard.stream && it.1 >= guard.ticket)
    };
    change(|state| state.guards.retain(|guard| !is_covered(guard)));
}

/// Opens memory that is being freed.
pub fn forget(range: &Range<u64>) {
    change(|state| {
        state
            .guards
            .retain(|guard| !range.contains(&guard.touch.range.start))
    });
}

fn change(edit: impl FnOnce(&mut State)) {
    let mut state = STATE.lock();
    state.open();
    edit(&mut state);
    state.close();
}

impl State {
    fn open(&self) {
        for guard in self.guards.iter().filter(|_| self.running_jobs == 0) {
            pages::protect(&guard.pages(), Protection::Open);
        }
    }

    fn close(&mut self) {
        if self.running_jobs != 0 || self.guards.is_empty() {
            return;
        }
        self.catch_faults();
        // Where two share a page, the stricter comes last.
        self.guards.sort_by_key(Guard::protection);
        for guard in &self.guards {
            pages::protect(&guard.pages(), guard.protection());
        }
    }

    /// The program may have put in a handler of its own since the last time.
    fn catch_faults(&mut self) {
        // SAFETY: zeros are a valid `sigaction`, and `on_fault` has the type that `SA_SIGINFO` asks.
        unsafe {
            let (mut ours, mut earlier): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            ours.sa_sigaction = on_fault as *const () as usize;
            ours.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGSEGV, &ours, &mut earlier);
            if earlier.sa_sigaction != ours.sa_sigaction {
                self.earlier = Some(earlier);
            }
        }
    }
}

/// The signal comes from the program's own access to its data, and never from within this module or
/// the allocator. So it is safe here to lock and to allocate.
extern "C" fn on_fault(_: c_int, information: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel fills it in for this signal.
    let address = unsafe { (*information).si_addr() } as u64;
    let is_shared = memory::find(address).is_some_and(|it| it.has_own_pages());
    let (mut met, mut earlier) = (Vec::new(), None);
    change(|state| {
        met.extend(
            state
                .guards
                .extract_if(.., |guard| guard.pages().contains(&address)),
        );
        earlier = state.earlier;
    });
    if let (false, true, Some(earlier)) = (is_shared, met.is_empty(), earlier) {
        // SAFETY: it was the handler before. The access is tried again, and reaches that one.
        unsafe { libc::sigaction(libc::SIGSEGV, &earlier, std::ptr::null_mut()) };
    }
    // On a page that is closed altogether, this may be a read of what the job only read.
    let is_surely_a_write = met.iter().all(|it| it.protection() == Protection::ReadOnly);
    let is_raced = |it: &&Guard| {
        it.touch.range.contains(&address) && (is_surely_a_write || it.touch.kind != TouchKind::Read)
    };
    if let Some(guard) = met.iter().find(is_raced) {
        let (place, caller) = (ledger::place_of(address), Caller::here());
        let message = format!("the host uses memory {place} before it has waited for the device");
        let fault =
            Diagnostic::error("host-race", message).with_note(format!("the host uses it {caller}"));
        let fault = ledger::blame(fault, &guard.work, &guard.touch);
        faults::report(fault.with_help("synchronise the stream, an event or the device first"));
        remove_job(guard.ticket);
    }
}

/// One report for a job is enough.
fn remove_job(ticket: u64) {
    change(|state| state.guards.retain(|guard| guard.ticket != ticket));
}
