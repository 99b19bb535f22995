//! The `.loc` directive, and the program of the line table.

use hashbrown::HashMap;
use wavesmith_base::Cursor;
use wavesmith_obj::elf::SectionId;

use super::file_table::Strings;
use super::{ADDRESS_SIZE, CODE_UNIT, Chunk};
use crate::assembler::Assembler;
use crate::emit::append_leb128;
use crate::report::{Mistake, Outcome};
use crate::sections::Position;
use crate::{lexer, number};

const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const NEGATE_STATEMENT: u8 = 6;
const SET_BASIC_BLOCK: u8 = 7;
const CONST_ADD_PC: u8 = 8;
const SET_PROLOGUE_END: u8 = 10;
const SET_EPILOGUE_BEGIN: u8 = 11;
const SET_ISA: u8 = 12;
/// How many operands each of the opcodes from 1 on has.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];

const EXTENDED: u8 = 0;
const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;
const SET_DISCRIMINATOR: u8 = 4;

/// A special opcode advances both address and line. These are LLVM's parameters for them.
const FIRST_SPECIAL: u8 = OPERAND_COUNTS.len() as u8 + 1;
const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
const CONST_ADD_PC_STEP: u64 = (u8::MAX - FIRST_SPECIAL) as u64 / LINE_RANGE;

/// What a `.loc` says. The default is the state in which a line program starts.
#[derive(Clone, Copy)]
pub(super) struct Source {
    file: u32,
    line: u32,
    discriminator: u32,
    column: u16,
    isa: u8,
    is_statement: bool,
    basic_block: bool,
    prologue_end: bool,
    epilogue_begin: bool,
}

impl Source {
    pub fn at(file: u32, line: u32) -> Source {
        Source {
            file,
            line,
            discriminator: 0,
            column: 0,
            isa: 0,
            is_statement: true,
            basic_block: false,
            prologue_end: false,
            epilogue_begin: false,
        }
    }
}

impl Default for Source {
    fn default() -> Source {
        Source::at(1, 1)
    }
}

#[derive(Default)]
pub(super) struct Lines {
    current: Source,
    pub awaits_code: bool,
    /// The rows of each section that has any, in the order of their first rows.
    sequences: Vec<(SectionId, Vec<(Position, Source)>)>,
    sequence_of: HashMap<SectionId, usize>,
}

impl Lines {
    pub fn covers(&self, section: SectionId) -> bool {
        self.sequence_of.contains_key(&section)
    }
}

/// Reads a number as it is written, with no arithmetic.
pub(super) fn small_number(what: &str, cursor: &mut Cursor<'_>) -> Outcome<u32> {
    let start = cursor.position();
    let value = number::integer(cursor)?;
    cursor.skip_blanks();
    u32::try_from(value).map_err(|_| {
        let message = format!("{what} must fit in 32 bits");
        Mistake::new(lexer::since(start, cursor), "out-of-range", message)
    })
}

impl Assembler<'_> {
    /// `.loc file line column`, and options.
    pub fn location(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        let start = cursor.position();
        let file = small_number("a file's number", cursor)?;
        let is_known = match file {
            0 => self.dwarf.version >= 5,
            _ => self.dwarf.files.files.contains_key(&file),
        };
        if !is_known {
            let message = format!("there is no `.file {file}` before this");
            let range = lexer::since(start, cursor);
            return Err(Mistake::new(range, "debug-info", message));
        }
        let mut optional = |what| match cursor.peek() {
            b'0'..=b'9' => small_number(what, cursor),
            _ => Ok(0),
        };
        let (line, column) = (optional("a line number")?, optional("a column")?);
        let mut source = Source {
            column: column as u16,
            is_statement: self.dwarf.lines.current.is_statement,
            ..Source::at(file, line)
        };
        while !cursor.at_statement_end() {
            self.location_option(&mut source, cursor)?;
        }
        self.dwarf.files.is_used = true;
        self.set_location(source);
        Ok(())
    }

    fn location_option(&mut self, source: &mut Source, cursor: &mut Cursor<'_>) -> Outcome {
        let start = *cursor;
        let word = cursor.name();
        cursor.skip_blanks();
        match word {
            b"basic_block" => source.basic_block = true,
            b"prologue_end" => source.prologue_end = true,
            b"epilogue_begin" => source.epilogue_begin = true,
            b"is_stmt" => source.is_statement = self.bounded(0..=1, "`is_stmt`", cursor)? == 1,
            b"isa" => source.isa = self.bounded(0..=i32::MAX.into(), "`isa`", cursor)? as u8,
            b"discriminator" => source.discriminator = self.absolute(cursor)? as u32,
            _ => {
                let options = "`basic_block`, `prologue_end`, `epilogue_begin`, `is_stmt`, \
                               `isa` or `discriminator`";
                return Err(lexer::expected(&start, options));
            }
        }
        Ok(())
    }

    /// Says where the next bytes come from. An earlier place that got no bytes keeps its row.
    pub(super) fn set_location(&mut self, source: Source) {
        if self.dwarf.awaits_code() {
            self.place_location();
        }
        self.dwarf.lines.current = source;
        self.dwarf.lines.awaits_code = true;
    }

    /// Adds the row that waits, for the current place.
    #[inline(never)]
    pub fn place_location(&mut self) {
        let (section, lines) = (self.sections.current_id(), &mut self.dwarf.lines);
        let index = *lines.sequence_of.entry(section).or_insert_with(|| {
            lines.sequences.push((section, Vec::new()));
            lines.sequences.len() - 1
        });
        let (_, rows) = &mut lines.sequences[index];
        rows.push((self.sections.here(), lines.current));
        lines.awaits_code = false;
    }

    pub(super) fn emit_line_table(&mut self, mut out: Chunk) {
        let version = self.dwarf.version;
        let mut strings =
            (version >= 5).then(|| Strings::new(self.begin_chunk(b".debug_line_str")));
        out.with_length(|out| {
            out.integer(version.into(), 2);
            if version >= 5 {
                out.put(&[ADDRESS_SIZE, 0]);
            }
            out.with_length(|out| self.write_header(out, strings.as_mut()));
            for (section, rows) in &self.dwarf.lines.sequences {
                self.write_sequence(*section, rows, out);
            }
        });
        self.append_chunk(out);
        if let Some(strings) = strings {
            self.append_chunk(strings.chunk);
        }
    }

    fn write_header(&self, out: &mut Chunk, strings: Option<&mut Strings>) {
        let (operations_per_instruction, starts_as_statement) = (1, 1);
        out.put(&[CODE_UNIT]);
        if self.dwarf.version >= 4 {
            out.put(&[operations_per_instruction]);
        }
        out.put(&[starts_as_statement, LINE_BASE as u8, LINE_RANGE as u8]);
        out.put(&[FIRST_SPECIAL]);
        out.put(&OPERAND_COUNTS);
        match strings {
            Some(strings) => self.dwarf.files.write_described(out, strings),
            None => self.dwarf.files.write_plain(out),
        }
    }

    fn write_sequence(&self, section: SectionId, rows: &[(Position, Source)], out: &mut Chunk) {
        let (mut last, mut last_offset) = (Source::default(), None);
        let units = |from: u64, to: u64| to.wrapping_sub(from) / u64::from(CODE_UNIT);
        for &(position, source) in rows {
            write_changes(&last, &source, self.dwarf.version, out);
            let offset = self.sections.offset_of(position);
            if last_offset.is_none() {
                out.put(&[EXTENDED, 1 + ADDRESS_SIZE, SET_ADDRESS]);
                out.address_of(position);
            }
            let lines = i64::from(source.line) - i64::from(last.line);
            write_row(lines, units(last_offset.unwrap_or(offset), offset), out);
            (last, last_offset) = (source, Some(offset));
        }
        match units(last_offset.unwrap_or(0), self.size_of_section(section)) {
            0 => {}
            CONST_ADD_PC_STEP => out.put(&[CONST_ADD_PC]),
            distance => {
                out.put(&[ADVANCE_PC]);
                out.unsigned(distance);
            }
        }
        out.put(&[EXTENDED, 1, END_SEQUENCE]);
    }
}

/// Sets everything but the address and the line.
fn write_changes(last: &Source, next: &Source, version: u8, out: &mut Chunk) {
    let set = |out: &mut Chunk, opcode: u8, old: u32, new: u32| {
        if old != new {
            out.put(&[opcode]);
            out.unsigned(new.into());
        }
    };
    set(out, SET_FILE, last.file, next.file);
    set(out, SET_COLUMN, last.column.into(), next.column.into());
    if next.discriminator != 0 && version >= 4 {
        let mut operation = vec![SET_DISCRIMINATOR];
        append_leb128(&mut operation, next.discriminator.into(), false, 0);
        out.put(&[EXTENDED, operation.len() as u8]);
        out.put(&operation);
    }
    set(out, SET_ISA, last.isa.into(), next.isa.into());
    for (is_set, opcode) in [
        (last.is_statement != next.is_statement, NEGATE_STATEMENT),
        (next.basic_block, SET_BASIC_BLOCK),
        (next.prologue_end, SET_PROLOGUE_END),
        (next.epilogue_begin, SET_EPILOGUE_BEGIN),
    ] {
        out.bytes.extend(is_set.then_some(opcode));
    }
}

/// Advances by `lines` and by `units` of code, and adds a row.
fn write_row(mut lines: i64, units: u64, out: &mut Chunk) {
    let is_far = !(LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines);
    if is_far {
        out.put(&[ADVANCE_LINE]);
        out.signed(std::mem::take(&mut lines));
    }
    if (lines, units) == (0, 0) {
        return out.put(&[COPY]);
    }
    let in_place = FIRST_SPECIAL + (lines - LINE_BASE) as u8;
    let special =
        |units: u64| in_place.checked_add(units.checked_mul(LINE_RANGE)?.try_into().ok()?);
    if let Some(opcode) = special(units) {
        out.put(&[opcode]);
    } else if let Some(opcode) = units.checked_sub(CONST_ADD_PC_STEP).and_then(special) {
        out.put(&[CONST_ADD_PC, opcode]);
    } else {
        out.put(&[ADVANCE_PC]);
        out.unsigned(units);
        out.put(&[if is_far { COPY } else { in_place }]);
    }
}
