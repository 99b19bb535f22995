//! Instructions as text that reads back to the same words.

use std::fmt::Write;

use wavesmith_base::Cursor;
use wavesmith_isa::syntax::{self, Evaluated, Expressions, FixupKind, Mnemonic, Parsed};
use wavesmith_isa::{Instruction, Operation, Target};
use wavesmith_obj::elf::RelocationKind;

use super::listing::Listing;
use super::program::Part;
use super::references::Reference;

/// `s_nop 0`, with which an alignment directive pads code.
pub(super) const PADDING: u32 = 0xbf80_0000;

/// From how many on a run of padding instructions becomes one `.fill`.
const LONG_RUN: usize = 8;

/// Where the comments of [`Options::addresses`](super::Options::addresses) begin.
const ADDRESS_COLUMN: usize = 60;

impl Listing<'_, '_> {
    /// Prints the bytes from `start` to `end`, between which there is no label. If the text
    /// after them asks for an `alignment`, the padding that this brings back is left out.
    pub(super) fn print_code(&mut self, part: &Part<'_>, start: u64, end: u64, alignment: u64) {
        let before = |limit| {
            part.instructions
                .partition_point(|&(offset, _)| offset < limit)
        };
        let mut rest = &part.instructions[before(start)..before(end)];
        let mut references = part.references_in(start, end);
        let mut printed = start;
        while let Some(&(offset, ref instruction)) = rest.first() {
            let size = instruction.size() as u64;
            if offset + size > end {
                break;
            }
            self.print_data(part, printed, offset);
            let mut count = padding_run(part, rest, end);
            printed = offset + 4 * count as u64;
            if printed == end && instruction.words() == [PADDING] && end - offset < alignment {
                return;
            }
            self.locate(offset);
            if count >= LONG_RUN {
                let word = instruction.words()[0];
                self.indented(format_args!(
                    ".fill {count}, 4, {word:#010x} // {instruction}"
                ));
            } else {
                (count, printed) = (1, offset + size);
                let before = |limit| {
                    references
                        .iter()
                        .take_while(|(field, _)| *field < limit)
                        .count()
                };
                let own = &references[before(offset)..before(printed)];
                references = &references[before(printed)..];
                self.print_instruction(part, offset, instruction, own);
            }
            rest = &rest[count..];
        }
        self.print_data(part, printed, end);
    }

    fn print_instruction(
        &mut self,
        part: &Part<'_>,
        offset: u64,
        instruction: &Instruction,
        references: &[(u64, Reference)],
    ) {
        let (line_start, end) = (self.text.len(), offset + instruction.size() as u64);
        self.text.push_str("  ");
        if !self.append_instruction(instruction, offset, references) {
            self.text.truncate(line_start);
            self.indented(format_args!("// {instruction}"));
            return self.print_data(part, offset, end);
        }
        if self.addresses {
            let padding = ADDRESS_COLUMN.saturating_sub(self.text.len() - line_start);
            _ = write!(
                self.text,
                "{:padding$} // {:06x}:",
                "",
                part.section.address + offset
            );
            for word in instruction.words() {
                _ = write!(self.text, " {word:08x}");
            }
        }
        self.text.push('\n');
    }

    /// Whether the text that was appended gives the instruction and its references back.
    fn append_instruction(
        &mut self,
        instruction: &Instruction,
        offset: u64,
        references: &[(u64, Reference)],
    ) -> bool {
        let (start, target) = (self.text.len(), &self.program.target);
        let (field, reference) = match references {
            [] => return self.append_plain_instruction(instruction),
            [(field, reference)] => (field - offset, reference),
            _ => return false,
        };
        let Some(expression) = operand_expression(instruction, field, reference) else {
            return false;
        };
        instruction.print(Some(&expression), &mut self.text);
        let read = parse_symbolic(target, &self.text.as_bytes()[start..], &expression);
        read.is_some_and(|read| agree_but_for_fixup(instruction, &read, field))
    }

    fn append_plain_instruction(&mut self, instruction: &Instruction) -> bool {
        let words = instruction.words();
        if let Some((start, end)) = self.printed.get(words) {
            self.text.extend_from_within(start..end);
            return true;
        }
        let start = self.text.len();
        instruction.print(None, &mut self.text);
        let read = syntax::parse_line(&self.program.target, &self.text.as_bytes()[start..]);
        let reads_back = read.is_ok_and(|read| read.words() == words);
        if reads_back {
            self.printed.insert(words, (start, self.text.len()));
        }
        reads_back
    }
}

/// How many equal padding instructions `code` begins with; 0 if it begins with another kind.
fn padding_run(part: &Part<'_>, code: &[(u64, Instruction)], end: u64) -> usize {
    let (start, first) = code[0];
    if !matches!(first.words(), [PADDING | 0]) && first.operation() != Operation::SCodeEnd {
        return 0;
    }
    let end = part
        .references_in(start, end)
        .first()
        .map_or(end, |&(field, _)| field);
    let offsets = (start..end.saturating_sub(3)).step_by(4);
    code.iter()
        .zip(offsets)
        .take_while(|&(&next, offset)| next == (offset, first))
        .count()
}

fn operand_expression(
    instruction: &Instruction,
    field: u64,
    reference: &Reference,
) -> Option<String> {
    match reference {
        Reference::Branch(label) => Some(label.clone()),
        Reference::Relocated {
            kind: RelocationKind::REL16,
            symbol,
            addend: 0,
            ..
        } => instruction.branch_distance().map(|_| symbol.clone()),
        _ => instruction
            .literal()
            .and(reference.expression(Some(field)))
            .map(|(text, _)| text),
    }
}

fn agree_but_for_fixup(instruction: &Instruction, read: &Parsed, field: u64) -> bool {
    let (words, read_words) = (instruction.words(), read.instruction.words());
    let Some(fixup) = read.fixup.filter(|fixup| u64::from(fixup.offset) == field) else {
        return false;
    };
    let before = usize::from(fixup.offset) / 4;
    words.len() == read_words.len()
        && match fixup.kind {
            FixupKind::Branch => words[0] >> 16 == read_words[0] >> 16,
            _ => words[..before] == read_words[..before],
        }
}

/// Whether an assembler would put an `s_nop` after this branch if its target were a label.
pub(super) fn would_be_padded(branch: &Instruction) -> bool {
    crate::instruction::has_offset_bug(branch) && branch.words()[0] & 0xffff == 0x3f
}

/// A symbol's spelling, in quotes if it would be taken for a register.
pub(super) fn as_operand(name: &str, target: &Target) -> String {
    let line = format!("s_mov_b32 s0, {name}");
    let is_symbol =
        parse_symbolic(target, line.as_bytes(), name).is_some_and(|read| read.fixup.is_some());
    match is_symbol || name.starts_with('"') {
        true => name.to_owned(),
        false => format!("\"{name}\""),
    }
}

/// Reads a line in which `expression` stands for a value that is not known yet.
fn parse_symbolic(target: &Target, line: &[u8], expression: &str) -> Option<Parsed> {
    let mut cursor = Cursor::new(line, 0);
    let name = cursor.name();
    cursor.skip_blanks();
    let mut reader = OneExpression(expression.as_bytes());
    syntax::parse(
        target,
        Mnemonic::find(name)?,
        0..name.len(),
        &mut cursor,
        &mut reader,
    )
    .ok()
}

/// Reads the one expression that it knows. Plain numbers do not come here.
struct OneExpression<'a>(&'a [u8]);

impl Expressions for OneExpression<'_> {
    fn expression(&mut self, cursor: &mut Cursor<'_>) -> Option<Evaluated> {
        cursor.text()[cursor.position()..].strip_prefix(self.0)?;
        cursor.advance(self.0.len());
        cursor.skip_blanks();
        Some(Evaluated::Deferred(0))
    }

    fn term(&mut self, _: &mut Cursor<'_>) -> Option<Evaluated> {
        None
    }
}
