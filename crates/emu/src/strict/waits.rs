//! Missing waits. A memory operation finishes only when a wait, or a full counter, forces it to.

use std::collections::VecDeque;

use wavesmith_isa::{Encoding, Generation, Operation, Trait};

use crate::control::{Counter, Meaning};
use crate::fault::{Fault, Result};
use crate::memory::space::Space;
use crate::step::{Action, Step};
use crate::uses::{Names, Use};
use crate::watch::Taken;
use crate::wave::Place;

/// An operation that has not finished, and the registers that it will write.
struct Pending {
    address: u64,
    results: Vec<Use>,
}

/// One wave's counters.
pub struct Waits {
    names: Names,
    queues: [VecDeque<Pending>; Counter::ALL.len()],
    /// How many operations have left each queue.
    pub finished: [u32; Counter::ALL.len()],
}

impl Waits {
    pub fn new(names: Names) -> Waits {
        Waits {
            names,
            queues: Default::default(),
            finished: Default::default(),
        }
    }

    /// The number of the latest operation on `counter`, counted from 1.
    pub fn issued(&self, counter: Counter) -> u32 {
        self.finished[counter as usize].wrapping_add(self.queues[counter as usize].len() as u32)
    }

    pub fn check(&self, next: Taken<'_>) -> Result {
        for (counter, queue) in Counter::ALL
            .into_iter()
            .zip(&self.queues)
            .filter(|(_, queue)| !queue.is_empty())
        {
            // Results on one counter arrive in order, so a later one may overwrite an earlier.
            let in_order =
                counter != Counter::Scalar && self.counters(next.step).contains(&Some(counter));
            for used in next.uses.iter().filter(|used| !(used.writes && in_order)) {
                let mut latest_first = queue.iter().rev().enumerate();
                let found = latest_first.find_map(|(later, pending)| {
                    Some((
                        later,
                        pending.address,
                        pending
                            .results
                            .iter()
                            .find(|result| result.overlaps(used))?,
                    ))
                });
                if let Some((later, address, result)) = found {
                    let verb = if used.writes { "written" } else { "read" };
                    let message = format!(
                        "{} is {verb} before its load has arrived",
                        self.names.of(used.place)
                    );
                    let fault = self
                        .missing(message, counter, later as u32)
                        .related_to(address, "the load is");
                    return Err(match used.place {
                        Place::Vector(_) => {
                            fault.in_lane((result.lanes & used.lanes).trailing_zeros() as usize)
                        }
                        _ => fault,
                    });
                }
            }
        }
        Ok(())
    }

    /// A fault that a wait for all but the `later` operations on `counter` would cure.
    pub fn missing(&self, message: String, counter: Counter, later: u32) -> Fault {
        Fault::new("missing-wait", message)
            .with_help(format!("put `{}` before it", self.wait_for(counter, later)))
    }

    pub fn wait_for(&self, counter: Counter, later: u32) -> String {
        let count = if counter == Counter::Scalar { 0 } else { later };
        match (self.names.gpu.generation() >= Generation::Gfx12, counter) {
            (false, Counter::Lds | Counter::Scalar) => format!("s_waitcnt lgkmcnt({count})"),
            (false, _) => format!("s_waitcnt vmcnt({count})"),
            (true, Counter::Lds) => format!("s_wait_dscnt {count}"),
            (true, Counter::Scalar) => format!("s_wait_kmcnt {count}"),
            (true, Counter::Async) => format!("s_wait_asynccnt {count}"),
            (true, Counter::Tensor) => format!("s_wait_tensorcnt {count}"),
            (true, _) => format!("s_wait_loadcnt {count}"),
        }
    }

    pub fn issue(
        &mut self,
        Taken {
            step,
            wave,
            uses,
            log,
            ..
        }: Taken<'_>,
    ) {
        if let Action::Control(control) = &step.action {
            for (counter, count) in control.waits(wave) {
                // Scalar loads arrive in any order.
                if counter != Counter::Scalar || count == 0 {
                    self.finish(counter, count as usize);
                }
            }
        }
        let is_flat = step.instruction.encoding() == Encoding::Flat;
        for counter in self.counters(step).into_iter().flatten() {
            // Each lane of a flat access is answered on the counter of the memory that it went to.
            let in_lds = log
                .first()
                .filter(|_| is_flat)
                .map_or(0, |access| access.lanes_in(Space::Lds));
            let lanes = if is_flat && counter == Counter::Lds {
                in_lds
            } else {
                !in_lds
            };
            let results = uses.iter().filter(|used| used.writes).map(|&used| Use {
                lanes: used.lanes & lanes,
                ..used
            });
            self.queues[counter as usize].push_back(Pending {
                address: step.address,
                results: results.collect(),
            });
            let is_narrow =
                counter == Counter::Lds && self.names.gpu.generation() < Generation::Gfx10;
            self.finish(counter, if is_narrow { 15 } else { 63 });
        }
    }

    pub fn finish_all(&mut self) {
        Counter::ALL
            .into_iter()
            .for_each(|counter| self.finish(counter, 0));
    }

    fn finish(&mut self, counter: Counter, left: usize) {
        let queue = &mut self.queues[counter as usize];
        let count = queue.len().saturating_sub(left);
        queue.drain(..count);
        self.finished[counter as usize] =
            self.finished[counter as usize].wrapping_add(count as u32);
    }

    /// The counters that a step takes a place in.
    pub fn counters(&self, step: &Step) -> [Option<Counter>; 2] {
        let instruction = &step.instruction;
        let has_store_counter = self.names.gpu.generation() >= Generation::Gfx10;
        let stores = if has_store_counter {
            Counter::Store
        } else {
            Counter::Load
        };
        let returns = || instruction.is(Trait::Load) || instruction.returns_old_value();
        let first = match (&step.action, instruction.encoding()) {
            (Action::Control(control), _) => match control.meaning {
                Meaning::Cache(counter) => Some(if counter == Counter::Store {
                    stores
                } else {
                    counter
                }),
                Meaning::Clock if instruction.encoding() == Encoding::Smem => Some(Counter::Scalar),
                Meaning::Ask => Some(Counter::Scalar),
                _ => None,
            },
            (Action::Tensor(_), _) => Some(Counter::Tensor),
            _ if instruction.is(Trait::AsyncLds) => Some(Counter::Async),
            _ if instruction.operation() == Operation::DsAtomicAsyncBarrierArriveB64 => {
                Some(Counter::Async)
            }
            (_, Encoding::Ds) => Some(Counter::Lds),
            (_, Encoding::Smem) => Some(Counter::Scalar),
            (Action::Memory(_), _) => Some(if returns() { Counter::Load } else { stores }),
            _ => None,
        };
        [
            first,
            (instruction.encoding() == Encoding::Flat).then_some(Counter::Lds),
        ]
    }
}
