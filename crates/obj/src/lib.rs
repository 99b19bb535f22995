//! AMD GPU objects, code objects, linking and offload bundles.

pub mod elf;
