//! AMD GPU objects, code objects, linking and offload bundles.

pub mod descriptor;
pub mod elf;
pub mod metadata;
