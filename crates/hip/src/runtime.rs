//! The state of the process and of each thread, and the way into every exported function.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use wavesmith_base::Diagnostic;
use wavesmith_emu::Device;
use wavesmith_isa::Target;
use wavesmith_isa::target::Setting;

use crate::error::{Result, Status};
use crate::settings::Settings;
use crate::{abi, code, exit, faults, memory};

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(Runtime::start);

pub struct Runtime {
    pub settings: Settings,
    /// One address space holds the memory of all devices, as on hardware.
    pub emulator: Device,
    pub devices: Vec<Mutex<DeviceState>>,
    /// What is wrong with the environment, if anything is.
    mistake: Option<String>,
    target: OnceLock<Option<Target>>,
}

/// What a program can set for a device, and what it has yet to hear.
#[derive(Clone)]
pub struct DeviceState {
    pub flags: u32,
    pub stack_size: u64,
    pub heap_size: u64,
    pub peers: BTreeSet<usize>,
    pub default_pool: Option<u64>,
    pub chosen_pool: Option<u64>,
    /// The error of some earlier work, which the next synchronisation gives.
    pub failure: Option<Status>,
}

impl Default for DeviceState {
    fn default() -> Self {
        DeviceState {
            flags: 0,
            stack_size: 1 << 10,
            heap_size: 8 << 20,
            peers: BTreeSet::new(),
            default_pool: None,
            chosen_pool: None,
            failure: None,
        }
    }
}

thread_local! {
    pub static CURRENT_DEVICE: Cell<usize> = const { Cell::new(0) };
    pub static LAST_ERROR: Cell<Status> = const { Cell::new(Status::SUCCESS) };
}

/// Runs the body of an exported function, and keeps its status as HIP does.
pub fn call(body: impl FnOnce() -> Result) -> Status {
    LazyLock::force(&RUNTIME);
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(crashed()));
    let status = outcome.err().unwrap_or(Status::SUCCESS);
    // Before HIP 7, each call replaces the last error, even one that succeeds.
    if abi::major_version() < 7 || !matches!(status, Status::SUCCESS | Status::NOT_READY) {
        LAST_ERROR.set(status);
    }
    status
}

/// Reports a panic, whose message has been printed.
pub fn crashed() -> Status {
    faults::report(Diagnostic::error("internal", "this is a bug in wavesmith"));
    Status::UNKNOWN
}

/// A number for a stream, event, graph or the like. None is used twice, so a stale one is noticed.
pub fn new_handle() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0x1_0000);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

pub fn current_device() -> MutexGuard<'static, DeviceState> {
    RUNTIME.devices[CURRENT_DEVICE.get()].lock()
}

/// The index of the device that a program calls `ordinal`.
pub fn device_index(ordinal: i32) -> Result<usize> {
    let index = usize::try_from(ordinal).ok();
    index
        .filter(|&it| it < RUNTIME.devices.len())
        .ok_or(Status::INVALID_DEVICE)
}

impl Runtime {
    fn start() -> Runtime {
        abi::detect();
        exit::install();
        let (settings, mistake) = match Settings::from_environment() {
            Ok(settings) => (settings, None),
            Err(mistake) => (Settings::default(), Some(mistake)),
        };
        let emulator = Device::new();
        emulator.describe_with(memory::describe);
        Runtime {
            devices: (0..settings.devices.max(1))
                .map(|_| Mutex::default())
                .collect(),
            settings,
            emulator,
            mistake,
            target: OnceLock::new(),
        }
    }

    /// The GPU that all devices are. The first call fixes it.
    pub fn target(&self) -> Result<Target> {
        let choose = || self.choose_target().map_err(faults::report).ok();
        self.target.get_or_init(choose).ok_or(Status::NO_DEVICE)
    }

    fn choose_target(&self) -> std::result::Result<Target, Diagnostic> {
        if let Some(mistake) = &self.mistake {
            return Err(Diagnostic::error("bad-setting", mistake.clone()));
        }
        let mut target = match self.settings.target {
            Some(target) => target,
            None => Target::new(code::only_gpu()?),
        };
        // As the GPUs are delivered.
        if target.xnack == Setting::Any {
            target.xnack = Setting::Off;
        }
        if target.sramecc == Setting::Any {
            target.sramecc = Setting::On;
        }
        Ok(target)
    }
}
