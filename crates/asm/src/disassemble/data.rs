//! Bytes as data directives.

use std::fmt::Write;

use wavesmith_obj::elf::SectionKind;

use super::listing::Listing;
use super::program::Part;
use super::references::Reference;

/// The bytes on one line.
const ROW: usize = 16;

impl Listing<'_, '_> {
    /// Prints the bytes from `start` to `end`, between which there is no label.
    #[inline]
    pub(super) fn print_data(&mut self, part: &Part<'_>, start: u64, end: u64) {
        if start >= end {
            return;
        }
        if part.section.kind == SectionKind::NOBITS {
            self.locate(start);
            return self.indented(format_args!(".zero {}", end - start));
        }
        let mut printed = start;
        for (field, reference) in part.references_in(start, end) {
            self.print_range(part, printed, *field);
            printed = printed.max(*field);
            self.locate(printed);
            match reference.expression(None) {
                Some((expression, size)) if *field == printed && field + size <= end => {
                    let directive = if size == 8 { ".quad" } else { ".long" };
                    self.indented(format_args!("{directive} {expression}"));
                    printed += size;
                }
                _ => self.print_relocation(reference, printed - field),
            }
        }
        self.print_range(part, printed, end);
    }

    /// The field is `behind` bytes before the current place.
    fn print_relocation(&mut self, reference: &Reference, behind: u64) {
        if let Reference::Relocated { kind, symbol, .. } = reference {
            let place = super::references::plus(-(behind as i64));
            let symbol = if symbol.is_empty() { "0" } else { symbol };
            let addend = reference.addend(None);
            self.indented(format_args!(".reloc .{place}, {kind}, {symbol}{addend}"));
        }
    }

    fn print_range(&mut self, part: &Part<'_>, start: u64, end: u64) {
        let bytes = part.section.data.get(start as usize..end as usize);
        self.print_bytes(bytes.unwrap_or_default(), start);
    }

    /// Prints `bytes`, which are at `offset` in their section.
    pub(super) fn print_bytes(&mut self, mut bytes: &[u8], mut offset: u64) {
        while !bytes.is_empty() {
            self.locate(offset);
            let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
            let misalignment = (offset.wrapping_neg() % 4) as usize;
            let taken = if zeros >= ROW {
                self.indented(format_args!(".zero {}", zeros / 4 * 4));
                zeros / 4 * 4
            } else if let Some(text) = leading_string(bytes) {
                self.indented(format_args!(
                    ".asciz \"{}\"",
                    text.escape_default().to_string().replace("\\'", "'")
                ));
                text.len() + 1
            } else if misalignment != 0 || bytes.len() < 4 {
                let count = if misalignment == 0 {
                    bytes.len()
                } else {
                    misalignment.min(bytes.len())
                };
                self.print_row(".byte", bytes[..count].iter().map(|&byte| byte.into()), 2);
                count
            } else {
                let (words, _) = bytes[..bytes.len().min(ROW)].as_chunks();
                self.print_row(
                    ".long",
                    words.iter().map(|&word| u32::from_le_bytes(word)),
                    8,
                );
                words.len() * 4
            };
            (bytes, offset) = (&bytes[taken..], offset + taken as u64);
        }
    }

    fn print_row(&mut self, directive: &str, values: impl Iterator<Item = u32>, digits: usize) {
        _ = write!(self.text, "  {directive}");
        for (index, value) in values.enumerate() {
            let separator = if index == 0 { "" } else { "," };
            _ = write!(self.text, "{separator} 0x{value:0digits$x}");
        }
        self.text.push('\n');
    }
}

/// The text that `bytes` begin with, if it ends with a zero and is too long to be chance.
fn leading_string(bytes: &[u8]) -> Option<&str> {
    const LENGTHS: std::ops::Range<usize> = 6..1024;
    let is_text = |byte: &&u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    let length = bytes.iter().take(LENGTHS.end).take_while(is_text).count();
    let is_string = LENGTHS.contains(&length) && bytes.get(length) == Some(&0);
    str::from_utf8(&bytes[..length]).ok().filter(|_| is_string)
}
