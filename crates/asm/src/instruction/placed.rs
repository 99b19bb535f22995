//! The quick way for a line when the address table is wanted: one line at a time, with its row.

use wavesmith_base::AddressRow;

use crate::assembler::Assembler;
use crate::memo::{Candidate, Repeating, Stop};

impl Assembler<'_> {
    /// Reads the lines of `text` from `position` to `end` for as long as they are known or plain,
    /// and gives the start of the first that is neither.
    pub fn read_placed_lines(&mut self, text: &[u8], mut position: usize, end: usize) -> usize {
        let mut line = Candidate::default();
        let expanded_from = self.input.outermost_call();
        while position < end {
            let (place, old_length) = (self.here(), self.sections.data().len());
            let stop = self.memo.repeat(&mut Repeating {
                text,
                lines: position..position + 1,
                symbols: &self.symbols,
                data: self.sections.data(),
                macro_calls: &mut self.macros.calls,
                new_line: &mut line,
            });
            let next = match stop {
                Stop::At(next) if next > position => next,
                Stop::New if self.quick_line(text, &line).is_some() => line.next,
                _ => break,
            };
            let size = self.sections.data().len() - old_length;
            if size != 0 {
                let whole = &text[position..next - 1];
                let before_comment = memchr::memchr2(b'/', b';', whole).unwrap_or(whole.len());
                let statement = whole[..before_comment].trim_ascii_start();
                let start = position + before_comment - statement.len();
                let written = self.input.frame().written(start);
                let span = self.input.span(written, statement.trim_ascii_end().len());
                let mut row = AddressRow::new(0, 0, size as u32, span);
                row.expanded_from = expanded_from;
                self.address_rows.push((place, row));
            }
            position = next;
        }
        position
    }
}
