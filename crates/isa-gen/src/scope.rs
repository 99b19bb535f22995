//! Asking about one GPU while learning which others would get the same answers.

use std::cell::Cell;

use crate::gpus::{GpuSet, Gpus};

/// One GPU, and all that have answered every question alike so far. The rules run once for such
/// a class, not once for each GPU.
pub(crate) struct Scope<'a> {
    gpus: &'a Gpus,
    gpu: u32,
    class: Cell<GpuSet>,
}

impl<'a> Scope<'a> {
    /// The first GPU of `among`, which is not empty.
    pub fn first_of(among: GpuSet, gpus: &'a Gpus) -> Self {
        Scope {
            gpus,
            gpu: among.trailing_zeros(),
            class: Cell::new(among),
        }
    }

    pub fn is_in(&self, set: GpuSet) -> bool {
        let inside = set >> self.gpu & 1 != 0;
        self.class
            .set(self.class.get() & if inside { set } else { !set });
        inside
    }

    pub fn has(&self, capability: &str) -> bool {
        self.is_in(self.gpus.with(capability))
    }

    pub fn class(&self) -> GpuSet {
        self.class.get()
    }

    pub fn gpu_name(&self) -> &str {
        &self.gpus.gpus[self.gpu as usize].name
    }
}
