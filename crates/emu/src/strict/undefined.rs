//! Uses of registers, LDS and scratch memory that were never written.
//!
//! Each wave has a twin, which runs the same steps but starts with every unwritten bit the other
//! way round. Where the two would branch, address or store differently, the outcome depends on
//! such a bit. Bits that are masked off or shifted out raise no alarm, with no rule for any
//! instruction.

use foldhash::HashMap;

use crate::dispatch::Dispatch;
use crate::fault::{Fault, Result};
use crate::launch::WaveId;
use crate::memory::port::{Access, Direction, Port, Private};
use crate::memory::space::Space;
use crate::number::ones;
use crate::row::mask_where;
use crate::step::{Action, Surroundings};
use crate::uses::{Names, Use};
use crate::watch::Taken;
use crate::wave::{Place, Wave};

/// What a wave and its twin start with. They differ in every bit, in sign, and as floats of every
/// size: one is about 0 and the other NaN.
pub const FILLS: [u32; 2] = [0x8000_8000, 0x7fff_7fff];

/// The instruction that first read an unwritten value, and what from.
#[derive(Clone, Copy)]
struct Origin {
    address: u64,
    holder: Holder,
}

#[derive(Clone, Copy)]
enum Holder {
    Register(Place),
    Memory(Space),
}

/// A workgroup's second LDS.
pub struct TwinMemory {
    lds: Vec<u32>,
    private: Private,
    log: Vec<Access>,
}

impl TwinMemory {
    pub fn new(dispatch: &Dispatch<'_>) -> TwinMemory {
        TwinMemory {
            lds: vec![FILLS[1]; dispatch.lds_size.div_ceil(4) as usize],
            private: dispatch.private(FILLS[1]),
            log: Vec::new(),
        }
    }
}

pub struct Twin {
    pub wave: Wave,
    names: Names,
    /// For the registers that were computed from unwritten values.
    origins: HashMap<Place, Origin>,
    /// The sources of the present step that differ, with the lanes in which they do.
    tainted: Vec<(Origin, u64)>,
}

impl Twin {
    pub fn new(dispatch: &Dispatch<'_>, id: WaveId, names: Names) -> Twin {
        let mut wave = Wave::new();
        dispatch.start(&mut wave, id, FILLS[1]);
        Twin {
            wave,
            names,
            origins: HashMap::default(),
            tainted: Vec::new(),
        }
    }

    fn differing(&self, wave: &Wave, used: &Use) -> u64 {
        match used.place {
            Place::Vector(row) => {
                let [own, other] = [&self.wave, wave].map(|wave| &wave.vectors[usize::from(row)]);
                if own == other {
                    0
                } else {
                    used.lanes & mask_where(|lane| (own[lane] ^ other[lane]) & used.bits != 0)
                }
            }
            place if (self.wave.lane(place, 0) ^ wave.lane(place, 0)) & used.bits != 0 => !0,
            _ => 0,
        }
    }

    pub fn note_sources(&mut self, next: Taken<'_>) {
        self.tainted.clear();
        for used in next.uses.iter().filter(|used| !used.writes) {
            let lanes = self.differing(next.wave, used);
            if lanes != 0 {
                let first_read = Origin {
                    address: next.step.address,
                    holder: Holder::Register(used.place),
                };
                self.tainted
                    .push((*self.origins.get(&used.place).unwrap_or(&first_read), lanes));
            }
        }
    }

    /// An access that went astray is better explained by an unwritten source, if it had one.
    pub fn blame(&self, fault: Fault, taken: Taken<'_>) -> Fault {
        let lanes = fault.0.lane.map_or(0, |lane| 1 << lane);
        match self
            .tainted
            .iter()
            .any(|(_, differing)| differing & lanes != 0)
        {
            true => self.undefined("an access", lanes, taken),
            false => fault,
        }
    }

    /// Takes the step too, and compares.
    pub fn follow(
        &mut self,
        taken: Taken<'_>,
        memory: &mut TwinMemory,
        around: &mut Surroundings<'_>,
    ) -> Result {
        memory.log.clear();
        let port = Port {
            global: around.port.global,
            lds: &mut memory.lds,
            private: memory.private,
            log: Some(&mut memory.log),
            replay: Some(taken.log),
        };
        let outcome = taken.step.execute(
            &mut self.wave,
            &mut Surroundings {
                simd: around.simd,
                temporaries: around.temporaries,
                port,
            },
        );
        if let Err(fault) = outcome {
            return Err(self.undefined(
                "an address",
                fault.0.lane.map_or(!0, |lane| 1 << lane),
                taken,
            ));
        }
        if let Some(origin) = self.origin(!0, taken) {
            for used in taken.uses.iter().filter(|used| used.writes) {
                if self.differing(taken.wave, used) != 0 {
                    self.origins.insert(used.place, origin);
                }
            }
        }
        let (own, other) = (&self.wave, taken.wave);
        let (what, lanes) = if own.address != other.address {
            ("a branch", !0)
        } else if own.exec() != other.exec() {
            ("the mask of active lanes", own.exec() ^ other.exec())
        } else if own.mode != other.mode {
            ("the mode", !0)
        } else if let Some(found) = taken
            .log
            .iter()
            .zip(&memory.log)
            .find_map(|(a, b)| compare(a, b))
        {
            found
        } else if matches!(taken.step.action, Action::Memory(_))
            && taken.log.is_empty()
            && !self.tainted.is_empty()
        {
            // A scalar load leaves no log.
            ("an address", !0)
        } else {
            return Ok(());
        };
        Err(self.undefined(what, lanes, taken))
    }

    fn origin(&self, lanes: u64, taken: Taken<'_>) -> Option<Origin> {
        let from_register = self
            .tainted
            .iter()
            .find(|(_, differing)| differing & lanes != 0);
        from_register.map(|&(origin, _)| origin).or_else(|| {
            let read = taken
                .log
                .iter()
                .find(|access| access.direction != Direction::Write)?;
            let space = [Space::Lds, Space::Scratch]
                .into_iter()
                .find(|&space| read.lanes_in(space) != 0)?;
            Some(Origin {
                address: taken.step.address,
                holder: Holder::Memory(space),
            })
        })
    }

    #[cold]
    fn undefined(&self, what: &str, lanes: u64, taken: Taken<'_>) -> Fault {
        let origin = self
            .origin(lanes & lanes.wrapping_neg(), taken)
            .or(self.origin(!0, taken));
        let holder = match origin.map(|origin| origin.holder) {
            Some(Holder::Register(place)) => {
                format!("{}, which was never written", self.names.of(place))
            }
            Some(Holder::Memory(Space::Lds)) => "LDS that was never given a value".to_owned(),
            Some(Holder::Memory(_)) => "scratch memory that was never given a value".to_owned(),
            None => "a value that was never written".to_owned(),
        };
        let mut fault = Fault::new("uninitialized", format!("{what} depends on {holder}"));
        if let Some(origin) = origin.filter(|origin| origin.address != taken.step.address) {
            fault = fault.related_to(origin.address, "it is read");
        }
        if lanes == !0 {
            fault
        } else {
            fault.in_lane(lanes.trailing_zeros() as usize)
        }
    }
}

/// What differs between the same access of the two, and in which lanes.
fn compare(own: &Access, other: &Access) -> Option<(&'static str, u64)> {
    let astray = own.lanes ^ other.lanes
        | own.lanes & mask_where(|lane| own.addresses[lane] != other.addresses[lane]);
    if astray != 0 {
        return Some(("an address", astray));
    }
    let stored = ones(8 * own.size) as u32;
    let changed = mask_where(|lane| (own.sent[lane] ^ other.sent[lane]) & stored != 0);
    Some(("a stored value", changed & own.lanes_in(Space::Global))).filter(|&(_, lanes)| lanes != 0)
}
