//! Offload bundles: one file that holds a code object for each of several GPUs.
//!
//! ```
//! use wavesmith_base::Limits;
//! use wavesmith_obj::bundle::{self, EntryId};
//!
//! let id: EntryId = "hipv4-amdgcn-amd-amdhsa--gfx942".parse()?;
//! let bytes = bundle::write(&[(id, b"code")], &bundle::Options::default())?;
//!
//! let bundles = bundle::read(&bytes, &Limits::default())?;
//! let gpu: EntryId = "hip-amdgcn-amd-amdhsa-unknown-gfx942:xnack+".parse()?;
//! assert_eq!(bundles[0].find(&gpu).unwrap().data, b"code");
//! # Ok::<(), wavesmith_base::Diagnostic>(())
//! ```

mod compressed;
mod id;
mod plain;
mod text;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use wavesmith_base::{Diagnostic, Limit, Limits};

pub use compressed::Compression;
pub use id::EntryId;

use crate::elf::File;

/// The section in which a host program or library keeps its bundles.
const FAT_BINARY_SECTION: &[u8] = b".hip_fatbin";

/// One bundle, decompressed.
#[derive(Clone, Debug)]
pub struct Bundle<'a> {
    bytes: Cow<'a, [u8]>,
    entries: Vec<(String, Range<usize>)>,
}

/// One of the files in a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// What it is for, as the bundle spells it. See [`EntryId`].
    pub id: &'a str,
    /// Its contents. Those of the host entry are usually empty.
    pub data: &'a [u8],
}

impl Bundle<'_> {
    /// The entries, in the order of the file.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_>> + Clone {
        self.entries.iter().map(|(id, range)| Entry {
            id,
            data: &self.bytes[range.clone()],
        })
    }

    /// The entry for exactly `wanted`, or else the first that [serves](EntryId::serves) it.
    pub fn find(&self, wanted: &EntryId) -> Option<Entry<'_>> {
        let identified = self
            .entries()
            .filter_map(|entry| Some((entry.identity()?, entry)));
        let serving = identified.filter(|(id, _)| id.serves(wanted));
        serving
            .min_by_key(|(id, _)| id != wanted)
            .map(|(_, entry)| entry)
    }

    /// Whether it is stored compressed.
    pub fn is_compressed(&self) -> bool {
        matches!(self.bytes, Cow::Owned(_))
    }
}

impl Entry<'_> {
    /// The parts of its id, unless that is malformed. The ids of older bundles are understood too.
    pub fn identity(&self) -> Option<EntryId> {
        EntryId::from_stored(self.id)
    }
}

/// Whether `bytes` start as a plain or a compressed bundle does.
pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(plain::MAGIC) || bytes.starts_with(compressed::MAGIC)
}

/// The bundles in a file: one, several laid end to end, or those in a host file's `.hip_fatbin`.
/// A file of any other kind has none.
///
/// # Errors
/// If a bundle is cut short or damaged, or they decompress to more than the file size limit.
pub fn read<'a>(bytes: &'a [u8], limits: &Limits) -> Result<Vec<Bundle<'a>>, Diagnostic> {
    if !File::has_magic(bytes) {
        return read_series(bytes, limits);
    }
    let file = File::parse_for_any_machine(bytes)
        .map_err(|error| Diagnostic::error("bad-object", error.to_string()))?;
    let section = file.section_named(FAT_BINARY_SECTION);
    read_series(section.map_or(&[], |section| section.data), limits)
}

/// The bundle in a text file, such as assembly, whose comments start with `comment`.
///
/// # Errors
/// If an entry has no end.
pub fn read_text<'a>(
    bytes: &'a [u8],
    comment: &str,
    limits: &Limits,
) -> Result<Bundle<'a>, Diagnostic> {
    let bytes: Cow<[u8]> = match bytes.starts_with(compressed::MAGIC) {
        true => compressed::read(bytes, limits)?.0.into(),
        false => bytes.into(),
    };
    Ok(Bundle {
        entries: text::read(&bytes, comment)?,
        bytes,
    })
}

/// Whether this is a host object with a section for each entry, as `-fgpu-rdc` makes them.
/// [`read`] does not look at those.
pub fn has_entry_sections(bytes: &[u8]) -> bool {
    let file = File::parse_for_any_machine(bytes);
    file.is_ok_and(|file| {
        file.sections()
            .iter()
            .any(|section| section.name.starts_with(plain::MAGIC))
    })
}

/// What [`Bundle::find`] gives for the first of `bundles` in which it finds anything.
///
/// # Errors
/// If there is no such entry. The error lists those that there are.
pub fn find<'a>(bundles: &'a [Bundle], wanted: &EntryId) -> Result<Entry<'a>, Diagnostic> {
    bundles
        .iter()
        .find_map(|bundle| bundle.find(wanted))
        .ok_or_else(|| {
            let ids: BTreeSet<&str> = bundles
                .iter()
                .flat_map(Bundle::entries)
                .map(|entry| entry.id)
                .collect();
            let note = match ids.is_empty() {
                true => "the file holds no bundle".into(),
                false => format!("the entries are {}", Vec::from_iter(ids).join(", ")),
            };
            Diagnostic::error("missing-entry", format!("no entry runs on `{wanted}`"))
                .with_note(note)
        })
}

fn read_series<'a>(bytes: &'a [u8], limits: &Limits) -> Result<Vec<Bundle<'a>>, Diagnostic> {
    let mut bundles = Vec::new();
    let mut rest = bytes;
    let mut decompressed = 0;
    // A file that ends within a magic number is a bundle that is cut short.
    let starts_bundle = |rest: &[u8]| {
        has_magic(rest)
            || !rest.is_empty()
                && (plain::MAGIC.starts_with(rest) || compressed::MAGIC.starts_with(rest))
    };
    while starts_bundle(rest) {
        let place = |error: Diagnostic| match bytes.len() - rest.len() {
            0 => error,
            offset => error.with_note(format!(
                "this is bundle {}, at offset {offset:#x}",
                bundles.len() + 1
            )),
        };
        let (bundle, size) = read_one(rest, limits).map_err(place)?;
        decompressed += if bundle.is_compressed() {
            bundle.bytes.len() as u64
        } else {
            0
        };
        if decompressed > limits.get(Limit::FileSize) {
            return Err(limits.exceeded(Limit::FileSize, "the bundles decompress to too much"));
        }
        bundles.push(bundle);
        let padding = rest[size..].iter().take_while(|&&byte| byte == 0).count();
        rest = &rest[size + padding..];
    }
    Ok(bundles)
}

/// The bundle that `bytes` start with, and how many of them it takes up.
fn read_one<'a>(bytes: &'a [u8], limits: &Limits) -> Result<(Bundle<'a>, usize), Diagnostic> {
    if bytes.starts_with(compressed::MAGIC) {
        let (bytes, size) = compressed::read(bytes, limits)?;
        let (entries, _) = plain::read(&bytes)?;
        return Ok((
            Bundle {
                bytes: bytes.into(),
                entries,
            },
            size,
        ));
    }
    let (entries, size) = plain::read(bytes)?;
    Ok((
        Bundle {
            bytes: bytes[..size].into(),
            entries,
        },
        size,
    ))
}

/// How to write a bundle.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Each entry starts at a multiple of this. The default is 4096, as HIP has it.
    pub alignment: u32,
    /// How to compress the bundle, if at all.
    pub compression: Option<Compression>,
    /// For a bundle of text files: what starts a comment in them.
    pub text_comment: Option<&'static str>,
    /// The file size limit bounds the padding.
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            alignment: 4096,
            compression: None,
            text_comment: None,
            limits: Limits::default(),
        }
    }
}

/// A bundle of `entries`. Uncompressed, it has the bytes that clang-offload-bundler 22 writes.
///
/// # Errors
/// If two entries are for the same target, or a GPU could run either of two.
pub fn write(entries: &[(EntryId, &[u8])], options: &Options) -> Result<Vec<u8>, Diagnostic> {
    for (position, (id, _)) in entries.iter().enumerate() {
        entries[..position]
            .iter()
            .try_for_each(|(earlier, _)| earlier.check_distinct_from(id))?;
    }
    let bytes = match options.text_comment {
        Some(comment) => text::write(entries, comment),
        None => plain::write(entries, options)?,
    };
    match options.compression {
        Some(compression) => compressed::write(&bytes, compression),
        None => Ok(bytes),
    }
}

fn damaged(problem: impl Display) -> Diagnostic {
    Diagnostic::error(
        "bad-bundle",
        format!("the bundle is cut short or damaged: {problem}"),
    )
}

/// Takes a little-endian number of `size` bytes from the front of `bytes`.
fn take_number(bytes: &mut &[u8], size: usize) -> Result<u64, Diagnostic> {
    let field = bytes
        .split_off(..size)
        .ok_or_else(|| damaged("its header is not complete"))?;
    Ok(field
        .iter()
        .rev()
        .fold(0, |number, &byte| number << 8 | u64::from(byte)))
}
