//! An instruction's opcode and suffixes.

use super::Parser;
use super::scanner::leading;
use crate::brig::{Field, Format, Instruction};
use crate::fault::{Checked, Fault, Rule, quoted};
use crate::table::{Form, Opcode};
use crate::vocabulary::{Round, Vocabulary, Width};

/// `amd_gcn_atomic_append` has the most.
const MOST_OPCODE_PARTS: usize = 4;

/// The letters and digits after an underscore at the start of `text`.
#[inline]
fn next_part(text: &[u8]) -> Option<&[u8]> {
    let rest = text.strip_prefix(b"_")?;
    Some(leading(rest, |byte| byte.is_ascii_alphanumeric()))
}

impl Parser<'_> {
    /// Steps over an opcode, if one comes next.
    #[inline]
    pub(super) fn opcode(&mut self) -> Option<&'static Opcode> {
        let text = self.scanner.rest();
        let first = leading(text, |byte| byte.is_ascii_alphanumeric());
        let opcode = self.table.named(first).or_else(|| {
            let longer = |&end: &usize| Some(end + 1 + next_part(&text[end..])?.len());
            let ends = std::iter::successors(longer(&first.len()), longer);
            let opcodes = ends
                .take(MOST_OPCODE_PARTS - 1)
                .filter_map(|end| self.table.named(&text[..end]));
            opcodes.last()
        })?;
        self.scanner.position += opcode.name.len();
        Some(opcode)
    }

    #[cold]
    pub(super) fn unknown_instruction(&mut self) -> Box<Fault> {
        let (start, word) = (self.scanner.start(), self.scanner.peek_word());
        if !word.first().is_some_and(u8::is_ascii_alphabetic) {
            return self.scanner.unexpected("a statement");
        }
        let message = match word {
            b"kernel" | b"function" | b"indirect" | b"signature" | b"decl" | b"prog" => {
                format!("{} cannot stand in a kernel or a function", quoted(word))
            }
            _ => format!("{} is no instruction", quoted(word)),
        };
        Rule::Syntax.broken(start..start + word.len(), message)
    }

    /// The suffixes of `opcode`, and the form that they select or come nearest to.
    #[inline]
    pub(super) fn suffixes(
        &mut self,
        opcode: &'static Opcode,
    ) -> Checked<(Instruction, &'static Form)> {
        let family = &*opcode.family;
        let mut instruction = family.blank;
        instruction.opcode = opcode.number;
        let mut has_modifiers = false;
        let mut part = next_part(self.scanner.rest());
        for suffix in &family.suffixes {
            let value = match part {
                Some(word) => self.suffix(suffix.field, word)?,
                None => None,
            };
            match value {
                Some(value) => {
                    instruction[suffix.field] = value;
                    has_modifiers |= suffix.is_optional;
                    part = next_part(self.scanner.rest());
                }
                None if suffix.is_optional => {}
                None => return Err(self.bad_suffix(opcode, Some(suffix.field))),
            }
        }
        if part.is_some() {
            return Err(self.bad_suffix(opcode, None));
        }
        if !self
            .scanner
            .since(self.scanner.position - 1)
            .ends_with(b")")
        {
            self.scanner.finish_token(0)?;
        }
        let form = family.nearest_form(&instruction, self.model);
        if instruction.format == Format::MOD && !has_modifiers {
            instruction.format = Format::BASIC;
        } else if instruction.round() == Round::IMPLIED {
            instruction[Field::Round] = form.implied_round().0;
        }
        Ok((instruction, form))
    }

    /// Steps over the suffix that starts with `word`, if it is a value of `field`.
    #[inline]
    fn suffix(&mut self, field: Field, word: &[u8]) -> Checked<Option<u8>> {
        if field.has_parentheses() {
            if word != field.key().as_bytes() {
                return Ok(None);
            }
            self.scanner.position += 1 + word.len();
            return self.suffix_argument(field).map(Some);
        }
        let text = &self.scanner.rest()[1..];
        let compound = || {
            let second = next_part(&text[word.len()..])?;
            let words = &text[..word.len() + 1 + second.len()];
            Some((words, field.value_of(words)?))
        };
        let found = field.has_compound_words().then(compound).flatten();
        let found = found.or_else(|| Some((word, field.value_of(word)?)));
        let Some((words, value)) = found.filter(|&(_, value)| field.is_written(value)) else {
            return Ok(None);
        };
        self.scanner.position += 1 + words.len();
        Ok(Some(value))
    }

    fn suffix_argument(&mut self, field: Field) -> Checked<u8> {
        if field == Field::Align {
            return Ok(self.scanner.alignment()?.0);
        }
        self.scanner.expect(b'(')?;
        let value = match field {
            Field::Width => self.width()?.0,
            _ => self.scanner.bounded_integer("an equivalence class")?,
        };
        self.scanner.expect(b')')?;
        Ok(value)
    }

    fn width(&mut self) -> Checked<Width> {
        let (start, word) = (self.scanner.start(), self.scanner.peek_word());
        if let Some(width) = Width::from_name(word) {
            self.scanner.finish_token(word.len())?;
            return Ok(width);
        }
        Width::of(self.scanner.integer()?).ok_or_else(|| {
            let message = "a width is `all`, `WAVESIZE` or a power of two up to 2^31";
            Rule::Modifier.broken(start..self.scanner.position, message)
        })
    }

    #[cold]
    fn bad_suffix(&self, opcode: &Opcode, missing: Option<Field>) -> Box<Fault> {
        let start = self.scanner.position;
        let part = next_part(self.scanner.rest());
        let problem = match (part, missing) {
            (None, Some(field)) => format!("the {} is missing", field.noun()),
            _ => format!(
                "the suffix {} does not fit here",
                quoted(part.unwrap_or_default())
            ),
        };
        let pattern = opcode.family.suffixes.iter().map(|suffix| suffix.pattern());
        let (name, pattern) = (opcode.name, pattern.collect::<String>());
        let message = format!("{problem}: this instruction is written `{name}{pattern}`");
        let length = part.map_or(0, |part| 1 + part.len());
        Rule::Modifier.broken(start..start + length, message)
    }
}
