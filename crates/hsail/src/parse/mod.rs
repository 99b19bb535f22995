//! From HSAIL text to BRIG, in one pass.
//!
//! Entries are written in the order in which HSAILasm writes them, so that the bytes are the same.
//! The parser checks only what BRIG cannot express; every other rule is the validator's.

mod constant;
mod declaration;
mod directive;
mod mnemonic;
mod names;
mod number;
mod operand;
mod scanner;

use std::ops::Range;

use wavesmith_base::{Limit, Limits};

use crate::brig::{Builder, CodeOffset, DataOffset, Entry, Layout, Operand, OperandOffset};
use crate::fault::{Checked, Faults, Place, Rule, require};
use crate::table::Table;
use crate::vocabulary::Model;
use names::Names;
use scanner::Scanner;

pub struct Parsed {
    pub bytes: Vec<u8>,
    pub layout: Layout,
    pub warnings: Faults,
}

pub fn module(text: &[u8], limits: &Limits) -> Result<Parsed, Faults> {
    let mut parser = Parser::new(text, limits);
    parser.run();
    parser.faults.into_result()?;
    let (bytes, layout) = parser.builder.finish();
    Ok(Parsed {
        bytes,
        layout,
        warnings: parser.scanner.warnings,
    })
}

/// Parses `text` again, to learn where each entry comes from.
pub fn places(text: &[u8], limits: &Limits) -> Places {
    let mut parser = Parser::new(text, limits);
    parser.places = Some(Places::default());
    parser.run();
    parser.places.unwrap_or_default()
}

/// The text of each entry, in the order of their offsets.
#[derive(Default)]
pub struct Places {
    code: Vec<(u32, Range<u32>)>,
    operands: Vec<(u32, Range<u32>)>,
}

impl Places {
    /// The text that `place` came from, or else the start of the file.
    pub fn find(&self, place: &Place) -> Range<usize> {
        let (section, offset) = match place {
            Place::Code(offset) => (&self.code, offset.0),
            Place::Operand(offset) => (&self.operands, offset.0),
            _ => return 0..0,
        };
        let index = section.binary_search_by_key(&offset, |(start, _)| *start);
        index.map_or(0..0, |index| {
            let (_, text) = &section[index];
            text.start as usize..text.end as usize
        })
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    builder: Builder,
    names: Names<'a>,
    table: &'static Table,
    model: Model,
    /// The file of the last `loc` that named one.
    source_file: Option<DataOffset>,
    /// Room that is used again and again, for the bytes of a constant and for an operand list.
    constant: Vec<u8>,
    operands: Vec<OperandOffset>,
    size_limit: usize,
    faults: Faults,
    places: Option<Places>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a [u8], limits: &Limits) -> Parser<'a> {
        Parser {
            scanner: Scanner::new(text),
            builder: Builder::new(text.len()),
            names: Names::default(),
            table: Table::get(),
            model: Model::LARGE,
            source_file: None,
            constant: Vec::new(),
            operands: Vec::new(),
            // Offsets have 32 bits, and the limit is only looked at between operands.
            size_limit: limits.get(Limit::SectionSize).min(1 << 31) as usize,
            faults: Faults::new(limits),
            places: None,
        }
    }

    fn run(&mut self) {
        let outcome = self.statements();
        self.faults.note(outcome);
        self.names.refer_to_definitions(&mut self.builder);
    }

    fn statements(&mut self) -> Checked {
        while self.scanner.peek().is_some() {
            if !self.directive()? {
                self.declaration()?;
            }
            self.check_size()?;
        }
        Ok(())
    }

    /// The statements of a kernel or a function, after the `{` at `opening`, and their `}`.
    fn body(&mut self, opening: usize) -> Checked {
        loop {
            let start = self.scanner.start();
            match self.scanner.peek() {
                Some(b'/') => self.comment()?,
                Some(b'@') => self.label()?,
                Some(b'<') => self.embedded_text()?,
                Some(b'{') => {
                    self.scanner.position += 1;
                    require!(
                        self.names.enter_block(),
                        Placement,
                        start..start + 1,
                        "arg blocks do not nest"
                    );
                    self.add_entry(&Entry::ArgBlockStart, start..start + 1);
                }
                Some(b'}') => {
                    self.scanner.position += 1;
                    if !self.names.leave_block() {
                        return Ok(());
                    }
                    self.add_entry(&Entry::ArgBlockEnd, start..start + 1);
                }
                Some(_) => self.body_statement()?,
                None => {
                    return Err(Rule::Syntax.broken(opening..opening + 1, "this `{` has no `}`"));
                }
            }
            self.check_size()?;
        }
    }

    fn body_statement(&mut self) -> Checked {
        let start = self.scanner.position;
        let outcome = match self.opcode() {
            Some(opcode) => self.instruction(opcode, start),
            None if self.directive()? || self.local_declaration()? => return Ok(()),
            None => Err(self.unknown_instruction()),
        };
        // Nothing depends on an instruction, so the statements after a bad one are worth reading.
        let Err(fault) = outcome else { return Ok(()) };
        let rest = self.scanner.rest();
        let end = memchr::memchr3(b';', b'{', b'}', rest).filter(|&end| rest[end] == b';');
        match end {
            Some(end) if !self.faults.is_full() && !matches!(fault.rule, Rule::Limit(_)) => {
                self.faults.add(*fault);
                self.scanner.position += end + 1;
                Ok(())
            }
            _ => Err(fault),
        }
    }

    #[inline]
    fn check_size(&self) -> Checked {
        if self.builder.size() + self.constant.len() <= self.size_limit {
            return Ok(());
        }
        let position = self.scanner.position;
        Err(Rule::Limit(Limit::SectionSize).broken(position..position, "the module is too large"))
    }

    #[inline]
    fn add_entry(&mut self, entry: &Entry, text: Range<usize>) -> CodeOffset {
        let offset = self.builder.add_entry(entry);
        if let Some(places) = &mut self.places {
            places
                .code
                .push((offset.0, text.start as u32..text.end as u32));
        }
        offset
    }

    /// Adds an operand whose text started at `start`, and has just been read.
    #[inline(always)]
    fn add_operand(&mut self, operand: Operand, start: usize) -> OperandOffset {
        let offset = self.builder.add_operand(operand);
        if let Some(places) = &mut self.places {
            let text = start as u32..self.scanner.position as u32;
            places.operands.push((offset.0, text));
        }
        offset
    }

    /// Calls `item` for each of one or more items with commas between them.
    #[inline]
    fn each(&mut self, mut item: impl FnMut(&mut Self) -> Checked) -> Checked {
        loop {
            item(self)?;
            self.check_size()?;
            if !self.scanner.eat(b',') {
                return Ok(());
            }
        }
    }

    /// One or more items with commas between them.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let mut items = Vec::new();
        self.each(|parser| item(parser).map(|item| items.push(item)))?;
        Ok(items)
    }
}
