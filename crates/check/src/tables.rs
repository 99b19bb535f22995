//! The facts that only the checker needs. Everything else in this crate is free of GPU names.

pub(crate) mod class;
pub(crate) mod counters;
pub(crate) mod family;
pub(crate) mod hazards;
pub(crate) mod matrix;
pub(crate) mod usage;

/// How sure it is that breaking a rule gives wrong results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Certainty {
    /// Compilers keep the rule, but kernels that are in use break it.
    Cautious,
    /// It depends on something that the code does not show, such as an address or a mode.
    Possible,
    /// The manuals say so.
    Certain,
}
