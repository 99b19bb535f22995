//! Finding a line's statement, comment and end, 64 bytes at a time.
//!
//! This is all that happens to most bytes of a generated kernel. The scan knows nothing of strings,
//! so what it finds is a guess that the parser confirms.

/// The bytes that one step looks at.
const WINDOW: usize = 64;
/// Text with this after its last line scans fastest.
pub(crate) const PADDING: [u8; 2 * WINDOW] = [b'\n'; 2 * WINDOW];

/// The parts of a line, as offsets into its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    /// The first byte that is not blank.
    pub start: usize,
    /// After the statement's last byte that is not blank. For an empty line this is `start`.
    pub end: usize,
    /// The line comment, or else the line end.
    pub stop: usize,
    /// The start of the next line.
    pub next: usize,
    /// Whether the statement holds a `/`, which may open a comment that runs over the line end.
    pub has_slash: bool,
}

/// One bit for each byte of a window.
#[derive(Clone, Copy, Default)]
struct Classes {
    line_ends: u64,
    /// `/` and `;`.
    comment_starts: u64,
    blanks: u64,
}

/// The line whose rest begins at `position`. Block comments before its statement are passed over.
#[inline(always)]
pub(crate) fn line(text: &[u8], mut position: usize) -> Line {
    loop {
        let classes = classes_at(text, position);
        let stops = classes.line_ends | classes.comment_starts;
        if stops == 0 {
            return long_line(text, position);
        }
        let length = stops.trailing_zeros();
        let stop = position + length as usize;
        let filled = !classes.blanks & ((1 << length) - 1);
        if text.get(stop) == Some(&b'/') && text.get(stop + 1) != Some(&b'/') {
            match (filled == 0).then(|| block_comment_end(text, stop)) {
                Some(Some(end)) => position = end,
                _ => return long_line(text, position),
            }
            continue;
        }
        // Half of all lines end in the next window, so it is looked at without asking.
        let later_ends = classes_at(text, position + WINDOW).line_ends;
        let next = match u128::from(classes.line_ends) | u128::from(later_ends) << WINDOW {
            0 => line_end(text, position + 2 * WINDOW) + 1,
            ends => position + ends.trailing_zeros() as usize + 1,
        };
        let (start, end) = match filled {
            0 => (stop, stop),
            _ => (
                position + filled.trailing_zeros() as usize,
                position + WINDOW - filled.leading_zeros() as usize,
            ),
        };
        return Line {
            start,
            end,
            stop,
            next,
            has_slash: false,
        };
    }
}

/// [`line`] for a statement that is longer than a window or that holds a `/`.
#[inline(never)]
fn long_line(text: &[u8], position: usize) -> Line {
    let mut has_slash = false;
    let mut stop = position;
    loop {
        stop = find(text, stop, |classes| {
            classes.line_ends | classes.comment_starts
        });
        if text.get(stop) != Some(&b'/') || text.get(stop + 1) == Some(&b'/') {
            break;
        }
        has_slash = true;
        stop += 1;
    }
    let is_filled = |byte: &u8| !matches!(byte, b' ' | b'\t');
    let statement = &text[position..stop];
    let first = statement.iter().position(is_filled);
    let last = statement.iter().rposition(is_filled);
    Line {
        start: first.map_or(stop, |first| position + first),
        end: last.map_or(stop, |last| position + last + 1),
        stop,
        next: line_end(text, stop) + 1,
        has_slash,
    }
}

/// The first line end at or after `position`, or the end of the text.
#[inline]
pub(crate) fn line_end(text: &[u8], position: usize) -> usize {
    find(text, position, |classes| classes.line_ends)
}

/// The offset after the block comment that opens at `start`, if one does and it is closed.
#[inline]
fn block_comment_end(text: &[u8], start: usize) -> Option<usize> {
    if text.get(start + 1) != Some(&b'*') {
        return None;
    }
    let mut position = start + 3;
    while position < text.len() {
        let mut slashes = classes_at(text, position).comment_starts;
        while slashes != 0 {
            let slash = position + slashes.trailing_zeros() as usize;
            if text[slash - 1..=slash] == *b"*/" {
                return Some(slash + 1);
            }
            slashes &= slashes - 1;
        }
        position += WINDOW;
    }
    None
}

/// The first byte that `select` picks, which must pick line ends.
#[inline(always)]
fn find(text: &[u8], mut position: usize, select: impl Fn(Classes) -> u64) -> usize {
    loop {
        match select(classes_at(text, position)) {
            0 => position += WINDOW,
            found => return position + found.trailing_zeros() as usize,
        }
    }
}

/// What lies past the end of the text counts as line ends.
#[inline(always)]
fn classes_at(text: &[u8], position: usize) -> Classes {
    let rest = text.get(position..).unwrap_or_default();
    match rest.first_chunk() {
        Some(window) => classify(window),
        None => classify(&last_window(rest)),
    }
}

#[cold]
fn last_window(rest: &[u8]) -> [u8; WINDOW] {
    let mut window = [b'\n'; WINDOW];
    window[..rest.len()].copy_from_slice(rest);
    window
}

#[inline(always)]
fn classify(window: &[u8; WINDOW]) -> Classes {
    let mut classes = Classes::default();
    for (index, &chunk) in window.as_chunks::<16>().0.iter().enumerate() {
        let chunk = wide::u8x16::from_array(chunk);
        let either = |first: u8, second: u8| {
            let is = |byte| chunk.simd_eq(wide::u8x16::splat(byte));
            u64::from((is(first) | is(second)).to_bitmask()) << (16 * index)
        };
        classes.line_ends |= either(b'\n', b'\r');
        classes.comment_starts |= either(b'/', b';');
        classes.blanks |= either(b' ', b'\t');
    }
    classes
}
