//! The libraries that `wavesmith exec` puts in the place of AMD's HIP runtime, as bytes.
//!
//! Cargo installs only programs, so the program carries them. `build.rs` makes them, for Linux with
//! the GNU C library. For any other system the lists are empty.

/// The name and the contents of each. The runtime itself comes first, and the others need it.
pub const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// A hash of [`FILES`], as text.
pub const HASH: &str = include_str!(concat!(env!("OUT_DIR"), "/hash.txt"));

/// Each function of HIP, and whether it is implemented.
pub const FUNCTIONS: &[(&str, bool)] = include!(concat!(env!("OUT_DIR"), "/functions.rs"));
