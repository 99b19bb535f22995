//! The words in which a hazard is written.

use crate::tables::class::{ANY, Classes, NONE, V_NOP, VALU};
use crate::tables::counters::Counter;
use crate::tables::family::Families;
use crate::tables::rule::Rule;
use crate::tables::side::{Side, any};

/// A first instruction has 2, 4, 8 or 16 passes.
pub(crate) const PASS_COUNTS: usize = 4;
/// The passes of the shortest matrix instruction, and of any other.
pub(crate) const FEWEST_PASSES: u8 = 2;

/// The place of a number of passes in a list of distances.
pub(crate) fn pass_column(passes: u8) -> usize {
    (passes.max(FEWEST_PASSES).ilog2() as usize - 1).min(PASS_COUNTS - 1)
}

/// What the distance between two instructions is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    WaitStates,
    VectorInstructions,
    SgprWrites,
}

impl Measure {
    pub(crate) const COUNT: usize = 3;
}

/// How the registers of the two sides must be related, if both sides name some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    Overlap,
    Same,
    /// They overlap, but are not the same.
    Shifted,
    /// They are the same, but the instructions differ in their passes.
    OtherPasses,
    /// They overlap, and the operations differ.
    OtherOperation,
    /// They overlap, and the second also reads a VGPR that was written soon after the rule was armed.
    WithLaterResult,
}

/// What is inserted before the second instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cure {
    Nops,
    VectorNops,
    /// One `s_nop`, which ends a run of memory instructions.
    Break,
    /// A wait until this counter is 0.
    Wait(Counter),
    /// A wait until all of the ALU's counters are 0.
    WaitForAlu,
    /// A scalar move that changes nothing.
    ScalarMove,
    /// A vector move that changes nothing, where `v_nop` does not count.
    VectorMove,
}

/// What must have come before the first instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum History {
    /// A VALU instruction has read the aligned pair of its register at some time.
    VectorRead,
    /// A VALU instruction has read its register as a mask since it was last written.
    MaskRead,
    /// It is the first instruction that is seen, so anything may have come before it.
    Entry,
}

/// Two instructions that need something between them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HazardRow {
    pub rule: Rule,
    pub families: Families,
    pub first: Side,
    pub second: Side,
    pub link: Link,
    /// How much between them is enough, by the passes of the first. `None` if no distance is.
    pub distance: Option<(Measure, [u8; PASS_COUNTS])>,
    /// One of these between them is enough.
    pub ended_by: Side,
    /// Two of these between them are enough.
    pub ended_by_two: Classes,
    /// A wait until this counter is 0 is enough.
    pub awaited: Option<Counter>,
    /// If there are any, the rule is armed only once one of these has come.
    pub across: Classes,
    pub history: Option<History>,
    pub cure: Cure,
    /// Whether it holds only if accesses can be replayed.
    pub needs_xnack: bool,
}

impl Rule {
    pub(super) const fn between(self, families: Families, first: Side, second: Side) -> HazardRow {
        HazardRow {
            rule: self,
            families,
            first,
            second,
            link: Link::Overlap,
            distance: None,
            ended_by: any(NONE),
            ended_by_two: NONE,
            awaited: None,
            across: NONE,
            history: None,
            cure: Cure::Nops,
            needs_xnack: false,
        }
    }
}

impl HazardRow {
    /// Whether a WMMA that takes half of its `passes` can do without `missing` VALU instructions.
    pub(crate) fn is_spared(&self, missing: u8, passes: u8) -> bool {
        // One VALU instruction runs beside a WMMA of one pass, 4 beside two and 8 beside four.
        let spared = if passes == FEWEST_PASSES { 3 } else { 4 };
        let grows = self
            .distance
            .is_some_and(|(_, by_passes)| by_passes[0] < by_passes[1]);
        grows && missing <= spared
    }

    pub(super) const fn states(self, count: u8) -> HazardRow {
        self.within(count, Measure::WaitStates)
    }

    pub(super) const fn within(mut self, count: u8, measure: Measure) -> HazardRow {
        self.distance = Some((measure, [count; PASS_COUNTS]));
        self
    }

    /// The wait states after an MFMA of 2, 4, 8 and 16 passes.
    pub(super) const fn by_passes(mut self, states: [u8; PASS_COUNTS]) -> HazardRow {
        self.distance = Some((Measure::WaitStates, states));
        self
    }

    pub(super) const fn vector_instructions(self, count: u8) -> HazardRow {
        self.within(count, Measure::VectorInstructions)
            .cured_by(Cure::VectorNops)
    }

    /// The VALU instructions after a WMMA of 2, of 4 and of more passes.
    pub(super) const fn vector_by_passes(mut self, [few, more, most]: [u8; 3]) -> HazardRow {
        self.distance = Some((Measure::VectorInstructions, [few, more, most, most]));
        self.cured_by(Cure::VectorNops)
    }

    /// Nothing but instructions of these classes lies between the two, and xnack is not off.
    pub(super) const fn in_replayed_run_of(mut self, classes: Classes) -> HazardRow {
        self.ended_by = any(ANY).but(classes);
        self.needs_xnack = true;
        self.cured_by(Cure::Break)
    }

    pub(super) const fn until(self, counter: Counter) -> HazardRow {
        self.awaited(counter).cured_by(Cure::Wait(counter))
    }

    pub(super) const fn awaited(mut self, counter: Counter) -> HazardRow {
        self.awaited = Some(counter);
        self
    }

    pub(super) const fn cured_by(mut self, cure: Cure) -> HazardRow {
        if matches!(cure, Cure::VectorMove) {
            self.ended_by = any(VALU).but(V_NOP);
        }
        self.cure = cure;
        self
    }

    pub(super) const fn linked(mut self, link: Link) -> HazardRow {
        self.link = link;
        self
    }

    pub(super) const fn ended_by(mut self, classes: Classes) -> HazardRow {
        self.ended_by = any(classes);
        self
    }

    pub(super) const fn but_not_by(mut self, classes: Classes) -> HazardRow {
        self.ended_by = self.ended_by.but(classes);
        self
    }

    pub(super) const fn ended_by_two(mut self, classes: Classes) -> HazardRow {
        self.ended_by_two = classes;
        self
    }

    pub(super) const fn across(mut self, classes: Classes) -> HazardRow {
        self.across = classes;
        self
    }

    pub(super) const fn after(mut self, history: History) -> HazardRow {
        self.history = Some(history);
        self
    }
}
