//! The VGPR banks and the scheduling mode that each instruction runs in.

use std::borrow::Cow;

use super::{Analysis, BlockId, Edge, EdgeKind, Program};
use crate::footprint::Modes;
use crate::tables::class;

#[derive(Clone, Copy, Default, PartialEq)]
struct Known {
    modes: Modes,
    /// The bits of the banks in which paths differ.
    unsure_banks: u8,
}

struct Carrier<'a>(&'a Program);

impl Analysis for Carrier<'_> {
    type State = Known;

    fn run(&mut self, block: BlockId, known: &mut Known) {
        for footprint in self.0.blocks[block].steps().map(|step| self.0.at(step)) {
            known.modes.run(footprint);
            if footprint.is(class::SETS_BANKS) {
                known.unsure_banks = 0;
            }
        }
    }

    fn cross<'s>(&self, from: BlockId, edge: Edge, known: &'s Known) -> Option<Cow<'s, Known>> {
        // Code that cannot be seen is taken to leave the modes as they were.
        let is_seen = || !self.0.targets(self.0.blocks[from].last()).is_empty();
        (edge.kind != EdgeKind::AfterCall || !is_seen()).then_some(Cow::Borrowed(known))
    }

    fn join(&mut self, known: &mut Known, arriving: &Known) -> bool {
        let before = *known;
        known.unsure_banks |= arriving.unsure_banks | known.modes.banks ^ arriving.modes.banks;
        known.modes.is_expert |= arriving.modes.is_expert;
        *known != before
    }
}

impl Program {
    /// Reads each instruction in its modes, and notes where its banks depend on the path.
    pub(super) fn apply_modes(&mut self) {
        if !self.footprints().iter().any(|it| it.is(Modes::SETTERS)) {
            return;
        }
        let states = self.solve(&mut Carrier(self), &Known::default());
        for (block, known) in states.into_iter().enumerate() {
            let Known {
                mut modes,
                mut unsure_banks,
            } = known.unwrap_or_default();
            for step in self.blocks[block].steps() {
                if unsure_banks != 0 && self.at(step).bank_bits() & unsure_banks != 0 {
                    self.unsure_banks.push(step);
                    unsure_banks = 0;
                }
                if modes != Modes::default() {
                    self.listing.set_modes(step, modes);
                }
                modes.run(self.at(step));
                if self.at(step).is(class::SETS_BANKS) {
                    unsure_banks = 0;
                }
            }
        }
    }
}
