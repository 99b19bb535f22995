//! Every name that has been seen, stored once, with all that it can stand for.
//!
//! One look-up tells whether the first word of a statement is a macro, a directive or a mnemonic.

use std::borrow::Cow;

use std::ops::{Index, IndexMut, Range};

use hashbrown::HashTable;
use wavesmith_base::Cursor;
use wavesmith_isa::syntax::Mnemonic;

use crate::directive::Directive;
use crate::key::{Key, Store};
use crate::lexer;
use crate::macros::MacroId;
use crate::symbols::SymbolId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NameId(u32);

/// What a name means at the start of a statement, unless a macro has taken it.
#[derive(Clone, Copy)]
pub(crate) enum Keyword {
    Directive(Directive),
    Mnemonic(Mnemonic),
    Unknown,
}

pub(crate) struct Name {
    start: u32,
    end: u32,
    pub symbol: Option<SymbolId>,
    pub macro_id: Option<MacroId>,
    keyword: Option<Keyword>,
}

type NameKey<'t> = Key<'t, 4>;

impl Name {
    #[inline]
    fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    fn text<'b>(&self, bytes: &'b Store) -> &'b [u8] {
        &bytes.from(0)[self.range()]
    }
}

pub(crate) struct Names {
    bytes: Store,
    entries: Vec<Name>,
    table: HashTable<NameId>,
}

impl Default for Names {
    fn default() -> Names {
        const USUAL_COUNT: usize = 896;
        Names {
            bytes: Store::with_capacity(24 * USUAL_COUNT),
            entries: Vec::with_capacity(USUAL_COUNT),
            table: HashTable::with_capacity(USUAL_COUNT),
        }
    }
}

#[inline(always)]
fn next_word<'t>(cursor: &mut Cursor<'t>) -> NameKey<'t> {
    Key::new(lexer::rest(cursor), lexer::word(cursor).len())
}

impl Names {
    pub fn find(&self, text: &[u8]) -> Option<NameId> {
        self.look_up(&Key::new(text, text.len()))
    }

    pub fn intern(&mut self, text: &[u8]) -> NameId {
        self.find(text).unwrap_or_else(|| self.add(text))
    }

    /// [`find`](Names::find) for the word that is next, which is taken.
    #[inline(always)]
    pub fn find_word(&self, cursor: &mut Cursor<'_>) -> Option<NameId> {
        self.look_up(&next_word(cursor))
    }

    /// [`intern`](Names::intern) for the word that is next, which is taken.
    #[inline(always)]
    pub fn intern_word(&mut self, cursor: &mut Cursor<'_>) -> NameId {
        let key = next_word(cursor);
        self.look_up(&key).unwrap_or_else(|| self.add(key.text))
    }

    #[inline(always)]
    fn look_up(&self, key: &NameKey<'_>) -> Option<NameId> {
        let mut candidates = self.table.iter_hash(key.hash());
        loop {
            let id = *candidates.next()?;
            if key.is_at(&self.bytes, self[id].range()) {
                return Some(id);
            }
        }
    }

    #[inline(never)]
    fn add(&mut self, text: &[u8]) -> NameId {
        let id = NameId(self.entries.len() as u32);
        let start = self.bytes.len() as u32;
        self.bytes.push(&[text]);
        self.entries.push(Name {
            start,
            end: self.bytes.len() as u32,
            symbol: None,
            macro_id: None,
            keyword: None,
        });
        let hash = |id: &NameId| {
            let range = self.entries[id.0 as usize].range();
            NameKey::new(self.bytes.from(range.start), range.len()).hash()
        };
        self.table.insert_unique(hash(&id), id, hash);
        id
    }

    #[inline]
    pub fn text(&self, id: NameId) -> &[u8] {
        self[id].text(&self.bytes)
    }

    pub fn show(&self, id: NameId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.text(id))
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Every name, with its text.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &[u8])> {
        let entries = self.entries.iter();
        entries.map(|name| (name, name.text(&self.bytes)))
    }

    #[inline]
    pub fn keyword(&mut self, id: NameId) -> Keyword {
        let name = &mut self.entries[id.0 as usize];
        let text = name.text(&self.bytes);
        *name.keyword.get_or_insert_with(|| find_keyword(text))
    }
}

#[inline(never)]
fn find_keyword(text: &[u8]) -> Keyword {
    let keyword = match text.starts_with(b".") {
        true => Directive::find(text).map(Keyword::Directive),
        false => Mnemonic::find(text).map(Keyword::Mnemonic),
    };
    keyword.unwrap_or(Keyword::Unknown)
}

impl Index<NameId> for Names {
    type Output = Name;

    #[inline]
    fn index(&self, id: NameId) -> &Name {
        &self.entries[id.0 as usize]
    }
}

impl IndexMut<NameId> for Names {
    #[inline]
    fn index_mut(&mut self, id: NameId) -> &mut Name {
        &mut self.entries[id.0 as usize]
    }
}
