//! `HSAILasm`, the assembler and disassembler of HSAIL-Tools.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use wavesmith::hsail::{Container, FloatStyle, Module, Options, TextOptions};

use super::Invocation;
use crate::commands::hsail::{debug_options, ending};
use crate::failure::{Failure, Outcome, print_diagnostics};
use crate::files;

const HELP: &str = "\
Usage: HSAILasm [ACTION] [OPTIONS] FILE

Actions:
  -assemble           Turn HSAIL text into BRIG (the default)
  -disassemble        Turn BRIG into HSAIL text
  -validate           Check BRIG
  -version, -help

Options:
  -o FILE             The output; otherwise FILE with another ending
  -brig               Write plain BRIG (the default)
  -bif32, -bif64      Write BRIG in a 32-bit or a 64-bit ELF file
  -enable-comments    Keep comments, as is always done
  -g                  Add debug information
  -include-source     Add the text to the module, and to its debug information
  -odebug FILE        Also write the debug information of -g to FILE
  -disable-validator  Go on even if the module breaks the rules
  -floatraw           Write floats as their bits (the default)
  -floatc99           Write floats in hexadecimal
  -floatdec           Write floats with six decimal digits
  --limit NAME=VALUE  Raise or lower one of wavesmith's limits
";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Action {
    #[default]
    Assemble,
    Disassemble,
    Validate,
    Version,
    Help,
}

#[derive(Default)]
struct Job {
    action: Action,
    input: Option<PathBuf>,
    output: Option<PathBuf>,
    container: Container,
    skips_validation: bool,
    debug: bool,
    includes_source: bool,
    debug_output: Option<PathBuf>,
    reading: Options,
    writing: TextOptions,
}

pub fn run(invocation: &Invocation<'_>) -> Outcome {
    let arguments = invocation.arguments()?;
    let mut job = Job::from_flags(arguments.clone())?;
    let input = match (job.action, job.input.take()) {
        (Action::Help, _) => return files::print(HELP),
        (Action::Version, _) => return files::print(version()),
        (_, Some(input)) => input,
        (_, None) => return Err(Failure::input("no input file; see -help")),
    };
    job.reading.name = Some(files::input_name(&input));
    job.writing.as_hsailasm = true;
    let file = files::read_within(&input, &job.reading.limits)?;
    let mut module = match job.action {
        Action::Assemble => Module::parse(file, &job.reading)?,
        _ => Module::load(file, &job.reading)?,
    };
    print_diagnostics(module.warnings());
    if job.action == Action::Validate || !job.skips_validation {
        module.validate()?;
    }
    let dwarf = match job.action {
        Action::Assemble => job.add_debug_sections(&mut module, &input, &arguments)?,
        _ => None,
    };
    let (contents, ending) = match job.action {
        Action::Assemble => (module.to_bytes(job.container), ending(job.container)),
        Action::Disassemble => (
            module.disassemble_with(&job.writing).into_bytes().into(),
            "hsail",
        ),
        _ => return Ok(()),
    };
    let output = job.output.unwrap_or_else(|| beside(&input, ending));
    if let Some((path, dwarf)) = job.debug_output.zip(dwarf) {
        files::check_outputs([&output, &path])?;
        files::write(&path, &dwarf)?;
    }
    files::write(&output, &contents)
}

impl Job {
    /// Gives the debug information, if there is any.
    fn add_debug_sections(
        &self,
        module: &mut Module,
        input: &Path,
        arguments: &[OsString],
    ) -> Outcome<Option<Vec<u8>>> {
        if self.debug_output.is_some() && !self.debug {
            return Err(Failure::input("-odebug needs -g"));
        }
        if !self.debug && !self.includes_source {
            return Ok(None);
        }
        let mut options = debug_options(input);
        options.include_source = self.includes_source;
        options.flags = arguments.join(" ".as_ref()).display().to_string();
        Ok(module.add_debug_sections(self.debug.then_some(&options), self.includes_source)?)
    }

    fn from_flags(arguments: Vec<OsString>) -> Outcome<Job> {
        let mut job = Job::default();
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let flag = argument.to_string_lossy();
            let mut value = || {
                arguments
                    .next()
                    .ok_or_else(|| Failure::input(format!("{flag} needs a value")))
            };
            match &*flag {
                "-assemble" => job.action = Action::Assemble,
                "-disassemble" => job.action = Action::Disassemble,
                "-validate" => job.action = Action::Validate,
                "-version" | "--version" => job.action = Action::Version,
                "-help" | "--help" => job.action = Action::Help,
                "-o" => job.output = Some(value()?.into()),
                "-brig" => job.container = Container::Brig,
                "-bif32" => job.container = Container::Elf32,
                "-bif64" => job.container = Container::Elf64,
                "-floatraw" => job.writing.floats = FloatStyle::Bits,
                "-floatc99" => job.writing.floats = FloatStyle::Hex,
                "-floatdec" => job.writing.floats = FloatStyle::Decimal,
                "-disable-validator" => job.skips_validation = true,
                "-g" => job.debug = true,
                "-include-source" => job.includes_source = true,
                "-odebug" => job.debug_output = Some(value()?.into()),
                "--limit" => job
                    .reading
                    .limits
                    .apply(&value()?.to_string_lossy())
                    .map_err(Failure::input)?,
                // These change nothing in the original's output either.
                "-enable-comments" | "-disable-operand-optimizer" | "-dump-format-error" => {}
                "-decode" | "-disasm-inst-offset" => {
                    return Err(Failure::input(format!("{flag} is not implemented")));
                }
                _ if flag.starts_with('-') && flag != "-" => {
                    return Err(Failure::input(format!("unknown option {flag}; see -help")));
                }
                _ if job.input.is_some() => {
                    return Err(Failure::input(format!(
                        "only one input is taken, and {flag} is a second"
                    )));
                }
                _ => job.input = Some(PathBuf::from(&argument)),
            }
        }
        Ok(job)
    }
}

/// `input` with another ending, or with one more if it has that one already.
fn beside(input: &Path, ending: &str) -> PathBuf {
    match input.extension() {
        _ if files::is_standard_stream(input) => input.to_owned(),
        Some(old) if old == ending => input.with_added_extension(ending),
        _ => input.with_extension(ending),
    }
}

fn version() -> String {
    let ours = wavesmith::VERSION;
    format!(
        "HSAILasm (wavesmith {ours})\n  Version 3.0.\n  HSAIL version 1:0.\n  BRIG version 1:0.\n"
    )
}
