//! Finds and repairs missing waits, hazards and wrong descriptors in AMD GPU kernels.
//!
//! ```
//! use wavesmith_isa::{Target, syntax};
//!
//! let target: Target = "gfx942".parse()?;
//! let code = ["ds_read_b32 v1, v0", "ds_read_b32 v2, v0 offset:4", "v_add_f32 v3, v1, v1"]
//!     .map(|line| syntax::parse_line(&target, line.as_bytes()).unwrap());
//!
//! let [(index, wait)] = wavesmith_check::pad(&target, &code, &[])[..] else { panic!() };
//! assert_eq!((index, wait.to_string().as_str()), (2, "s_waitcnt lgkmcnt(1)"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A load, or the first instruction of a hazard, starts a *watch*. A walker follows each watch
//! along every path until it is finished, or until it *clashes* with an instruction that came too
//! soon. Findings, repairs and advice all come from that one walk, and what it knows of each GPU
//! stands in `tables/`.

mod codes;
mod explain;
mod facts;
mod file;
mod footprint;
mod load;
mod model;
mod padding;
mod pass;
mod program;
mod registers;
mod repair;
mod report;
mod resources;
mod scalars;
mod slack;
mod source;
mod tables;
mod timing;
mod walk;
mod watch;

pub use codes::codes;
pub use file::{Options, Origin, check};
pub use pass::{Accesses, Stall, Tracker, matrix_passes, pad, wait_for};
pub use report::{Finding, Repair, Report};
