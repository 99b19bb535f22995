//! Runs AMD GPU kernels on the CPU.
//!
//! ```
//! use wavesmith_emu::{Device, Launch};
//!
//! # fn run(code_object: &[u8]) -> Result<(), wavesmith_base::Diagnostic> {
//! let mut device = Device::new();
//! let kernel = device.load(code_object)?.kernel("scale")?;
//! let values = device.upload(&[1.5_f32; 256])?;
//!
//! let mut launch = Launch::new([4, 1, 1], [64, 1, 1]);
//! launch.strict = true;
//! device.launch(&kernel, &launch, &[values.into(), 2.0_f32.into()])?;
//! assert_eq!(device.read::<f32>(values)?, [3.0; 256]);
//! # Ok(())
//! # }
//! ```
//!
//! `tables/` gives each operation its meaning. An instruction is decoded once into a step, which
//! holds that meaning with its operands, and each thread runs whole workgroups from those steps.

mod abi;
mod arguments;
mod barrier;
mod control;
#[cfg(test)]
mod coverage;
mod device;
mod dispatch;
mod fault;
mod lanes;
mod launch;
mod matrix;
mod memory;
mod module;
mod number;
mod operands;
mod profile;
mod program;
mod row;
mod scalar;
mod simd;
mod step;
mod strict;
mod uses;
mod vector;
mod watch;
mod wave;
mod wide;
mod worker;

pub use arguments::Argument;
pub use device::{Buffer, Device};
pub use launch::{Launch, Report, WaveId};
pub use module::{Kernel, Module};
pub use profile::{LineProfile, Profile};
