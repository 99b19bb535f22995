//! Builds kernels, and has the checker, the assembler and the emulator judge them.

mod arguments;
mod control;
mod examples;
mod expressions;
mod gemm;
mod judge;
mod memory;
mod registers;
mod scheduling;
mod stored;
