//! Handing sections and symbols to the ELF writer.

use hashbrown::HashSet;
use wavesmith_base::Diagnostic;
use wavesmith_obj::elf::{self, Binding, Place, SectionId, SymbolKind};

use crate::assembler::Assembler;
use crate::directive::merged_kind;
use crate::expr::{Expr, ExprId, Home, Knowledge};
use crate::layout::Contents;
use crate::symbols::{Definition, SymbolId};

/// A symbol with all that can fail worked out.
struct Settled {
    id: SymbolId,
    place: Place,
    value: u64,
    size: u64,
    kind: SymbolKind,
}

/// Why symbols that would otherwise be left out are needed.
struct Uses {
    relocated: HashSet<SymbolId>,
    signatures: HashSet<SymbolId>,
}

impl Assembler<'_> {
    pub fn write_object(&mut self, contents: &mut [Contents]) -> Vec<u8> {
        self.bind_weak_references();
        self.apply_versions(contents);
        let relocations = contents.iter().flat_map(|section| &section.relocations);
        let uses = Uses {
            relocated: relocations.filter_map(|it| it.symbol).collect(),
            signatures: self
                .sections
                .list
                .iter()
                .filter_map(|it| it.key.group)
                .collect(),
        };
        let settled = self.settle_symbols(&uses);
        if self.reports.has_errors() {
            return Vec::new();
        }
        let mut object = elf::Object::new(self.target);
        object.flags = crate::hsa::elf_flags(self);
        let numbers = self.add_symbols(&settled, &uses, &mut object);
        for (index, contents) in contents.iter_mut().enumerate() {
            object.add_section(self.finished_section(index, contents, &numbers));
        }
        let significant = self.symbols.address_significant.iter();
        let significant = significant.filter_map(|&id| numbers[self.stand_in(id).index()]);
        object.address_significant = self
            .symbols
            .has_address_table
            .then(|| significant.collect());
        object.write()
    }

    /// The symbol itself or, for a label that stays out of the table, that of its section.
    fn stand_in(&self, id: SymbolId) -> SymbolId {
        let section = self
            .section_of_label(id)
            .filter(|_| self.symbols[id].temporary);
        section.map_or(id, |section| self.sections.list[section.index()].symbol)
    }

    /// The symbols that the writer is to have, in order.
    fn settle_symbols(&mut self, uses: &Uses) -> Vec<Settled> {
        let is_needed = |id| uses.relocated.contains(&id) || uses.signatures.contains(&id);
        let is_listed = |&id: &SymbolId| match &self.symbols[id] {
            symbol if symbol.kind == SymbolKind::SECTION => symbol.order > 0,
            symbol => symbol.order > 0 && !symbol.temporary || is_needed(id),
        };
        let mut ids: Vec<_> = self.symbols.ids().filter(is_listed).collect();
        // They are nearly in order already, which the stable sort is quick with.
        ids.sort_by_key(|&id| self.symbols[id].order);
        let mut settled = Vec::with_capacity(ids.len());
        for id in ids {
            match self.settle(id) {
                // A symbol that is set to an undefined one is only another name for it.
                Ok(symbol)
                    if symbol.place == Place::Undefined
                        && self.symbols[id].definition != Definition::Undefined
                        && !is_needed(id) => {}
                Ok(symbol) => settled.push(symbol),
                Err(diagnostic) => self.report_about(id, diagnostic),
            }
        }
        settled
    }

    fn settle(&mut self, id: SymbolId) -> Result<Settled, Diagnostic> {
        let (mut kind, mut size) = (self.symbols[id].kind, self.symbols[id].size);
        let (place, value) = match self.symbols[id].definition {
            Definition::Undefined => (Place::Undefined, 0),
            Definition::Constant(value) => (Place::Absolute, value as u64),
            Definition::Common { alignment, lds, .. } => {
                (if lds { Place::Lds } else { Place::Common }, alignment)
            }
            Definition::Label(position) => (
                Place::Section(self.sections.section_of(position)),
                self.sections.offset_of(position),
            ),
            Definition::Variable(expression) => {
                let (place, value, base) = self.settle_variable(id, expression)?;
                if let Some(base) = base {
                    kind = merged_kind(kind, self.symbols[base].kind);
                    size = size
                        .or_else(|| self.inherited_size(id))
                        .or(self.symbols[base].size);
                }
                (place, value)
            }
        };
        let Some(size) = self.value_of(size.unwrap_or(Expr::Known(0))) else {
            let message = format!("the size of {} is no plain number", self.symbols.quoted(id));
            let diagnostic = Diagnostic::error("not-constant", message);
            return Err(match size {
                Some(Expr::Deferred(size)) => self.explain_no_value(size, diagnostic),
                _ => diagnostic,
            });
        };
        Ok(Settled {
            id,
            place,
            value,
            size: size as u64,
            kind,
        })
    }

    /// The place and value of a symbol that is set to `expression`, and the label it is based on.
    fn settle_variable(
        &mut self,
        id: SymbolId,
        expression: ExprId,
    ) -> Result<(Place, u64, Option<SymbolId>), Diagnostic> {
        let value = self.evaluate(expression, Knowledge::Layout);
        let place = match self.home_of(expression) {
            Home::Undefined => Place::Undefined,
            Home::Absolute => Place::Absolute,
            Home::Section(section) => Place::Section(section),
        };
        if let Some(value) = value.filter(|value| value.subtracted.is_none()) {
            let base = value.added.map(|term| term.symbol);
            match base.map(|base| self.symbols[base].definition) {
                None => return Ok((place, value.constant as u64, None)),
                Some(Definition::Undefined) if place == Place::Undefined => {
                    return Ok((place, 0, None));
                }
                Some(Definition::Label(position)) => {
                    let offset = self.sections.offset_of(position);
                    return Ok((place, offset.wrapping_add_signed(value.constant), base));
                }
                _ => {}
            }
        }
        let message = format!(
            "{} is set to neither a number nor an address with a constant added",
            self.symbols.quoted(id)
        );
        Err(self.explain_no_value(expression, Diagnostic::error("not-constant", message)))
    }

    /// The size of the nearest symbol that `id` is a plain alias of.
    fn inherited_size(&self, id: SymbolId) -> Option<Expr> {
        const MOST_ALIASES: usize = 100;
        let behind = |&id: &SymbolId| match self.symbols[id].definition {
            Definition::Variable(expression) => Some(self.expressions.lone_symbol(expression)?.0),
            _ => None,
        };
        let mut chain = std::iter::successors(Some(id), behind).take(MOST_ALIASES);
        chain.find_map(|id| self.symbols[id].size)
    }

    /// Adds the symbols, and gives each symbol's number in the object.
    fn add_symbols<'o>(
        &'o self,
        settled: &[Settled],
        uses: &Uses,
        object: &mut elf::Object<'o>,
    ) -> Vec<Option<elf::SymbolId>> {
        let mut numbers = vec![None; self.symbols.ids().len()];
        object.symbols.reserve(settled.len());
        for symbol in settled {
            numbers[symbol.id.index()] = Some(object.add_symbol(self.elf_symbol(symbol, uses)));
        }
        numbers
    }

    fn elf_symbol(&self, settled: &Settled, uses: &Uses) -> elf::Symbol<'_> {
        let (id, own) = (settled.id, &self.symbols[settled.id]);
        if let (SymbolKind::SECTION, Place::Section(section)) = (own.kind, settled.place) {
            return elf::Symbol::for_section(section);
        }
        let mut symbol = elf::Symbol::new(self.symbols.text(id), settled.place, settled.value);
        let only_signs = || uses.signatures.contains(&id) && !uses.relocated.contains(&id);
        symbol.binding = own.binding.unwrap_or_else(|| match settled.place {
            Place::Undefined if !only_signs() => Binding::Global,
            _ => Binding::Local,
        });
        symbol.size = settled.size;
        symbol.kind = settled.kind;
        symbol.visibility = own.visibility;
        symbol.temporary = own.temporary;
        symbol
    }

    fn finished_section(
        &self,
        index: usize,
        contents: &mut Contents,
        numbers: &[Option<elf::SymbolId>],
    ) -> elf::Section<'_> {
        let own = &self.sections.list[index];
        let (name, attributes) = (self.symbols.names.text(own.key.name), own.attributes);
        let mut section = elf::Section::new(name, attributes.kind, attributes.flags);
        section.alignment = own.alignment;
        section.entry_size = attributes.entry_size;
        section.data = std::mem::take(&mut contents.data);
        section.zeroed_size = own.size;
        section.linked_to = own.key.linked_to.and_then(|id| self.section_of_label(id));
        let signature = own.key.group.and_then(|id| numbers[id.index()]);
        section.group = signature.map(|signature| elf::Group {
            signature,
            comdat: attributes.comdat,
        });
        for relocation in &contents.relocations {
            if relocation.keeps_symbol {
                section.fixed_relocations += 1;
            }
            section.relocations.push(elf::Relocation {
                offset: relocation.offset,
                kind: relocation.kind,
                symbol: relocation.symbol.and_then(|id| numbers[id.index()]),
                addend: relocation.addend,
            });
        }
        section
    }

    pub fn section_of_label(&self, id: SymbolId) -> Option<SectionId> {
        match self.symbols[id].definition {
            Definition::Label(position) => Some(self.sections.section_of(position)),
            _ => None,
        }
    }
}
