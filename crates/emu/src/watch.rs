//! Running with every step looked at: strict checks, the trace and the profile.

use std::fmt::Write;

use crate::Profile;
use crate::barrier::Event;
use crate::dispatch::Dispatch;
use crate::fault::Result;
use crate::launch::WaveId;
use crate::memory::port::{Access, Port};
use crate::operands::Allocation;
use crate::profile::Profiler;
use crate::row::{is_set, lanes_of};
use crate::step::{Flow, Step, Surroundings};
use crate::strict::Strict;
use crate::uses::{self, Names, Use};
use crate::wave::{Place, Wave};

pub struct Watch<'a> {
    dispatch: &'a Dispatch<'a>,
    names: Names,
    strict: Option<Strict<'a>>,
    profiler: Option<Profiler>,
    trace: &'a mut dyn FnMut(&str),
    /// For each slot, its wave if that is traced.
    traced: Vec<Option<WaveId>>,
    uses: Vec<Use>,
    log: Vec<Access>,
}

/// A step that a wave has just taken.
#[derive(Clone, Copy)]
pub struct Taken<'a> {
    pub step: &'a Step,
    pub slot: usize,
    pub wave: &'a Wave,
    pub uses: &'a [Use],
    pub log: &'a [Access],
}

impl<'a> Watch<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, trace: &'a mut dyn FnMut(&str)) -> Watch<'a> {
        let (kernel, launch) = (dispatch.kernel, dispatch.launch);
        let names = Names {
            allocation: Allocation::of(&kernel.descriptor),
            gpu: kernel.target.gpu,
        };
        Watch {
            dispatch,
            names,
            strict: launch.strict.then(|| Strict::new(dispatch, names)),
            profiler: launch.profile.then(|| Profiler::new(names.gpu)),
            trace,
            traced: Vec::new(),
            uses: Vec::new(),
            log: Vec::new(),
        }
    }

    /// A cluster with these waves begins.
    pub fn start(&mut self, waves: impl Iterator<Item = WaveId> + Clone) {
        let wanted = &self.dispatch.launch.trace;
        self.traced = waves
            .clone()
            .map(|id| wanted.contains(&id).then_some(id))
            .collect();
        if let Some(strict) = &mut self.strict {
            strict.start(waves);
        }
    }

    pub fn order(&mut self, event: Event) {
        if let Some(strict) = &mut self.strict {
            strict.order(event);
        }
    }

    pub fn twin(&mut self, slot: usize) -> Option<&mut Wave> {
        Some(self.strict.as_mut()?.twin(slot))
    }

    pub fn into_profile(self) -> Option<Profile> {
        Some(self.profiler?.finish(self.dispatch.kernel))
    }

    #[inline(never)]
    pub fn execute(
        &mut self,
        step: &Step,
        slot: usize,
        wave: &mut Wave,
        around: &mut Surroundings<'_>,
    ) -> Result<Flow> {
        if self.strict.is_some() || self.traced[slot].is_some() {
            uses::list(step, wave, &mut self.uses);
        }
        self.log.clear();
        if let Some(strict) = &mut self.strict {
            strict.before(Taken {
                step,
                slot,
                wave,
                uses: &self.uses,
                log: &[],
            })?;
        }
        let Port {
            global, private, ..
        } = around.port;
        let port = Port {
            global,
            private,
            lds: around.port.lds,
            log: Some(&mut self.log),
            replay: None,
        };
        let outcome = step.execute(
            wave,
            &mut Surroundings {
                simd: around.simd,
                temporaries: around.temporaries,
                port,
            },
        );
        let taken = Taken {
            step,
            slot,
            wave,
            uses: &self.uses,
            log: &self.log,
        };
        if let Some(id) = self.traced[slot] {
            let line = trace_line(self.dispatch, self.names, id, taken, outcome.is_ok());
            (self.trace)(&line);
        }
        if let Some(profiler) = &mut self.profiler {
            profiler.count(taken);
        }
        match &mut self.strict {
            Some(strict) => strict.after(taken, outcome, around),
            None => outcome,
        }
    }
}

/// The wave, the place, the instruction, and what it wrote.
fn trace_line(
    dispatch: &Dispatch<'_>,
    names: Names,
    id: WaveId,
    taken: Taken<'_>,
    has_results: bool,
) -> String {
    let ([x, y, z], address, wave) = (id.group, taken.step.address, taken.wave);
    let place = match dispatch.kernel.source_of(address) {
        Some(location) => format!("{}:{}", location.file, location.line),
        None => dispatch.kernel.label(address),
    };
    let mut line = format!(
        "{x},{y},{z}:{} {place}: {}",
        id.wave, taken.step.instruction
    );
    let mut written: Vec<_> = taken
        .uses
        .iter()
        .filter(|used| used.writes && has_results)
        .collect();
    written.dedup_by_key(|used| used.place);
    for used in written {
        _ = write!(line, " | {} =", names.of(used.place));
        let value = |lane| wave.lane(used.place, lane);
        let first = value(used.lanes.trailing_zeros() as usize % wave.lane_count());
        let is_whole = used.lanes == wave.all_lanes || !matches!(used.place, Place::Vector(_));
        if is_whole && lanes_of(used.lanes).all(|lane| value(lane) == first) {
            _ = write!(line, " {first:#x}");
            continue;
        }
        for lane in 0..wave.lane_count() {
            _ = if is_set(used.lanes, lane) {
                write!(line, " {:#x}", value(lane))
            } else {
                write!(line, " -")
            };
        }
    }
    line
}
