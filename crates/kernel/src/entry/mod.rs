//! How a kernel begins: its shape, its arguments, and the prolog that gets both into registers.

mod arguments;
mod hoist;
mod loading;
mod prolog;
mod shape;

use crate::Var;
use crate::error::{Result, bail};

/// Far more than any runtime takes. It keeps offsets within what a scalar load can hold.
pub(crate) const MAX_KERNARG_SIZE: u32 = 1 << 19;

#[derive(Default)]
pub(crate) struct Entry {
    /// Whether the prolog has begun, which ends the declarations.
    pub started: bool,
    /// Whether an argument was given its offset, so that none may be moved.
    has_fixed_layout: bool,
    /// Whether an argument is anything but a bare parameter.
    has_derived_arguments: bool,
    /// Whether an argument was made from the grid, so that the grid must stay.
    counts_workgroups: bool,
    pub preloaded_dwords: u32,
    kernarg_pointer: Option<Var>,
    /// The registers of each argument that is in registers.
    loaded: Vec<Option<Var>>,
    /// The arguments whose load is not sure to have run on every path past the next label.
    provisional: Vec<usize>,
    workgroup_ids: [Option<Var>; 3],
    workitem_ids: [Option<Var>; 3],
}

impl Entry {
    fn check_declaring(&self, what: &str) -> Result {
        if self.started {
            bail!(
                Usage,
                "{what} must be declared before the first instruction or register"
            );
        }
        Ok(())
    }

    pub fn forget_provisional_loads(&mut self) {
        for index in self.provisional.drain(..) {
            self.loaded[index] = None;
        }
    }
}
