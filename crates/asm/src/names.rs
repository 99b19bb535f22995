//! Every name that has been seen, stored once, with all that it can stand for.
//!
//! One look-up tells whether the first word of a statement is a macro, a directive or a mnemonic.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};
use std::ops::{Index, IndexMut};

use hashbrown::HashTable;
use wavesmith_isa::syntax::Mnemonic;

use crate::directive::Directive;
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

impl Name {
    #[inline]
    fn text<'b>(&self, bytes: &'b [u8]) -> &'b [u8] {
        &bytes[self.start as usize..self.end as usize]
    }
}

pub(crate) struct Names {
    bytes: Vec<u8>,
    entries: Vec<Name>,
    table: HashTable<NameId>,
}

impl Default for Names {
    fn default() -> Names {
        const USUAL_COUNT: usize = 896;
        Names {
            bytes: Vec::with_capacity(24 * USUAL_COUNT),
            entries: Vec::with_capacity(USUAL_COUNT),
            table: HashTable::with_capacity(USUAL_COUNT),
        }
    }
}

#[inline]
pub(crate) fn hash(text: &[u8]) -> u64 {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    hasher.write(text);
    hasher.finish()
}

impl Names {
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<NameId> {
        let is_it = |&id: &NameId| self.text(id) == text;
        self.table.find(hash(text), is_it).copied()
    }

    #[inline]
    pub fn intern(&mut self, text: &[u8]) -> NameId {
        self.find(text).unwrap_or_else(|| self.add(text))
    }

    #[inline(never)]
    fn add(&mut self, text: &[u8]) -> NameId {
        let id = NameId(self.entries.len() as u32);
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(text);
        self.entries.push(Name {
            start,
            end: self.bytes.len() as u32,
            symbol: None,
            macro_id: None,
            keyword: None,
        });
        let rehash = |id: &NameId| hash(self.entries[id.0 as usize].text(&self.bytes));
        self.table.insert_unique(hash(text), id, rehash);
        id
    }

    #[inline]
    pub fn text(&self, id: NameId) -> &[u8] {
        self[id].text(&self.bytes)
    }

    pub fn show(&self, id: NameId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.text(id))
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
