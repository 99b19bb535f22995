//! Source text, diagnostics and limits for wavesmith.

mod cursor;

pub use cursor::Cursor;
