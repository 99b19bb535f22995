//! llvm-mc's command line. A flag has one dash or two, and its value follows `=` or a space.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::assembly_flags::WarningFlags;
use crate::failure::{Failure, Outcome};

#[derive(Default)]
pub struct Flags {
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub triple: String,
    pub cpu: String,
    pub features: Vec<String>,
    pub code_object_version: Option<u32>,
    pub file_type: FileType,
    pub disassemble: bool,
    /// Whether the bytes to disassemble are bare pairs of hexadecimal digits.
    pub hex: bool,
    pub show_encoding: bool,
    pub include_folders: Vec<PathBuf>,
    pub definitions: Vec<String>,
    pub limits: Vec<String>,
    pub debug: bool,
    pub warnings: WarningFlags,
    pub help: bool,
    pub version: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum FileType {
    #[default]
    Assembly,
    Object,
    Nothing,
}

pub fn parse(arguments: Vec<OsString>) -> Outcome<Flags> {
    let mut flags = Flags::default();
    let mut words = arguments.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        if text == "-" || !text.starts_with('-') {
            if flags.input.replace(word.into()).is_some() {
                return Err(Failure::input("llvm-mc takes one input file"));
            }
            continue;
        }
        let flag = text.trim_start_matches('-');
        let (name, joined) = match flag.strip_prefix('I') {
            Some(folder) if !folder.is_empty() => ("I", Some(folder.trim_start_matches('='))),
            _ => flag
                .split_once('=')
                .map_or((flag, None), |(name, value)| (name, Some(value))),
        };
        if let Some(switch) = flags.switch(name) {
            *switch = !matches!(joined, Some("0" | "false" | "False" | "FALSE"));
        } else if name != "assemble" {
            let value = joined.map(OsString::from).or_else(|| words.next());
            flags.set(name, value)?;
        }
    }
    Ok(flags)
}

impl Flags {
    fn switch(&mut self, name: &str) -> Option<&mut bool> {
        Some(match name {
            "disassemble" => &mut self.disassemble,
            "hex" => &mut self.hex,
            "show-encoding" => &mut self.show_encoding,
            "g" => &mut self.debug,
            "no-warn" | "W" => &mut self.warnings.no_warnings,
            "fatal-warnings" => &mut self.warnings.fatal_warnings,
            "help" | "h" => &mut self.help,
            "version" => &mut self.version,
            _ => return None,
        })
    }

    fn set(&mut self, name: &str, value: Option<OsString>) -> Outcome {
        let value = || {
            value
                .clone()
                .ok_or_else(|| Failure::input(format!("`-{name}` needs a value")))
        };
        let text = || Ok::<_, Failure>(value()?.to_string_lossy().into_owned());
        let refused = |wanted: &str| Failure::input(format!("`-{name}` takes {wanted}"));
        match name {
            "o" => self.output = Some(value()?.into()),
            "I" => self.include_folders.push(value()?.into()),
            "triple" => self.triple = text()?,
            "arch" if text()? == "amdgcn" && self.triple.is_empty() => self.triple = text()?,
            "arch" if text()? == "amdgcn" => {}
            "arch" => return Err(refused("only amdgcn")),
            "mcpu" => self.cpu = text()?,
            "mattr" => self.features.push(text()?),
            "defsym" => self.definitions.push(text()?),
            "asm-macro-max-nesting-depth" => self.limits.push(format!("macro-depth={}", text()?)),
            "limit" => self.limits.push(text()?),
            "amdhsa-code-object-version" => {
                self.code_object_version = Some(text()?.parse().map_err(|_| refused("a number"))?);
            }
            "filetype" => {
                self.file_type = match text()?.as_str() {
                    "asm" => FileType::Assembly,
                    "obj" => FileType::Object,
                    "null" => FileType::Nothing,
                    _ => return Err(refused("asm, obj or null")),
                }
            }
            _ => {
                return Err(Failure::input(format!(
                    "wavesmith's llvm-mc has no flag `-{name}`"
                )));
            }
        }
        Ok(())
    }
}
