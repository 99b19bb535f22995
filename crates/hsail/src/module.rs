//! A module, and the ways into and out of it.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use wavesmith_base::{Diagnostic, Diagnostics, InputFile, Limit, Limits};

use crate::brig::{self, Brig, Layout};
use crate::container::Container;
use crate::debug::{self, DebugOptions};
use crate::fault::{Checked, Faults};
use crate::print::TextOptions;
use crate::{parse, print, report, validate};

/// How a module is read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What diagnostics call the input: its path, or else `<input>`, unless this says otherwise.
    pub name: Option<String>,
    /// Bounds on the size of the input and of the module, and on the number of errors.
    pub limits: Limits,
}

impl Options {
    pub(crate) fn input_name(&self) -> &str {
        self.name.as_deref().unwrap_or("<input>")
    }
}

/// An HSAIL module, held as BRIG.
///
/// Its structure is sound, so it can always be walked and disassembled. Whether it keeps the rules
/// of the language is for [`validate`](Module::validate) to say.
#[derive(Clone)]
pub struct Module {
    bytes: Vec<u8>,
    layout: Layout,
    origin: Origin,
    options: Options,
    warnings: Diagnostics,
}

#[derive(Clone)]
enum Origin {
    /// The text is kept so that validation can name its lines.
    Text(Vec<u8>),
    Binary(Container),
}

impl Module {
    /// Parses and validates HSAIL text.
    pub fn assemble(text: impl Into<Vec<u8>>) -> Result<Module, Diagnostics> {
        let module = Module::parse(text, &Options::default())?;
        module.validate()?;
        Ok(module)
    }

    /// Parses HSAIL text, and does not validate it.
    pub fn parse(text: impl Into<Vec<u8>>, options: &Options) -> Result<Module, Diagnostics> {
        let text = text.into();
        report::check_text(&text, options)?;
        let parsed = parse::module(&text, &options.limits);
        let parsed = parsed.map_err(|faults| report::in_text(faults, &text, options))?;
        Ok(Module {
            bytes: parsed.bytes,
            layout: parsed.layout,
            warnings: report::in_text(parsed.warnings, &text, options),
            origin: Origin::Text(text),
            options: options.clone(),
        })
    }

    /// Loads BRIG from any [`Container`]. It checks the structure, and does not validate.
    pub fn load(file: impl Into<Vec<u8>>, options: &Options) -> Result<Module, Diagnostics> {
        let open = |file: Vec<u8>| -> Checked<Module> {
            let (bytes, container) = Container::open(file)?;
            let layout = Layout::read(&bytes)?;
            brig::check(layout.view(&bytes), options.limits.get(Limit::Expansion))?;
            Ok(Module {
                bytes,
                layout,
                origin: Origin::Binary(container),
                options: options.clone(),
                warnings: Diagnostics::default(),
            })
        };
        open(file.into()).map_err(|fault| report::in_binary(Faults::from(fault), options))
    }

    /// Parses or loads the file at `path`, as its contents ask, and does not validate it.
    pub fn read(path: impl AsRef<Path>, options: &Options) -> Result<Module, Diagnostics> {
        let (path, mut options) = (path.as_ref(), options.clone());
        let file = InputFile::read(path, &options.limits)?;
        options
            .name
            .get_or_insert_with(|| path.display().to_string());
        match Container::of(&file) {
            Some(_) => Module::load(file, &options),
            None => Module::parse(file, &options),
        }
    }

    /// Checks the rules of the language. Errors name lines of the text that the module was parsed
    /// from, or else a section and an offset.
    pub fn validate(&self) -> Result<(), Diagnostics> {
        let outcome = validate::module(self.view(), &self.options.limits);
        outcome.map_err(|faults| match &self.origin {
            Origin::Text(text) => report::in_text(faults, text, &self.options),
            Origin::Binary(_) => report::in_binary(faults, &self.options),
        })
    }

    /// Adds the sections that a debugger reads, in place of any that were added before: DWARF if
    /// `debug` is given, and the text itself if `source` is. It gives the ELF file with the DWARF.
    ///
    /// # Errors
    /// If the module was not parsed from text.
    pub fn add_debug_sections(
        &mut self,
        debug: Option<&DebugOptions>,
        source: bool,
    ) -> Result<Option<Vec<u8>>, Diagnostic> {
        let Origin::Text(text) = &self.origin else {
            let error = Diagnostic::error(
                "no-source",
                "debug information is made from text, not from BRIG",
            );
            return Err(error.about(self.options.input_name()));
        };
        let places = parse::places(text, &self.options.limits);
        let dwarf = debug.map(|options| debug::describe(self.view(), text, &places, options));
        let mut sections = Vec::from_iter(dwarf.clone().map(|file| ("hsa_debug", file)));
        if source {
            let mut padded = [text, &b"\0"[..]].concat();
            padded.resize(padded.len().next_multiple_of(4), b' ');
            sections.push(("source", padded));
        }
        (self.bytes, self.layout) = self.layout.with_sections(&self.bytes, &sections);
        Ok(dwarf)
    }

    /// What was parsed as HSAILasm parses it, but is probably not what was meant.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The container that it was loaded from, or `None` if it was parsed from text.
    pub fn container(&self) -> Option<Container> {
        match self.origin {
            Origin::Text(_) => None,
            Origin::Binary(container) => Some(container),
        }
    }

    /// The plain BRIG, as an HSA finalizer takes it.
    pub fn brig(&self) -> &[u8] {
        &self.bytes
    }

    /// The contents of a file of the given kind.
    pub fn to_bytes(&self, container: Container) -> Cow<'_, [u8]> {
        container.wrap(&self.bytes)
    }

    /// Writes a BRIG file, whole or not at all.
    pub fn write(&self, path: impl AsRef<Path>, container: Container) -> std::io::Result<()> {
        wavesmith_base::write_output(path.as_ref(), &self.to_bytes(container))
    }

    /// The module as HSAIL text.
    pub fn disassemble(&self) -> String {
        self.disassemble_with(&TextOptions::default())
    }

    /// The module as HSAIL text in a chosen style.
    pub fn disassemble_with(&self, options: &TextOptions) -> String {
        print::module(self.view(), *options)
    }

    /// Writes an HSAIL text file, whole or not at all.
    pub fn write_text(&self, path: impl AsRef<Path>, options: &TextOptions) -> std::io::Result<()> {
        wavesmith_base::write_output(path.as_ref(), self.disassemble_with(options).as_bytes())
    }

    pub(crate) fn view(&self) -> Brig<'_> {
        self.layout.view(&self.bytes)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Module({}, {} bytes)", self.name(), self.bytes.len())
    }
}
