//! One thread's work: it takes turns among the waves of a cluster until all have ended.

use crate::barrier::{Answer, Barriers, Id};
use crate::control::{Control, Meaning};
use crate::dispatch::{Dispatch, Stop};
use crate::fault::{Fault, Result};
use crate::launch::{WaveId, position, volume};
use crate::memory::port::Port;
use crate::memory::space::Global;
use crate::program::Program;
use crate::simd::Simd;
use crate::step::{Action, Flow, Step, Surroundings};
use crate::strict::FILLS;
use crate::vector::Temporaries;
use crate::watch::Watch;
use crate::wave::Wave;

/// The most instructions in a turn. A wave that spins must let the one that it waits for run.
const TURN: u64 = 1 << 14;

#[derive(Clone, Default)]
struct Group {
    lds: Vec<u32>,
    steps: u64,
}

struct Slot {
    id: WaveId,
    wave: Wave,
    /// The address of the instruction that it last started.
    last: u64,
}

pub struct Worker<'a> {
    dispatch: &'a Dispatch<'a>,
    global: &'a Global,
    program: Program<'a>,
    temporaries: Box<Temporaries>,
    simd: Simd,
    /// What registers and memory hold before they are written.
    fill: u32,
    groups: Vec<Group>,
    slots: Vec<Slot>,
    /// The slots whose waves have not ended.
    live: Vec<usize>,
    barriers: Barriers,
}

impl<'a> Worker<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, global: &'a Global) -> Worker<'a> {
        let groups = dispatch.cluster_size.map_or(1, volume) as usize;
        let slot = |_| Slot {
            id: WaveId {
                group: [0; 3],
                wave: 0,
            },
            wave: Wave::new(),
            last: 0,
        };
        Worker {
            dispatch,
            global,
            program: Program::new(dispatch.kernel),
            temporaries: Temporaries::new(),
            simd: Simd::detect(),
            fill: if dispatch.launch.strict { FILLS[0] } else { 0 },
            groups: vec![Group::default(); groups],
            slots: (0..groups * dispatch.waves).map(slot).collect(),
            live: Vec::new(),
            barriers: Barriers::default(),
        }
    }

    /// Runs a cluster, and gives the count of its instructions.
    pub fn run(
        &mut self,
        cluster: u64,
        mut watch: Option<&mut Watch<'_>>,
    ) -> std::result::Result<u64, Stop> {
        self.start(cluster);
        if let Some(watch) = &mut watch {
            watch.start(self.slots.iter().map(|slot| slot.id));
        }
        let launch = self.dispatch.launch;
        let mut random = launch
            .strict
            .then(|| fastrand::Rng::with_seed(launch.seed ^ cluster.rotate_right(32)));
        let mut turn = 0;
        while !self.live.is_empty() && !self.dispatch.is_abandoned(cluster) {
            let (from, length) = match &mut random {
                Some(random) => (random.u32(..) as usize, 1 << random.u32(..10)),
                None => (turn, TURN),
            };
            let count = self.live.len();
            let mut in_turn = (0..count).map(|step| (from % count + step) % count);
            let Some(index) =
                in_turn.find(|&index| self.barriers.holding(self.live[index]).is_none())
            else {
                return Err(self.deadlock());
            };
            let slot = self.live[index];
            let flow = self
                .take_turn(slot, length, watch.as_deref_mut())
                .map_err(|fault| self.stop(slot, fault))?;
            turn = index + 1;
            if flow == Flow::End {
                self.barriers.end(self.live.remove(index));
                turn = index;
            }
            for event in self.barriers.events.drain(..) {
                watch.iter_mut().for_each(|watch| watch.order(event));
            }
        }
        Ok(self.groups.iter().map(|group| group.steps).sum())
    }

    fn start(&mut self, cluster: u64) {
        let dispatch = self.dispatch;
        let (size, first) = (
            dispatch.cluster_size.unwrap_or([1; 3]),
            position(cluster, dispatch.clusters()),
        );
        for group in &mut self.groups {
            group.lds.clear();
            group
                .lds
                .resize(dispatch.lds_size.div_ceil(4) as usize, self.fill);
            group.steps = 0;
        }
        for (number, slot) in self.slots.iter_mut().enumerate() {
            let within = position((number / dispatch.waves) as u64, size);
            let group = [0, 1, 2].map(|axis| first[axis] * size[axis] + within[axis]);
            slot.id = WaveId {
                group,
                wave: (number % dispatch.waves) as u32,
            };
            dispatch.start(&mut slot.wave, slot.id, self.fill);
            slot.last = slot.wave.address;
        }
        self.live.clear();
        self.live.extend(0..self.slots.len());
        self.barriers.reset(self.groups.len(), dispatch.waves);
    }

    fn take_turn(
        &mut self,
        number: usize,
        length: u64,
        mut watch: Option<&mut Watch<'_>>,
    ) -> Result<Flow> {
        let (group, slot) = (
            &mut self.groups[number / self.dispatch.waves],
            &mut self.slots[number],
        );
        let limit = self.dispatch.step_limit();
        if group.steps >= limit {
            return Err(Fault::new(
                "step-limit",
                format!("the workgroup has not ended after {limit} instructions"),
            )
            .with_help("if no loop is endless, raise the step limit"));
        }
        let length = length.min(limit - group.steps);
        let port = Port {
            global: self.global,
            lds: &mut group.lds,
            private: self.dispatch.private(self.fill),
            log: None,
            replay: None,
        };
        let around = &mut Surroundings {
            simd: self.simd,
            temporaries: &mut self.temporaries,
            port,
        };
        for taken in 1..=length {
            let step = self.program.next(&slot.wave).inspect_err(|_| {
                slot.last = self
                    .dispatch
                    .kernel
                    .address_to_blame(slot.wave.address, slot.last)
            })?;
            slot.last = step.address;
            let flow = match &mut watch {
                None => step.execute(&mut slot.wave, around)?,
                Some(watch) => watch.execute(step, number, &mut slot.wave, around)?,
            };
            if flow != Flow::Next {
                group.steps += taken;
                if let Some((control, answer)) =
                    use_barrier(&mut self.barriers, step, number, &slot.wave)
                {
                    let twin = watch.and_then(|watch| watch.twin(number));
                    [&mut slot.wave]
                        .into_iter()
                        .chain(twin)
                        .for_each(|wave| match answer {
                            Answer::Scc(value) => wave.set_scc(value),
                            Answer::State(value) => control.set_result(wave, value),
                        });
                }
                return Ok(flow);
            }
        }
        group.steps += length;
        Ok(Flow::Yield)
    }

    fn stop(&self, slot: usize, fault: Fault) -> Stop {
        Stop {
            fault,
            wave: self.slots[slot].id,
            address: self.slots[slot].last,
        }
    }

    fn deadlock(&mut self) -> Stop {
        let first = self.live[0];
        let barrier = self.barriers.holding(first).unwrap_or(Id::Workgroup);
        let (signals, members) = self.barriers.progress(first, barrier);
        let message = format!(
            "every wave is held at a barrier; this one has {signals} of its {members} signals"
        );
        let mut others: Vec<_> = self.live.iter().map(|&slot| &self.slots[slot]).collect();
        others.retain(|other| other.last != self.slots[first].last);
        others.dedup_by_key(|other| other.last);
        let fault = others
            .iter()
            .take(4)
            .fold(Fault::new("deadlock", message), |fault, other| {
                fault.related_to(other.last, format!("{} waits", other.id))
            });
        self.stop(first, fault)
    }
}

/// Carries out `step` if it is a barrier instruction.
fn use_barrier<'s>(
    barriers: &mut Barriers,
    step: &'s Step,
    slot: usize,
    wave: &Wave,
) -> Option<(&'s Control, Answer)> {
    let Action::Control(control) = &step.action else {
        return None;
    };
    let Meaning::Barrier(action) = control.meaning else {
        return None;
    };
    Some((
        control,
        barriers.carry_out(slot, action, control.barrier_operand(wave))?,
    ))
}
