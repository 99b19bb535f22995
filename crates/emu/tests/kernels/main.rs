//! Kernels are assembled and run, and what they leave is held against outside judges.

mod build;
mod compiled;
mod debug_info;
mod device;
mod faults;
mod host;
mod instructions;
mod matrices;
mod races;
mod registers;
mod robustness;
mod sums;
mod watching;
