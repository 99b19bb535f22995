//! Finding the ends of lines, 64 bytes at a time.

mod finder;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use finder::{Finder, LineKey, Portable, WINDOW, Window};
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::{Avx2, Avx512};

/// Text with this after its last line scans fastest.
pub(crate) const PADDING: [u8; 2 * WINDOW] = [b'\n'; 2 * WINDOW];

/// The first line end at or after `position`, or the end of the text.
#[inline]
pub(crate) fn line_end(text: &[u8], position: usize) -> usize {
    find(text, position, |window| Portable.line_ends(window))
}

/// The same, unless a `/` that starts no line comment comes before any line comment.
#[inline]
pub(crate) fn simple_line_end(text: &[u8], position: usize) -> Option<usize> {
    let stop = find(text, position, |window| {
        Portable.line_ends(window) | Portable.either(window, b'/', b';')
    });
    match text.get(stop..) {
        Some([b';', ..] | [b'/', b'/', ..]) => Some(line_end(text, stop)),
        Some([b'/', ..]) => None,
        _ => Some(stop),
    }
}

/// The first byte that `select` picks, which must pick line ends. What lies past the end of the
/// text counts as those.
#[inline(always)]
fn find(text: &[u8], mut position: usize, select: impl Fn(&Window) -> u64) -> usize {
    loop {
        let rest = text.get(position..).unwrap_or_default();
        let found = match rest.first_chunk() {
            Some(window) => select(window),
            None => select(&last_window(rest)),
        };
        match found {
            0 => position += WINDOW,
            _ => return position + found.trailing_zeros() as usize,
        }
    }
}

#[cold]
fn last_window(rest: &[u8]) -> Window {
    let mut window = [b'\n'; WINDOW];
    window[..rest.len()].copy_from_slice(rest);
    window
}
