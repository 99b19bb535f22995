//! Registers and LDS: who owns them, and the handles through which code names them.
//!
//! An [`Allocation`] gets its place when the first instruction that names it is committed, and
//! gives it back when the last handle is dropped. Queued instructions and the labels of loops hold
//! handles too, so nothing is reused while code that needs it can still run.

mod allocation;
mod pool;
mod request;
mod var;
mod view;

pub(crate) use allocation::{Allocation, Pools};
pub(crate) use pool::{Placement, Pool};
pub(crate) use request::Owner;
pub use request::{Class, Request, Usage};
pub use var::Var;
pub(crate) use view::View;
