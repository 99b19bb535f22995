//! AMD GPU objects, code objects, linking and offload bundles.

pub mod bundle;
mod compression;
pub mod descriptor;
pub mod elf;
pub mod link;
pub mod metadata;
