//! An instruction statement: the `isa` crate reads its operands, and its words go into the section.

mod placed;
mod quick;

use std::ops::Range;

pub(crate) use quick::ReaderId;
use wavesmith_base::{AddressRow, Cursor, Diagnostic};
use wavesmith_isa::syntax::{self, Evaluated, Mnemonic};
use wavesmith_isa::{Capability, Encoding, Instruction};

use crate::assembler::Assembler;
use crate::expr::{Expr, ExprId};
use crate::fixup::{Field, Fixup};
use crate::memo::Candidate;
use crate::report::{Mistake, Outcome, quoted};
use crate::sections::Filling;
use crate::{Listed, ListedFixup, lexer};

/// Whether LLVM keeps this branch from having the one offset that some GPUs get wrong.
pub(crate) fn has_offset_bug(branch: &Instruction) -> bool {
    branch.gpu().has(Capability::BranchOffsetBug) && branch.encoding() == Encoding::Sopp
}

/// Reads the expressions in operands on behalf of the `isa` crate.
struct OperandReader<'r, 'a> {
    assembler: &'r mut Assembler<'a>,
    mistake: Option<Mistake>,
    /// The last expression that had no value, and its text.
    deferred: Option<(ExprId, Range<usize>)>,
}

impl OperandReader<'_, '_> {
    #[inline]
    fn answer(
        &mut self,
        outcome: Outcome<Expr>,
        start: usize,
        cursor: &Cursor<'_>,
    ) -> Option<Evaluated> {
        match outcome {
            Ok(Expr::Known(value)) => Some(Evaluated::Known(value)),
            Ok(Expr::Deferred(id)) => {
                self.deferred = Some((id, lexer::since(start, cursor)));
                Some(Evaluated::Deferred(id.0))
            }
            Err(mistake) => {
                self.mistake = Some(mistake);
                None
            }
        }
    }
}

impl syntax::Expressions for OperandReader<'_, '_> {
    fn expression(&mut self, cursor: &mut Cursor<'_>) -> Option<Evaluated> {
        let start = cursor.position();
        let outcome = self.assembler.expression(cursor);
        self.answer(outcome, start, cursor)
    }

    fn term(&mut self, cursor: &mut Cursor<'_>) -> Option<Evaluated> {
        let start = cursor.position();
        let outcome = self.assembler.lone_term(cursor);
        self.answer(outcome, start, cursor)
    }
}

impl Assembler<'_> {
    #[inline(never)]
    pub fn instruction(
        &mut self,
        mnemonic: Mnemonic,
        name: Range<usize>,
        cursor: &mut Cursor<'_>,
        candidate: Option<&Candidate>,
    ) -> Outcome {
        let recording = self.begin_recording(candidate);
        self.read_and_emit(mnemonic, name, cursor)?;
        if let Some(recording) = recording {
            self.confirm_candidate(candidate, cursor);
            let data = self.sections.data();
            self.memo.finish(&recording, cursor.text(), data, 0);
        }
        Ok(())
    }

    fn read_and_emit(
        &mut self,
        mnemonic: Mnemonic,
        name: Range<usize>,
        cursor: &mut Cursor<'_>,
    ) -> Outcome {
        let target = self.target;
        let mut reader = OperandReader {
            assembler: self,
            mistake: None,
            deferred: None,
        };
        let parsed = syntax::parse(&target, mnemonic, name.clone(), cursor, &mut reader);
        let (mistake, deferred) = (reader.mistake, reader.deferred);
        let parsed = match parsed {
            Ok(parsed) => parsed,
            Err(error) => {
                let own = mistake.filter(|_| error.is_in_expression());
                return Err(
                    own.unwrap_or_else(|| self.explain(*error, Diagnostic::error, deferred))
                );
            }
        };
        self.count_registers(parsed.registers, name.clone())?;
        if let Some(warning) = parsed.warning {
            let mistake = self.explain(*warning, Diagnostic::warning, None);
            self.report(mistake);
        }
        if parsed.fixup.is_none() && !self.memo.disabled {
            return self.emit_words(&parsed.instruction);
        }
        let operand = deferred.map_or(name.clone(), |(_, range)| range);
        let statement = lexer::since(name.start, cursor);
        self.emit_with_records(parsed.instruction, parsed.fixup, statement, operand)
    }

    #[inline]
    fn emit_words(&mut self, instruction: &Instruction) -> Outcome {
        let data = self.room_for(instruction.size() as u64)?;
        for word in instruction.words() {
            data.extend_from_slice(&word.to_le_bytes());
        }
        Ok(())
    }

    /// Emits an instruction that leaves more behind than its bytes.
    #[inline(never)]
    fn emit_with_records(
        &mut self,
        instruction: Instruction,
        given: Option<syntax::Fixup>,
        statement: Range<usize>,
        operand: Range<usize>,
    ) -> Outcome {
        self.memo.spoil();
        let fixup = given.map(|fixup| self.fixup_for(fixup, &operand));
        let fixup = fixup.transpose()?;
        self.describe_instruction(statement.start);
        if self.options.address_table {
            let written = self.input.frame().written(statement.start);
            let span = self.input.span(written, statement.len());
            let mut row = AddressRow::new(0, 0, instruction.size() as u32, span);
            row.expanded_from = self.input.outermost_call();
            self.address_rows.push((self.here(), row));
        }
        if let Some(listing) = &mut self.listing {
            let listed = given.zip(fixup).map(|(given, fixup)| ListedFixup {
                kind: given.kind,
                offset: given.offset,
                expression: String::from_utf8_lossy(&self.input.text()[operand]).into_owned(),
                pc_relative: fixup.field.is_pc_relative(),
            });
            listing.push(Listed::Instruction(instruction, listed));
        }
        self.emit_words(&instruction)?;
        let Some(fixup) = fixup else { return Ok(()) };
        if fixup.field == Field::Branch && has_offset_bug(&instruction) {
            let filling = Filling::AfterBranch(fixup.expression);
            self.sections.add_gap(filling, fixup.site);
        }
        self.fixups.push(fixup);
        Ok(())
    }

    fn fixup_for(&mut self, fixup: syntax::Fixup, operand: &Range<usize>) -> Outcome<Fixup> {
        let expression = ExprId(fixup.expression);
        let literal = |size| Field::Literal {
            size,
            pc_relative: self.expressions.is_pc_relative(expression),
        };
        let field = match fixup.kind {
            syntax::FixupKind::Branch => Field::Branch,
            syntax::FixupKind::Literal32 => literal(4),
            syntax::FixupKind::Literal64 => literal(8),
        };
        if field == Field::Branch && self.expressions.lone_symbol(expression).is_none() {
            let message = "a branch goes to a label or by a constant, not to an expression";
            return Err(Mistake::new(operand.clone(), "branch-target", message)
                .with_help("give the expression a name with `.set`, and branch to that"));
        }
        self.register_symbols_of(expression);
        Ok(Fixup {
            position: self.here().advanced(fixup.offset.into()),
            field,
            expression,
            site: self.site(operand.start),
        })
    }

    /// Adds to a complaint about operands what their symbols came to.
    #[cold]
    fn explain(
        &self,
        error: syntax::Error,
        diagnostic: fn(&'static str, String) -> Diagnostic,
        deferred: Option<(ExprId, Range<usize>)>,
    ) -> Mistake {
        let diagnostic = diagnostic(error.code, error.message);
        let mut mistake = Mistake::from_diagnostic(error.range.clone(), diagnostic);
        let marked = self
            .input
            .text()
            .get(error.range.clone())
            .unwrap_or_default();
        let mut values = Vec::new();
        for word in marked.split(|&byte| !Cursor::continues_name(byte)) {
            let name = self.symbols.names.find(word);
            let value = name.and_then(|name| self.symbols.constant(name));
            let value = value.map(|value| format!("{} is {value}", quoted(word)));
            if let Some(value) = value.filter(|value| values.len() < 8 && !values.contains(value)) {
                values.push(value);
            }
        }
        if !values.is_empty() {
            mistake = mistake.with_note(values.join(", "));
        }
        if let Some((id, range)) = deferred
            && range.start <= error.range.end
            && error.range.start <= range.end
        {
            mistake = mistake.map(|diagnostic| self.explain_no_value(id, diagnostic));
        }
        match error.help {
            Some(help) => mistake.with_help(help),
            None => mistake,
        }
    }
}
