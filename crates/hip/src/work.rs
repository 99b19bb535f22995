//! The things that a stream does.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use wavesmith_base::Diagnostic;
use wavesmith_emu::Touch;

use crate::caller::Caller;
use crate::error::Status;
use crate::graph::FreedWithGraph;
use crate::launch::KernelLaunch;
use crate::memory;
use crate::runtime::RUNTIME;
use crate::transfer::{self, Transfer};

#[derive(Clone)]
pub enum Work {
    /// It only takes its place in the order.
    Nothing,
    Kernel(Arc<KernelLaunch>),
    Transfer(Transfer),
    Host(HostCall),
    /// Notes the time, for an event.
    Stamp(Arc<OnceLock<Instant>>),
    Free(u64, Caller),
    /// Keeps a graph's memory until the work before it is done, should the graph be destroyed.
    Keep(#[expect(dead_code, reason = "it is only held")] Arc<FreedWithGraph>),
    Await(Awaited),
}

/// A function of the program, with the argument that it gave.
#[derive(Clone, Copy)]
pub enum HostCall {
    Plain(extern "C" fn(*mut c_void), usize),
    /// It is also told of its stream.
    OfStream(extern "C" fn(u64, Status, *mut c_void), usize, u64),
}

/// A value in memory that a stream waits for.
#[derive(Clone, Copy)]
pub struct Awaited {
    pub address: u64,
    pub size: u64,
    pub mask: u64,
    pub value: u64,
    pub holds: fn(u64, u64) -> bool,
}

impl Work {
    /// Does it, and gives what it touched if the order of streams is checked.
    pub fn run(&self) -> Result<Vec<Touch>, Diagnostic> {
        match self {
            Work::Nothing | Work::Keep(_) => {}
            Work::Kernel(launch) => return launch.run(),
            Work::Transfer(transfer) => {
                let in_transfer =
                    |fault: Diagnostic| fault.with_note(format!("it is {}", self.describe()));
                transfer.run().map_err(in_transfer)?;
                if RUNTIME.settings.checks_order() {
                    return Ok(transfer.touches());
                }
            }
            &Work::Host(HostCall::Plain(function, data)) => function(data as *mut c_void),
            &Work::Host(HostCall::OfStream(function, data, stream)) => {
                function(stream, Status::SUCCESS, data as *mut c_void);
            }
            Work::Stamp(time) => _ = time.set(Instant::now()),
            Work::Free(address, caller) => memory::release(*address, caller.clone()),
            Work::Await(awaited) => awaited.wait()?,
        }
        Ok(Vec::new())
    }

    /// What it is and where it was asked for, in words for a fault.
    pub fn describe(&self) -> String {
        match self {
            Work::Kernel(launch) => launch.describe(),
            Work::Transfer(it) if it.is_fill() => format!("the fill {}", it.caller),
            Work::Transfer(it) => format!("the copy {}", it.caller),
            _ => "other work".to_owned(),
        }
    }
}

impl Awaited {
    fn wait(&self) -> Result<(), Diagnostic> {
        loop {
            let mut bytes = [0; 8];
            let buffer = transfer::buffer_at(self.address, self.size, "a stream waits for")?;
            RUNTIME
                .emulator
                .read_into(buffer, &mut bytes[..self.size as usize])?;
            if (self.holds)(u64::from_le_bytes(bytes) & self.mask, self.value) {
                return Ok(());
            }
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}

/// What HIP's next synchronisation says of a fault.
pub fn status_of(fault: &Diagnostic) -> Status {
    match fault.code {
        "out-of-bounds" | "misaligned-atomic" => Status::ILLEGAL_ADDRESS,
        "trap" => Status::ASSERT,
        "deadlock" | "step-limit" => Status::LAUNCH_TIME_OUT,
        _ => Status::LAUNCH_FAILURE,
    }
}
