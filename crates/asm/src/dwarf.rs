//! The DWARF sections that the assembler makes itself: line tables, call frames, and with `-g` a
//! unit that describes the source.
//!
//! Directives only take notes. The sections are written after layout, when every distance in the
//! code is known, and are added to whatever the source has put into them.

mod file_table;
mod frame_directives;
mod frames;
mod lines;
mod spills;
mod unit;

use wavesmith_base::FileId;
use wavesmith_obj::elf::SectionId;

use crate::Options;
use crate::assembler::Assembler;
use crate::emit::append_leb128;
use crate::expr::Expr;
use crate::fixup::{Field, Fixup};
use crate::sections::Position;
use crate::symbols::SymbolId;
pub(crate) use frame_directives::Cfi;

const ADDRESS_SIZE: u8 = 8;
const OFFSET_SIZE: u8 = 4;
/// Distances in code are counted in units of this many bytes.
const CODE_UNIT: u8 = 4;

pub(crate) struct State {
    /// Whether the source itself is described. A numbered `.file` ends that.
    pub generates: bool,
    version: u8,
    files: file_table::FileTable,
    lines: lines::Lines,
    unit: unit::Unit,
    frames: frames::Frames,
}

impl State {
    pub fn new(options: &Options) -> State {
        State {
            generates: options.debug.generate,
            version: options.debug.version,
            files: file_table::FileTable::default(),
            lines: lines::Lines::default(),
            unit: unit::Unit::default(),
            frames: frames::Frames::default(),
        }
    }

    /// Whether a `.loc` waits for the next bytes.
    #[inline]
    pub fn awaits_code(&self) -> bool {
        self.lines.awaits_code
    }

    /// Gives whether one did before.
    pub fn set_awaits_code(&mut self, awaits: bool) -> bool {
        std::mem::replace(&mut self.lines.awaits_code, awaits)
    }

    pub fn has_content(&self) -> bool {
        self.files.is_used || !self.frames.list.is_empty()
    }
}

/// Bytes for the end of a section, with the places in them that refer to symbols.
struct Chunk {
    start: Position,
    /// The offset of `start` in its section.
    base: u64,
    bytes: Vec<u8>,
    references: Vec<Reference>,
}

struct Reference {
    offset: usize,
    size: u8,
    target: Target,
    pc_relative: bool,
}

#[derive(Clone, Copy)]
enum Target {
    Place(Position),
    Symbol(SymbolId),
}

impl Chunk {
    fn here(&self) -> Position {
        self.start.advanced(self.bytes.len() as u64)
    }

    fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn integer(&mut self, value: u64, size: u8) {
        self.put(&value.to_le_bytes()[..size.into()]);
    }

    fn unsigned(&mut self, value: u64) {
        append_leb128(&mut self.bytes, value as i64, false, 0);
    }

    fn signed(&mut self, value: i64) {
        append_leb128(&mut self.bytes, value, true, 0);
    }

    fn string(&mut self, text: &[u8]) {
        self.put(text);
        self.put(&[0]);
    }

    fn refer(&mut self, target: Target, size: u8, pc_relative: bool) {
        self.references.push(Reference {
            offset: self.bytes.len(),
            size,
            target,
            pc_relative,
        });
        self.integer(0, size);
    }

    fn address_of(&mut self, place: Position) {
        self.refer(Target::Place(place), ADDRESS_SIZE, false);
    }

    fn offset_of(&mut self, place: Position) {
        self.refer(Target::Place(place), OFFSET_SIZE, false);
    }

    /// Writes the length of what `content` writes, and then that.
    fn with_length(&mut self, content: impl FnOnce(&mut Chunk)) {
        self.integer(0, OFFSET_SIZE);
        let start = self.bytes.len();
        content(self);
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start - usize::from(OFFSET_SIZE)..start].copy_from_slice(&length.to_le_bytes());
    }

    fn pad_to(&mut self, alignment: u8) {
        let offset = self.base + self.bytes.len() as u64;
        self.integer(0, (offset.wrapping_neg() % u64::from(alignment)) as u8);
    }
}

impl Assembler<'_> {
    /// The order of these steps is the order of the sections in the object.
    pub fn emit_debug_sections(&mut self) {
        self.emit_frames();
        if !self.dwarf.files.is_used || !self.check_file_numbers() {
            return;
        }
        self.remap_debug_paths();
        let unit = self.begin_unit();
        let lines = self.begin_chunk(b".debug_line");
        if let Some(unit) = unit {
            self.finish_unit(unit, lines.start);
        }
        self.emit_line_table(lines);
    }

    fn begin_chunk(&mut self, section: &[u8]) -> Chunk {
        let section = self.section_named(section);
        let start = self.sections.end_of(section);
        Chunk {
            start,
            base: self.sections.offset_of(start),
            bytes: Vec::new(),
            references: Vec::new(),
        }
    }

    fn append_chunk(&mut self, chunk: Chunk) {
        let site = self.site(0);
        for reference in chunk.references {
            let position = chunk.start.advanced(reference.offset as u64);
            let target = match reference.target {
                Target::Place(place) => self.label_at(place),
                Target::Symbol(symbol) => symbol,
            };
            let value = match reference.pc_relative {
                true => {
                    let own_place = self.label_at(position);
                    self.difference(target, None, own_place)
                }
                false => Expr::Deferred(self.symbol_plus(target, 0)),
            };
            let expression = self.stored(value);
            self.register_symbols_of(expression);
            self.fixups.push(Fixup {
                position,
                field: Field::Data {
                    size: reference.size,
                },
                expression,
                site,
            });
        }
        self.sections.append_at(chunk.start, &chunk.bytes);
    }

    fn size_of_section(&self, section: SectionId) -> u64 {
        self.sections.list[section.index()].size
    }

    fn source_path(&self) -> &[u8] {
        match &self.options.debug.source_path {
            Some(path) => path.as_os_str().as_encoded_bytes(),
            None => self.input.sources.file(FileId::MAIN).name().as_bytes(),
        }
    }
}
