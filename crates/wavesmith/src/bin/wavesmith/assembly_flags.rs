//! The flags of every command that reads assembly text.

use std::path::{Path, PathBuf};

use wavesmith::asm::{self, Assembly};
use wavesmith::flags::{Warnings, parse_definition};
use wavesmith::{Diagnostics, Target};

use crate::failure::{Outcome, print_diagnostics};
use crate::limit_flags::LimitFlags;
use crate::target_flags::TargetFlags;
use crate::{files, preprocessor};

/// Flatten this into a command's arguments.
#[derive(clap::Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct AssemblyFlags {
    /// Look here for the files of .include and .incbin
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// Give a symbol a value before the first line
    #[arg(long = "defsym", value_name = "NAME=VALUE", value_parser = parse_definition)]
    definitions: Vec<(String, i64)>,
    /// Write DWARF line tables
    #[arg(short = 'g', long)]
    debug: bool,
    #[command(flatten)]
    pub warnings: WarningFlags,
    #[command(flatten)]
    pub limits: LimitFlags,
    #[command(flatten)]
    pub target: TargetFlags,
}

impl AssemblyFlags {
    /// How to assemble `text`, which was read from `path`, for `target`.
    pub fn options(&self, path: &Path, text: &[u8], target: Target) -> Outcome<asm::Options> {
        preprocessor::refuse_if_needed(path, text)?;
        let mut options = asm::Options::new(target);
        options.include_directories = self.include_folders.clone();
        options.definitions = self.definitions.clone();
        options.debug.generate = self.debug;
        options.limits = self.limits.limits()?;
        Ok(options)
    }

    /// Assembles `text`, which was read from `path`, and prints its warnings.
    pub fn assemble(&self, path: &Path, text: &[u8]) -> Outcome<Assembly> {
        let target = self
            .target
            .target_for_source(&files::input_name(path), text)?;
        self.warnings
            .assemble(path, text, self.options(path, text, target)?)
    }
}

/// What becomes of warnings.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct WarningFlags {
    /// Print no warnings
    #[arg(short = 'w', long)]
    pub no_warnings: bool,
    /// Treat warnings as errors
    #[arg(long)]
    pub fatal_warnings: bool,
}

impl WarningFlags {
    /// Assembles `text`, which was read from `path`, and prints its warnings.
    pub fn assemble(
        self,
        path: &Path,
        text: &[u8],
        mut options: asm::Options,
    ) -> Outcome<Assembly> {
        options.debug.source_path = Some(path.to_owned());
        match asm::assemble(&files::input_name(path), text, &options) {
            Ok(mut assembly) => {
                files::note_inputs(&assembly.included_files);
                self.report(std::mem::take(&mut assembly.warnings))?;
                Ok(assembly)
            }
            Err(diagnostics) => Err(self.rule().apply_to(diagnostics).into()),
        }
    }

    /// Prints `diagnostics`, and fails if one counts as an error.
    pub fn report(self, diagnostics: Diagnostics) -> Outcome {
        print_diagnostics(&self.rule().accept(diagnostics)?);
        Ok(())
    }

    fn rule(self) -> Warnings {
        Warnings {
            silent: self.no_warnings,
            fatal: self.fatal_warnings,
        }
    }
}

impl From<Warnings> for WarningFlags {
    fn from(Warnings { silent, fatal }: Warnings) -> WarningFlags {
        WarningFlags {
            no_warnings: silent,
            fatal_warnings: fatal,
        }
    }
}
