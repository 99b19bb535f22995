//! A stand-in for AMD's HIP runtime, `libamdhip64`, that runs kernels on the emulator.
//!
//! `wavesmith exec` carries this library inside it, and has programs load it in place of AMD's.
//! `api` holds the exported functions, which only translate. The other modules are what they share.

#![cfg(target_os = "linux")]

mod abi;
mod api;
mod caller;
mod capture;
mod code;
mod error;
mod exit;
mod faults;
mod graph;
mod guard;
mod hostcall;
mod image;
mod launch;
mod ledger;
mod memory;
mod pages;
mod pointers;
mod printf;
mod properties;
mod runtime;
mod settings;
mod streams;
mod transfer;
mod work;
