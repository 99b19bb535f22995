//! `.rept`, `.irp` and `.irpc`, which are expanded one round at a time.

use std::ops::Range;

use wavesmith_base::{Cursor, Limit};

use super::arguments::{Arguments, Parameter};
use super::body::{Body, Closer, Values};
use crate::assembler::Assembler;
use crate::input::{Frame, FrameKind, Passage};
use crate::lexer;
use crate::report::{Mistake, Outcome};

/// What a repetition has a round for.
#[derive(Clone, Copy)]
pub(crate) enum Repeat {
    Count,
    EachValue,
    EachCharacter,
}

struct Rounds {
    count: u64,
    parameter: Option<Parameter>,
    values: Arguments,
}

pub(crate) struct Repetition<'a> {
    body: Body<'a>,
    rounds: Rounds,
    /// The round that is being read, counted from 0.
    pub round: u64,
    /// All rounds see `.altmacro` and `\@` as they were at the start.
    alternate: bool,
    all_calls: u64,
}

impl Repetition<'_> {
    pub fn stop(&mut self) {
        self.rounds.count = 0;
    }
}

impl<'a> Assembler<'a> {
    pub fn repeat(&mut self, repeat: Repeat, at: Range<usize>, cursor: &mut Cursor<'_>) -> Outcome {
        let rounds = self.rounds(repeat, cursor);
        let statement = lexer::since(at.start, cursor);
        // The body of a faulty repetition is passed over, so that its lines bring no more errors.
        let body = self.read_body(Closer::EndRepetition, at, cursor);
        let (rounds, body) = (rounds?, body?);
        if rounds.count == 0 || body.passage.bytes().trim_ascii().is_empty() {
            return Ok(());
        }
        let size = rounds.count.saturating_mul(body.passage.range.len() as u64);
        if size > self.options.limits.get(Limit::Expansion) {
            return Err(self.too_much_expansion(statement));
        }
        let repetition = Box::new(Repetition {
            body,
            rounds,
            round: 0,
            alternate: self.macros.alternate,
            all_calls: self.macros.calls,
        });
        let Some(passage) = self.expand_round(&repetition) else {
            return Err(self.too_much_expansion(statement));
        };
        self.enter(Frame::new(
            FrameKind::Repetition(repetition),
            passage,
            statement,
        ))
    }

    fn rounds(&mut self, repeat: Repeat, cursor: &mut Cursor<'_>) -> Outcome<Rounds> {
        if let Repeat::Count = repeat {
            let start = cursor.position();
            let count = self.absolute(cursor)?;
            lexer::end_of_statement(cursor)?;
            let count = u64::try_from(count).map_err(|_| {
                let message = format!("lines cannot be repeated {count} times");
                Mistake::new(lexer::since(start, cursor), "out-of-range", message)
            })?;
            return Ok(Rounds {
                count,
                parameter: None,
                values: Arguments::default(),
            });
        }
        let name = self.symbols.names.intern(&lexer::symbol_name(cursor)?);
        lexer::comma(cursor)?;
        let values = match repeat {
            Repeat::EachCharacter => Arguments::of_each_byte(characters(cursor)?.to_vec()),
            _ => self.read_values(cursor)?,
        };
        Ok(Rounds {
            count: values.count() as u64,
            parameter: Some(Parameter::plain(name)),
            values,
        })
    }

    fn expand_round(&mut self, repetition: &Repetition<'a>) -> Option<Passage<'a>> {
        let parameter = &repetition.rounds.parameter;
        let values = Values {
            parameters: parameter.as_slice(),
            arguments: &repetition.rounds.values,
            first_argument: repetition.round as usize,
            alternate: repetition.alternate,
            all_calls: parameter.is_some().then_some(repetition.all_calls),
            own_calls: repetition.round,
        };
        self.expand(&repetition.body, &values)
    }

    /// Starts the next round, if the current text is a repetition that has one.
    #[inline]
    pub fn next_round(&mut self) -> Outcome<bool> {
        let frame = self.input.frame();
        if !matches!(&frame.kind, FrameKind::Repetition(it) if it.round + 1 < it.rounds.count) {
            return Ok(false);
        }
        let Some(mut frame) = self.input.frames.pop() else {
            return Ok(false);
        };
        if let FrameKind::Repetition(repetition) = &mut frame.kind {
            repetition.round += 1;
            let Some(passage) = self.expand_round(repetition) else {
                return Err(self.too_much_expansion(frame.call));
            };
            self.charge_expansion(passage.range.len() as u64, frame.call.clone())?;
            let old = std::mem::replace(&mut frame.passage, passage);
            self.macros.recycle(old.text);
        }
        frame.rewind();
        self.input.frames.push(frame);
        Ok(true)
    }
}

/// The one word or string whose characters `.irpc` goes through.
fn characters<'t>(cursor: &mut Cursor<'t>) -> Outcome<&'t [u8]> {
    let start = cursor.position();
    let text = match cursor.peek() {
        b'"' => lexer::raw_string(cursor)?,
        _ if cursor.at_statement_end() => {
            return Err(lexer::expected(cursor, "a word or a string"));
        }
        _ => {
            if lexer::word(cursor).is_empty() {
                lexer::skip_piece(cursor);
            }
            &cursor.text()[start..cursor.position()]
        }
    };
    cursor.skip_blanks();
    lexer::end_of_statement(cursor)?;
    Ok(text)
}
