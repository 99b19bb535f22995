//! Weakens padding as far as the watches that pass it allow.
//!
//! Sites are weakened one after another, each with the earlier results in place, so all the results
//! hold together.

use foldhash::{HashMap, HashSet};

use crate::padding::Padding;
use crate::program::{Program, Step};
use crate::walk::{Stance, Walker};
use crate::watch::Watch;

/// Which watches pass each site.
#[derive(Default)]
pub(crate) struct Reliance {
    watches: Vec<Watch>,
    /// Each watch with whether this is the last site that it passes.
    by_site: HashMap<Step, Vec<(bool, usize)>>,
    /// Passed by a watch that clashes even so. Nothing can be concluded about these.
    pinned: HashSet<Step>,
}

impl Reliance {
    pub fn add(&mut self, walker: &mut Walker<'_>, watch: Watch) {
        if !walker.clashes(&watch).is_empty() {
            self.pinned.extend(&walker.passed);
        } else if !walker.passed.is_empty() {
            self.note(&walker.passed, self.watches.len());
            self.watches.push(watch);
        }
    }

    fn note(&mut self, sites: &[Step], watch: usize) {
        for &site in sites {
            let is_last = sites.last() == Some(&site);
            self.by_site.entry(site).or_default().push((is_last, watch));
        }
    }

    /// Gives `site` the weakest padding that is enough.
    pub fn weaken(&mut self, walker: &mut Walker<'_>, site: Step) {
        if self.pinned.contains(&site) {
            return;
        }
        let model = &walker.program.model;
        let mut watches = self.by_site.remove(&site).unwrap_or_default();
        watches.sort_unstable();
        watches.dedup();
        let original = walker.plan.get(site);
        let mut is_enough = |padding: Padding| {
            walker.plan.set(site, padding, model);
            // The latest of those that end here are the likeliest to clash.
            watches
                .iter()
                .rev()
                .all(|&(_, watch)| walker.clashes(&self.watches[watch]).is_empty())
        };
        let mut best = Padding::NONE;
        if !is_enough(best) {
            best = original;
            best.nops = lowest(best.nops, |nops| is_enough(best.with_nops(nops)));
            for (counter, count) in original.counts.limits() {
                let highest = model.highest.get(counter).unwrap_or(count);
                let with_strength = |strength: u8| {
                    let mut padding = best;
                    padding.counts.take(counter);
                    if strength > 0 {
                        padding.counts.limit(counter, highest - strength);
                    }
                    padding
                };
                let strength = lowest(highest - count, |strength| {
                    is_enough(with_strength(strength))
                });
                // A wait that is needed only as a wait state may as well stay as it is.
                if strength != 1 {
                    best = with_strength(strength);
                }
            }
        }
        walker.plan.set(site, best, model);
        if best != original {
            for (_, watch) in watches {
                walker.clashes(&self.watches[watch]);
                self.note(&walker.passed, watch);
            }
        }
    }
}

/// The lowest number that is enough, given that `known` is. Most often that is `known` itself.
fn lowest(known: u8, mut is_enough: impl FnMut(u8) -> bool) -> u8 {
    if known == 0 || !is_enough(known - 1) {
        return known;
    }
    Vec::from_iter(0..known - 1).partition_point(|&number| !is_enough(number)) as u8
}

/// The written waits and nops among `candidates` that do more than is needed, each with what would do.
pub(crate) fn needless(
    program: &Program,
    candidates: impl Iterator<Item = Step>,
) -> Vec<(Step, Padding)> {
    let mut walker = Walker::new(program, Stance::Wary);
    walker.plan.replaces_steps = true;
    for step in candidates {
        if let Some(padding) = Padding::written(program.at(step)) {
            walker.plan.set(step, padding, &program.model);
        }
    }
    let mut reliance = Reliance::default();
    walker.for_each_watch(|walker, watch| reliance.add(walker, watch));
    let written = walker.plan.paddings();
    let weaken = |(site, written): (Step, Padding)| {
        reliance.weaken(&mut walker, site);
        let enough = walker.plan.get(site);
        (enough != written).then_some((site, enough))
    };
    written.into_iter().filter_map(weaken).collect()
}
