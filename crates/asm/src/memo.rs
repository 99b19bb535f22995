//! The code that each line gave, so that a repeated line is copied and not parsed.
//!
//! A line is remembered if all it did was read constants and append bytes: an instruction, or a
//! call of a macro that holds only such lines and conditions. Any other effect must call
//! [`Memo::spoil`]. An entry lists the constants that it read, and holds while they keep their values.

mod repeat;

use std::ops::Range;

pub(crate) use repeat::{Candidate, Repeating};

use crate::key::Key;
use crate::names::NameId;
use crate::symbols::Symbols;

/// Past this many entries or bytes, everything is forgotten.
const MOST_ENTRIES: usize = 1 << 14;
const CAPACITY: usize = 2 << 20;
/// A line has one place in the index, so there are many places for each to keep clashes rare.
const PLACES_FOR_EACH_ENTRY: usize = 8;
/// A macro that reads or makes more than this is rare, and its lines are remembered one by one.
const MOST_READS: usize = 200;
const MOST_BYTES: usize = 4096;
/// Code of at most this many bytes lies in its entry.
const SHORT_CODE: usize = 16;

/// A line's text is some whole keys, and then its last bytes as another.
type LineKey = Key<4>;

struct Entry {
    ending: LineKey,
    short_code: [u8; SHORT_CODE],
    /// The text before `ending` starts here in `bytes`, and then comes the code if it is long.
    start: u32,
    reads_start: u32,
    /// The value of `symbol_changes` when the reads were last seen to hold.
    checked: u32,
    text_length: u16,
    code_length: u16,
    read_count: u16,
    macro_calls: u16,
}

impl Entry {
    /// Whether it is for `line`, which ends in `ending`.
    #[inline(always)]
    fn is_for(&self, line: &[u8], ending: &LineKey, bytes: &[u8]) -> bool {
        let (before, _) = line.as_chunks::<{ LineKey::SIZE }>();
        let stored = || bytes[self.start as usize..].as_chunks().0;
        (self.ending == *ending) & (usize::from(self.text_length) == line.len())
            && (before.is_empty() || before.iter().zip(stored()).all(|(one, other)| one == other))
    }

    fn long_code(&self) -> Range<usize> {
        let before = usize::from(self.text_length) / LineKey::SIZE * LineKey::SIZE;
        let start = self.start as usize + before;
        start..start + usize::from(self.code_length)
    }
}

/// A line whose effects are being watched.
#[derive(Clone)]
pub(crate) struct Recording {
    start: usize,
    hash: u32,
    stop: usize,
    is_outdated: bool,
    /// The length of the section's data when it began.
    code_start: usize,
    reads_start: usize,
    symbol_changes: u32,
    spoilings: u64,
}

pub(crate) struct Memo {
    /// For each hash, the entry that was last made with it. A stale number does no harm.
    index: Vec<u16>,
    entries: Vec<Entry>,
    bytes: Vec<u8>,
    reads: Vec<(NameId, i64)>,
    /// The constants that were read since the outermost open recording began.
    open_reads: Vec<(NameId, i64)>,
    open_count: usize,
    symbol_changes: u32,
    spoilings: u64,
    /// For runs that must see every instruction.
    pub disabled: bool,
    #[cfg(target_arch = "x86_64")]
    avx2: Option<crate::scan::Avx2>,
}

impl Memo {
    pub fn for_source_of(length: usize) -> Memo {
        const BYTES_FOR_EACH_NEW_LINE: usize = 128;
        let expected = (length / BYTES_FOR_EACH_NEW_LINE).clamp(64, MOST_ENTRIES / 2);
        let expected = expected.next_power_of_two();
        Memo {
            index: vec![0; PLACES_FOR_EACH_ENTRY * expected],
            entries: Vec::with_capacity(expected),
            bytes: Vec::with_capacity(8 * expected),
            reads: Vec::with_capacity(expected),
            open_reads: Vec::new(),
            open_count: 0,
            symbol_changes: 0,
            spoilings: 0,
            disabled: false,
            #[cfg(target_arch = "x86_64")]
            avx2: crate::scan::Avx2::detect(),
        }
    }

    #[inline(always)]
    fn place_of(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.index.len() as u64) >> 32) as usize
    }

    /// Whether the constants that entry `number` read still have their values. If so, they count as
    /// read again.
    #[inline]
    fn confirm(&mut self, number: usize, symbols: &Symbols) -> bool {
        let entry = &mut self.entries[number];
        let reads = &self.reads[entry.reads_start as usize..][..entry.read_count.into()];
        let holds = |&(name, value): &(NameId, i64)| symbols.constant(name) == Some(value);
        if !reads.iter().all(holds) {
            return false;
        }
        entry.checked = self.symbol_changes;
        if self.open_count > 0 && self.open_reads.len() <= MOST_READS {
            self.open_reads.extend_from_slice(reads);
        }
        true
    }

    #[inline]
    pub fn begin(&mut self, line: &Candidate, code_start: usize) -> Recording {
        if self.open_count == 0 {
            self.open_reads.clear();
        }
        self.open_count += 1;
        Recording {
            start: line.start,
            hash: line.hash,
            stop: line.stop,
            is_outdated: line.is_outdated,
            code_start,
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
        self.entries.clear();
        self.bytes.clear();
        self.reads.clear();
    }

    /// Closes a recording of a line in `text`, and remembers what it added to `data`.
    #[inline(never)]
    pub fn finish(&mut self, recording: &Recording, text: &[u8], data: &[u8], macro_calls: u64) {
        if recording.spoilings != self.spoilings {
            return;
        }
        self.open_count -= 1;
        let (start, stop) = (recording.start, recording.stop);
        let (line, code) = (&text[start..stop], &data[recording.code_start..]);
        let too_large = line.len() + code.len() + macro_calls as usize > MOST_BYTES;
        if self.open_reads.len() > MOST_READS || too_large {
            return self.spoil();
        }
        if self.entries.len() * PLACES_FOR_EACH_ENTRY == self.index.len()
            || self.bytes.len() + size_of_val(&self.reads[..]) > CAPACITY
        {
            return self.start_again();
        }
        let (before, ending) = line.split_at(line.len() - line.len() % LineKey::SIZE);
        let reads = &self.open_reads[recording.reads_start..];
        let mut entry = Entry {
            ending: LineKey::new(&text[start + before.len()..], ending.len()),
            short_code: short(code),
            start: self.bytes.len() as u32,
            reads_start: self.reads.len() as u32,
            checked: recording.symbol_changes,
            text_length: line.len() as u16,
            code_length: code.len() as u16,
            read_count: reads.len() as u16,
            macro_calls: macro_calls as u16,
        };
        let place = self.place_of(recording.hash);
        // A line in a loop comes back with new values each time, and keeps its space.
        if recording.is_outdated
            && let Some(old) = self.entries.get_mut(usize::from(self.index[place]))
            && (old.code_length, old.read_count) == (entry.code_length, entry.read_count)
            && old.is_for(line, &entry.ending, &self.bytes)
        {
            (entry.start, entry.reads_start) = (old.start, old.reads_start);
            self.reads[old.reads_start as usize..][..reads.len()].copy_from_slice(reads);
            if code.len() > SHORT_CODE {
                self.bytes[old.long_code()].copy_from_slice(code);
            }
            *old = entry;
            return;
        }
        if !before.is_empty() {
            self.bytes.extend_from_slice(before);
        }
        if code.len() > SHORT_CODE {
            self.bytes.extend_from_slice(code);
        }
        for &read in reads {
            self.reads.push(read);
        }
        self.index[place] = self.entries.len() as u16;
        self.entries.push(entry);
    }

    #[cold]
    fn start_again(&mut self) {
        self.forget();
        let places = (4 * self.index.len()).min(PLACES_FOR_EACH_ENTRY * MOST_ENTRIES);
        self.index.resize(places, 0);
    }
}

#[inline(always)]
fn short(code: &[u8]) -> [u8; SHORT_CODE] {
    let mut short = [0; SHORT_CODE];
    match code.len() {
        // One word or two, with no call to copy them.
        length @ (4 | 8) => {
            short[..4].copy_from_slice(&code[..4]);
            short[4..8].copy_from_slice(&code[length - 4..]);
        }
        length @ ..=SHORT_CODE => short[..length].copy_from_slice(code),
        _ => {}
    }
    short
}
