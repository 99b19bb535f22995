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
//!
//! [`read`] holds every entry in memory at once. A [`Catalog`] reads them one at a time.

mod catalog;
mod compressed;
mod host;
mod id;
mod plain;
mod text;

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Read;

use wavesmith_base::{Diagnostic, Limit, Limits};

pub use catalog::{Catalog, EntryReader, Listed};
pub use compressed::Compression;
pub use host::has_entry_sections;
pub use id::EntryId;

use catalog::Stored;

/// One bundle, decompressed.
#[derive(Clone, Debug)]
pub struct Bundle<'a> {
    bytes: Cow<'a, [u8]>,
    entries: Vec<Listed>,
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
        self.entries.iter().map(|Listed { id, range, .. }| Entry {
            id,
            data: &self.bytes[range.start as usize..range.end as usize],
        })
    }

    /// The entry for exactly `wanted`, or else the first that [serves](EntryId::serves) it.
    pub fn find(&self, wanted: &EntryId) -> Option<Entry<'_>> {
        id::choose(self.entries(), |entry| entry.id, wanted)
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

/// The size of the bundle that `input` starts with, for one whose end is not known. It reads no
/// further than the header.
///
/// # Errors
/// If the header is damaged, or is of the first compressed format, which does not tell.
pub fn stated_size(mut input: impl Read) -> Result<u64, Diagnostic> {
    let start = take_bytes(&mut input, compressed::MAGIC.len() as u64)?;
    match start == compressed::MAGIC {
        true => compressed::stated_size(input),
        false => Ok(plain::read(start.chain(input), u64::MAX)?.1),
    }
}

/// The bundles in a file: one, several laid end to end, or those of a host file. A file of any
/// other kind has none.
///
/// # Errors
/// If a bundle is cut short or damaged, or together they decompress to more than the file size
/// limit.
pub fn read<'a>(bytes: &'a [u8], limits: &Limits) -> Result<Vec<Bundle<'a>>, Diagnostic> {
    let mut decompressed = 0;
    let load = |(stored, entries)| {
        let bytes = match stored {
            Stored::Plain(storage) => storage.load()?,
            Stored::Compressed(bundle) => {
                decompressed = bundle.plain_size.saturating_add(decompressed);
                if decompressed > limits.get(Limit::FileSize) {
                    let what = "the bundles decompress to too much";
                    return Err(limits.exceeded(Limit::FileSize, what));
                }
                bundle.decompress(limits)?.into()
            }
        };
        Ok(Bundle { bytes, entries })
    };
    let catalog = Catalog::read(bytes.into(), limits)?;
    catalog.bundles.into_iter().map(load).collect()
}

/// What [`Bundle::find`] gives for the first of `bundles` in which it finds anything.
///
/// # Errors
/// If there is no such entry. The error lists those that there are.
pub fn find<'a>(bundles: &'a [Bundle], wanted: &EntryId) -> Result<Entry<'a>, Diagnostic> {
    let ids = bundles.iter().flat_map(Bundle::entries).map(|it| it.id);
    let found = bundles.iter().find_map(|bundle| bundle.find(wanted));
    found.ok_or_else(|| id::missing(wanted, ids))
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

/// Takes `size` bytes from the front of a header.
fn take_bytes(header: &mut impl Read, size: u64) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    header.take(size).read_to_end(&mut bytes).map_err(damaged)?;
    match bytes.len() as u64 == size {
        true => Ok(bytes),
        false => Err(damaged("its header is not complete")),
    }
}

/// Takes a little-endian number of `size` bytes from the front of a header.
fn take_number(header: &mut impl Read, size: usize) -> Result<u64, Diagnostic> {
    let bytes = take_bytes(header, size as u64)?.into_iter().rev();
    Ok(bytes.fold(0, |number, byte| number << 8 | u64::from(byte)))
}
