//! What instructions do, apart from how they are spelt and encoded.

use std::fmt;

use crate::Gpu;
use crate::tables::{self, Name};

include!(concat!(env!("OUT_DIR"), "/operations.rs"));

impl Operation {
    /// Every operation of every GPU.
    pub fn all() -> impl Iterator<Item = Operation> {
        OPERATIONS.iter().copied()
    }

    /// The operation that `gpu` knows by this mnemonic or alias, which has no encoding suffix.
    pub fn from_mnemonic(mnemonic: &str, gpu: Gpu) -> Option<Operation> {
        Some(
            Name::find(mnemonic.as_bytes())?
                .forms(gpu)
                .next()?
                .operation(),
        )
    }

    /// Its name in the tables.
    pub fn name(self) -> &'static str {
        tables::operation_name(self)
    }

    /// What `gpu` calls it, if `gpu` has it as an instruction of its own.
    pub fn mnemonic(self, gpu: Gpu) -> Option<&'static str> {
        Name::of(self, gpu).map(Name::text)
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}
