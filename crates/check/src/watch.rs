//! Something that an instruction leaves unfinished, and what each later instruction does to it.
//!
//! Watches are independent of each other. Each is followed by itself until it is finished, or until
//! it meets an instruction that cannot run beside it.

use wavesmith_isa::Operation;

use crate::codes;
use crate::footprint::{Delay, Flow, Footprint, Use};
use crate::model::{self, Model, RuleSet};
use crate::program::Step;
use crate::registers::Range;
use crate::tables::Certainty;
use crate::tables::class::{self, Classes};
use crate::tables::counters::{Counter, Holds, Queue};
use crate::tables::hazards::{Cure, Link, Rule, Twist};
use crate::tables::usage;

/// Why something is watched.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    /// A memory instruction holds registers.
    Registers(&'static Queue),
    /// A store to the LDS should be over before a barrier.
    SharedStore(&'static Queue),
    /// A wait for a memory instruction may be there to keep memory in order.
    Ordering(&'static Queue),
    /// A rule, with its bit in a [`RuleSet`].
    Hazard(&'static Rule, RuleSet),
}

impl Cause {
    fn concerns(self) -> Classes {
        match self {
            Cause::Registers(queue) | Cause::SharedStore(queue) => {
                let always = class::LIMITS_COUNT | class::BRANCH | class::BARRIER;
                always | queue.members | queue.followed_by | queue.drained_by
            }
            Cause::Ordering(_) | Cause::Hazard(..) => class::ANY,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Watch {
    pub origin: Step,
    pub cause: Cause,
    /// Empty if no particular register matters.
    pub range: Range,
    summary: u128,
    /// The classes that matter to it whatever their registers.
    concerns: Classes,
    /// What a hazard needs between its two instructions.
    pub distance: u8,
    classes: Classes,
    operation: Option<Operation>,
    /// For sources that may be read again, the queue whose count shows that all is over.
    completion: Option<&'static Queue>,
}

/// How far a watch has got on a path. Less is further from finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Progress {
    /// The instructions behind it in its queue, or the distance so far.
    pub count: u8,
    /// The same for [`Watch::completion`], or how many instructions of a [`Twist`] have passed.
    pub aside: u8,
    /// A bit for each of an MFMA's registers that a later MFMA has taken over.
    pub taken_over: u32,
}

/// Which watches an instruction starts.
#[derive(Clone, Copy)]
pub(crate) struct Interest {
    pub rules: RuleSet,
    /// The scalar registers that count as read by the VALU.
    pub history: u128,
    pub ordering: bool,
}

/// Calls `start` for each watch that the instruction at `origin` starts.
pub(crate) fn started_by(
    origin: Step,
    footprint: &Footprint,
    model: &Model,
    interest: Interest,
    mut start: impl FnMut(Watch),
) {
    let classes = footprint.delay.classes;
    let watch = |cause, range: Range| Watch {
        origin,
        cause,
        range,
        summary: range.summary(),
        concerns: cause.concerns(),
        distance: 0,
        classes,
        operation: footprint.operation(),
        completion: None,
    };
    let queues =
        || model::members(footprint.rows.queues).map(|index| model.queues[usize::from(index)]);
    for queue in queues() {
        let completion = match queue.holds {
            Holds::Sources => model.queues.iter().copied().find(|other| {
                other.holds == Holds::Results
                    && other.members & queue.members & (class::LOAD | class::SMEM) != 0
            }),
            _ => None,
        };
        for used in footprint
            .uses
            .iter()
            .filter(|used| is_held(queue.holds, used))
        {
            start(Watch {
                completion,
                ..watch(Cause::Registers(queue), used.range)
            });
        }
        if queue.holds == Holds::Results
            && footprint.is(class::LDS)
            && footprint.is(class::CHANGES_MEMORY)
        {
            start(watch(Cause::SharedStore(queue), Range::EMPTY));
        }
        if interest.ordering {
            start(watch(Cause::Ordering(queue), Range::EMPTY));
        }
    }
    for index in model::members(footprint.rows.first_in & interest.rules) {
        let rule = model.rules[usize::from(index)];
        let distance = rule.distance(footprint.passes);
        let mut start = |range: Range| {
            if distance > 0
                && (!rule.twist.needs_history() || range.scalar_bits() & interest.history != 0)
            {
                start(Watch {
                    distance,
                    ..watch(Cause::Hazard(rule, 1 << index), range)
                });
            }
        };
        if rule.first.usage == 0 {
            start(Range::EMPTY);
        }
        for used in footprint
            .uses
            .iter()
            .filter(|used| rule.first.concerns(classes, used.usage))
        {
            start(used.range);
        }
    }
}

fn is_held(holds: Holds, used: &Use) -> bool {
    match holds {
        Holds::Results => used.writes(),
        Holds::Data => !used.writes() && used.usage & usage::VECTOR != 0,
        Holds::Sources => !used.writes(),
    }
}

impl Watch {
    pub fn certainty(&self) -> Certainty {
        match self.cause {
            Cause::Registers(queue) => queue.certainty,
            Cause::SharedStore(_) | Cause::Ordering(_) => Certainty::Possible,
            Cause::Hazard(rule, _) => rule.certainty,
        }
    }

    /// The code of its findings.
    pub fn code(&self) -> &'static str {
        match self.cause {
            Cause::Registers(queue) => queue.code,
            Cause::SharedStore(_) | Cause::Ordering(_) => codes::WAIT_BARRIER,
            Cause::Hazard(rule, _) => rule.code,
        }
    }

    /// A quick test for an instruction that can neither clash with it nor bring it on.
    #[inline]
    pub fn ignores(&self, next: &Footprint) -> bool {
        next.delay.classes & self.concerns == 0 && next.summary & self.summary == 0
    }

    /// If `next` may not run yet, the use that is at fault. Its range is empty if there is none.
    #[inline]
    pub fn clash(&self, progress: Progress, next: &Footprint) -> Option<Use> {
        let whole = |clashes: bool| {
            clashes.then_some(Use {
                range: Range::EMPTY,
                usage: 0,
            })
        };
        match self.cause {
            Cause::Registers(_) if next.summary & self.summary == 0 => None,
            Cause::Registers(queue) => next.uses.iter().copied().find(|used| {
                used.range.overlaps(self.range)
                    && match used.writes() {
                        true => !next.is(queue.overwritten_by),
                        false => queue.holds == Holds::Results,
                    }
            }),
            Cause::SharedStore(_) => whole(next.is(class::BARRIER)),
            Cause::Ordering(_) => whole(self.may_be_ordered_before(next)),
            Cause::Hazard(_, bit) if next.rows.second_in & bit == 0 => None,
            Cause::Hazard(rule, _)
                if matches!(rule.twist, Twist::Across(_)) && progress.aside == 0 =>
            {
                None
            }
            Cause::Hazard(rule, _) if rule.second.usage == 0 => whole(true),
            Cause::Hazard(..) if self.is_apart_from(next) => None,
            Cause::Hazard(rule, _) => next.uses.iter().copied().find(|used| {
                self.is_linked(rule.link, used.range, next)
                    && rule.second.concerns(next.delay.classes, used.usage)
                    && (progress.taken_over == 0
                        || progress.taken_over & self.bits_of(used.range) == 0)
            }),
        }
    }

    #[inline]
    fn is_apart_from(&self, next: &Footprint) -> bool {
        !self.range.is_empty() && next.summary & self.summary == 0
    }

    fn is_linked(&self, link: Link, range: Range, next: &Footprint) -> bool {
        let is_same = || range.covers(self.range) && self.range.covers(range);
        self.range.is_empty()
            || range.meets(self.range)
                && match link {
                    Link::Overlap => true,
                    Link::Same => is_same(),
                    Link::Shifted => !is_same(),
                    Link::OtherOperation => next.operation() != self.operation,
                }
    }

    fn may_be_ordered_before(&self, next: &Footprint) -> bool {
        use class::*;
        let is = |classes| self.classes & classes != 0;
        let accesses = match () {
            _ if is(LDS_COPY | TENSOR_COPY) => LDS | FLAT | VMEM | TENSOR_COPY,
            _ if is(LDS) => FLAT | LDS_COPY | TENSOR_COPY,
            _ if is(CHANGES_MEMORY | FENCE) => VMEM | SMEM | LDS,
            _ => NONE,
        };
        let is_visible = is(CHANGES_MEMORY | LDS_COPY | FENCE);
        next.is(FENCE | accesses) || is_visible && next.flow == Flow::End
    }

    /// Whether `next` starts a watch that asks at least as much as this one.
    #[inline]
    fn is_superseded_by(&self, next: &Footprint) -> bool {
        let covering = || {
            next.uses
                .iter()
                .filter(|used| used.range.covers(self.range))
        };
        match self.cause {
            _ if self.is_apart_from(next) => false,
            Cause::Registers(queue) => {
                queue.holds != Holds::Results
                    && next.is(queue.members)
                    && covering().any(|used| is_held(queue.holds, used))
            }
            Cause::SharedStore(_) => next.is(class::LDS) && next.is(class::CHANGES_MEMORY),
            Cause::Ordering(_) => next.delay.classes == self.classes,
            // What is read is then the SALU's value, and the hardware keeps the two writes in order.
            Cause::Hazard(rule, _) if next.is(class::SALU) && self.classes & class::VALU != 0 => {
                rule.first.usage & usage::WRITE != 0 && covering().any(|used| used.writes())
            }
            Cause::Hazard(rule, bit) => {
                next.rows.first_in & bit != 0
                    && self.distance == 1
                    && (rule.first.usage == 0
                        || covering()
                            .any(|used| rule.first.concerns(next.delay.classes, used.usage)))
            }
        }
    }

    /// The progress after `next`, or `None` if the watch is over.
    #[inline]
    pub fn pass(&self, progress: Progress, next: &Footprint, model: &Model) -> Option<Progress> {
        if self.is_superseded_by(next) {
            return None;
        }
        let mut progress = self.advance(progress, &next.delay, model)?;
        if self.classes & class::MFMA != 0 && next.is(class::MFMA) && !self.is_apart_from(next) {
            progress.taken_over |= self.taken_over_by(next);
        }
        Some(progress)
    }

    /// MFMAs run in order, so only the last one to write a register, or to read it as its addend,
    /// decides when it is free. Compilers count in the same way.
    fn taken_over_by(&self, mfma: &Footprint) -> u32 {
        let Cause::Hazard(rule, bit) = self.cause else {
            return 0;
        };
        let takes_over = |used: &&Use| {
            if rule.first.usage & usage::WRITE != 0 {
                used.writes()
            } else {
                mfma.rows.first_in & bit != 0 && rule.first.concerns(mfma.delay.classes, used.usage)
            }
        };
        let taken = mfma.uses.iter().filter(takes_over);
        taken.fold(0, |bits, used| bits | self.bits_of(used.range))
    }

    /// A bit for each watched register that is in `range`. An MFMA's operand has at most 32.
    fn bits_of(&self, range: Range) -> u32 {
        if !range.meets(self.range) {
            return 0;
        }
        let common = range.common(self.range);
        (u32::MAX >> (32 - common.count)) << (common.first - self.range.first)
    }

    /// The progress after `delay`, or `None` if the watch is over.
    #[inline]
    pub fn advance(&self, progress: Progress, delay: &Delay, model: &Model) -> Option<Progress> {
        match self.cause {
            Cause::Registers(queue) | Cause::SharedStore(queue) | Cause::Ordering(queue) => {
                Some(Progress {
                    count: advance_in(queue, progress.count, delay, model)?,
                    aside: match self.completion {
                        Some(queue) => {
                            self.advance_completion(queue, progress.aside, delay, model)?
                        }
                        None => 0,
                    },
                    taken_over: 0,
                })
            }
            Cause::Hazard(rule, _) => self.advance_hazard(rule, progress, delay),
        }
    }

    /// Addresses are translated in order, so a store is past replay once a later load is over.
    /// For a store, `later` counts that load too.
    fn advance_completion(
        &self,
        queue: &Queue,
        later: u8,
        delay: &Delay,
        model: &Model,
    ) -> Option<u8> {
        match later.checked_sub(1) {
            _ if self.classes & queue.members != 0 => advance_in(queue, later, delay, model),
            _ if self.classes & class::VECTOR_STORE != 0
                && delay.counts.covers(Counter::Store, 0) =>
            {
                None
            }
            Some(after_load) => Some(advance_in(queue, after_load, delay, model)? + 1),
            None => Some((delay.classes & queue.members != 0).into()),
        }
    }

    #[inline]
    fn advance_hazard(
        &self,
        rule: &Rule,
        mut progress: Progress,
        delay: &Delay,
    ) -> Option<Progress> {
        let is = |classes| delay.classes & classes != 0;
        if rule.spacers.admits(delay.classes) {
            progress.count = progress.count.saturating_add(delay.wait_states);
        }
        match rule.twist {
            Twist::Across(classes) if is(classes) => progress.aside = 1,
            Twist::FewerThan(limit, classes) if is(classes) => {
                progress.aside += 1;
                if progress.aside == limit {
                    return None;
                }
            }
            _ => {}
        }
        let is_awaited = matches!(rule.cure, Cure::Wait(it) if delay.dependencies & it.bit() != 0);
        let is_over = progress.count >= self.distance || is(rule.ended_by) || is_awaited;
        (!is_over).then_some(progress)
    }
}

#[inline]
fn advance_in(queue: &Queue, later: u8, delay: &Delay, model: &Model) -> Option<u8> {
    if delay.classes & queue.drained_by != 0 || delay.counts.covers(queue.counter, later) {
        return None;
    }
    let later = later + u8::from(delay.classes & queue.followed_by != 0);
    (!model.saturates(queue.counter, later)).then_some(later)
}
