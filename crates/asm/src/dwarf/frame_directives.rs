//! The `.cfi_*` directives. Each rule is encoded as it is read.

use std::ops::Range;

use wavesmith_base::{Cursor, Diagnostic};

use super::frames::{Encoding, Frame, PROGRAM_COUNTER, STACK_UNIT};
use super::spills::Spill;
use crate::assembler::Assembler;
use crate::emit::append_leb128;
use crate::lexer;
use crate::report::{Mistake, Outcome, quoted};
use crate::symbols::SymbolId;

const OFFSET: u8 = 0x80;
const OFFSET_EXTENDED: u8 = 0x05;
const OFFSET_EXTENDED_SIGNED: u8 = 0x11;
const VALUE_OFFSET: u8 = 0x14;
const VALUE_OFFSET_SIGNED: u8 = 0x15;
const RESTORE: u8 = 0xc0;
const RESTORE_EXTENDED: u8 = 0x06;
const DEF_CFA_OFFSET: u8 = 0x0e;
/// A register below this fits into an opcode.
const SHORT_REGISTERS: i64 = 0x40;

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    Register,
    /// The new offset of the frame address.
    FrameOffset,
    Number,
}

#[derive(Clone, Copy)]
pub(crate) enum Cfi {
    Sections,
    Start,
    End,
    Personality,
    LanguageData,
    SignalFrame,
    ReturnColumn,
    Label,
    Rule(Rule),
}

#[derive(Clone, Copy)]
pub(crate) enum Rule {
    /// A row of [`PLAIN_RULES`].
    Plain(u8),
    AdjustOffset,
    Offset,
    RelativeOffset,
    ValueOffset,
    Restore,
    Escape,
    Spill(Spill),
}

/// The rules that are an opcode and its operands, just as they are given.
const PLAIN_RULES: [(&str, u8, &[Operand]); 10] = {
    use Operand::*;
    [
        ("def_cfa", 0x0c, &[Register, FrameOffset]),
        ("def_cfa_register", 0x0d, &[Register]),
        ("def_cfa_offset", DEF_CFA_OFFSET, &[FrameOffset]),
        (
            "llvm_def_aspace_cfa",
            0x30,
            &[Register, FrameOffset, Number],
        ),
        ("undefined", 0x07, &[Register]),
        ("same_value", 0x08, &[Register]),
        ("register", 0x09, &[Register, Register]),
        ("remember_state", 0x0a, &[]),
        ("restore_state", 0x0b, &[]),
        ("window_save", 0x2d, &[]),
    ]
};

/// DWARF's numbers for runs of registers: prefix, indexes, and the number of the first.
const REGISTER_RUNS: [(u8, Range<i64>, i64); 4] = [
    (b's', 0..64, 32),
    (b's', 64..106, 1088),
    (b'v', 0..256, 2560),
    (b'a', 0..256, 3072),
];
const NAMED_REGISTERS: [(&str, i64); 3] =
    [("exec_lo", 1), ("pc", PROGRAM_COUNTER as i64), ("exec", 17)];

impl Cfi {
    /// The directive called `name`, which has no dot.
    pub fn find(name: &[u8]) -> Option<Cfi> {
        let (prefix, name) = name.split_at_checked(4)?;
        if !prefix.eq_ignore_ascii_case(b"cfi_") {
            return None;
        }
        Some(match &name.to_ascii_lowercase()[..] {
            b"sections" => Cfi::Sections,
            b"startproc" => Cfi::Start,
            b"endproc" => Cfi::End,
            b"personality" => Cfi::Personality,
            b"lsda" => Cfi::LanguageData,
            b"signal_frame" => Cfi::SignalFrame,
            b"return_column" => Cfi::ReturnColumn,
            b"label" => Cfi::Label,
            b"adjust_cfa_offset" => Cfi::Rule(Rule::AdjustOffset),
            b"offset" => Cfi::Rule(Rule::Offset),
            b"rel_offset" => Cfi::Rule(Rule::RelativeOffset),
            b"val_offset" => Cfi::Rule(Rule::ValueOffset),
            b"restore" => Cfi::Rule(Rule::Restore),
            b"escape" => Cfi::Rule(Rule::Escape),
            name if let Some(spill) = Spill::find(name) => Cfi::Rule(Rule::Spill(spill)),
            name => {
                let row = PLAIN_RULES.iter().position(|row| row.0.as_bytes() == name);
                Cfi::Rule(Rule::Plain(row? as u8))
            }
        })
    }
}

/// An opcode and operands that have no sign.
pub(super) fn encoded(opcode: u8, operands: &[i64]) -> Vec<u8> {
    let mut bytes = vec![opcode];
    for &operand in operands {
        append_leb128(&mut bytes, operand, false, 0);
    }
    bytes
}

impl Assembler<'_> {
    pub fn cfi(&mut self, cfi: Cfi, at: Range<usize>, cursor: &mut Cursor<'_>) -> Outcome {
        match cfi {
            Cfi::Sections => self.frame_sections(cursor)?,
            Cfi::Start => self.start_frame(at, cursor)?,
            Cfi::End => {
                self.open_frame(&at)?.end = self.here();
                self.dwarf.frames.open.pop();
            }
            Cfi::Personality => self.open_frame(&at)?.personality = self.pointer(cursor)?,
            Cfi::LanguageData => self.open_frame(&at)?.language_data = self.pointer(cursor)?,
            Cfi::SignalFrame => self.open_frame(&at)?.is_signal = true,
            Cfi::ReturnColumn => {
                self.open_frame(&at)?.return_column = Some(self.frame_register(cursor)? as u32);
            }
            Cfi::Label => {
                let message = "`.cfi_label` is not implemented";
                return Err(Mistake::new(at, "unsupported", message));
            }
            Cfi::Rule(rule) => {
                let mut offset = self.open_frame(&at)?.offset;
                let rule = (self.here(), self.rule(rule, &mut offset, cursor)?);
                let frame = self.open_frame(&at)?;
                frame.rules.push(rule);
                frame.offset = offset;
            }
        }
        Ok(())
    }

    fn frame_sections(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        let frames = &mut self.dwarf.frames;
        (frames.for_exceptions, frames.for_debuggers) = (false, false);
        lexer::list(cursor, |cursor| {
            let name = lexer::symbol_name(cursor)?;
            frames.for_exceptions |= *name == *b".eh_frame";
            frames.for_debuggers |= *name == *b".debug_frame";
            Ok(())
        })
    }

    fn start_frame(&mut self, at: Range<usize>, cursor: &mut Cursor<'_>) -> Outcome {
        let is_simple = !cursor.at_statement_end();
        if is_simple {
            lexer::keyword("simple", cursor)?;
        }
        if self.open_frame(&at).is_ok() {
            let message = "the frame before this one has no `.cfi_endproc`";
            return Err(Mistake::new(at, "debug-info", message));
        }
        let frame = Frame {
            site: self.site(at.start),
            start: self.here(),
            end: self.here(),
            rules: Vec::new(),
            offset: 0,
            personality: None,
            language_data: None,
            is_signal: false,
            is_simple,
            return_column: None,
        };
        let frames = &mut self.dwarf.frames;
        frames.open.push(frames.list.len());
        frames.list.push(frame);
        Ok(())
    }

    /// The innermost frame, which must have begun in the current section.
    fn open_frame(&mut self, at: &Range<usize>) -> Outcome<&mut Frame> {
        let frames = &mut self.dwarf.frames;
        let frame = frames.open.last().map(|&index| &mut frames.list[index]);
        let current = self.sections.current_id();
        let frame = frame.filter(|frame| self.sections.section_of(frame.start) == current);
        frame.ok_or_else(|| {
            let word = quoted(&self.input.text()[at.clone()]);
            let message = format!("{word} has no `.cfi_startproc` before it in this section");
            Mistake::new(at.clone(), "debug-info", message)
        })
    }

    pub fn check_frames_closed(&mut self) {
        if let Some(&index) = self.dwarf.frames.open.last() {
            let diagnostic = Diagnostic::error("debug-info", "this frame has no `.cfi_endproc`");
            self.report_at(self.dwarf.frames.list[index].site, diagnostic);
        }
    }

    /// Reads `encoding, symbol`.
    fn pointer(&mut self, cursor: &mut Cursor<'_>) -> Outcome<Option<(SymbolId, Encoding)>> {
        let start = cursor.position();
        let value = self.absolute(cursor)?;
        if value == Encoding::OMITTED {
            return Ok(None);
        }
        let encoding = Encoding::new(value).ok_or_else(|| {
            let message = format!("{value:#x} is no usable encoding for a pointer");
            Mistake::new(lexer::since(start, cursor), "debug-info", message)
        })?;
        lexer::comma(cursor)?;
        let symbol = self.symbols.named(&lexer::symbol_name(cursor)?);
        Ok(Some((symbol, encoding)))
    }

    /// Reads and encodes a rule. `frame_offset` is kept up to date.
    fn rule(
        &mut self,
        rule: Rule,
        frame_offset: &mut i64,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<Vec<u8>> {
        Ok(match rule {
            Rule::Plain(row) => {
                let (_, opcode, operands) = PLAIN_RULES[usize::from(row)];
                let mut values = Vec::new();
                for operand in operands {
                    if !values.is_empty() {
                        lexer::comma(cursor)?;
                    }
                    let value = match operand {
                        Operand::Register => self.frame_register(cursor)?,
                        Operand::FrameOffset | Operand::Number => self.absolute(cursor)?,
                    };
                    if let Operand::FrameOffset = operand {
                        *frame_offset = value;
                    }
                    values.push(value);
                }
                encoded(opcode, &values)
            }
            Rule::AdjustOffset => {
                *frame_offset = frame_offset.wrapping_add(self.absolute(cursor)?);
                encoded(DEF_CFA_OFFSET, &[*frame_offset])
            }
            Rule::Offset | Rule::RelativeOffset | Rule::ValueOffset => {
                self.offset_rule(rule, *frame_offset, cursor)?
            }
            Rule::Restore => match self.frame_register(cursor)? {
                register @ ..SHORT_REGISTERS => vec![RESTORE | register as u8],
                register => encoded(RESTORE_EXTENDED, &[register]),
            },
            Rule::Spill(spill) => self.spill_rule(spill, cursor)?,
            Rule::Escape => {
                let mut bytes = vec![self.absolute(cursor)? as u8];
                while cursor.eat(b',') {
                    bytes.push(self.absolute(cursor)? as u8);
                }
                bytes
            }
        })
    }

    fn offset_rule(
        &mut self,
        rule: Rule,
        frame_offset: i64,
        cursor: &mut Cursor<'_>,
    ) -> Outcome<Vec<u8>> {
        let register = self.frame_register(cursor)?;
        lexer::comma(cursor)?;
        let mut offset = self.absolute(cursor)?;
        if let Rule::RelativeOffset = rule {
            offset = offset.wrapping_sub(frame_offset);
        }
        let units = offset / STACK_UNIT;
        let mut bytes = match (rule, units < 0) {
            (Rule::ValueOffset, true) => encoded(VALUE_OFFSET_SIGNED, &[register]),
            (Rule::ValueOffset, false) => encoded(VALUE_OFFSET, &[register]),
            (_, true) => encoded(OFFSET_EXTENDED_SIGNED, &[register]),
            _ if register < SHORT_REGISTERS => vec![OFFSET | register as u8],
            _ => encoded(OFFSET_EXTENDED, &[register]),
        };
        append_leb128(&mut bytes, units, units < 0, 0);
        Ok(bytes)
    }

    /// Reads a register's name or its DWARF number.
    pub(super) fn frame_register(&mut self, cursor: &mut Cursor<'_>) -> Outcome<i64> {
        if cursor.peek().is_ascii_digit() {
            return Ok((self.absolute(cursor)? as u32).into());
        }
        let start = *cursor;
        let name = cursor.name();
        cursor.skip_blanks();
        let named = NAMED_REGISTERS.iter().find(|row| row.0.as_bytes() == name);
        let in_run = |(prefix, indexes, first): &(u8, Range<i64>, i64)| {
            let digits = name.strip_prefix(&[*prefix])?;
            let index = Cursor::new(digits, 0).short_decimal()?.cast_signed();
            (indexes.contains(&index)).then(|| first + index - indexes.start)
        };
        let number = named.map(|&(_, number)| number);
        number
            .or_else(|| REGISTER_RUNS.iter().find_map(in_run))
            .ok_or_else(|| lexer::expected(&start, "a single register or its DWARF number"))
    }
}
