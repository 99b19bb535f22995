//! Turning faults into diagnostics, which name a line or a section.

use wavesmith_base::{Diagnostic, Diagnostics, Limit, SourceMap, Span};

use crate::brig::SECTION_NAMES;
use crate::container::Container;
use crate::fault::{Fault, Faults, Place, Rule};
use crate::module::Options;
use crate::parse;

/// Refuses what is plainly not HSAIL text, in better words than its first syntax error has.
pub fn check_text(text: &[u8], options: &Options) -> Result<(), Diagnostic> {
    let limits = &options.limits;
    let syntax = |message: &str| Diagnostic::error(Rule::Syntax.code(), message);
    let diagnostic = if text.len() as u64 > limits.get(Limit::FileSize).min(u32::MAX.into()) {
        limits.exceeded(Limit::FileSize, "the text is too large")
    } else if Container::of(text).is_some() {
        syntax("this is a binary file, not HSAIL text")
    } else if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=255, 0, 1..=255, 0, ..] = text {
        syntax("this is UTF-16 text").with_help("save it as UTF-8")
    } else {
        return Ok(());
    };
    Err(diagnostic.about(options.input_name()))
}

/// Diagnostics for the module that `text` gives.
pub fn in_text(faults: Faults, text: &[u8], options: &Options) -> Diagnostics {
    let mut sources = SourceMap::default();
    let file = sources.add(options.input_name(), text);
    // Parsing keeps no places, so that it costs nothing until one is needed.
    let mut places = None;
    describe(faults, options, |diagnostic, place| {
        let range = match place {
            Place::Text(range) => range.clone(),
            _ => places
                .get_or_insert_with(|| parse::places(text, &options.limits))
                .find(place),
        };
        diagnostic.at(sources.locate(Span::new(file, range)))
    })
}

/// Diagnostics for a module that was loaded.
pub fn in_binary(faults: Faults, options: &Options) -> Diagnostics {
    let name = options.input_name();
    let [data, code, operands] = SECTION_NAMES;
    describe(faults, options, |diagnostic, place| {
        let (section, offset) = match *place {
            Place::Module(offset) => ("module", offset),
            Place::Data(offset) => (data, offset.0 as usize),
            Place::Code(offset) => (code, offset.0 as usize),
            Place::Operand(offset) => (operands, offset.0 as usize),
            Place::Text(_) | Place::File => return diagnostic.about(name),
        };
        diagnostic.about(format!("{name}:({section}+{offset:#x})"))
    })
}

fn describe(
    faults: Faults,
    options: &Options,
    mut locate: impl FnMut(Diagnostic, &Place) -> Diagnostic,
) -> Diagnostics {
    let cut_short = faults.is_full().then(|| {
        let diagnostic = options.limits.exceeded(Limit::Errors, "stopping here");
        diagnostic.about(options.input_name())
    });
    let diagnostics = faults.into_iter().map(|fault: Fault| {
        let mut diagnostic = match fault.rule {
            Rule::Limit(limit) => options.limits.exceeded(limit, &fault.message),
            Rule::Surprise => Diagnostic::warning(fault.rule.code(), fault.message),
            rule => Diagnostic::error(rule.code(), fault.message),
        };
        diagnostic.repeats = fault.repeats;
        locate(diagnostic, &fault.place)
    });
    diagnostics.chain(cut_short).collect()
}
