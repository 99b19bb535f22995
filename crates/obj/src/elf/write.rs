//! Writes an [`Object`] in clang's layout.
//!
//! The header table lists `.strtab`, then each section with its group before it and its relocations
//! after it, then `.llvm_addrsig` and `.symtab`. The file holds the contents in another order:
//! sections, groups, symbols, relocations, `.llvm_addrsig`, strings.

use std::borrow::Cow;
use std::collections::BTreeMap;

use object::elf;

use super::header::Identity;
use super::records::{self, FileHeader, SectionHeader};
use super::strings::string_table;
use super::{
    Binding, Group, Object, Place, Relocation, Section, SectionFlags, SectionId, SectionKind,
    Symbol, SymbolId, SymbolKind,
};

const STRTAB_INDEX: u32 = 1;

pub(super) fn write(object: &Object) -> Vec<u8> {
    let mut table = HeaderTable::new(object);
    let relocations = final_relocations(object);
    let symbols = OrderedSymbols::new(object, &relocations, &table);
    let large_indexes = table.headers.len() as u32 > records::FIRST_LARGE_INDEX
        && symbols
            .in_order
            .iter()
            .any(|symbol| records::large_section_index(symbol) != 0);
    let shndx_index = large_indexes.then(|| {
        let header = SectionHeader::table(SectionKind::SYMTAB_SHNDX, SectionFlags::NONE, 4, 0);
        table.add(
            Cow::Borrowed(b".symtab_shndx"),
            SectionHeader {
                link: table.symtab_index,
                ..header
            },
        )
    });

    let section_names = table.names.iter().map(|name| &**name);
    let names: Vec<&[u8]> = section_names
        .chain(symbols.in_order.iter().map(|symbol| symbol.name))
        .collect();
    let (strings, name_offsets) = string_table(&names);
    let (section_name_offsets, symbol_name_offsets) = name_offsets.split_at(table.headers.len());
    for (header, &offset) in table.headers.iter_mut().zip(section_name_offsets) {
        header.name_offset = offset;
    }

    let mut file = Output::new(object, table, strings.len());
    file.write_sections(object);
    file.write_groups(&symbols);
    file.write_symbols(&symbols, symbol_name_offsets, shndx_index);
    file.write_relocations(&relocations, &symbols);
    file.write_address_significance(object, &symbols);
    file.write_section(STRTAB_INDEX, |out| out.extend_from_slice(&strings));
    file.finish(Identity {
        flags: object.flags,
        ..Identity::of(&object.target)
    })
}

/// Each section's relocations, with local symbols replaced by their sections where that is safe.
fn final_relocations(object: &Object) -> Vec<Vec<Relocation>> {
    let mut section_symbols = vec![None; object.sections.len()];
    for (id, symbol) in (0..).map(SymbolId).zip(&object.symbols) {
        if let (SymbolKind::SECTION, Some(section)) = (symbol.kind, symbol.section()) {
            section_symbols[section.index()] = Some(id);
        }
    }
    let through_section = |relocation: &Relocation| {
        let symbol = &object.symbols[relocation.symbol?.index()];
        let section = symbol.section()?;
        let flags = object.sections[section.index()].flags;
        // A linker finds the piece of a mergeable section by the offset, which an addend would move.
        let needs_symbol = symbol.binding != Binding::Local
            || matches!(symbol.kind, SymbolKind::TLS | SymbolKind::GNU_IFUNC)
            || flags.contains(SectionFlags::TLS)
            || flags.contains(SectionFlags::MERGE) && relocation.addend != 0;
        let section_symbol = section_symbols[section.index()].filter(|_| !needs_symbol)?;
        Some(Relocation {
            symbol: Some(section_symbol),
            addend: relocation.addend.wrapping_add_unsigned(symbol.value),
            ..*relocation
        })
    };
    let of_section = |section: &Section| {
        let free_count = section
            .relocations
            .len()
            .saturating_sub(section.fixed_relocations);
        let (free, fixed) = section.relocations.split_at(free_count);
        free.iter()
            .map(|relocation| through_section(relocation).unwrap_or(*relocation))
            .chain(fixed.iter().copied())
            .collect()
    };
    object.sections.iter().map(of_section).collect()
}

/// The section headers, numbered but not yet given offsets and sizes.
#[derive(Default)]
struct HeaderTable<'a> {
    headers: Vec<SectionHeader>,
    names: Vec<Cow<'a, [u8]>>,
    /// The header of each of the object's sections. That of its relocations is the next one.
    section_indexes: Vec<u32>,
    /// The header of each group, by signature.
    group_indexes: BTreeMap<SymbolId, u32>,
    /// Each group and its members, by header.
    groups: BTreeMap<u32, (Group, Vec<u32>)>,
    addrsig_index: u32,
    symtab_index: u32,
}

impl<'a> HeaderTable<'a> {
    fn new(object: &Object<'a>) -> Self {
        let mut table = HeaderTable::default();
        table.add(
            Cow::Borrowed(b""),
            SectionHeader::new(SectionKind::NULL, SectionFlags::NONE, 0),
        );
        table.add(
            Cow::Borrowed(b".strtab"),
            SectionHeader::new(SectionKind::STRTAB, SectionFlags::NONE, 1),
        );
        for section in &object.sections {
            table.add_with_companions(section);
        }
        if object.address_significant.is_some() {
            let header = SectionHeader::new(SectionKind::LLVM_ADDRSIG, SectionFlags::EXCLUDE, 1);
            table.addrsig_index = table.add(Cow::Borrowed(b".llvm_addrsig"), header);
        }
        let symtab = SectionHeader::table(
            SectionKind::SYMTAB,
            SectionFlags::NONE,
            records::SYMBOL_SIZE,
            0,
        );
        table.symtab_index = table.add(
            Cow::Borrowed(b".symtab"),
            SectionHeader {
                link: STRTAB_INDEX,
                ..symtab
            },
        );

        for header in &mut table.headers {
            if matches!(
                header.kind,
                SectionKind::RELA | SectionKind::GROUP | SectionKind::LLVM_ADDRSIG
            ) {
                header.link = table.symtab_index;
            }
        }
        for (section, &index) in object.sections.iter().zip(&table.section_indexes) {
            if let Some(linked) = section.linked_to {
                table.headers[index as usize].link = table.section_indexes[linked.index()];
            }
        }
        table
    }

    fn add(&mut self, name: Cow<'a, [u8]>, header: SectionHeader) -> u32 {
        self.headers.push(header);
        self.names.push(name);
        self.headers.len() as u32 - 1
    }

    fn add_with_companions(&mut self, section: &Section<'a>) {
        let group_index = section.group.map(|group| self.group_index(group));
        let (group_flag, rela_flags) = match group_index {
            Some(_) => (SectionFlags::GROUP, SectionFlags::GROUP),
            None => (SectionFlags::NONE, SectionFlags::INFO_LINK),
        };
        let header =
            SectionHeader::new(section.kind, section.flags | group_flag, section.alignment);
        let index = self.add(
            section.name.into(),
            SectionHeader {
                entry_size: section.entry_size,
                ..header
            },
        );
        self.section_indexes.push(index);
        if !section.relocations.is_empty() {
            let rela =
                SectionHeader::table(SectionKind::RELA, rela_flags, records::RELOCATION_SIZE, 0);
            self.add(
                [b".rela", section.name].concat().into(),
                SectionHeader {
                    info: index,
                    ..rela
                },
            );
        }
        if let Some((_, members)) = group_index.and_then(|group| self.groups.get_mut(&group)) {
            members.extend(index..self.headers.len() as u32);
        }
    }

    fn group_index(&mut self, group: Group) -> u32 {
        if let Some(&index) = self.group_indexes.get(&group.signature) {
            return index;
        }
        let index = self.add(
            Cow::Borrowed(b".group"),
            SectionHeader::table(SectionKind::GROUP, SectionFlags::NONE, 4, 0),
        );
        self.group_indexes.insert(group.signature, index);
        self.groups.insert(index, (group, Vec::new()));
        index
    }
}

/// The symbols that are written, with sections given by their index in the file.
struct OrderedSymbols<'a> {
    in_order: Vec<Symbol<'a>>,
    first_global: u32,
    /// The index in the file of each of the object's symbols, or 0.
    indexes: Vec<u32>,
}

impl<'a> OrderedSymbols<'a> {
    fn new(object: &Object<'a>, relocations: &[Vec<Relocation>], table: &HeaderTable) -> Self {
        let mut relocated = vec![false; object.symbols.len()];
        for symbol in relocations
            .iter()
            .flatten()
            .filter_map(|relocation| relocation.symbol)
        {
            relocated[symbol.index()] = true;
        }
        for symbol in object.address_significant.iter().flatten() {
            relocated[symbol.index()] |= object.symbols[symbol.index()].kind == SymbolKind::SECTION;
        }
        let mut in_order = Vec::with_capacity(object.symbols.len() + 1);
        in_order.push(Symbol::new(b"", Place::Undefined, 0));
        let mut indexes = vec![0; object.symbols.len()];
        let mut add_all = |local: bool| {
            for (id, symbol) in (0..).map(SymbolId).zip(&object.symbols) {
                let group = || table.group_indexes.get(&id).copied().map(SectionId);
                let unneeded = || symbol.temporary && !relocated[id.index()] && group().is_none();
                if (symbol.binding == Binding::Local) != local || unneeded() {
                    continue;
                }
                let place = match symbol.place {
                    Place::Section(section) => {
                        Place::Section(SectionId(table.section_indexes[section.index()]))
                    }
                    Place::Undefined if !relocated[id.index()] => {
                        group().map_or(Place::Undefined, Place::Section)
                    }
                    place => place,
                };
                indexes[id.index()] = in_order.len() as u32;
                in_order.push(Symbol { place, ..*symbol });
            }
            in_order.len() as u32
        };
        let first_global = add_all(true);
        add_all(false);
        OrderedSymbols {
            in_order,
            first_global,
            indexes,
        }
    }
}

struct Output<'a> {
    bytes: Vec<u8>,
    table: HeaderTable<'a>,
}

impl<'a> Output<'a> {
    fn new(object: &Object, table: HeaderTable<'a>, strings_size: usize) -> Self {
        let room = |section: &Section| {
            section.data.len()
                + section.alignment as usize
                + section.relocations.len() * records::RELOCATION_SIZE as usize
        };
        let capacity = object.sections.iter().map(room).sum::<usize>()
            + (table.headers.len() + 2) * records::SECTION_HEADER_SIZE as usize
            + object.symbols.len() * records::SYMBOL_SIZE as usize
            + strings_size;
        let mut bytes = Vec::with_capacity(capacity);
        bytes.resize(records::FILE_HEADER_SIZE as usize, 0);
        Output { bytes, table }
    }

    fn align(&mut self, alignment: u64) -> u64 {
        let offset = (self.bytes.len() as u64).next_multiple_of(alignment.max(1));
        self.bytes.resize(offset as usize, 0);
        offset
    }

    /// Lets `fill` append the contents of a section, and records where they went.
    fn write_section(&mut self, index: u32, fill: impl FnOnce(&mut Vec<u8>)) -> &mut SectionHeader {
        let offset = self.align(self.table.headers[index as usize].alignment);
        fill(&mut self.bytes);
        let header = &mut self.table.headers[index as usize];
        header.offset = offset;
        header.size = self.bytes.len() as u64 - offset;
        header
    }

    fn write_sections(&mut self, object: &Object) {
        for (position, section) in object.sections.iter().enumerate() {
            let index = self.table.section_indexes[position];
            if section.kind == SectionKind::NOBITS {
                self.write_section(index, |_| {}).size = section.zeroed_size;
            } else {
                self.write_section(index, |out| out.extend_from_slice(&section.data));
            }
        }
    }

    fn write_groups(&mut self, symbols: &OrderedSymbols) {
        for (index, (group, members)) in std::mem::take(&mut self.table.groups) {
            let flags = if group.comdat { elf::GRP_COMDAT } else { 0 };
            let words = std::iter::once(flags).chain(members);
            let header =
                self.write_section(index, |out| out.extend(words.flat_map(u32::to_le_bytes)));
            header.info = symbols.indexes[group.signature.index()];
        }
    }

    fn write_symbols(
        &mut self,
        symbols: &OrderedSymbols,
        name_offsets: &[u32],
        shndx_index: Option<u32>,
    ) {
        let header = self.write_section(self.table.symtab_index, |out| {
            for (symbol, &name_offset) in symbols.in_order.iter().zip(name_offsets) {
                out.extend_from_slice(&records::encode_symbol(symbol, name_offset));
            }
        });
        header.info = symbols.first_global;
        if let Some(index) = shndx_index {
            let words = symbols.in_order.iter().map(records::large_section_index);
            self.write_section(index, |out| out.extend(words.flat_map(u32::to_le_bytes)));
        }
    }

    fn write_relocations(&mut self, relocations: &[Vec<Relocation>], symbols: &OrderedSymbols) {
        for (position, list) in relocations
            .iter()
            .enumerate()
            .filter(|(_, list)| !list.is_empty())
        {
            self.write_section(self.table.section_indexes[position] + 1, |out| {
                for relocation in list {
                    let symbol = relocation
                        .symbol
                        .map(|symbol| SymbolId(symbols.indexes[symbol.index()]));
                    out.extend_from_slice(&records::encode_relocation(&Relocation {
                        symbol,
                        ..*relocation
                    }));
                }
            });
        }
    }

    fn write_address_significance(&mut self, object: &Object, symbols: &OrderedSymbols) {
        let Some(significant) = &object.address_significant else {
            return;
        };
        let indexes = significant
            .iter()
            .map(|symbol| symbols.indexes[symbol.index()]);
        self.write_section(self.table.addrsig_index, |out| {
            for mut index in indexes.filter(|&index| index != 0) {
                // ULEB128
                while index >= 0x80 {
                    out.push(index as u8 | 0x80);
                    index >>= 7;
                }
                out.push(index as u8);
            }
        });
    }

    fn finish(mut self, identity: Identity) -> Vec<u8> {
        let header = FileHeader {
            identity,
            kind: elf::ET_REL,
            entry: 0,
            segment_count: 0,
            section_headers_offset: self.align(8),
            section_count: self.table.headers.len() as u32,
            section_names_index: STRTAB_INDEX,
        };
        self.table.headers[0] = header.null_section();
        for section in &self.table.headers {
            self.bytes.extend_from_slice(&section.encode());
        }
        self.bytes[..records::FILE_HEADER_SIZE as usize].copy_from_slice(&header.encode());
        self.bytes
    }
}
