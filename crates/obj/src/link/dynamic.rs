//! What the loader reads: dynamic symbols, the GOT, dynamic relocations and `.dynamic`.

use foldhash::HashMap;
use object::elf;

use super::hash_tables::GnuHash;
use super::outputs::Table;
use super::program::{GlobalRef, Program, SymbolRef};
use super::relocate::{Formula, is_left_to_loader};
use super::scan::Needs;
use super::{HashStyle, Linked};
use crate::elf::records::{RELOCATION_SIZE, SYMBOL_SIZE};
use crate::elf::{Relocation, RelocationKind, SectionKind, SymbolId};

pub(super) const GOT_SLOT_SIZE: u64 = 8;
pub(super) const DYNAMIC_ENTRY_SIZE: u64 = 16;

#[derive(Default)]
pub(super) struct DynamicTables {
    pub needs: Needs,
    /// The dynamic symbols after the null one, each with the offset of its name.
    pub symbols: Vec<(GlobalRef, u32)>,
    /// `.dynstr`.
    pub names: Vec<u8>,
    pub gnu_hash: GnuHash,
    soname_offset: Option<u64>,
    /// How many dynamic relocations there are, and how many of them name no symbol.
    pub relocation_count: usize,
    relative_count: usize,
}

impl DynamicTables {
    pub fn new(program: &Program, needs: Needs) -> Self {
        let mut tables = DynamicTables {
            needs,
            names: vec![0],
            ..DynamicTables::default()
        };
        for (reference, global) in program
            .globals
            .iter()
            .filter(|(_, global)| global.listed && !global.is_hidden())
        {
            if global.location.is_defined() || global.is_preemptible(program.options) {
                let offset = tables.add_name(global.name);
                tables.symbols.push((reference, offset));
            }
        }
        tables.soname_offset = program
            .options
            .soname
            .as_ref()
            .map(|name| tables.add_name(name.as_bytes()).into());
        if program.options.hash_style != HashStyle::Sysv {
            tables.sort_for_gnu_hash(program);
        }
        let fields = tables
            .needs
            .loader_fields
            .iter()
            .map(|&(_, _, symbol)| symbol);
        for referent in fields
            .chain(tables.needs.got.iter().copied())
            .map(|symbol| program.referent(symbol))
        {
            if is_left_to_loader(Formula::Absolute, &referent) {
                tables.relocation_count += 1;
                tables.relative_count += usize::from(!referent.preemptible);
            }
        }
        tables
    }

    fn add_name(&mut self, name: &[u8]) -> u32 {
        if name.is_empty() {
            return 0;
        }
        let offset = self.names.len() as u32;
        self.names.extend_from_slice(name);
        self.names.push(0);
        offset
    }

    /// Undefined symbols first, then the others by bucket.
    fn sort_for_gnu_hash(&mut self, program: &Program) {
        let is_defined = |global: GlobalRef| program[global].location.is_defined();
        let shape = GnuHash::new(
            self.symbols
                .iter()
                .filter(|&&(global, _)| is_defined(global))
                .count(),
        );
        self.symbols.sort_by_cached_key(|&(global, _)| {
            is_defined(global).then(|| shape.bucket(program[global].name))
        });
        self.gnu_hash = shape;
    }
}

impl Linked<'_> {
    pub(super) fn got_slot_address(&self, symbol: SymbolRef) -> u64 {
        let slot = self
            .dynamic
            .needs
            .got
            .partition_point(|&other| other < symbol);
        self.got_address + slot as u64 * GOT_SLOT_SIZE
    }

    /// The contents of each GOT slot: a plain number, or 0 until the loader fills it in.
    pub(super) fn got_slots(&self) -> impl Iterator<Item = u64> {
        let referents = self
            .dynamic
            .needs
            .got
            .iter()
            .map(|&symbol| self.program.referent(symbol));
        referents.map(|referent| {
            if is_left_to_loader(Formula::Absolute, &referent) {
                0
            } else {
                self.address_of(&referent, 0)
            }
        })
    }

    /// Those that name no symbol first; then by symbol and by address.
    pub(super) fn dynamic_relocations(&self) -> Vec<Relocation> {
        let ids = (1..).map(SymbolId);
        let indexes: HashMap<_, _> = self
            .dynamic
            .symbols
            .iter()
            .map(|&(global, _)| SymbolRef::Global(global))
            .zip(ids)
            .collect();
        let needs = &self.dynamic.needs;
        let fields = needs.loader_fields.iter().map(|&(section, field, symbol)| {
            (self.address_in(section, field.offset), symbol, field.addend)
        });
        let slots = needs
            .got
            .iter()
            .map(|&symbol| (self.got_slot_address(symbol), symbol, 0));
        let mut relocations = Vec::with_capacity(self.dynamic.relocation_count);
        for (offset, symbol, addend) in fields.chain(slots) {
            let referent = self.program.referent(symbol);
            if referent.preemptible {
                relocations.push(Relocation {
                    offset,
                    kind: RelocationKind::ABS64,
                    symbol: indexes.get(&symbol).copied(),
                    addend,
                });
            } else if is_left_to_loader(Formula::Absolute, &referent) {
                let addend = self.address_of(&referent, addend) as i64;
                relocations.push(Relocation {
                    offset,
                    kind: RelocationKind::RELATIVE64,
                    symbol: None,
                    addend,
                });
            }
        }
        relocations.sort_by_key(|relocation| (relocation.symbol, relocation.offset));
        relocations
    }

    /// The tags and values of `.dynamic`. Before layout only their number is right.
    pub(super) fn dynamic_entries(&self) -> Vec<(u32, u64)> {
        let options = self.program.options;
        let address = |table| self.outputs.table(table).map(|header| header.address);
        let if_any = |value: u64| (value != 0).then_some(value);
        let flag = |wanted: bool, flag: u32| if wanted { u64::from(flag) } else { 0 };
        let relocations = self.outputs.table(Table::DynamicRelocations);
        let mut entries = vec![
            (elf::DT_SONAME, self.dynamic.soname_offset),
            (
                elf::DT_FLAGS,
                if_any(
                    flag(options.symbolic, elf::DF_SYMBOLIC)
                        | flag(options.bind_now, elf::DF_BIND_NOW),
                ),
            ),
            (
                elf::DT_FLAGS_1,
                if_any(flag(options.bind_now, elf::DF_1_NOW)),
            ),
            (elf::DT_RELA, relocations.map(|header| header.address)),
            (elf::DT_RELASZ, relocations.map(|header| header.size)),
            (elf::DT_RELAENT, relocations.map(|_| RELOCATION_SIZE)),
            (
                elf::DT_RELACOUNT,
                if_any(self.dynamic.relative_count as u64),
            ),
            (elf::DT_SYMTAB, address(Table::DynamicSymbols)),
            (elf::DT_SYMENT, Some(SYMBOL_SIZE)),
            (elf::DT_STRTAB, address(Table::DynamicNames)),
            (elf::DT_STRSZ, Some(self.dynamic.names.len() as u64)),
            (elf::DT_GNU_HASH, address(Table::GnuHash)),
            (elf::DT_HASH, address(Table::SysvHash)),
        ];
        for (kind, address_tag, size_tag) in [
            (
                SectionKind::PREINIT_ARRAY,
                elf::DT_PREINIT_ARRAY,
                elf::DT_PREINIT_ARRAYSZ,
            ),
            (
                SectionKind::INIT_ARRAY,
                elf::DT_INIT_ARRAY,
                elf::DT_INIT_ARRAYSZ,
            ),
            (
                SectionKind::FINI_ARRAY,
                elf::DT_FINI_ARRAY,
                elf::DT_FINI_ARRAYSZ,
            ),
        ] {
            let array = self.outputs.of_kind(kind).map(|array| array.header);
            entries.extend([
                (address_tag, array.map(|array| array.address)),
                (size_tag, array.map(|array| array.size)),
            ]);
        }
        entries.extend([
            (elf::DT_INIT, self.address_of_name("_init")),
            (elf::DT_FINI, self.address_of_name("_fini")),
            (elf::DT_NULL, Some(0)),
        ]);
        entries
            .into_iter()
            .filter_map(|(tag, value)| Some((tag, value?)))
            .collect()
    }
}
