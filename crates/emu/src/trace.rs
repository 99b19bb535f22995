//! A line for each instruction of some waves.

use std::fmt::Write;

use crate::cluster::Cluster;
use crate::dispatch::Dispatch;
use crate::fault::Result;
use crate::launch::WaveId;
use crate::memory::request::Log;
use crate::op::Context;
use crate::program::Block;
use crate::row::{is_set, lanes_of};
use crate::watch::{Taken, Watcher};
use crate::wave::Wave;

pub struct Tracer<'a> {
    dispatch: &'a Dispatch<'a>,
    output: &'a mut dyn FnMut(&str),
    /// The bytes that it may still give. `None` once it has been cut off.
    room: Option<u64>,
    /// What `exec` was before the present step.
    exec: u64,
}

impl<'a> Tracer<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, output: &'a mut dyn FnMut(&str)) -> Tracer<'a> {
        Tracer {
            dispatch,
            output,
            room: Some(dispatch.launch.trace_limit),
            exec: 0,
        }
    }

    /// The wave, the place, the instruction, and what it wrote.
    fn line(&self, id: WaveId, Taken { step, wave, .. }: Taken<'_>, has_results: bool) -> String {
        let ([x, y, z], kernel) = (id.group, self.dispatch.kernel);
        let place = match kernel.source_of(step.address) {
            Some(location) => format!("{}:{}", location.file, location.line),
            None => kernel.label(step.address),
        };
        let mut line = format!("{x},{y},{z}:{} {place}: {}", id.wave, step.instruction);
        let mut written: Vec<_> = step
            .uses
            .iter()
            .filter(|used| used.writes && has_results)
            .collect();
        written.dedup_by_key(|used| used.register);
        for used in written {
            _ = write!(line, " | {} =", used.name(kernel.target.gpu));
            let (value, lanes) = (
                |lane| wave.lane(used.register.place(), lane),
                used.reach.lanes(self.exec) & wave.all_lanes,
            );
            if lanes == wave.all_lanes && lanes_of(lanes).all(|lane| value(lane) == value(0)) {
                _ = write!(line, " {:#x}", value(0));
                continue;
            }
            for lane in 0..wave.lane_count() {
                _ = match is_set(lanes, lane) {
                    true => write!(line, " {:#x}", value(lane)),
                    false => write!(line, " -"),
                };
            }
        }
        line
    }
}

impl Watcher for Tracer<'_> {
    /// For each slot, its wave if that is traced.
    type Cluster = Vec<Option<WaveId>>;

    fn admit(&mut self, cluster: &Cluster) -> Self::Cluster {
        let wanted = &self.dispatch.launch.trace;
        cluster
            .slots
            .iter()
            .map(|slot| wanted.contains(&slot.id).then_some(slot.id))
            .collect()
    }

    fn is_calm(&self, traced: &Self::Cluster, _: &Block, slot: usize, _: &Wave) -> bool {
        traced[slot].is_none() || self.room.is_none()
    }

    fn before(&mut self, _: &mut Self::Cluster, next: Taken<'_>, _: &mut Context) {
        self.exec = next.wave.exec();
    }

    fn after(
        &mut self,
        traced: &mut Self::Cluster,
        taken: Taken<'_>,
        _: &Log,
        outcome: Result,
    ) -> Result {
        if let (Some(id), Some(room)) = (traced[taken.slot], self.room) {
            let line = self.line(id, taken, outcome.is_ok());
            self.room = room.checked_sub(line.len() as u64 + 1);
            match self.room {
                Some(_) => (self.output)(&line),
                None => (self.output)(&format!(
                    "the trace ends here, at its limit of {} bytes",
                    self.dispatch.launch.trace_limit
                )),
            }
        }
        outcome
    }
}
