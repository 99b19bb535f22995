//! From an object or code object back to source.
//!
//! The source assembles to the same code, data and notes, and goes on working when an edit moves
//! its instructions. So every distance that can be recognised is printed as an expression over
//! labels, and an instruction is printed as text only if that text reads back to the same words.

mod code;
mod compare;
mod data;
mod descriptors;
mod getpc;
mod listing;
mod names;
mod notes;
mod program;
mod recent;
mod references;
mod sections;
mod symbols;

use wavesmith_isa::{Capability, WaveSize};
use wavesmith_obj::elf::{File, ReadError};

pub use compare::{Comparable, Difference};

use listing::Listing;
use program::Program;

/// How a file is disassembled.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether a comment after each instruction gives its address and its words.
    pub addresses: bool,
    /// The wave size to print the code for, in place of the one that its kernels have.
    pub wave_size: Option<WaveSize>,
}

/// Source that assembles to the code, data and notes of `file`.
///
/// # Errors
/// If the file is damaged or its GPU is unknown.
pub fn disassemble(file: &File<'_>, options: &Options) -> Result<String, ReadError> {
    let program = Program::read(file, options.wave_size)?;
    let mut listing = Listing::new(&program, options.addresses);
    listing.print_heading();
    listing.print_program();
    listing.print_provenance();
    Ok(listing.text)
}

impl Listing<'_, '_> {
    fn print_heading(&mut self) {
        let target = self.program.target;
        let has_choice = target.gpu.has(Capability::Wave32) && target.wave_size == WaveSize::Wave64;
        let wave_flag = if has_choice { " -mwavefrontsize64" } else { "" };
        self.comment(format_args!("Assemble with -mcpu={target}{wave_flag}"));
        let mut kernels = self.program.kernels.iter();
        if kernels.any(|kernel| kernel.target.wave_size != target.wave_size) {
            let lanes = target.wave_size.lanes();
            self.comment(format_args!(
                "Lane masks are spelt as for wave{lanes} in all kernels."
            ));
        }
    }

    /// All that matters to a loader or a linker.
    fn print_program(&mut self) {
        let target = self.program.target;
        let version = target.code_object_version.max(4);
        self.begin("the header");
        self.line(format_args!(".amdgcn_target \"{}\"", target.isa_name()));
        self.line(format_args!(".amdhsa_code_object_version {version}"));
        for part in &self.program.parts {
            self.print_part(part);
        }
        self.print_notes();
        self.print_other_symbols();
    }
}
