//! `llvm-mc`: encodings of instructions, instructions from bytes, and objects.

mod disassemble;
mod flags;
mod listing;

use std::path::Path;

use wavesmith::isa::target::TRIPLE;
use wavesmith::{Gpu, TargetError, asm};

use super::{Invocation, llvm_settings};
use crate::failure::{Failure, Outcome};
use crate::files;
use flags::{FileType, Flags};

const HELP: &str = "\
Usage: llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=GPU [FLAG]... [FILE]

  -show-encoding            print each instruction's bytes
  -disassemble [-hex]       read bytes and print instructions
  -filetype=asm|obj|null    what to write
  -mattr=LIST               features, such as +wavefrontsize64
  -o FILE, -I FOLDER, -defsym NAME=VALUE, -g, -amdhsa-code-object-version=N
  -no-warn, -fatal-warnings, -limit NAME=VALUE
";

pub fn run(invocation: &Invocation<'_>) -> Outcome {
    let flags = flags::parse(invocation.arguments()?)?;
    if flags.help {
        return files::print(HELP);
    }
    if flags.version {
        return files::print(super::version_line("LLVM"));
    }
    let options = options(&flags)?;
    let [input, output] =
        [&flags.input, &flags.output].map(|path| path.as_deref().unwrap_or(Path::new("-")));
    let (name, text) = (
        files::input_name(input),
        files::read_within(input, &options.limits)?,
    );

    if flags.file_type == FileType::Object && !flags.disassemble {
        let assembly = flags.warnings.assemble(&name, &text, &options)?;
        return files::write(output, &assembly.object);
    }
    let (listing, diagnostics) = if flags.disassemble {
        disassemble::disassemble(&name, &text, &options.target, &flags)
    } else {
        let read = asm::list(&name, &text, &options);
        let listing = listing::render(&options.target, &read.statements, flags.show_encoding);
        (listing, read.diagnostics)
    };
    // The good lines are shown even if others are bad, but never put in the place of a file.
    let verdict = flags.warnings.report(diagnostics);
    if flags.file_type != FileType::Nothing
        && (verdict.is_ok() || files::is_standard_stream(output))
    {
        files::write(output, listing.as_bytes())?;
    }
    verdict
}

fn options(flags: &Flags) -> Outcome<asm::Options> {
    // Only an object shows which system the code is for.
    let for_any_system = flags.file_type != FileType::Object;
    let is_amdgcn = flags.triple.split('-').next() == Some("amdgcn");
    if !(llvm_settings::is_our_triple(&flags.triple) || for_any_system && is_amdgcn) {
        return Err(Failure::input(format!(
            "wavesmith's llvm-mc needs -triple={TRIPLE}"
        )));
    }
    if flags.cpu.is_empty() {
        return Err(Failure::input("name the GPU, as in -mcpu=gfx942"));
    }
    let gpu =
        Gpu::from_name(&flags.cpu).ok_or_else(|| TargetError::UnknownGpu(flags.cpu.clone()))?;
    let mut options = llvm_settings::assembler_options(
        gpu.into(),
        &flags.features,
        flags.code_object_version,
        &flags.definitions,
    )?;
    options.include_directories = flags.include_folders.clone();
    options.debug.generate = flags.debug;
    // Unlike clang, llvm-mc keeps to DWARF 4.
    options.debug.version = 4;
    options.limits = llvm_settings::limits(&flags.limits)?;
    Ok(options)
}
