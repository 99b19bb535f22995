//! The codes of findings that no table row gives.

use crate::tables::{counters, hazards};

pub(crate) const WAIT_BARRIER: &str = "wait-barrier";
pub(crate) const REGISTER_RANGE: &str = "register-range";
pub(crate) const REGISTER_ACCUMULATOR: &str = "register-accumulator";
pub(crate) const KERNARG_RANGE: &str = "kernarg-range";
pub(crate) const DESCRIPTOR: &str = "descriptor";
pub(crate) const METADATA: &str = "metadata";
pub(crate) const RUNS_OFF: &str = "flow-runs-off";
pub(crate) const BAD_TARGET: &str = "flow-target";
pub(crate) const UNKNOWN_FLOW: &str = "flow-unknown";
pub(crate) const NEEDLESS_WAIT: &str = "advice-wait";
pub(crate) const NEEDLESS_NOP: &str = "advice-nop";
pub(crate) const BAD_PERMISSION: &str = "allow-comment";

/// Every code of the checker's own findings, in order.
pub fn codes() -> Vec<&'static str> {
    let mut all = vec![
        WAIT_BARRIER,
        REGISTER_RANGE,
        REGISTER_ACCUMULATOR,
        KERNARG_RANGE,
        DESCRIPTOR,
        METADATA,
        RUNS_OFF,
        BAD_TARGET,
        UNKNOWN_FLOW,
        NEEDLESS_WAIT,
        NEEDLESS_NOP,
        BAD_PERMISSION,
    ];
    all.extend(counters::QUEUES.iter().map(|queue| queue.code));
    all.extend(hazards::all().map(|rule| rule.code));
    all.sort_unstable();
    all.dedup();
    all
}
