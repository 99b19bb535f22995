//! Compiles wavesmith's instruction tables into static data.

mod gpus;
mod table;

use std::path::Path;

pub use table::Error;

/// Reads the tables in the folder `tables` and writes Rust source into the folder `out`.
pub fn compile(tables: &Path, out: &Path) -> Result<(), Error> {
    let gpus = gpus::Gpus::read(tables)?;
    write(&out.join("gpus.rs"), &gpus.to_rust())
}

fn write(path: &Path, source: &str) -> Result<(), Error> {
    std::fs::write(path, source).map_err(|cause| Error::in_file(path, cause))
}
