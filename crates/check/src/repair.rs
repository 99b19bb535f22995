//! Chooses the padding that cures clashes.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::padding::Padding;
use crate::program::{Program, Step};
use crate::slack::Reliance;
use crate::tables::class;
use crate::tables::hazards::Cure;
use crate::walk::{Clash, Walker};
use crate::watch::Cause;

/// The steps before which padding for some step may go, best first.
pub(crate) type Sites = SmallVec<[Step; 2]>;

/// Fills the walker's plan, and gives back the clashes that no site can cure.
pub(crate) fn repair(
    walker: &mut Walker<'_>,
    mut clashes: Vec<Clash>,
    sites: impl Fn(Step) -> Sites,
) -> Vec<Clash> {
    // What goes in first also counts towards what comes after it.
    clashes.sort_by_key(|clash| {
        let kind = match clash.watch.cause {
            Cause::Hazard(rule, _) if rule.cure == Cure::Nops => 2,
            Cause::Hazard(..) => 1,
            _ => 0,
        };
        (kind, clash.step, clash.progress.count)
    });
    let (cured, incurable): (Vec<_>, Vec<_>) = clashes.into_iter().partition(|clash| {
        sites(clash.step)
            .iter()
            .any(|&site| cure_at(walker, clash, site))
            || remaining(walker, clash).is_none()
    });

    weaken_in_loops(walker, &cured, sites);
    incurable
}

/// Where control goes backwards, later padding can make earlier padding needless.
fn weaken_in_loops(walker: &mut Walker<'_>, cured: &[Clash], sites: impl Fn(Step) -> Sites) {
    let goes_back = |clash: &&Clash| clash.path.iter().any(|(from, to)| to <= from);
    let doubtful = cured
        .iter()
        .filter(goes_back)
        .flat_map(|clash| sites(clash.step));
    let doubtful: BTreeSet<Step> = doubtful
        .filter(|&site| walker.plan.get(site) != Padding::NONE)
        .collect();
    if doubtful.is_empty() {
        return;
    }
    let mut reliance = Reliance::default();
    for clash in cured {
        let between = clash.watch.origin..=clash.step;
        if !clash.is_straight || doubtful.range(between).next().is_some() {
            reliance.add(walker, clash.watch);
        }
    }
    for site in doubtful {
        reliance.weaken(walker, site);
    }
}

/// What `clash` still needs, with the present plan.
fn remaining(walker: &mut Walker<'_>, clash: &Clash) -> Option<Padding> {
    let clashes = walker.clashes(&clash.watch);
    let same = clashes.iter().find(|found| found.step == clash.step)?;
    Some(same.cure(walker.program))
}

/// Cures `clash` before `site` if that can be done, and otherwise leaves the plan alone.
fn cure_at(walker: &mut Walker<'_>, clash: &Clash, site: Step) -> bool {
    let Some(needed) = remaining(walker, clash) else {
        return true;
    };
    let (model, original) = (&walker.program.model, walker.plan.get(site));
    let mut padding = original;
    padding.add(&needed);
    walker.plan.set(site, padding, model);
    // Further back, fewer instructions have joined the queue, so the count must be lower.
    while site != clash.step && remaining(walker, clash).is_some() {
        let counter = needed.counts.limits().next().map(|(counter, _)| counter);
        let lower = counter.and_then(|counter| padding.counts.get(counter)?.checked_sub(1));
        let Some((counter, count)) = counter.zip(lower) else {
            walker.plan.set(site, original, model);
            return false;
        };
        padding.counts.limit(counter, count);
        walker.plan.set(site, padding, model);
    }
    true
}

/// The sites for `step` that the code itself allows: outside a clause if that will do, and never
/// between an `s_getpc_b64` and a literal that is counted from it.
pub(crate) fn sites_in_code(program: &Program, step: Step) -> Sites {
    use wavesmith_isa::Operation::{SClause, SGetpcB64};
    const LONGEST_CLAUSE: u32 = 64;
    const LONGEST_ADDRESS_SUM: u32 = 6;

    let earlier = |count| {
        (step.saturating_sub(count)..step)
            .rev()
            .take_while(|&it| !program.is_leader(it + 1))
    };
    if let Some(start) =
        earlier(LONGEST_ADDRESS_SUM).find(|&it| program.at(it).operation() == Some(SGetpcB64))
    {
        let scalar = (start + 1..start + LONGEST_ADDRESS_SUM)
            .take_while(|&it| program.at(it).is(class::SALU | class::PADDING));
        let mut with_literal = scalar.filter(|&it| {
            program
                .at(it)
                .instruction
                .is_some_and(|it| it.literal().is_some())
        });
        if with_literal.any(|user| user >= step) {
            return Sites::from_slice(&[start]);
        }
    }
    let reach = if program.at(step).rows.queues == 0 {
        0
    } else {
        LONGEST_CLAUSE
    };
    let clause = earlier(reach).find_map(|start| {
        let clause = program
            .at(start)
            .instruction
            .filter(|it| it.operation() == SClause)?;
        Some((start, crate::model::immediate(&clause) % LONGEST_CLAUSE + 1))
    });
    let start = clause
        .filter(|&(start, length)| step <= start + length)
        .map(|(start, _)| start);
    start.into_iter().chain([step]).collect()
}
