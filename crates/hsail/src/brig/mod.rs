//! BRIG, the binary form of HSAIL: three sections of entries that refer to each other by offset.
//!
//! Reading never fails: what lies outside a section reads as nothing. [`check`] is what refuses a
//! damaged module, so that the other passes can take the references in a module as sound.

mod builder;
mod entry;
mod field;
mod instruction;
mod layout;
mod operand;
mod structure;
mod wire;

use std::ops::Range;

use hashbrown::HashMap;

pub use builder::{Builder, Slot};
pub use entry::{
    CONSTANT, Control, DEFINITION, Entry, Executable, Fbarrier, Header, Loc, Variable,
};
pub use field::Field;
pub use instruction::{Format, Instruction};
pub use layout::{Layout, MAGIC, SECTION_NAMES};
pub use operand::{Address, Constant, Image, Operand, Register, Sampler};
pub use structure::check;
use wire::Kinded;
pub use wire::{CodeOffset, DataOffset, OperandOffset};

/// The sections of a module, each with its header.
#[derive(Clone, Copy)]
pub struct Brig<'a> {
    data: &'a [u8],
    code: &'a [u8],
    operands: &'a [u8],
}

/// The 32-bit number at `offset`.
#[inline]
fn word(section: &[u8], offset: usize) -> Option<u32> {
    let bytes = section.get(offset..)?.first_chunk()?;
    Some(u32::from_le_bytes(*bytes))
}

/// Where a section's header ends.
fn first_entry(section: &[u8]) -> u32 {
    word(section, 8).unwrap_or_default()
}

/// The kind and the body of the entry at `offset`.
#[inline]
fn split(section: &[u8], offset: u32) -> Option<(u16, &[u8])> {
    let start = offset as usize;
    let head = word(section, start).filter(|_| offset != 0)?;
    let body = section.get(start + 4..start + (head & 0xffff) as usize)?;
    Some(((head >> 16) as u16, body))
}

/// A list of offsets in `hsa_data`.
pub trait List<T>: ExactSizeIterator<Item = T> + Clone {}

impl<T, I: ExactSizeIterator<Item = T> + Clone> List<T> for I {}

impl<'a> Brig<'a> {
    /// A string, or the bytes of a constant.
    #[inline]
    pub fn bytes(self, offset: DataOffset) -> &'a [u8] {
        let start = offset.0 as usize;
        let length = word(self.data, start).filter(|_| start != 0);
        let bytes = length.and_then(|length| self.data[start + 4..].get(..length as usize));
        bytes.unwrap_or_default()
    }

    /// A string that is known to be ASCII, as every name is.
    pub fn text(self, offset: DataOffset) -> &'a str {
        str::from_utf8(self.bytes(offset)).unwrap_or_default()
    }

    #[inline]
    fn words(self, list: DataOffset) -> impl List<u32> + use<'a> {
        let (words, _) = self.bytes(list).as_chunks();
        words.iter().map(|word| u32::from_le_bytes(*word))
    }

    #[inline]
    pub fn operand_list(self, list: DataOffset) -> impl List<OperandOffset> + use<'a> {
        self.words(list).map(OperandOffset)
    }

    pub fn code_list(self, list: DataOffset) -> impl List<CodeOffset> + use<'a> {
        self.words(list).map(CodeOffset)
    }

    #[inline(always)]
    pub fn operand(self, offset: OperandOffset) -> Operand {
        let operand = split(self.operands, offset.0);
        let operand = operand.and_then(|(kind, body)| Operand::decode(kind, body));
        operand.unwrap_or(Operand::Absent)
    }

    #[inline]
    pub fn entry(self, offset: CodeOffset) -> Entry {
        let entry = split(self.code, offset.0);
        let entry = entry.and_then(|(kind, body)| Entry::decode(kind, body));
        entry.unwrap_or(Entry::Nothing)
    }

    pub fn variable(self, offset: CodeOffset) -> Option<Variable> {
        match self.entry(offset) {
            Entry::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// The name that the entry at `offset` declares.
    pub fn name(self, offset: CodeOffset) -> &'a str {
        self.text(self.entry(offset).name().unwrap_or_default())
    }

    /// Where the entry after the one at `offset` starts.
    #[inline]
    pub fn after(self, offset: CodeOffset) -> CodeOffset {
        let size = split(self.code, offset.0).map_or(4, |(_, body)| 4 + body.len());
        CodeOffset(offset.0.saturating_add(size as u32))
    }

    /// Where the entries of `hsa_code` start and end.
    pub fn code_range(self) -> Range<CodeOffset> {
        CodeOffset(first_entry(self.code))..CodeOffset(self.code.len() as u32)
    }

    /// The entries in `range`, leaving out the arguments and the bodies of executables.
    pub fn entries(
        self,
        range: Range<CodeOffset>,
    ) -> impl Iterator<Item = (CodeOffset, Entry)> + use<'a> {
        let mut next = range.start;
        std::iter::from_fn(move || {
            let offset = Some(next).filter(|&next| next < range.end)?;
            let entry = self.entry(offset);
            next = self.after(offset);
            if let Some(executable) = entry.executable() {
                next = next.max(executable.end);
            }
            Some((offset, entry))
        })
    }

    /// The entries at module scope.
    pub fn statements(self) -> impl Iterator<Item = (CodeOffset, Entry)> + use<'a> {
        self.entries(self.code_range())
    }

    /// The variables in `range`.
    pub fn variables(
        self,
        range: Range<CodeOffset>,
    ) -> impl Iterator<Item = (CodeOffset, Variable)> + use<'a> {
        let entries = self.entries(range);
        entries.filter_map(|(offset, entry)| match entry {
            Entry::Variable(variable) => Some((offset, variable)),
            _ => None,
        })
    }

    /// Where the outputs and the inputs of the executable at `offset` are.
    pub fn formal_arguments(self, offset: CodeOffset) -> [Range<CodeOffset>; 2] {
        let executable = self.entry(offset).executable().copied().unwrap_or_default();
        [
            self.after(offset)..executable.first_input,
            executable.first_input..executable.body,
        ]
    }

    /// For each name at module scope, the entry that operands must refer to: its definition, or
    /// else its first declaration.
    pub fn symbols(self) -> HashMap<&'a str, CodeOffset> {
        let mut symbols = HashMap::new();
        for (offset, entry) in self.statements() {
            let Some(name) = entry.name() else { continue };
            let chosen = symbols.entry(self.text(name)).or_insert(offset);
            if !entry.is_declaration() && self.entry(*chosen).is_declaration() {
                *chosen = offset;
            }
        }
        symbols
    }

    /// The `module` directive.
    pub fn header(self) -> Option<Header> {
        self.statements().find_map(|(_, entry)| match entry {
            Entry::Header(header) => Some(header),
            _ => None,
        })
    }

    /// The value of a constant of up to 8 bytes.
    pub fn value(self, constant: Constant) -> u64 {
        little_endian(self.bytes(constant.contents))
    }

    /// How many bytes a constant fills.
    pub fn constant_size(self, constant: Operand) -> u64 {
        let element_size = |element: Operand| match element {
            Operand::Bytes(constant) => self.bytes(constant.contents).len() as u64,
            _ => element.constant_type().map_or(0, |it| it.bytes() as u64),
        };
        let Operand::Constants(list) = constant else {
            return element_size(constant);
        };
        let elements = self.operand_list(list.contents);
        elements.fold(0, |size, element| match self.operand(element) {
            Operand::Align(alignment) => size.next_multiple_of(alignment.bytes()),
            element => size + element_size(element),
        })
    }
}

/// The number in up to 8 bytes.
pub fn little_endian(bytes: &[u8]) -> u64 {
    let bytes = bytes.iter().take(8).rev();
    bytes.fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Whether `byte` can follow the first letter of a name.
#[inline]
pub fn continues_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

/// Whether `text` is a sigil and an identifier.
pub fn is_name(text: &[u8]) -> bool {
    match text {
        [
            b'&' | b'%' | b'@',
            b'a'..=b'z' | b'A'..=b'Z' | b'_',
            rest @ ..,
        ] => rest.iter().copied().all(continues_name),
        _ => false,
    }
}
