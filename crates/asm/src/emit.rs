//! Putting bytes, values and labels into the current section.

use std::ops::Range;

use wavesmith_base::Limit;
use wavesmith_obj::elf::{Binding, SectionFlags, SectionKind, SymbolKind};

use crate::assembler::Assembler;
use crate::expr::Expr;
use crate::fixup::{Field, Fixup};
use crate::report::{Mistake, Outcome};
use crate::sections::{Attributes, Pattern, Position, SectionKey};
use crate::symbols::{Definition, SymbolId};

/// Whether `value` can be written in `size` bytes, with a sign or without.
pub(crate) fn fits(value: i64, size: u8) -> bool {
    size >= 8 || (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value)
}

/// Appends `value` as LEB128, in no fewer than `least` bytes.
pub(crate) fn append_leb128(out: &mut Vec<u8>, value: i64, signed: bool, least: usize) {
    let mut rest = match signed {
        true => i128::from(value),
        false => i128::from(value as u64),
    };
    for length in 1.. {
        let byte = rest as u8 & 0x7f;
        rest >>= 7;
        let filler = if signed && byte & 0x40 != 0 { -1 } else { 0 };
        if rest == filler && length >= least {
            return out.push(byte);
        }
        out.push(byte | 0x80);
    }
}

impl Assembler<'_> {
    #[inline]
    pub fn here(&self) -> Position {
        self.sections.here()
    }

    /// The current section's bytes, with room for `length` more.
    #[inline(always)]
    pub fn room_for(&mut self, length: u64) -> Outcome<&mut Vec<u8>> {
        if self.dwarf.awaits_code() {
            self.place_location();
        }
        let part = &self.sections.parts[self.sections.current];
        if (part.granted.saturating_sub(part.data.len()) as u64) < length {
            self.grant(length)?;
        }
        Ok(self.sections.data())
    }

    /// Counts more room against the limit on size. Room is granted in steps, to keep this rare.
    #[cold]
    fn grant(&mut self, length: u64) -> Outcome {
        let sections = &mut self.sections;
        let part = &mut sections.parts[sections.current];
        let others = sections.granted - part.granted as u64;
        let needed = length.saturating_add(part.data.len() as u64);
        let most = self.options.limits.get(Limit::SectionSize);
        let wanted = needed.saturating_add((part.data.len() as u64 / 2).clamp(64, 1 << 20));
        let is_granted = others.saturating_add(needed) <= most
            && part
                .data
                .try_reserve(wanted as usize - part.data.len())
                .is_ok();
        if !is_granted {
            let at = self.input.statement_start;
            return Err(self.exceeded(Limit::SectionSize, at..at, "the sections grow too large"));
        }
        part.granted = wanted as usize;
        sections.granted = others + wanted;
        Ok(())
    }

    pub fn emit_bytes(&mut self, bytes: &[u8]) -> Outcome {
        self.room_for(bytes.len() as u64)?.extend_from_slice(bytes);
        Ok(())
    }

    /// Emits `pattern` `count` times.
    pub fn emit_repeated(&mut self, count: u64, pattern: Pattern) -> Outcome {
        let length = count.saturating_mul(pattern.size.into());
        if pattern.value == 0 && self.holds_no_data() {
            let part = &mut self.sections.parts[self.sections.current];
            part.reserved = part.reserved.saturating_add(length);
            return Ok(());
        }
        pattern.append_to(self.room_for(length)?, length as usize);
        Ok(())
    }

    /// Whether the current section only sets space aside, as `.bss` does.
    pub fn holds_no_data(&mut self) -> bool {
        self.sections.current_section().attributes.kind == SectionKind::NOBITS
    }

    /// Emits the expression at `range` in `size` bytes, now or through a fixup.
    pub fn emit_value(&mut self, expr: Expr, size: u8, range: Range<usize>) -> Outcome {
        if let Expr::Deferred(id) = expr {
            self.register_symbols_of(id);
        }
        let value = self.value_of(expr);
        if let Some(value) = value.filter(|&value| !fits(value, size)) {
            let message = format!("{value} does not fit in {} bits", 8 * size);
            return Err(Mistake::new(range, "out-of-range", message));
        }
        if let (Expr::Deferred(expression), None) = (expr, value) {
            let site = self.site(range.start);
            self.fixups.push(Fixup {
                position: self.here(),
                field: Field::Data { size },
                expression,
                site,
            });
        }
        self.emit_bytes(&value.unwrap_or(0).to_le_bytes()[..size.into()])
    }

    /// Overwrites bytes that were emitted earlier.
    pub fn patch(&mut self, position: Position, bytes: &[u8]) {
        if let Some(place) = self.sections.data_from(position).get_mut(..bytes.len()) {
            place.copy_from_slice(bytes);
        }
    }

    /// The bytes of the `.note` section.
    pub fn note_section(&mut self) -> &mut Vec<u8> {
        let attributes = Attributes::new(SectionKind::NOTE, SectionFlags::ALLOC);
        self.side_section(b".note", attributes, 4)
    }

    /// The bytes of a section that is added to while another stays current.
    pub fn side_section(
        &mut self,
        name: &[u8],
        attributes: Attributes,
        alignment: u64,
    ) -> &mut Vec<u8> {
        let key = SectionKey::named(self.symbols.names.intern(name));
        let id = self.section_for(key, attributes);
        let section = &mut self.sections.list[id.index()];
        section.alignment = section.alignment.max(alignment);
        let part = self.sections.part(id, 0);
        &mut self.sections.parts[part].data
    }

    /// A nameless label at the current place.
    pub fn label_here(&mut self) -> SymbolId {
        self.label_at(self.here())
    }

    pub fn label_at(&mut self, position: Position) -> SymbolId {
        let id = self.symbols.anonymous(b".");
        self.symbols.define(id, Definition::Label(position));
        id
    }

    /// Makes `id`, which is named at `range`, a label for the current place.
    pub fn define_label(&mut self, id: SymbolId, range: Range<usize>) -> Outcome {
        self.memo.spoil();
        if std::mem::take(&mut self.symbols[id].redefinable) {
            self.note_redefinition(self.symbols[id].name);
        } else if self.symbols[id].definition != Definition::Undefined {
            return Err(self.redefinition(id, range));
        }
        self.symbols.define(id, Definition::Label(self.here()));
        self.symbols[id].site = Some(self.site(range.start));
        let flags = self.sections.current_section().attributes.flags;
        if flags.contains(SectionFlags::TLS) {
            self.symbols[id].kind = SymbolKind::TLS;
        }
        Ok(())
    }

    /// Leaves it to the linker to find space for `id`, in memory or in the local data share.
    pub fn define_common(
        &mut self,
        id: SymbolId,
        size: u64,
        alignment: u64,
        lds: bool,
        range: Range<usize>,
    ) -> Outcome {
        let definition = Definition::Common {
            size,
            alignment,
            lds,
        };
        let symbol = &self.symbols[id];
        if !symbol.redefinable && ![Definition::Undefined, definition].contains(&symbol.definition)
        {
            return Err(self.redefinition(id, range));
        }
        self.note_redefinition(self.symbols[id].name);
        // Space in the local data share is listed only if something else names it.
        match lds {
            true => self.symbols.define_unlisted(id, definition),
            false => self.symbols.define(id, definition),
        }
        let site = self.site(range.start);
        let symbol = &mut self.symbols[id];
        symbol.binding.get_or_insert(Binding::Global);
        symbol.kind = SymbolKind::OBJECT;
        symbol.size = Some(Expr::Known(size as i64));
        symbol.site = Some(site);
        symbol.redefinable = false;
        Ok(())
    }

    #[cold]
    pub fn redefinition(&self, id: SymbolId, range: Range<usize>) -> Mistake {
        let message = format!("{} is already defined", self.symbols.quoted(id));
        let mut mistake = Mistake::new(range, "redefinition", message);
        if let Some(site) = self.symbols[id].site {
            let location = self.locate(site.written);
            mistake = mistake.map(|it| it.with_note_at(location, "it was defined here"));
        }
        match self.symbols[id].definition {
            Definition::Label(_) if self.macros.depth > 0 => {
                mistake.with_help(r"`\@` in a label's name makes it differ in each macro call")
            }
            _ => mistake,
        }
    }
}
