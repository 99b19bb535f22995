//! Checks every relocation, and finds those that need a GOT slot or the loader.

use std::collections::BTreeMap;

use wavesmith_base::Diagnostic;

use super::Report;
use super::program::{Location, Program, Referent, Role, SectionRef, SymbolRef};
use super::relocate::{Field, Formula, is_left_to_loader, meaning};
use crate::elf::{Binding, Relocation, RelocationKind, SectionFlags, SymbolKind, Visibility};

/// How many uses of an undefined symbol its error lists.
const LISTED_USES: usize = 3;

/// A relocation, with the section that it is in and the symbol that it names.
pub(super) type Site = (SectionRef, Relocation, SymbolRef);

#[derive(Default)]
pub(super) struct Needs {
    /// The symbols that have a GOT slot, sorted.
    pub got: Vec<SymbolRef>,
    /// The fields that the loader fills in.
    pub loader_fields: Vec<Site>,
    /// The branches, whose reach can be checked only after layout.
    pub branches: Vec<Site>,
}

pub(super) fn scan(program: &Program, report: &mut Report) -> Needs {
    let mut scanner = Scanner {
        program,
        needs: Needs::default(),
        undefined: BTreeMap::new(),
    };
    for section in program
        .section_refs()
        .filter(|&section| program[section].live)
    {
        for (relocation, symbol) in program.relocations(section) {
            if relocation.kind != RelocationKind::NONE
                && program[section].is_live_at(relocation.offset)
                && let Err(error) = scanner.check((section, relocation, symbol))
            {
                report.add(error.about(program.describe_place(section, relocation.offset)));
            }
        }
    }
    for (&symbol, uses) in &scanner.undefined {
        report.add(undefined(program, symbol, uses));
    }
    let mut needs = scanner.needs;
    needs.got.sort_unstable();
    needs.got.dedup();
    needs
}

struct Scanner<'p, 'a> {
    program: &'p Program<'a>,
    needs: Needs,
    undefined: BTreeMap<SymbolRef, Vec<(SectionRef, u64)>>,
}

impl Scanner<'_, '_> {
    fn check(&mut self, site: Site) -> Result<(), Diagnostic> {
        let (reference, relocation, symbol) = site;
        let program = self.program;
        let section = &program[reference];
        let refuse = |reason: &str| {
            let message = format!(
                "relocation {} against {} {reason}",
                relocation.kind,
                program.describe_symbol(symbol)
            );
            Diagnostic::error("bad-relocation", message)
        };
        let (formula, field) = meaning(relocation.kind).ok_or_else(|| {
            refuse("cannot be linked into a code object")
                .with_help("reach it with @rel32 or @gotpcrel32")
        })?;
        if relocation.offset.saturating_add(field.size() as u64) > section.data.len() as u64 {
            return Err(refuse("lies outside its section"));
        }
        let referent = program.referent(symbol);
        if self.is_outside_its_pool(&referent, relocation.addend) {
            return Err(refuse("points outside that mergeable section"));
        }
        if !section.is_loaded() {
            return if formula == Formula::GotRelative {
                Err(refuse("is in a section that is not loaded"))
            } else {
                Ok(())
            };
        }
        if self.is_missing(&referent) {
            self.undefined
                .entry(symbol)
                .or_default()
                .push((reference, relocation.offset));
        } else if is_left_to_loader(formula, &referent) {
            if relocation.kind != RelocationKind::ABS64
                || !section.flags.contains(SectionFlags::WRITE)
            {
                return Err(explain_unknown_value(
                    refuse("has no value until the code object is loaded"),
                    formula,
                ));
            }
            self.needs.loader_fields.push(site);
        } else if formula == Formula::GotRelative {
            self.needs.got.push(symbol);
        } else if formula == Formula::Relative && matches!(referent.location, Location::Absolute(_))
        {
            return Err(refuse(
                "asks for the distance to a plain number, which depends on where the code object is loaded",
            ));
        } else if field == Field::Branch16 {
            self.needs.branches.push(site);
        }
        Ok(())
    }

    fn is_outside_its_pool(&self, referent: &Referent, addend: i64) -> bool {
        let Location::Section(section, offset) = referent.location else {
            return false;
        };
        let section = &self.program[section];
        referent.kind == SymbolKind::SECTION
            && section.role == Role::Merge
            && offset.wrapping_add_signed(addend) > section.size
    }

    fn is_missing(&self, referent: &Referent) -> bool {
        let loader_may_find = self.program.options.allow_undefined && referent.preemptible;
        !referent.location.is_defined() && referent.binding != Binding::Weak && !loader_may_find
    }
}

fn explain_unknown_value(error: Diagnostic, formula: Formula) -> Diagnostic {
    match formula {
        Formula::Absolute => error
            .with_note("the loader fills in only 64-bit addresses in writable sections")
            .with_help("store it with .quad in .data or .data.rel.ro, or use @rel32"),
        _ => error
            .with_note("the loader may bind a symbol of default visibility to another definition")
            .with_help("make the symbol .protected or .hidden, or reach it with @gotpcrel32"),
    }
}

fn undefined(program: &Program, symbol: SymbolRef, uses: &[(SectionRef, u64)]) -> Diagnostic {
    let message = match symbol {
        _ if program.referent(symbol).location == Location::Discarded => {
            format!(
                "{} lies in a section that was discarded, as the second copy of a comdat group is",
                program.describe_symbol(symbol)
            )
        }
        SymbolRef::Global(global) => {
            let visibility = match program[global].visibility {
                Visibility::Default => "",
                Visibility::Protected => "protected ",
                Visibility::Hidden | Visibility::Internal => "hidden ",
            };
            format!(
                "undefined {visibility}symbol: {}",
                String::from_utf8_lossy(program[global].name)
            )
        }
        SymbolRef::Local(..) => {
            format!("{} is local and undefined", program.describe_symbol(symbol))
        }
    };
    let mut places = uses
        .iter()
        .take(LISTED_USES)
        .map(|&(section, offset)| program.describe_place(section, offset));
    let mut error =
        Diagnostic::error("undefined-symbol", message).about(places.next().unwrap_or_default());
    for place in places {
        error = error.with_note(format!("it is also used at {place}"));
    }
    if uses.len() > LISTED_USES {
        error = error.with_note(format!("it is used {} times in all", uses.len()));
    }
    error
}
