//! The rules, and the words in which they are written. Everything else in this crate is free of
//! GPU names.

pub(crate) mod class;
pub(crate) mod counters;
pub(crate) mod family;
pub(crate) mod findings;
pub(crate) mod hazards;
pub(crate) mod queues;
pub(crate) mod rule;
pub(crate) mod side;
pub(crate) mod sources;
pub(crate) mod usage;
