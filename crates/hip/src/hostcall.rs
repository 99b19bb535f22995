//! What kernels ask of the host: printf, the messages of failed assertions, and memory for malloc.
//!
//! A wave takes a packet from a stack in a shared buffer, fills it, pushes it on a second stack and
//! raises an interrupt. The layout is that of AMD's device library.

#![expect(unsafe_code, reason = "shares words with running kernels")]

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use wavesmith_emu::Services;

use crate::pages::{self, Mapping};
use crate::runtime::{CURRENT_DEVICE, RUNTIME};
use crate::{faults, printf};

/// More than any GPU has waves, since each may hold one.
const PACKETS: u64 = 1 << 14;
/// The next packet, the active lanes, then the service and above it the flag that the wave waits on.
const HEADER_SIZE: u64 = 24;
/// A lane has this many words in a packet.
const SLOT_WORDS: usize = 8;
const PAYLOAD_SIZE: u64 = 64 * 8 * SLOT_WORDS as u64;

/// Where the parts of the buffer lie.
const FREE_STACK: u64 = 24;
const READY_STACK: u64 = 32;
const DOORBELL: u64 = 64;
const MAILBOX: u64 = 128;
const HEADERS: u64 = 192;
const PAYLOADS: u64 = HEADERS + PACKETS * HEADER_SIZE;

const PRINTF: u32 = 2;
const DEVICE_MEMORY: u32 = 3;

/// The state of the device's allocator, which starts as zeros.
const HEAP_STATE_SIZE: u64 = 1 << 20;
/// The allocator keeps small blocks in slabs, and finds a block's slab by rounding its address.
const SLAB_SIZE: u64 = 2 << 20;

#[derive(Debug)]
pub struct HostServices;

#[derive(Default)]
struct State {
    /// The words so far of each message that takes several packets.
    messages: BTreeMap<u64, Vec<u64>>,
    message_count: u64,
    /// By their addresses.
    heap_blocks: BTreeMap<u64, Mapping>,
    /// For each device.
    heap_states: BTreeMap<usize, Option<Mapping>>,
}

static STATE: std::sync::LazyLock<Mutex<State>> = std::sync::LazyLock::new(Mutex::default);
static BUFFER: OnceLock<Option<Mapping>> = OnceLock::new();

impl Services for HostServices {
    fn hidden_argument(&self, kind: &str) -> Option<u64> {
        let address = |mapping: &Option<Mapping>| mapping.as_ref().map(|it| it.buffer.address());
        match kind {
            "hidden_hostcall_buffer" => address(BUFFER.get_or_init(new_buffer)),
            "hidden_heap_v1" => {
                let mut state = STATE.lock();
                let heap = state.heap_states.entry(CURRENT_DEVICE.get());
                address(heap.or_insert_with(|| runtimes_own(HEAP_STATE_SIZE, pages::size())))
            }
            _ => None,
        }
    }

    fn interrupt(&self) {
        let Some(Some(buffer)) = BUFFER.get() else {
            return;
        };
        let mut state = STATE.lock();
        let mut packet = word(buffer, READY_STACK).swap(0, Ordering::Acquire);
        while packet != 0 {
            let index = packet % PACKETS;
            let header = |offset| word(buffer, HEADERS + index * HEADER_SIZE + offset);
            let [next, lanes, control] = [0, 8, 16].map(|it| header(it).load(Ordering::Relaxed));
            for lane in (0..64).filter(|lane| lanes >> lane & 1 != 0) {
                let start = PAYLOADS + index * PAYLOAD_SIZE + lane * 8 * SLOT_WORDS as u64;
                let slot: [_; SLOT_WORDS] =
                    std::array::from_fn(|at| word(buffer, start + 8 * at as u64));
                let answer = state.serve(control as u32, slot.map(|it| it.load(Ordering::Relaxed)));
                slot[0].store(answer, Ordering::Relaxed);
            }
            header(16).store(control & !(1 << 32), Ordering::Release);
            packet = next;
        }
    }
}

fn word(mapping: &Mapping, offset: u64) -> &AtomicU64 {
    assert!(offset.is_multiple_of(8) && offset < mapping.buffer.size());
    // SAFETY: it is an aligned word of the mapping, which outlives the reference.
    unsafe { AtomicU64::from_ptr((mapping.buffer.address() + offset) as *mut u64) }
}

/// Memory that AMD's device library synchronises in ways of its own.
fn runtimes_own(size: u64, alignment: u64) -> Option<Mapping> {
    Mapping::new(size, alignment).inspect(|mapping| RUNTIME.emulator.allow_races_in(mapping.buffer))
}

fn new_buffer() -> Option<Mapping> {
    const USER_SIGNAL: u64 = 1;
    let buffer = runtimes_own(PAYLOADS + PACKETS * PAYLOAD_SIZE, pages::size())?;
    let base = buffer.buffer.address();
    let set = |offset, value| word(&buffer, offset).store(value, Ordering::Relaxed);
    let fields = [
        base + HEADERS,
        base + PAYLOADS,
        base + DOORBELL,
        0,
        0,
        PACKETS - 1,
    ];
    (0..)
        .step_by(8)
        .zip(fields)
        .for_each(|(offset, value)| set(offset, value));
    // A signal with a mailbox makes the wave raise an interrupt.
    set(DOORBELL, USER_SIGNAL);
    set(DOORBELL + 16, base + MAILBOX);
    // A link is a packet's index under a tag that is not 0, and 0 ends a stack.
    for index in 1..PACKETS {
        set(HEADERS + index * HEADER_SIZE, PACKETS + index - 1);
    }
    set(FREE_STACK, 2 * PACKETS - 1);
    Some(buffer)
}

impl State {
    /// Gives the first word of the answer.
    fn serve(&mut self, service: u32, [first, rest @ ..]: [u64; SLOT_WORDS]) -> u64 {
        match service {
            PRINTF => self.add_to_message(first, &rest),
            DEVICE_MEMORY if first == 0 => self.allocate(rest[0]).unwrap_or(0),
            DEVICE_MEMORY => self.heap_blocks.remove(&first).map_or(first, |_| 0),
            _ => {
                faults::not_implemented(&format!("the host's service {service} for kernels"));
                0
            }
        }
    }

    /// From its low bits up, `descriptor` says whether the message begins, whether it ends, at bit 5
    /// how many words follow, and at bit 8 which message it is.
    fn add_to_message(&mut self, descriptor: u64, words: &[u64]) -> u64 {
        let (begins, ends) = (descriptor & 1 != 0, descriptor & 2 != 0);
        self.message_count += u64::from(begins);
        let id = if begins {
            self.message_count
        } else {
            descriptor >> 8
        };
        let message = self.messages.entry(id).or_default();
        message.extend(&words[..(descriptor >> 5 & 7) as usize]);
        match ends {
            true => printf::print(&self.messages.remove(&id).unwrap_or_default()) as u64,
            false => descriptor & 0xfe | id << 8,
        }
    }

    fn allocate(&mut self, size: u64) -> Option<u64> {
        let block = match size {
            SLAB_SIZE => runtimes_own(size, SLAB_SIZE)?,
            _ => Mapping::new(size, pages::size())?,
        };
        let address = block.buffer.address();
        self.heap_blocks.insert(address, block);
        Some(address)
    }
}
