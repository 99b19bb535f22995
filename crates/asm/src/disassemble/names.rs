//! How a file's names are spelt in source.

use std::borrow::Cow;

use hashbrown::HashSet;
use wavesmith_base::Cursor;
use wavesmith_obj::elf::{Binding, FileSection, Symbol};

/// What the labels that the disassembler makes up begin with.
pub(super) const LABEL_PREFIX: &str = ".L_";

/// `name` as a symbol or a section is called in source: in quotes if it is no identifier.
pub(super) fn spell(name: &[u8]) -> Cow<'_, str> {
    let is_identifier = name.len() > usize::from(name.starts_with(b"."))
        && !matches!(name, [b'.', b'0'..=b'9', ..])
        && Cursor::new(name, 0).name().len() == name.len();
    match str::from_utf8(name) {
        Ok(name) if is_identifier => Cow::Borrowed(name),
        _ => Cow::Owned(quote(name)),
    }
}

/// `text` in quotes. What could end the line, or is not UTF-8, becomes U+FFFD.
pub(super) fn quote(text: &[u8]) -> String {
    let mut quoted = String::from('"');
    for character in String::from_utf8_lossy(text).chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_control() => quoted.push(char::REPLACEMENT_CHARACTER),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// The spelling of each symbol. Linked objects often have local symbols of the same name, which
/// one source cannot, so all but the first get a suffix.
pub(super) fn unique<'a>(
    symbols: &[Symbol<'a>],
    sections: &[FileSection<'a>],
) -> Vec<Cow<'a, str>> {
    let globals = symbols
        .iter()
        .filter(|symbol| symbol.binding != Binding::Local);
    let mut taken = HashSet::with_capacity(symbols.len() + sections.len());
    taken.extend(globals.map(|symbol| symbol.name));
    taken.extend(sections.iter().map(|section| section.name));
    let name = |(index, symbol): (usize, &Symbol<'a>)| {
        let is_free = symbol.binding != Binding::Local
            || !symbol.name.starts_with(LABEL_PREFIX.as_bytes()) && taken.insert(symbol.name);
        if is_free {
            return spell(symbol.name);
        }
        let mut renamed = symbol.name.to_vec();
        while renamed == symbol.name || taken.contains(&renamed[..]) {
            renamed.extend(format!(".{index}").bytes());
        }
        Cow::Owned(spell(&renamed).into_owned())
    };
    symbols.iter().enumerate().map(name).collect()
}
