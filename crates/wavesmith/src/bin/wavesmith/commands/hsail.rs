//! `wavesmith hsail`

use std::path::{Path, PathBuf};

use wavesmith::hsail::{Container, DebugOptions, FloatStyle, Module, Options, TextOptions};

use crate::failure::{Failure, Outcome, print_diagnostics};
use crate::files;
use crate::limit_flags::LimitFlags;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Assemble HSAIL text into BRIG, or move BRIG to another container
    As(Assemble),
    /// Print a module as HSAIL text
    Dis(Disassemble),
    /// Check HSAIL or BRIG files against the rules of the language
    Validate(Validate),
}

#[derive(clap::Args)]
struct Assemble {
    /// HSAIL text or BRIG
    file: PathBuf,
    /// Where to write the module [default: the input's name, ending in .brig or .bif]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The kind of file to write
    #[arg(long, value_name = "KIND", default_value = "brig")]
    container: ContainerName,
    /// Add DWARF debug information
    #[arg(short = 'g', long)]
    debug: bool,
    /// Write the module even if it breaks the rules
    #[arg(long)]
    no_validate: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(clap::Args)]
struct Disassemble {
    /// BRIG in any container, or HSAIL text
    file: PathBuf,
    /// Where to write the text
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// How to write floating-point constants
    #[arg(long, value_name = "STYLE", default_value = "bits")]
    floats: FloatStyleName,
    /// Print the module even if it breaks the rules
    #[arg(long)]
    no_validate: bool,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(clap::Args)]
struct Validate {
    /// HSAIL text, or BRIG in any container
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ContainerName {
    Brig,
    Elf32,
    Elf64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FloatStyleName {
    Bits,
    Hex,
    Decimal,
}

pub fn run(arguments: Arguments) -> Outcome {
    match arguments.action {
        Action::As(arguments) => assemble(arguments),
        Action::Dis(arguments) => disassemble(&arguments),
        Action::Validate(Validate { files, limits }) => {
            limits.limits()?;
            Failure::gather(files.iter().map(|file| read(file, &limits, true).map(drop))).map(drop)
        }
    }
}

/// How the name of a file in `container` usually ends.
pub fn ending(container: Container) -> &'static str {
    match container {
        Container::Brig => "brig",
        _ => "bif",
    }
}

/// How to describe the text at `path`.
pub fn debug_options(path: &Path) -> DebugOptions {
    let mut options = DebugOptions::default();
    options.path = path.to_owned();
    options.directory = std::env::current_dir().unwrap_or_default();
    options
}

fn assemble(arguments: Assemble) -> Outcome {
    let container = match arguments.container {
        ContainerName::Brig => Container::Brig,
        ContainerName::Elf32 => Container::Elf32,
        ContainerName::Elf64 => Container::Elf64,
    };
    let file = arguments.file;
    let output = match arguments.output {
        Some(output) => output,
        None if files::is_standard_stream(&file) => {
            return Err(Failure::usage("name the output with -o"));
        }
        None => files::named_after(&file, ending(container)),
    };
    let mut module = read(&file, &arguments.limits, !arguments.no_validate)?;
    if arguments.debug {
        module.add_debug_sections(Some(&debug_options(&file)), false)?;
    }
    files::write(&output, &module.to_bytes(container))
}

fn disassemble(arguments: &Disassemble) -> Outcome {
    let mut options = TextOptions::default();
    options.floats = match arguments.floats {
        FloatStyleName::Bits => FloatStyle::Bits,
        FloatStyleName::Hex => FloatStyle::Hex,
        FloatStyleName::Decimal => FloatStyle::Decimal,
    };
    let module = read(&arguments.file, &arguments.limits, !arguments.no_validate)?;
    files::write(
        &arguments.output,
        module.disassemble_with(&options).as_bytes(),
    )
}

fn read(file: &Path, limits: &LimitFlags, validates: bool) -> Outcome<Module> {
    let mut options = Options::default();
    options.name = Some(files::input_name(file));
    options.limits = limits.limits()?;
    files::note_inputs([file]);
    let module = Module::read(file, &options)?;
    print_diagnostics(module.warnings());
    if validates {
        module.validate()?;
    }
    Ok(module)
}
