//! HSAIL 1.0, the portable kernel language of the HSA runtime, and BRIG, its binary form.
//!
//! A [`Module`] is made from either, and can be validated, walked and written as either.
//!
//! ```
//! use wavesmith_hsail::{Container, Module, Options};
//!
//! let module = Module::assemble(
//!     "module &demo:1:0:$full:$large:$default;
//!      kernel &clear(kernarg_u64 %out) {
//!          ld_kernarg_u64 $d0, [%out];
//!          st_global_u32 0, [$d0];
//!          ret;
//!      };",
//! )?;
//! let file = module.to_bytes(Container::Elf64);
//!
//! let loaded = Module::load(file, &Options::default())?;
//! let kernel = loaded.kernels().next().unwrap();
//! assert_eq!(kernel.name(), "&clear");
//! assert_eq!(kernel.instructions().count(), 3);
//! assert!(loaded.disassemble().contains("st_global_u32\t0, [$d0];"));
//! # Ok::<(), wavesmith_base::Diagnostics>(())
//! ```

mod brig;
mod container;
mod debug;
mod elf_writer;
mod fault;
mod float;
mod module;
mod parse;
mod print;
mod report;
mod table;
mod types;
mod validate;
mod vocabulary;
mod walk;

pub use container::Container;
pub use debug::DebugOptions;
pub use module::{Module, Options};
pub use print::{FloatStyle, TextOptions};
pub use walk::{Executable, Instruction, Variable};
