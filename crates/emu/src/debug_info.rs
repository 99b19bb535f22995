//! What a code object says about the source of its code: function symbols, and DWARF.
//!
//! Loading only keeps the bytes. They are parsed when a fault first asks, and whatever is damaged
//! or missing counts as unknown, since a run does not depend on it.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use addr2line::Context;
use gimli::{EndianArcSlice, LittleEndian, Reader};
use wavesmith_base::{Diagnostic, Location};
use wavesmith_obj::elf::{File, SectionFlags, SymbolKind};

type Section = EndianArcSlice<LittleEndian>;

/// Templates nest deeply. A longer chain of inlined calls is shown by its two ends.
const FRAMES_SHOWN: usize = 12;

pub struct DebugInfo {
    /// The addresses and the symbol of each function, in the order of the addresses.
    functions: Vec<(Range<u64>, String)>,
    sections: Vec<(String, Arc<[u8]>)>,
    dwarf: OnceLock<Option<Mutex<Context<Section>>>>,
}

/// A function, and the place in it that an instruction comes from.
struct Frame {
    function: Option<String>,
    location: Option<Location>,
}

/// A C++ symbol as its source spells it. Any other stays as it is.
pub fn demangled(symbol: &str) -> String {
    // Without that prefix, a name such as `f` would be taken for a type.
    let parsed = symbol
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(symbol).ok());
    let readable = parsed.flatten().and_then(|parsed| parsed.demangle().ok());
    printable(readable.as_deref().unwrap_or(symbol))
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

impl DebugInfo {
    pub fn of(file: &File<'_>) -> DebugInfo {
        let text = |name| String::from_utf8_lossy(name).into_owned();
        let all = file.symbols().ok().filter(|table| !table.is_empty());
        let table = all.or_else(|| file.dynamic_symbols().ok());
        let functions = (table.iter().flat_map(|table| table.iter()))
            .filter(|symbol| symbol.kind == SymbolKind::FUNC && symbol.size != 0)
            .map(|it| (it.value..it.value.saturating_add(it.size), text(it.name)));
        let sections = file.sections().iter().filter(|section| {
            section.name.starts_with(b".debug_")
                && !section.flags.contains(SectionFlags::COMPRESSED)
        });
        let mut functions: Vec<_> = functions.collect();
        functions.sort_by_key(|(addresses, _)| addresses.start);
        DebugInfo {
            functions,
            sections: sections.map(|it| (text(it.name), it.data.into())).collect(),
            dwarf: OnceLock::new(),
        }
    }

    /// The symbol of the function that holds `address`, and the distance from its start.
    pub fn function_at(&self, address: u64) -> Option<(&str, u64)> {
        let before = self.functions.partition_point(|it| it.0.start <= address);
        let (addresses, name) = self.functions[..before].last()?;
        (addresses.contains(&address)).then(|| (name.as_str(), address - addresses.start))
    }

    fn parse(&self) -> Option<Mutex<Context<Section>>> {
        let dwarf = gimli::Dwarf::load(|id| {
            let found = self.sections.iter().find(|(name, _)| name == id.name());
            let bytes = found.map_or(Arc::default(), |(_, bytes)| bytes.clone());
            Ok::<_, ()>(Section::new(bytes, LittleEndian))
        });
        Context::from_dwarf(dwarf.ok()?).ok().map(Mutex::new)
    }

    /// The function that the instruction at `address` was written in, then each that it was
    /// inlined into.
    fn frames(&self, address: u64) -> Option<Vec<Frame>> {
        let dwarf = self
            .dwarf
            .get_or_init(|| self.parse())
            .as_ref()?
            .lock()
            .ok()?;
        let mut found = dwarf.find_frames(address).skip_all_loads().ok()?;
        let mut frames = Vec::new();
        while let Ok(Some(frame)) = found.next() {
            let name = frame
                .function
                .as_ref()
                .and_then(|it| it.name.to_string_lossy().ok());
            let location = frame.location.and_then(|place| {
                let (file, column) = (printable(place.file?), place.column.unwrap_or(0).max(1));
                Some(Location::without_text(
                    file,
                    place.line.filter(|&it| it != 0)?,
                    column,
                ))
            });
            frames.push(Frame {
                function: name.map(|name| demangled(&name)),
                location,
            });
        }
        Some(frames)
    }

    /// The innermost place that is known of the instruction at `address`.
    pub fn location(&self, address: u64) -> Option<Location> {
        self.frames(address)?
            .into_iter()
            .find_map(|frame| frame.location)
    }

    /// Notes the functions that the instruction at `address` is in, from the innermost to `kernel`.
    /// The diagnostic is taken to be at [`DebugInfo::location`].
    pub fn name_functions(
        &self,
        address: u64,
        kernel: &str,
        mut diagnostic: Diagnostic,
    ) -> Diagnostic {
        let mut frames = self.frames(address).unwrap_or_default();
        frames.retain(|frame| frame.function.is_some());
        let symbol = self.function_at(address).map_or(kernel, |(name, _)| name);
        // Line tables alone lack a function's parameters, and a plain symbol shows in the label.
        let outermost = demangled(symbol);
        match frames.last_mut() {
            Some(frame) if outermost != symbol => frame.function = Some(outermost),
            None if outermost != symbol => frames.push(Frame {
                function: Some(outermost),
                location: None,
            }),
            _ => {}
        }
        let left_out = frames.len().saturating_sub(FRAMES_SHOWN);
        let gap = FRAMES_SHOWN / 2..FRAMES_SHOWN / 2 + left_out;
        for (index, Frame { function, location }) in frames.into_iter().enumerate() {
            let function = function.unwrap_or_default();
            diagnostic = match location {
                _ if index == 0 => diagnostic.with_note(format!("in `{function}`")),
                _ if gap.contains(&index) && index > gap.start => diagnostic,
                _ if gap.contains(&index) => {
                    diagnostic.with_note(format!("and so on for {left_out} more"))
                }
                Some(call) => diagnostic.with_note_at(call, format!("inlined into `{function}`")),
                None => diagnostic.with_note(format!("inlined into `{function}`")),
            };
        }
        match symbol == kernel {
            true => diagnostic,
            false => {
                diagnostic.with_note(format!("in a call from the kernel `{}`", demangled(kernel)))
            }
        }
    }
}
