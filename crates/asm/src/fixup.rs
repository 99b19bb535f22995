//! Fields that waited for layout. Each becomes bytes, or a relocation for the linker.

use wavesmith_base::Diagnostic;
use wavesmith_obj::elf::{Binding, RelocationKind, SectionId, SectionKind, SymbolKind};

use crate::assembler::Assembler;
use crate::emit::fits;
use crate::expr::{ExprId, Home, Knowledge, Term, Value};
use crate::input::Site;
use crate::sections::Position;
use crate::symbols::{Definition, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Data {
        size: u8,
    },
    Literal {
        size: u8,
        pc_relative: bool,
    },
    /// The 16 bits of a branch that count dwords from its end.
    Branch,
    /// A relocation that `.reloc` asked for, and the expression for its offset.
    Explicit(RelocationKind, ExprId),
}

impl Field {
    pub fn is_pc_relative(self) -> bool {
        matches!(
            self,
            Field::Branch
                | Field::Literal {
                    pc_relative: true,
                    ..
                }
        )
    }

    fn size(self) -> u8 {
        match self {
            Field::Data { size } | Field::Literal { size, .. } => size,
            Field::Branch => 2,
            Field::Explicit(..) => 0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fixup {
    pub position: Position,
    pub field: Field,
    pub expression: ExprId,
    pub site: Site,
}

/// A relocation whose symbol has no place in the object yet.
pub(crate) struct PendingRelocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: Option<SymbolId>,
    pub addend: i64,
    /// Whether it must name its symbol even if that is local.
    pub keeps_symbol: bool,
}

type Resolved<T> = Result<T, Diagnostic>;

impl Assembler<'_> {
    /// Fills in the fields that can be, and gives each section's relocations for the others.
    pub fn resolve_fixups(&mut self) -> Vec<Vec<PendingRelocation>> {
        let mut relocations: Vec<_> = self.sections.list.iter().map(|_| Vec::new()).collect();
        let mut fixups = std::mem::take(&mut self.fixups);
        if self.sections.parts.len() > self.sections.list.len() {
            fixups.sort_by_key(|fixup| self.sections.stretch_of(fixup.position));
        }
        fixups.sort_by_key(|fixup| matches!(fixup.field, Field::Explicit(..)));
        for fixup in &fixups {
            let section = self.section_to_relocate(fixup);
            match self.resolve(fixup) {
                Ok(relocation) => relocations[section.index()].extend(relocation),
                Err(diagnostic) => self.report_at(fixup.site, diagnostic),
            }
        }
        relocations
    }

    /// A `.reloc` whose offset is a label belongs to that label's section.
    fn section_to_relocate(&mut self, fixup: &Fixup) -> SectionId {
        match fixup.field {
            Field::Explicit(_, offset) if let Home::Section(section) = self.home_of(offset) => {
                section
            }
            _ => self.sections.section_of(fixup.position),
        }
    }

    fn resolve(&mut self, fixup: &Fixup) -> Resolved<Option<PendingRelocation>> {
        let section = self.sections.section_of(fixup.position);
        if self.sections.list[section.index()].attributes.kind == SectionKind::NOBITS {
            let message = "a section that only sets space aside cannot hold this value";
            return Err(Diagnostic::error("section", message));
        }
        let Some(value) = self.evaluate(fixup.expression, Knowledge::Layout) else {
            let message = "this is neither a number nor an address with a constant added";
            let diagnostic = Diagnostic::error("relocation", message);
            return Err(self.explain_no_value(fixup.expression, diagnostic));
        };
        let number = match fixup.field {
            Field::Explicit(..) => None,
            field if field.is_pc_relative() => self.distance_to(value, fixup.position),
            _ => value.number(),
        };
        let relocation = number.is_none().then(|| self.relocation(fixup, value));
        let relocation = relocation.transpose()?;
        self.write_field(fixup, number.unwrap_or(0))?;
        Ok(relocation)
    }

    /// How far `value` lies past `position`, if no linker can change that.
    pub fn distance_to(&self, value: Value, position: Position) -> Option<i64> {
        let (Some(term), None, None) = (value.added, value.subtracted, value.specifier) else {
            return None;
        };
        let Definition::Label(label) = self.symbols[term.symbol].definition else {
            return None;
        };
        let named = &self.symbols[term.alias.unwrap_or(term.symbol)];
        let is_local = matches!(named.binding, None | Some(Binding::Local));
        let distance = self.sections.distance(position, label)?;
        (is_local && named.kind != SymbolKind::GNU_IFUNC)
            .then(|| distance.wrapping_add(value.constant))
    }

    fn write_field(&mut self, fixup: &Fixup, mut value: i64) -> Resolved<()> {
        let size = fixup.field.size();
        if fixup.field == Field::Branch {
            value = value.wrapping_sub(4) / 4;
            if i16::try_from(value).is_err() {
                let message = format!(
                    "the target is {value} dwords away, but a branch reaches from -32768 to 32767"
                );
                return Err(Diagnostic::error("branch-too-far", message)
                    .with_help("jump with `s_getpc_b64`, an addition and `s_setpc_b64`"));
            }
        } else if size > 0 && !fits(value, size) {
            let message = format!("this comes to {value}, which is cut to {} bits", 8 * size);
            self.report_at(fixup.site, Diagnostic::warning("truncated", message));
        }
        self.patch(fixup.position, &value.to_le_bytes()[..size.into()]);
        Ok(())
    }

    fn relocation(&mut self, fixup: &Fixup, value: Value) -> Resolved<PendingRelocation> {
        let mut addend = value.constant;
        let mut pc_relative = fixup.field.is_pc_relative();
        if let Some(term) = value.subtracted {
            addend = addend.wrapping_add(self.distance_from(term, fixup.position)?);
            pc_relative = true;
        }
        let mut symbol = value.added.map(|term| term.symbol);
        if let Some(alias) = value.added.and_then(|term| term.alias)
            && let Definition::Variable(id) = self.symbols[alias].definition
            && let Some(own) = self.evaluate(id, Knowledge::Layout)
        {
            addend = addend.wrapping_sub(own.constant);
            symbol = Some(alias);
        }
        self.check_relocatable(fixup, symbol, value)?;
        let (kind, offset) = match fixup.field {
            Field::Explicit(kind, offset) => (kind, u64::from(self.final_offset(offset)? as u32)),
            _ => (
                self.relocation_kind(fixup, symbol, value, pc_relative)?,
                self.sections.offset_of(fixup.position),
            ),
        };
        Ok(PendingRelocation {
            offset,
            kind,
            symbol,
            addend,
            keeps_symbol: matches!(fixup.field, Field::Explicit(..)),
        })
    }

    /// A relocation can only subtract its own place, so another label must be a known way from that.
    fn distance_from(&self, term: Term, position: Position) -> Resolved<i64> {
        let why = match self.symbols[term.symbol].definition {
            Definition::Label(label) => match self.sections.distance(label, position) {
                Some(distance) => return Ok(distance),
                None => "it lies in another section",
            },
            _ => "it is not defined in this file",
        };
        let message = format!(
            "{} cannot be subtracted: {why}",
            self.symbols.quoted(term.symbol)
        );
        Err(Diagnostic::error("relocation", message))
    }

    fn check_relocatable(
        &mut self,
        fixup: &Fixup,
        symbol: Option<SymbolId>,
        value: Value,
    ) -> Resolved<()> {
        let Some(id) = symbol else {
            return self.check_set_in_time(fixup, value);
        };
        let is_defined = self.is_defined(id);
        let (symbol, name) = (&self.symbols[id], self.symbols.quoted(id));
        if symbol.temporary && symbol.definition == Definition::Undefined {
            return Err(self.undefined_label(fixup, id));
        }
        let is_label = matches!(symbol.definition, Definition::Label(_));
        let is_number = is_defined && !is_label && value.added.is_some_and(|it| it.alias.is_none());
        if is_number && matches!(symbol.binding, None | Some(Binding::Local)) {
            let message = format!("{name} is a plain number, and has no address to relocate");
            return Err(Diagnostic::error("relocation", message));
        }
        Ok(())
    }

    /// LLVM takes a symbol that is not yet set for an address, and counts it from the instruction.
    fn check_set_in_time(&mut self, fixup: &Fixup, value: Value) -> Resolved<()> {
        let first = self.expressions.symbols(fixup.expression).next();
        let (Some(number), Some(first), true) =
            (value.number(), first, fixup.field.is_pc_relative())
        else {
            return Ok(());
        };
        let name = self.symbols.quoted(first);
        if fixup.field == Field::Branch {
            let message = format!("{name} is the number {number}, not a label");
            return Err(Diagnostic::error("branch-target", message)
                .with_help("to branch by a constant, set it before the branch"));
        }
        let message = format!("this operand will not be {number}, but that less its own address");
        let diagnostic = Diagnostic::warning("set-too-late", message)
            .with_note(format!(
                "{name} has no value yet at this point, so it is taken for an address"
            ))
            .with_help("set it before its first use");
        self.report_at(fixup.site, diagnostic);
        Ok(())
    }

    fn relocation_kind(
        &mut self,
        fixup: &Fixup,
        symbol: Option<SymbolId>,
        value: Value,
        pc_relative: bool,
    ) -> Resolved<RelocationKind> {
        // The runtime supplies the scratch descriptor under these names.
        let name = symbol.map(|id| self.symbols.text(id));
        if let Some(b"SCRATCH_RSRC_DWORD0" | b"SCRATCH_RSRC_DWORD1") = name {
            return Ok(RelocationKind::ABS32_LO);
        }
        if let Some(specifier) = value.specifier {
            return Ok(specifier.relocation());
        }
        Ok(match (fixup.field.size(), pc_relative) {
            (4, true) => RelocationKind::REL32,
            (4, false) => RelocationKind::ABS32,
            (8, true) => RelocationKind::REL64,
            (8, false) => RelocationKind::ABS64,
            _ => {
                let Some(id) = symbol else {
                    return Err(Diagnostic::error(
                        "relocation",
                        "no relocation is this narrow",
                    ));
                };
                if !self.is_defined(id) {
                    return Err(self.undefined_label(fixup, id));
                }
                if fixup.field != Field::Branch {
                    let message =
                        "an address does not fit here, and is relocated as a branch offset";
                    self.report_at(fixup.site, Diagnostic::warning("truncated", message));
                }
                RelocationKind::REL16
            }
        })
    }

    fn undefined_label(&self, fixup: &Fixup, id: SymbolId) -> Diagnostic {
        let message = format!("the label {} is not defined", self.symbols.quoted(id));
        let diagnostic = Diagnostic::error("undefined-label", message);
        match self.expressions.lone_symbol(fixup.expression) {
            Some((named, _)) if named == id => self.suggest_symbol(id, diagnostic),
            _ => self.explain_no_value(fixup.expression, diagnostic),
        }
    }
}
