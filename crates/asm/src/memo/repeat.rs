//! The loop that passes comments and copies remembered lines.
//!
//! This is all that happens to most bytes of a generated kernel. It knows nothing of strings, so
//! where a statement stops is a guess that the parser confirms before the line is remembered.

use std::ops::Range;

use super::{LineKey, Memo, SHORT_CODE};
use crate::scan::{self, Finder, Portable, WINDOW};
use crate::symbols::Symbols;

/// A line that may be remembered, if its first statement turns out to be all of it.
#[derive(Default)]
pub(crate) struct Candidate {
    pub start: usize,
    /// Its comment, or else its end.
    pub stop: usize,
    /// The start of the next line.
    pub next: usize,
    pub hash: u32,
    /// Whether it has an entry whose constants have changed.
    pub(super) is_outdated: bool,
}

impl Candidate {
    #[inline(always)]
    pub fn is_at(&self, position: usize) -> bool {
        self.start == position && self.stop > position
    }
}

/// What the loop works on.
pub(crate) struct Repeating<'r> {
    pub symbols: &'r Symbols,
    pub data: &'r mut Vec<u8>,
    pub macro_calls: &'r mut u64,
    /// Receives the line at which the loop stops, unless that cannot be remembered.
    pub new_line: &'r mut Candidate,
}

impl Memo {
    /// Goes through `lines` of `text` as long as they are known, and gives where it stopped.
    #[inline(always)]
    #[cfg_attr(target_arch = "x86_64", expect(unsafe_code))]
    pub fn repeat(&mut self, text: &[u8], lines: Range<usize>, run: Repeating<'_>) -> usize {
        run.new_line.stop = 0;
        #[cfg(target_arch = "x86_64")]
        if let Some(finder) = self.avx2 {
            #[target_feature(enable = "avx2,bmi1,bmi2")]
            fn with_avx2(
                memo: &mut Memo,
                finder: scan::Avx2,
                text: &[u8],
                lines: Range<usize>,
                run: Repeating<'_>,
            ) -> usize {
                memo.repeat_with(finder, text, lines, run)
            }
            // SAFETY: there is a finder only if the processor has these features.
            return unsafe { with_avx2(self, finder, text, lines, run) };
        }
        self.repeat_portably(text, lines, run)
    }

    #[inline(never)]
    fn repeat_portably(&mut self, text: &[u8], lines: Range<usize>, run: Repeating<'_>) -> usize {
        self.repeat_with(Portable, text, lines, run)
    }

    #[inline(always)]
    fn repeat_with(
        &mut self,
        finder: impl Finder,
        text: &[u8],
        lines: Range<usize>,
        mut run: Repeating<'_>,
    ) -> usize {
        let mut position = lines.start;
        while position < lines.end {
            finder.prefetch(text, position);
            let Some(windows) = text.get(position..).and_then(<[u8]>::first_chunk) else {
                break;
            };
            // What lies before the last window of a long statement.
            let (mut before, mut hash) = (0, 0);
            let mut scanned = scan(finder, windows);
            let mut windows = windows;
            if scanned.length == WINDOW {
                let Some(found) = pass_whole_windows(finder, &text[position..]) else {
                    break;
                };
                (before, hash, windows) = found;
                scanned = scan(finder, windows);
            }
            let Scanned { length, line_end } = scanned;
            if (windows[length] == b'/') & (windows[length + 1] != b'/') {
                match block_comment_length(finder, windows).filter(|_| before == 0) {
                    Some(length) => position += length + usize::from(windows[length] == b'\n'),
                    None => break,
                }
                continue;
            }
            let next = match line_end {
                ..TWO_WINDOWS => position + before + line_end + 1,
                _ => scan::line_end(text, position + before + line_end) + 1,
            };
            if before + length > 0 {
                let ending = LineKey::new(windows, length);
                let mut line = Candidate {
                    start: position,
                    stop: position + before + length,
                    next,
                    hash: (ending.hash(hash) >> 32) as u32,
                    is_outdated: false,
                };
                if !self.repeat_line(&mut line, &ending, text, &mut run) {
                    *run.new_line = line;
                    break;
                }
            }
            position = next;
        }
        position
    }

    /// Appends the code that this line gave before, if it would give the same again.
    #[inline(always)]
    fn repeat_line(
        &mut self,
        line: &mut Candidate,
        ending: &LineKey,
        text: &[u8],
        run: &mut Repeating<'_>,
    ) -> bool {
        let number = usize::from(self.index[self.place_of(line.hash)]);
        let Some(entry) = self.entries.get(number) else {
            return false;
        };
        if !entry.is_for(&text[line.start..line.stop], ending, &self.bytes) {
            return false;
        }
        let needs_look = (entry.checked != self.symbol_changes) | (self.open_count > 0);
        if needs_look & (entry.read_count > 0) && !self.confirm(number, run.symbols) {
            line.is_outdated = true;
            return false;
        }
        let entry = &self.entries[number];
        let end = run.data.len() + usize::from(entry.code_length);
        // Growing the section is left to the ordinary way, which knows the limits.
        if run.data.capacity() < end + SHORT_CODE {
            return false;
        }
        if usize::from(entry.code_length) <= SHORT_CODE {
            // Copying too much and cutting back needs no branch on the length.
            run.data.extend_from_slice(&entry.short_code);
            run.data.truncate(end);
        } else {
            run.data.extend_from_slice(&self.bytes[entry.long_code()]);
        }
        *run.macro_calls += u64::from(entry.macro_calls);
        true
    }
}

const TWO_WINDOWS: usize = 2 * WINDOW;

type Windows = [u8; TWO_WINDOWS];

struct Scanned {
    /// The bytes before the first `/`, `;` or line end, if that lies in the first window.
    length: usize,
    /// The first line end, if there is one.
    line_end: usize,
}

#[inline(always)]
fn scan(finder: impl Finder, windows: &Windows) -> Scanned {
    let (first, second) = (&windows.as_chunks().0[0], &windows.as_chunks().0[1]);
    let line_ends = finder.line_ends(first);
    let stops = line_ends | finder.either(first, b'/', b';');
    // Half of all lines end in the second window, so it is looked at without asking.
    let line_ends = u128::from(line_ends) | u128::from(finder.line_ends(second)) << WINDOW;
    Scanned {
        length: stops.trailing_zeros() as usize,
        line_end: line_ends.trailing_zeros() as usize,
    }
}

/// How many bytes of `line` lie before the window in which it stops, their hash, and what follows.
#[inline(always)]
fn pass_whole_windows(finder: impl Finder, line: &[u8]) -> Option<(usize, u64, &Windows)> {
    let (mut before, mut hash) = (0, 0);
    loop {
        hash = LineKey::new(&line[before..], WINDOW).hash(hash);
        before += WINDOW;
        let windows = line[before..].first_chunk()?;
        if scan(finder, windows).length < WINDOW {
            return Some((before, hash, windows));
        }
    }
}

/// The length of the block comment that `windows` starts with, if it ends in the first.
#[inline(always)]
fn block_comment_length(finder: impl Finder, windows: &Windows) -> Option<usize> {
    let window = &windows.as_chunks().0[0];
    let stars = finder.either(window, b'*', b'*');
    let ends = finder.either(window, b'/', b'/') & (stars & !0b11) << 1;
    (window.starts_with(b"/*") && ends != 0).then(|| ends.trailing_zeros() as usize + 1)
}
