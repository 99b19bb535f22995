//! The first difference between two files.
//!
//! Their listings are compared, not their bytes. A listing holds all that a loader or a linker
//! reads but no address, so a build id, which moves everything after it, makes no difference.

use std::fmt;

use wavesmith_obj::elf::{File, FileKind, ReadError};

use super::company::Apart;
use super::listing::{Listing, Outline};
use super::names::LABEL_PREFIX;
use super::program::Program;
use super::sections::is_debug_information;

/// Where two files first differ, and what each has there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Such as `kernel gemm at +0x1a4`.
    pub place: String,
    /// What the first file has, usually as a line of source.
    pub first: String,
    /// What the second file has.
    pub second: String,
}

impl Difference {
    /// A difference at `place`.
    pub fn new(place: impl ToString, first: impl ToString, second: impl ToString) -> Difference {
        Difference {
            place: place.to_string(),
            first: first.to_string(),
            second: second.to_string(),
        }
    }

    /// The first byte in which two versions of `what` differ.
    pub fn in_bytes(what: &str, first: &[u8], second: &[u8]) -> Option<Difference> {
        let mut offsets = 0..first.len().max(second.len());
        let offset = offsets.find(|&offset| first.get(offset) != second.get(offset))?;
        let show = |data: &[u8]| {
            data.get(offset)
                .map_or("nothing".into(), |byte| format!(".byte {byte:#04x}"))
        };
        Some(Difference::new(
            format_args!("{what} at +{offset:#x}"),
            show(first),
            show(second),
        ))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\n< {}\n> {}", self.place, self.first, self.second)
    }
}

/// The debug sections that hold the producer's name.
const NAMES_PRODUCER: &[&[u8]] = &[b".debug_info", b".debug_str", b".debug_str_offsets"];

/// A file prepared for [`Comparable::first_difference`].
pub struct Comparable<'a> {
    file: &'a File<'a>,
    text: String,
    outline: Outline,
}

/// A line of a listing, with its position.
type Line<'t> = (usize, &'t str);

impl<'a> Comparable<'a> {
    /// Takes `file` apart.
    ///
    /// # Errors
    /// If the file is damaged or its GPU is unknown.
    pub fn new(file: &'a File<'a>) -> Result<Self, ReadError> {
        let alone = Apart::default();
        let program = Program::read(file, None, &alone)?;
        let mut listing = Listing::new(&program, false);
        listing.outline = Some(Outline::default());
        listing.print_target();
        listing.print_program();
        let (text, outline) = (listing.text, listing.outline.unwrap_or_default());
        Ok(Comparable {
            file,
            text,
            outline,
        })
    }

    /// The first difference from `other`, leaving aside the producer's name and the build id.
    pub fn first_difference(&self, other: &Comparable<'_>) -> Option<Difference> {
        if self.file.kind() != other.file.kind() {
            return Some(Difference::new(
                "the kind of file",
                self.kind(),
                other.kind(),
            ));
        }
        // One more instruction renames every label after it, so those count last.
        let is_content = |(_, line): &Line<'_>| !line.starts_with(LABEL_PREFIX);
        let alike = |first: &str, second: &str| without_labels(first).eq(without_labels(second));
        self.compare_lines(other, is_content, alike)
            .or_else(|| self.compare_lines(other, |_| true, |first, second| first == second))
            .or_else(|| self.compare_debug_information(other))
    }

    fn kind(&self) -> &'static str {
        match self.file.kind() {
            FileKind::Object => "an object",
            FileKind::CodeObject => "a code object",
        }
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let start = self.text.as_ptr().addr();
        let lines = self
            .text
            .lines()
            .map(move |line| (line.as_ptr().addr() - start, line));
        lines.filter(|(_, line)| !line.is_empty() && !line.trim_start().starts_with("//"))
    }

    fn compare_lines(
        &self,
        other: &Comparable<'_>,
        counts: impl Fn(&Line<'_>) -> bool,
        agree: impl Fn(&str, &str) -> bool,
    ) -> Option<Difference> {
        let (mut ours, mut theirs) = (self.lines().filter(&counts), other.lines().filter(&counts));
        loop {
            let (first, second) = (ours.next(), theirs.next());
            let place = match (first, second) {
                (None, None) => return None,
                (Some((_, first)), Some((_, second)))
                    if first == second || agree(first, second) =>
                {
                    continue;
                }
                // Where one kernel is longer, the other listing is already past its end.
                (first, Some((position, _)))
                    if first.is_none_or(|(first, _)| {
                        self.offset(first).is_none() && other.offset(position).is_some()
                    }) =>
                {
                    other.place(position)
                }
                (first, _) => self.place(first.map_or(0, |(position, _)| position)),
            };
            let [first, second] =
                [first, second].map(|line| line.map_or("nothing", |(_, line)| line.trim()));
            return Some(Difference::new(place, first, second));
        }
    }

    /// The offset in its section of the line at `position`, if that is code or data.
    fn offset(&self, position: usize) -> Option<u64> {
        let offsets = &self.outline.offsets;
        let index = offsets
            .binary_search_by_key(&position, |&(position, _)| position)
            .ok()?;
        Some(offsets[index].1)
    }

    fn place(&self, position: usize) -> String {
        let mut before = self.outline.headings.iter().rev();
        let Some(heading) = before.find(|heading| heading.position <= position) else {
            return String::new();
        };
        match (
            self.offset(position),
            self.kernel_in_metadata(heading.position, position),
        ) {
            (Some(offset), _) => format!(
                "{} at +{:#x}",
                heading.title,
                offset.saturating_sub(heading.start)
            ),
            (_, Some(kernel)) => format!("{} of kernel {kernel}", heading.title),
            _ => heading.title.clone(),
        }
    }

    /// The name of the kernel whose metadata has the line at `position`, in the block at `start`.
    fn kernel_in_metadata(&self, start: usize, position: usize) -> Option<&str> {
        let block = self.text[start..].strip_prefix(".amdgpu_metadata")?;
        let line_start = position.checked_sub(self.text.len() - block.len())?;
        block[line_start..].strip_prefix(' ')?;
        let item = block[..line_start + "  - ".len()].rfind("\n  - ")?;
        let mut keys = block[item + 1..]
            .lines()
            .take_while(|line| line.starts_with(' '));
        keys.find_map(|line| line.get("  - ".len()..)?.strip_prefix(".name: "))
    }

    fn compare_debug_information(&self, other: &Comparable<'_>) -> Option<Difference> {
        let sections = self.file.sections().iter().chain(other.file.sections());
        sections
            .filter(|section| is_debug_information(section))
            .find_map(|section| {
                let [first, second] = [self.file, other.file]
                    .map(|file| file.section_named(section.name).map(|found| found.data));
                let place = format!("section {}", section.name.escape_ascii());
                let (Some(first), Some(second)) = (first, second) else {
                    let [first, second] =
                        [first, second].map(|data| data.map_or("nothing", |_| "debug information"));
                    return Some(Difference::new(place, first, second));
                };
                // In a code object it also holds addresses, which a build id moves.
                let is_comparable = !NAMES_PRODUCER.contains(&section.name)
                    && self.addresses().eq(other.addresses());
                Difference::in_bytes(&place, first, second).filter(|_| is_comparable)
            })
    }

    fn addresses(&self) -> impl Iterator<Item = u64> {
        self.file
            .sections()
            .iter()
            .map(|section| section.address)
            .filter(|&address| address != 0)
    }
}

/// The pieces of a line between the labels that the disassembler made up.
fn without_labels(line: &str) -> impl Iterator<Item = &str> {
    let is_number = |character: char| character.is_ascii_hexdigit() || character == '_';
    let pieces = line.split(LABEL_PREFIX).enumerate();
    pieces.map(move |(index, piece)| {
        if index == 0 {
            piece
        } else {
            piece.trim_start_matches(is_number)
        }
    })
}
