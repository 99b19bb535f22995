//! Call frames, as `.eh_frame` and `.debug_frame` hold them.

use super::{ADDRESS_SIZE, CODE_UNIT, Chunk, OFFSET_SIZE, Target};
use crate::assembler::Assembler;
use crate::input::Site;
use crate::sections::Position;
use crate::symbols::SymbolId;

/// Offsets in the stack are counted in units of this many bytes.
pub(super) const STACK_UNIT: i64 = 4;
pub(super) const PROGRAM_COUNTER: u32 = 16;

const ADVANCE: u8 = 0x40;
const ADVANCE_1: u8 = 2;
const ADVANCE_2: u8 = 3;
const ADVANCE_4: u8 = 4;

/// How a pointer is stored: a `DW_EH_PE` value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Encoding(u8);

impl Encoding {
    pub const OMITTED: i64 = 0xff;
    const PC_RELATIVE: u8 = 0x10;
    const ABSOLUTE: Encoding = Encoding(0);
    const RELATIVE_32: Encoding = Encoding(Encoding::PC_RELATIVE | 0x0b);

    pub fn new(value: i64) -> Option<Encoding> {
        let encoding = Encoding(value.try_into().ok()?);
        let has_size = matches!(encoding.0 & 7, 0 | 2..=4);
        (has_size && encoding.0 & 0x60 == 0).then_some(encoding)
    }

    fn size(self) -> u8 {
        match self.0 & 7 {
            2 => 2,
            3 => 4,
            _ => ADDRESS_SIZE,
        }
    }

    fn write(self, target: Target, out: &mut Chunk) {
        out.refer(target, self.size(), self.0 & Encoding::PC_RELATIVE != 0);
    }
}

pub(super) struct Frame {
    pub site: Site,
    pub start: Position,
    pub end: Position,
    /// The encoded rules, each with the place from which it holds.
    pub rules: Vec<(Position, Vec<u8>)>,
    /// The offset of the frame address, as the rules so far leave it.
    pub offset: i64,
    pub personality: Option<(SymbolId, Encoding)>,
    pub language_data: Option<(SymbolId, Encoding)>,
    pub is_signal: bool,
    pub is_simple: bool,
    pub return_column: Option<u32>,
}

pub(super) struct Frames {
    pub list: Vec<Frame>,
    /// The frames that have no `.cfi_endproc` yet, as indexes into `list`.
    pub open: Vec<usize>,
    pub for_exceptions: bool,
    pub for_debuggers: bool,
}

impl Default for Frames {
    fn default() -> Frames {
        Frames {
            list: Vec::new(),
            open: Vec::new(),
            for_exceptions: true,
            for_debuggers: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Exceptions,
    Debuggers,
}

impl Assembler<'_> {
    pub(super) fn emit_frames(&mut self) {
        let mut frames = std::mem::take(&mut self.dwarf.frames);
        frames.list.sort_by_key(|frame| self.common_part(frame));
        for (is_wanted, purpose, name) in [
            (frames.for_exceptions, Purpose::Exceptions, ".eh_frame"),
            (frames.for_debuggers, Purpose::Debuggers, ".debug_frame"),
        ] {
            if is_wanted && !frames.list.is_empty() {
                let mut out = self.begin_chunk(name.as_bytes());
                self.write_frames(&frames.list, purpose, &mut out);
                let section = self.sections.section_of(out.start);
                let alignment = &mut self.sections.list[section.index()].alignment;
                *alignment = (*alignment).max(ADDRESS_SIZE.into());
                self.append_chunk(out);
            }
        }
    }

    /// What frames must agree in to share a common entry.
    fn common_part<'s>(&'s self, frame: &Frame) -> impl Ord + use<'s> {
        let personality = frame.personality;
        (
            personality.map(|(symbol, encoding)| (self.symbols.text(symbol), encoding)),
            frame.language_data.map(|(_, encoding)| encoding),
            frame.is_signal,
            frame.is_simple,
            frame.return_column.unwrap_or(u32::MAX),
        )
    }

    fn write_frames(&self, frames: &[Frame], purpose: Purpose, out: &mut Chunk) {
        let mut common = (out.here(), out.bytes.len());
        for (index, frame) in frames.iter().enumerate() {
            let differs = || self.common_part(frame) != self.common_part(&frames[index - 1]);
            if index == 0 || purpose == Purpose::Exceptions && differs() {
                common = (out.here(), out.bytes.len());
                out.with_length(|out| self.write_common_entry(frame, purpose, out));
            }
            out.with_length(|out| {
                let encoding = match purpose {
                    Purpose::Exceptions => {
                        out.integer((out.bytes.len() - common.1) as u64, OFFSET_SIZE);
                        Encoding::RELATIVE_32
                    }
                    Purpose::Debuggers => {
                        out.offset_of(common.0);
                        Encoding::ABSOLUTE
                    }
                };
                encoding.write(Target::Place(frame.start), out);
                let length = self.sections.distance(frame.start, frame.end);
                out.integer(length.unwrap_or(0) as u64, encoding.size());
                match (purpose, frame.language_data) {
                    (Purpose::Debuggers, _) => {}
                    (Purpose::Exceptions, None) => out.put(&[0]),
                    (Purpose::Exceptions, Some((symbol, encoding))) => {
                        out.put(&[encoding.size()]);
                        encoding.write(Target::Symbol(symbol), out);
                    }
                }
                self.write_rules(frame, out);
                let is_last = index + 1 == frames.len();
                out.pad_to(if is_last {
                    ADDRESS_SIZE
                } else {
                    encoding.size()
                });
            });
        }
    }

    fn write_common_entry(&self, frame: &Frame, purpose: Purpose, out: &mut Chunk) {
        let (id, version) = match (purpose, self.dwarf.version) {
            (Purpose::Exceptions, _) => (0, 1),
            (Purpose::Debuggers, ..=2) => (u64::MAX, 1),
            (Purpose::Debuggers, version) => (u64::MAX, version.min(4)),
        };
        out.integer(id, OFFSET_SIZE);
        out.put(&[version]);
        if purpose == Purpose::Exceptions {
            out.put(b"z");
            out.bytes.extend(frame.personality.map(|_| b'P'));
            out.bytes.extend(frame.language_data.map(|_| b'L'));
            out.put(if frame.is_signal { b"RS" } else { b"R" });
        }
        out.put(&[0]);
        if version >= 4 {
            out.put(&[ADDRESS_SIZE, 0]);
        }
        out.unsigned(CODE_UNIT.into());
        out.signed(STACK_UNIT);
        match (version, frame.return_column.unwrap_or(PROGRAM_COUNTER)) {
            (1, column) => out.put(&[column as u8]),
            (_, column) => out.unsigned(column.into()),
        }
        if purpose == Purpose::Debuggers {
            return out.pad_to(ADDRESS_SIZE);
        }
        let personality_size = frame.personality.map_or(0, |(_, it)| 1 + it.size());
        out.put(&[personality_size + u8::from(frame.language_data.is_some()) + 1]);
        if let Some((symbol, encoding)) = frame.personality {
            out.put(&[encoding.0]);
            encoding.write(Target::Symbol(symbol), out);
        }
        out.bytes.extend(frame.language_data.map(|(_, it)| it.0));
        out.put(&[Encoding::RELATIVE_32.0]);
        out.pad_to(OFFSET_SIZE);
    }

    fn write_rules(&self, frame: &Frame, out: &mut Chunk) {
        let mut last = frame.start;
        for (position, rule) in &frame.rules {
            let distance = self.sections.distance(last, *position).unwrap_or(0);
            let units = distance as u64 / u64::from(CODE_UNIT);
            let (opcode, size) = match units {
                0..0x40 => (ADVANCE | units as u8, 0),
                0x40..0x100 => (ADVANCE_1, 1),
                0x100..0x1_0000 => (ADVANCE_2, 2),
                _ => (ADVANCE_4, 4),
            };
            if units > 0 {
                out.put(&[opcode]);
                out.integer(units, size);
            }
            out.put(rule);
            last = *position;
        }
    }
}
