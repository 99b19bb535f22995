//! The text that recent calls expanded to. A call in a loop has the same arguments each time, even
//! if the symbols in them have other values.

use super::MacroId;
use crate::input::Passage;

const PLACES: usize = 64;
/// A longer text takes longer to read than to make.
const MOST_BYTES: usize = 2048;

struct Expansion<'a> {
    called: MacroId,
    arguments: Vec<u8>,
    passage: Passage<'a>,
}

#[derive(Default)]
pub(super) struct RecentExpansions<'a>(Vec<Option<Expansion<'a>>>);

impl<'a> RecentExpansions<'a> {
    /// What the line with `hash` expanded to, if it calls the same macro with the same text.
    #[inline]
    pub fn find(&self, hash: u32, called: MacroId, arguments: &[u8]) -> Option<Passage<'a>> {
        let known = self.0.get(hash as usize % PLACES)?.as_ref()?;
        (known.called == called && known.arguments == arguments).then(|| known.passage.clone())
    }

    /// Keeps `passage`, and gives the one that had to make room.
    pub fn keep(
        &mut self,
        hash: u32,
        called: MacroId,
        arguments: &[u8],
        passage: &Passage<'a>,
    ) -> Option<Passage<'a>> {
        if passage.range.len().max(arguments.len()) > MOST_BYTES {
            return None;
        }
        self.0.resize_with(PLACES, || None);
        let place = &mut self.0[hash as usize % PLACES];
        let (mut text, old) = match place.take() {
            Some(old) => (old.arguments, Some(old.passage)),
            None => (Vec::new(), None),
        };
        arguments.clone_into(&mut text);
        *place = Some(Expansion {
            called,
            arguments: text,
            passage: passage.clone(),
        });
        old
    }
}
