//! The checks of a strict run. They only watch: values are computed as in a plain run.

mod races;
mod undefined;
mod waits;

use self::races::Races;
pub use self::undefined::FILLS;
use self::undefined::{Twin, TwinMemory};
use self::waits::Waits;
use crate::barrier::Event;
use crate::dispatch::Dispatch;
use crate::fault::Result;
use crate::launch::WaveId;
use crate::step::{Flow, Surroundings};
use crate::uses::Names;
use crate::watch::Taken;
use crate::wave::Wave;

pub struct Strict<'a> {
    dispatch: &'a Dispatch<'a>,
    names: Names,
    /// For each slot.
    waves: Vec<(Waits, Twin)>,
    /// For each workgroup of the cluster.
    groups: Vec<(Races, TwinMemory)>,
}

impl<'a> Strict<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, names: Names) -> Strict<'a> {
        Strict {
            dispatch,
            names,
            waves: Vec::new(),
            groups: Vec::new(),
        }
    }

    pub fn start(&mut self, waves: impl Iterator<Item = WaveId>) {
        let dispatch = self.dispatch;
        self.waves = waves
            .map(|id| (Waits::new(self.names), Twin::new(dispatch, id, self.names)))
            .collect();
        let groups = 0..self.waves.len() / dispatch.waves;
        self.groups = groups
            .map(|_| (Races::new(dispatch.waves), TwinMemory::new(dispatch)))
            .collect();
    }

    pub fn twin(&mut self, slot: usize) -> &mut Wave {
        &mut self.waves[slot].1.wave
    }

    pub fn order(&mut self, event: Event) {
        let waves = self.dispatch.waves;
        match event {
            Event::Signalled { slot, barrier } => {
                self.groups[slot / waves]
                    .0
                    .signal(slot % waves, barrier, &self.waves[slot].0);
            }
            Event::Completed { group, barrier } => self.groups[group].0.complete(barrier),
            Event::Passed { slot, barrier } => {
                self.groups[slot / waves].0.pass(slot % waves, barrier)
            }
        }
    }

    /// `next` has not been taken yet.
    pub fn before(&mut self, next: Taken<'_>) -> Result {
        let (waits, twin) = &mut self.waves[next.slot];
        waits.check(next)?;
        twin.note_sources(next);
        Ok(())
    }

    pub fn after(
        &mut self,
        taken: Taken<'_>,
        outcome: Result<Flow>,
        around: &mut Surroundings<'_>,
    ) -> Result<Flow> {
        let (waits, twin) = &mut self.waves[taken.slot];
        let (races, memory) = &mut self.groups[taken.slot / self.dispatch.waves];
        let flow = outcome.map_err(|fault| twin.blame(fault, taken))?;
        waits.issue(taken);
        races.check(taken, waits)?;
        twin.follow(taken, memory, around)?;
        if flow == Flow::End {
            waits.finish_all();
        }
        Ok(flow)
    }
}
