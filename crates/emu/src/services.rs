//! What a runtime does for the kernels that it launches.

use std::fmt::Debug;

/// The host's side of a kernel's `printf`, `assert` and `malloc`. See [`Launch::services`](crate::Launch::services).
pub trait Services: Debug + Send + Sync {
    /// The value of a hidden argument such as `hidden_hostcall_buffer`, if the runtime has one.
    fn hidden_argument(&self, kind: &str) -> Option<u64>;

    /// A wave has raised an interrupt. It goes on when this returns.
    fn interrupt(&self);
}
