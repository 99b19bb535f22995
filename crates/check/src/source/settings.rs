//! Finds the lines of a kernel's descriptor and metadata, which the address table does not list.

use std::cell::{OnceCell, RefCell};

use foldhash::HashMap;
use wavesmith_base::{Cursor, Location, SourceMap, Span};

const METADATA_START: &[u8] = b".amdgpu_metadata";
const METADATA_END: &[u8] = b".end_amdgpu_metadata";
const DESCRIPTOR_START: &[u8] = b".amdhsa_kernel";
const DESCRIPTOR_END: &[u8] = b".end_amdhsa_kernel";

/// Searches the text as it is written, so what a macro puts together is not found.
pub(crate) struct Settings<'a> {
    sources: &'a SourceMap<'static>,
    descriptors: OnceCell<HashMap<&'a [u8], Span>>,
    /// Each place of the keys that have been asked for.
    keys: RefCell<HashMap<&'static str, Vec<Span>>>,
}

impl<'a> Settings<'a> {
    pub fn new(sources: &'a SourceMap<'static>) -> Settings<'a> {
        Settings {
            sources,
            descriptors: OnceCell::new(),
            keys: RefCell::default(),
        }
    }

    fn text(&self, span: Span) -> &'a [u8] {
        &self.sources.file(span.file).text()[span.range()]
    }

    /// Where `word` stands by itself within `within`, outside comments.
    fn words(&self, within: Span, word: &'a [u8]) -> impl Iterator<Item = Span> {
        let text = self.text(within);
        let found = memchr::memmem::find_iter(text, word).filter(move |&start| {
            let line_start = memchr::memrchr(b'\n', &text[..start]).map_or(0, |end| end + 1);
            let before = &text[line_start..start];
            let neighbours = before
                .last()
                .into_iter()
                .chain(text.get(start + word.len()));
            !neighbours.copied().any(Cursor::continues_name)
                && memchr::memchr3(b'/', b';', b'#', before).is_none()
        });
        let offset = within.start as usize;
        found.map(move |start| Span::new(within.file, offset + start..offset + start + word.len()))
    }

    /// The text from each `start` to the next `end`.
    fn blocks(&self, start: &'a [u8], end: &'a [u8]) -> impl Iterator<Item = Span> {
        let files = self.sources.ids().zip(self.sources.files());
        files.flat_map(move |(id, file)| {
            let whole = Span::new(id, 0..file.text().len());
            self.words(whole, start).filter_map(move |start| {
                let end = self
                    .words(
                        Span {
                            start: start.start,
                            ..whole
                        },
                        end,
                    )
                    .next()?;
                Some(Span {
                    end: end.end,
                    ..start
                })
            })
        })
    }

    /// The line of `directive` in a kernel's descriptor, or else the descriptor's first line.
    pub fn directive(&self, kernel: &[u8], directive: &'static str) -> Option<Location> {
        let descriptors = self.descriptors.get_or_init(|| {
            let named = |block| {
                let mut cursor = Cursor::new(self.text(block), DESCRIPTOR_START.len());
                cursor.skip_blanks();
                (cursor.name(), block)
            };
            self.blocks(DESCRIPTOR_START, DESCRIPTOR_END)
                .map(named)
                .collect()
        });
        let block = *descriptors.get(kernel)?;
        let line = self.words(block, directive.as_bytes()).next();
        Some(self.sources.locate(line.unwrap_or(block)))
    }

    /// The line of a key that every kernel has, for the kernel with this place in the metadata.
    pub fn key(&self, place: usize, key: &'static str) -> Option<Location> {
        let mut keys = self.keys.borrow_mut();
        let spans = keys.entry(key).or_insert_with(|| {
            let blocks = self.blocks(METADATA_START, METADATA_END);
            let spans = blocks.flat_map(|block| self.words(block, key.as_bytes()));
            spans.collect()
        });
        Some(self.sources.locate(*spans.get(place)?))
    }
}
