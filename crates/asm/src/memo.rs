//! The code that each line gave, so that a repeated line is copied and not parsed.
//!
//! A line is remembered if all it did was read constants and append bytes: an instruction, or a
//! call of a macro that holds only such lines and conditions. Any other effect must call
//! [`Memo::spoil`]. An entry lists the constants that it read, and holds while they keep their values.

use std::ops::Range;

use hashbrown::HashTable;

use crate::key::{Key, Store};
use crate::names::NameId;
use crate::symbols::Symbols;

/// Past this many bytes, everything is forgotten.
const CAPACITY: usize = 4 << 20;
/// A macro that reads or makes more than this is rare, and its lines are remembered one by one.
const MOST_READS: usize = 200;
const MOST_BYTES: usize = 4096;

struct Entry {
    hash: u32,
    /// The line's text starts here in `bytes`, and its code follows.
    start: u32,
    reads_start: u32,
    /// The value of `symbol_changes` when the reads were last seen to hold.
    checked: u32,
    text_length: u16,
    code_length: u16,
    read_count: u16,
    macro_calls: u16,
}

pub(crate) type LineKey<'t> = Key<'t, 8>;

/// What a line did before.
pub(crate) struct Recalled<'m> {
    /// Its code, and at least eight more bytes.
    code: &'m [u8],
    length: usize,
    pub macro_calls: u64,
}

impl Recalled<'_> {
    /// Appends the code if `data` has room for it.
    #[inline(always)]
    pub fn append_to(&self, data: &mut Vec<u8>) -> bool {
        const USUAL: usize = 8;
        let end = data.len() + self.length;
        if data.capacity() < end + USUAL {
            return false;
        }
        // Copying too much and cutting back needs no branch on the length.
        data.extend_from_slice(&self.code[..USUAL]);
        if self.length > USUAL {
            data.extend_from_slice(&self.code[USUAL..self.length]);
        }
        data.truncate(end);
        true
    }
}

/// A line whose effects are being watched.
#[derive(Clone)]
pub(crate) struct Recording {
    /// The line's place in its text.
    pub line: Range<usize>,
    /// The length of the section's data when it began.
    pub code_start: usize,
    hash: u32,
    reads_start: usize,
    symbol_changes: u32,
    spoilings: u64,
}

pub(crate) struct Memo {
    table: HashTable<Entry>,
    bytes: Store,
    reads: Vec<(NameId, i64)>,
    /// The constants that were read since the outermost open recording began.
    open_reads: Vec<(NameId, i64)>,
    open_count: usize,
    symbol_changes: u32,
    spoilings: u64,
    disabled: bool,
}

/// The table takes its bucket from the low bits and a tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Memo {
    pub fn for_source_of(length: usize) -> Memo {
        const BYTES_FOR_EACH_NEW_LINE: usize = 256;
        let expected = (length / BYTES_FOR_EACH_NEW_LINE).min(7000);
        Memo {
            table: HashTable::with_capacity(expected),
            bytes: Store::with_capacity(56 * expected),
            reads: Vec::with_capacity(2 * expected),
            open_reads: Vec::new(),
            open_count: 0,
            symbol_changes: 0,
            spoilings: 0,
            disabled: false,
        }
    }

    /// For runs that must see every instruction.
    pub fn disable(&mut self) {
        self.disabled = true;
    }

    #[inline(always)]
    pub fn recall(
        &mut self,
        line: &LineKey<'_>,
        hash: u32,
        symbols: &Symbols,
    ) -> Option<Recalled<'_>> {
        let entry = self
            .table
            .find_mut(spread(hash), |entry| entry.hash == hash)?;
        if !line.is_at(&self.bytes, entry.text_range()) {
            return None;
        }
        if entry.checked != self.symbol_changes || self.open_count > 0 {
            let reads = &self.reads[entry.reads_start as usize..][..entry.read_count.into()];
            let holds = |&(name, value): &(NameId, i64)| symbols.constant(name) == Some(value);
            if !reads.iter().all(holds) {
                return None;
            }
            entry.checked = self.symbol_changes;
            if self.open_count > 0 && self.open_reads.len() <= MOST_READS {
                self.open_reads.extend_from_slice(reads);
            }
        }
        Some(Recalled {
            code: self.bytes.from(entry.text_range().end),
            length: entry.code_length.into(),
            macro_calls: entry.macro_calls.into(),
        })
    }

    #[inline]
    pub fn begin(&mut self, line: Range<usize>, hash: u32, code_start: usize) -> Recording {
        if self.open_count == 0 {
            self.open_reads.clear();
        }
        self.open_count += 1;
        Recording {
            line,
            code_start,
            hash,
            reads_start: self.open_reads.len(),
            symbol_changes: self.symbol_changes,
            spoilings: self.spoilings,
        }
    }

    #[inline]
    pub fn note_read(&mut self, name: NameId, value: i64) {
        if self.open_count > 0 && self.open_reads.len() <= MOST_READS {
            self.open_reads.push((name, value));
        }
    }

    #[inline]
    pub fn note_symbol_change(&mut self) {
        self.symbol_changes = self.symbol_changes.wrapping_add(1);
    }

    /// Ends every open recording with no entry.
    #[inline]
    pub fn spoil(&mut self) {
        self.spoilings += 1;
        self.open_count = 0;
    }

    /// For a change in what lines mean.
    pub fn forget(&mut self) {
        self.spoil();
        if !self.table.is_empty() {
            self.table = HashTable::new();
            self.bytes.clear();
            self.reads.clear();
        }
    }

    #[inline]
    pub fn is_open(&self, recording: &Recording) -> bool {
        recording.spoilings == self.spoilings
    }

    /// Closes a recording that [is open](Memo::is_open), and remembers that `line` gave `code`.
    #[inline]
    pub fn finish(&mut self, recording: &Recording, line: &[u8], code: &[u8], macro_calls: u64) {
        self.open_count -= 1;
        let too_large = line.len() + code.len() + macro_calls as usize > MOST_BYTES;
        if self.open_reads.len() > MOST_READS || too_large || self.disabled {
            return self.spoil();
        }
        if self.bytes.len() + size_of_val(&self.reads[..]) > CAPACITY {
            return self.forget();
        }
        let reads = &self.open_reads[recording.reads_start..];
        let entry = Entry {
            hash: recording.hash,
            start: self.bytes.len() as u32,
            reads_start: self.reads.len() as u32,
            checked: recording.symbol_changes,
            text_length: line.len() as u16,
            code_length: code.len() as u16,
            read_count: reads.len() as u16,
            macro_calls: macro_calls as u16,
        };
        // Of two lines with one hash, the later takes the entry.
        let is_line = |old: &Entry| self.bytes.from(0)[old.text_range()] == *line;
        match self
            .table
            .find_mut(spread(entry.hash), |old| old.hash == entry.hash)
        {
            // A line in a loop comes back with new values each time, and keeps its space.
            Some(old)
                if (old.code_length, old.read_count) == (entry.code_length, entry.read_count)
                    && is_line(old) =>
            {
                self.bytes.overwrite(old.text_range().end, code);
                self.reads[old.reads_start as usize..][..reads.len()].copy_from_slice(reads);
                (old.checked, old.macro_calls) = (entry.checked, entry.macro_calls);
                return;
            }
            Some(old) => *old = entry,
            None => {
                let hash = spread(entry.hash);
                self.table
                    .insert_unique(hash, entry, |entry| spread(entry.hash));
            }
        }
        self.bytes.push(&[line, code]);
        self.reads.extend_from_slice(reads);
    }
}

impl Entry {
    #[inline]
    fn text_range(&self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.text_length)
    }
}
