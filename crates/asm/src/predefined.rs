//! The symbols that exist before the first line, and the two that follow the registers in use.

use std::ops::Range;

use wavesmith_isa::syntax::{self, RegistersNamed};

use crate::Options;
use crate::assembler::Assembler;
use crate::expr::Expr;
use crate::names::NameId;
use crate::report::{Mistake, Outcome};
use crate::symbols::{Definition, Symbols};

const GPU_VERSION: [&str; 3] = [
    ".amdgcn.gfx_generation_number",
    ".amdgcn.gfx_generation_minor",
    ".amdgcn.gfx_generation_stepping",
];

/// The names of the symbols that count registers.
#[derive(Clone, Copy)]
pub(crate) struct RegisterCounts {
    vgprs: NameId,
    sgprs: NameId,
    /// They are known to be at least this.
    covered: RegistersNamed,
}

/// Only the caller's own definitions enter the symbol table.
pub(crate) fn define(symbols: &mut Symbols, options: &Options) -> RegisterCounts {
    let mut predefine = |name: &str, value, redefinable| {
        let id = symbols.named(name.as_bytes());
        symbols[id].definition = Definition::Constant(value);
        symbols[id].redefinable = redefinable;
        symbols[id].name
    };
    let version = options.target.gpu.version().map(i64::from);
    let operand_symbols = syntax::predefined_symbols(options.target.gpu);
    let operand_symbols = operand_symbols.map(|(name, value)| (name, value.into()));
    for (name, value) in GPU_VERSION.into_iter().zip(version).chain(operand_symbols) {
        predefine(name, value, false);
    }
    let counts = RegisterCounts {
        vgprs: predefine(".amdgcn.next_free_vgpr", 0, true),
        sgprs: predefine(".amdgcn.next_free_sgpr", 0, true),
        covered: RegistersNamed::default(),
    };
    for (name, value) in &options.definitions {
        let id = symbols.named(name.as_bytes());
        symbols.define(id, Definition::Constant(*value));
    }
    counts
}

impl Assembler<'_> {
    /// Raises the counts to cover the registers that the instruction at `range` names.
    #[inline(always)]
    pub fn count_registers(&mut self, named: RegistersNamed, range: Range<usize>) -> Outcome {
        let RegisterCounts {
            vgprs,
            sgprs,
            covered,
        } = self.register_counts;
        if (named.vgprs <= covered.vgprs) & (named.sgprs <= covered.sgprs) {
            return Ok(());
        }
        for (name, count) in [(vgprs, named.vgprs), (sgprs, named.sgprs)] {
            let count = i64::from(count);
            if count > 0 && self.symbols.constant(name).is_none_or(|old| old < count) {
                self.raise_count(name, count, range.clone())?;
            }
        }
        self.register_counts.covered = RegistersNamed {
            vgprs: covered.vgprs.max(named.vgprs),
            sgprs: covered.sgprs.max(named.sgprs),
        };
        Ok(())
    }

    /// To be called when the symbol `name` gets a new definition.
    #[inline]
    pub fn note_redefinition(&mut self, name: NameId) {
        self.memo.note_symbol_change();
        if name == self.register_counts.vgprs || name == self.register_counts.sgprs {
            self.register_counts.covered = RegistersNamed::default();
            // A remembered line would not raise the count again.
            self.memo.forget();
        }
    }

    #[inline(never)]
    fn raise_count(&mut self, name: NameId, count: i64, range: Range<usize>) -> Outcome {
        let id = self.symbols.for_name(name);
        let old = match self.symbols[id].definition {
            Definition::Constant(value) => Some(value),
            Definition::Variable(expression) => self.value_of(Expr::Deferred(expression)),
            _ => None,
        };
        let Some(old) = old else {
            let name = self.symbols.quoted(id);
            let message = format!("{name} has no value, so it cannot count these registers");
            return Err(Mistake::new(range, "not-constant", message));
        };
        self.symbols[id].definition = Definition::Constant(old.max(count));
        self.symbols.revision += 1;
        self.memo.note_symbol_change();
        Ok(())
    }
}
