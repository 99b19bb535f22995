//! `-r`: groups and relocations are carried over, renumbered for the one object that comes out.

use foldhash::{HashMap, HashSet};

use super::Linked;
use super::program::{Location, SectionRef, SymbolRef};
use super::symtab::Run;
use crate::elf::{Relocation, RelocationKind, SymbolId, SymbolKind};

/// The index of each symbol in the output's `.symtab`.
#[derive(Default)]
pub(super) struct SymbolIndexes {
    named: HashMap<SymbolRef, u32>,
    /// By output section.
    sections: HashMap<u32, u32>,
}

impl Linked<'_> {
    pub(super) fn index_symbols(&self) -> SymbolIndexes {
        let mut indexes = SymbolIndexes::default();
        let mut next = 1;
        for &run in self
            .symtab
            .runs
            .iter()
            .filter(|_| self.program.options.relocatable)
        {
            match run {
                Run::Locals { object, .. } => {
                    let locals = self
                        .symtab
                        .locals(&self.program, object)
                        .map(|(id, _, _)| SymbolRef::Local(object, id));
                    indexes.named.extend(locals.zip(next..));
                }
                Run::SectionStart(section) => indexes
                    .sections
                    .extend([(self.program[section].output, next)]),
                Run::Global { global, .. } => {
                    indexes.named.extend([(SymbolRef::Global(global), next)])
                }
            }
            next += run.count();
        }
        indexes
    }

    /// The index of a symbol in the output, or 0 if it is not there.
    pub(super) fn symbol_index(&self, symbol: SymbolRef) -> u32 {
        let referent = self.program.referent(symbol);
        let index = match referent.location {
            Location::Section(section, _) if referent.kind == SymbolKind::SECTION => self
                .symbol_indexes
                .sections
                .get(&self.program[section].output),
            _ => self.symbol_indexes.named.get(&symbol),
        };
        index.copied().unwrap_or(0)
    }

    /// The flags of a group, then the output sections of its members.
    pub(super) fn group_words(&self, group: SectionRef) -> Vec<u32> {
        let group = &self.program[group];
        let mut words = group
            .data
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word));
        let flags = words.next();
        let members = words
            .filter_map(|member| *self.program[group.object?].sections.get(member as usize)?);
        let mut seen = HashSet::default();
        let outputs = members
            .map(|member| self.program[member].output)
            .filter(|&output| output != 0 && seen.insert(output));
        flags.into_iter().chain(outputs).collect()
    }

    /// The relocations of a section, as the output has them.
    pub(super) fn carried_relocations(
        &self,
        section: SectionRef,
    ) -> impl Iterator<Item = Relocation> {
        self.program
            .relocations(section)
            .map(move |(relocation, symbol)| {
                let referent = self.program.referent(symbol);
                let mut carried = Relocation {
                    offset: self.address_in(section, relocation.offset),
                    symbol: Some(SymbolId(self.symbol_index(symbol))),
                    ..relocation
                };
                if referent.kind == SymbolKind::SECTION {
                    match referent.location.is_defined() {
                        true => {
                            carried.addend = self.address_of(&referent, relocation.addend) as i64
                        }
                        false => carried.kind = RelocationKind::NONE,
                    }
                }
                carried
            })
    }
}
