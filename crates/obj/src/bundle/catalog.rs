//! What the bundles of a file hold, read from their headers alone. Entries are then read one at a
//! time, so memory follows the largest of them and not their sum.

use std::borrow::Cow;
use std::io::{self, BufReader, Read};
use std::ops::Range;

use wavesmith_base::{Diagnostic, Limit, Limits, Storage};

use super::compressed::{self, Compressed};
use super::{EntryId, damaged, has_magic, host, id, plain, text};
use crate::compression;

/// The bundles in a file: one, several laid end to end, or those of a host file.
#[derive(Clone, Debug)]
pub struct Catalog<'a> {
    pub(super) bundles: Vec<(Stored<'a>, Vec<Listed>)>,
    limits: Limits,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Stored<'a> {
    Plain(Storage<'a>),
    Compressed(Compressed<'a>),
}

/// An entry of a bundle, without its contents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// What it is for, as the bundle spells it. See [`EntryId`].
    pub id: String,
    bundle: usize,
    /// Where it lies in the plain bundle.
    pub(super) range: Range<u64>,
}

impl Listed {
    /// The parts of its id, unless that is malformed. The ids of older bundles are understood too.
    pub fn identity(&self) -> Option<EntryId> {
        EntryId::from_stored(&self.id)
    }

    /// The size of its contents. That of the host entry is usually 0.
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Of one bundle's entries, that for exactly `wanted`, or else the first that serves it.
    pub fn choose<'l>(entries: &'l [Listed], wanted: &EntryId) -> Option<&'l Listed> {
        id::choose(entries, |entry| &entry.id, wanted)
    }
}

impl<'a> Catalog<'a> {
    /// Whether `storage` starts as a bundle does, or as a host file that may have some.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn may_be_in(storage: Storage<'_>) -> Result<bool, Diagnostic> {
        Ok(has_magic(&first_bytes(storage)?) || host::is_host_file(storage)?)
    }

    /// Lists the bundles in `storage`. A file of any other kind has none.
    ///
    /// # Errors
    /// If a header is cut short or damaged.
    pub fn read(storage: Storage<'a>, limits: &Limits) -> Result<Self, Diagnostic> {
        let mut catalog = Catalog::empty(limits);
        let places = match host::is_host_file(storage)? {
            true => host::bundle_sections(storage)?,
            false => vec![storage],
        };
        for series in places {
            catalog.add_series(series)?;
        }
        Ok(catalog)
    }

    /// Lists the bundle in a text file, such as assembly, whose comments start with `comment`.
    ///
    /// # Errors
    /// If an entry has no end.
    pub fn read_text(
        storage: Storage<'a>,
        comment: &str,
        limits: &Limits,
    ) -> Result<Self, Diagnostic> {
        let mut catalog = Catalog::empty(limits);
        if first_bytes(storage)?.starts_with(compressed::MAGIC) {
            let (bundle, _) = Compressed::read(storage)?;
            let entries = text::read(&bundle.decompress(limits)?, comment)?;
            catalog.add(Stored::Compressed(bundle), entries);
        } else if storage.size() > limits.get(Limit::FileSize) {
            return Err(limits.exceeded(Limit::FileSize, "the file is too large"));
        } else {
            catalog.add(
                Stored::Plain(storage),
                text::read(&storage.load()?, comment)?,
            );
        }
        Ok(catalog)
    }

    /// The entries of each bundle, in the order of the file.
    pub fn bundles(&self) -> impl ExactSizeIterator<Item = &[Listed]> + Clone {
        self.bundles.iter().map(|(_, entries)| &entries[..])
    }

    /// The entries of all bundles.
    pub fn entries(&self) -> impl Iterator<Item = &Listed> + Clone {
        self.bundles().flatten()
    }

    /// What [`Listed::choose`] gives for the first bundle in which it finds anything.
    ///
    /// # Errors
    /// If there is no such entry. The error lists those that there are.
    pub fn find(&self, wanted: &EntryId) -> Result<&Listed, Diagnostic> {
        let found = self
            .bundles()
            .find_map(|entries| Listed::choose(entries, wanted));
        found.ok_or_else(|| id::missing(wanted, self.entries().map(|entry| &*entry.id)))
    }

    /// A reader of the entries' contents.
    pub fn reader(&self) -> EntryReader<'_, 'a> {
        EntryReader {
            catalog: self,
            open: None,
        }
    }

    fn empty(limits: &Limits) -> Self {
        Catalog {
            bundles: Vec::new(),
            limits: *limits,
        }
    }

    fn add(&mut self, stored: Stored<'a>, entries: plain::Entries) {
        let bundle = self.bundles.len();
        let listed = |(id, range)| Listed { id, bundle, range };
        self.bundles
            .push((stored, entries.into_iter().map(listed).collect()));
    }

    fn add_series(&mut self, series: Storage<'a>) -> Result<(), Diagnostic> {
        let mut rest = series;
        while starts_bundle(&first_bytes(rest)?) {
            let size = self.add_bundle(rest).map_err(|error| {
                let number = self.bundles.len() + 1;
                match series.size() - rest.size() {
                    0 => error,
                    offset => {
                        error.with_note(format!("this is bundle {number}, at offset {offset:#x}"))
                    }
                }
            })?;
            rest = after_padding(rest.after(size))?;
        }
        Ok(())
    }

    /// Adds the bundle that `storage` starts with, and gives how many bytes it takes up.
    fn add_bundle(&mut self, storage: Storage<'a>) -> Result<u64, Diagnostic> {
        if first_bytes(storage)?.starts_with(compressed::MAGIC) {
            let (bundle, size) = Compressed::read(storage)?;
            let (entries, _) = plain::read(bundle.decoder()?, bundle.plain_size)?;
            self.add(Stored::Compressed(bundle), entries);
            return Ok(size);
        }
        let (entries, size) = plain::read(BufReader::new(storage.reader()), storage.size())?;
        self.add(Stored::Plain(storage.part(0..size)), entries);
        Ok(size)
    }
}

fn first_bytes(storage: Storage<'_>) -> Result<Cow<'_, [u8]>, Diagnostic> {
    storage.part(0..plain::MAGIC.len() as u64).load()
}

/// A file that ends within a magic number is a bundle that is cut short.
fn starts_bundle(start: &[u8]) -> bool {
    let is_cut_short = |magic: &[u8]| !start.is_empty() && magic.starts_with(start);
    has_magic(start) || is_cut_short(plain::MAGIC) || is_cut_short(compressed::MAGIC)
}

fn after_padding(mut rest: Storage<'_>) -> Result<Storage<'_>, Diagnostic> {
    const STEP: u64 = 8 << 10;
    loop {
        let next = rest.part(0..STEP).load()?;
        let zeros = next.iter().take_while(|&&byte| byte == 0).count() as u64;
        rest = rest.after(zeros);
        if zeros < STEP {
            return Ok(rest);
        }
    }
}

/// Reads the contents of entries. Taken in the order of the file, no byte is decompressed twice.
pub struct EntryReader<'c, 'a> {
    catalog: &'c Catalog<'a>,
    open: Option<OpenBundle<'a>>,
}

struct OpenBundle<'a> {
    index: usize,
    decoder: Box<dyn Read + 'a>,
    position: u64,
}

impl<'a> EntryReader<'_, 'a> {
    /// The contents of `entry`, which is one of this reader's catalog.
    ///
    /// # Errors
    /// If it is damaged, or larger than the file size limit.
    pub fn read(&mut self, entry: &Listed) -> Result<Cow<'a, [u8]>, Diagnostic> {
        self.check_size(entry.size(), "the entry", entry)?;
        match self.catalog.bundles[entry.bundle].0 {
            Stored::Plain(storage) => storage.part(entry.range.clone()).load(),
            Stored::Compressed(_) if entry.size() == 0 => Ok(Cow::default()),
            Stored::Compressed(bundle) => Ok(self.decompress(&bundle, entry)?.into()),
        }
    }

    fn check_size(&self, size: u64, what: &str, entry: &Listed) -> Result<(), Diagnostic> {
        let limits = &self.catalog.limits;
        if size > limits.get(Limit::FileSize) {
            let what = format!("{what} `{}` has {size} bytes", entry.id.escape_debug());
            return Err(limits.exceeded(Limit::FileSize, &what));
        }
        Ok(())
    }

    fn decompress(
        &mut self,
        bundle: &Compressed<'a>,
        entry: &Listed,
    ) -> Result<Vec<u8>, Diagnostic> {
        // Entries before it are passed over, but not any amount of other data.
        let others = self.catalog.bundles[entry.bundle].1.iter();
        let most = self.catalog.limits.get(Limit::FileSize);
        let in_entries = others.fold(0, |sum: u64, other| {
            sum.saturating_add(other.size().min(most))
        });
        self.check_size(
            entry.range.start.saturating_sub(in_entries),
            "what lies before the entry",
            entry,
        )?;

        let is_before =
            |open: &OpenBundle| open.index == entry.bundle && open.position <= entry.range.start;
        let mut open = match self.open.take().filter(is_before) {
            Some(open) => open,
            None => OpenBundle {
                index: entry.bundle,
                decoder: bundle.decoder()?,
                position: 0,
            },
        };
        let (gap, mut bytes) = (entry.range.start - open.position, Vec::new());
        io::copy(&mut (&mut open.decoder).take(gap), &mut io::sink())
            .and_then(|_| {
                (&mut open.decoder)
                    .take(entry.size())
                    .read_to_end(&mut bytes)
            })
            .map_err(compression::damaged)?;
        if bytes.len() as u64 != entry.size() {
            let id = entry.id.escape_debug();
            return Err(damaged(format_args!(
                "it ends before the entry `{id}` does"
            )));
        }
        open.position = entry.range.end;
        self.open = Some(open);
        Ok(bytes)
    }
}
