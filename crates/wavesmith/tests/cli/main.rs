//! The program and the toolchain components, run as a user would run them.

#![cfg(unix)]

mod machine;
mod sandbox;
