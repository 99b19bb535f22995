//! The assembly language, tested through `assemble`.

mod case_file;
mod recorded;
