//! What `-g` adds: a row for each instruction, and a unit that lists the code and its labels.

use wavesmith_base::Cursor;
use wavesmith_obj::elf::{SectionFlags, SectionId};

use super::file_table::File;
use super::lines::Source;
use super::{ADDRESS_SIZE, Chunk};
use crate::assembler::Assembler;
use crate::lexer;
use crate::sections::Position;
use crate::symbols::SymbolId;

const TAG_LABEL: u8 = 0x0a;
const TAG_COMPILE_UNIT: u8 = 0x11;
const AT_NAME: u8 = 0x03;
const AT_STMT_LIST: u8 = 0x10;
const AT_LOW_PC: u8 = 0x11;
const AT_HIGH_PC: u8 = 0x12;
const AT_LANGUAGE: u8 = 0x13;
const AT_COMP_DIR: u8 = 0x1b;
const AT_PRODUCER: u8 = 0x25;
const AT_DECL_FILE: u8 = 0x3a;
const AT_DECL_LINE: u8 = 0x3b;
const AT_RANGES: u8 = 0x55;
const FORM_ADDR: u8 = 0x01;
const FORM_DATA2: u8 = 0x05;
const FORM_DATA4: u8 = 0x06;
const FORM_STRING: u8 = 0x08;
const FORM_SEC_OFFSET: u8 = 0x17;
const UNIT_COMPILE: u8 = 1;
const RANGE_START_LENGTH: u8 = 7;
const LANGUAGE_ASSEMBLER: u64 = 0x8001;

/// The codes of the two abbreviations.
const UNIT_ENTRY: u8 = 1;
const LABEL_ENTRY: u8 = 2;

struct Label {
    symbol: SymbolId,
    position: Position,
    file: u32,
    line: u32,
}

/// What the preprocessor's last `# 12 "file"` said.
struct LineMarker {
    name: Vec<u8>,
    /// What to add to a line number of the assembly text.
    shift: u32,
}

#[derive(Default)]
pub(super) struct Unit {
    /// The code sections beside `.text`, in order.
    sections: Vec<SectionId>,
    labels: Vec<Label>,
    /// The number of the file that is being read, once it has one.
    file: Option<u32>,
    marker: Option<LineMarker>,
}

/// A unit whose sections have their places, but which waits for that of the line table.
pub(super) struct OpenUnit {
    info: Chunk,
    abbreviations: Chunk,
    code: Vec<SectionId>,
    ranges: Option<Position>,
}

const TEXT: SectionId = SectionId(0);

impl Assembler<'_> {
    /// Gives the source its place in the file table, before its first line is read.
    pub fn describe_source(&mut self) {
        if self.dwarf.generates {
            self.name_root_after_source();
        }
    }

    /// Notes a section that `.section` names.
    pub fn describe_section(&mut self, id: SectionId) {
        let flags = self.sections.list[id.index()].attributes.flags;
        let holds_code = flags.contains(SectionFlags::ALLOC | SectionFlags::EXECINSTR);
        if self.dwarf.generates && holds_code && !self.is_described(id) {
            self.dwarf.unit.sections.push(id);
        }
    }

    fn is_described(&self, id: SectionId) -> bool {
        id == TEXT || self.dwarf.unit.sections.iter().rev().any(|&it| it == id)
    }

    /// Notes a comment that starts with `#`, if it is a line marker.
    pub fn describe_line_marker(&mut self, mut cursor: Cursor<'_>) {
        let at = cursor.position();
        if !self.dwarf.generates || !cursor.eat(b'#') {
            return;
        }
        let line = cursor.short_decimal();
        cursor.skip_blanks();
        let (Some(line), Ok(name)) = (line, lexer::raw_string(&mut cursor)) else {
            return;
        };
        if self.dwarf.unit.marker.is_none() && self.dwarf.unit.file.is_none() {
            let directory = self.compilation_directory();
            (self.dwarf.files).set_root(directory, File::named(name.to_vec()));
        }
        let next_line = self.input.frame().lines_before(at) + 2;
        self.dwarf.unit.marker = Some(LineMarker {
            name: name.to_vec(),
            shift: (line as u32).wrapping_sub(next_line),
        });
    }

    fn described_file(&mut self) -> u32 {
        let dwarf = &mut self.dwarf;
        *dwarf.unit.file.get_or_insert_with(|| {
            let root = dwarf.files.root.clone();
            dwarf.files.number_for(root, dwarf.version)
        })
    }

    /// Notes the label `id`, which stands at `at` in the current text.
    #[inline]
    pub fn describe_label(&mut self, id: SymbolId, at: usize) {
        if !self.dwarf.generates {
            return;
        }
        let file = self.described_file();
        if !self.symbols[id].temporary && self.is_described(self.sections.current_id()) {
            self.dwarf.unit.labels.push(Label {
                symbol: id,
                position: self.sections.here(),
                file,
                line: self.input.line_in_expansion(at),
            });
        }
    }

    /// Gives a row to the instruction that stands at `at` in the current text.
    pub fn describe_instruction(&mut self, at: usize) {
        if !self.dwarf.generates || !self.is_described(self.sections.current_id()) {
            return;
        }
        let (mut file, mut line) = (self.described_file(), self.input.outermost_line(at));
        let dwarf = &mut self.dwarf;
        if let Some(marker) = &dwarf.unit.marker {
            file = (dwarf.files).number_for(File::named(marker.name.clone()), dwarf.version);
            line = line.wrapping_add(marker.shift);
            dwarf.unit.file = Some(file);
        }
        self.set_location(Source::at(file, line));
    }

    /// Makes the unit's sections, unless there is no code to describe.
    pub(super) fn begin_unit(&mut self) -> Option<OpenUnit> {
        let sections = std::iter::once(TEXT).chain(self.dwarf.unit.sections.iter().copied());
        let code: Vec<_> = sections.filter(|&id| self.dwarf.lines.covers(id)).collect();
        if !self.dwarf.generates || code.is_empty() {
            return None;
        }
        let info = self.begin_chunk(b".debug_info");
        let abbreviations = self.begin_chunk(b".debug_abbrev");
        self.emit_address_ranges(&code, info.start);
        let has_ranges = code.len() > 1 && self.dwarf.version >= 3;
        Some(OpenUnit {
            ranges: has_ranges.then(|| self.emit_range_list(&code)),
            info,
            abbreviations,
            code,
        })
    }

    fn emit_address_ranges(&mut self, code: &[SectionId], unit: Position) {
        const VERSION: u64 = 2;
        let mut out = self.begin_chunk(b".debug_aranges");
        out.with_length(|out| {
            out.integer(VERSION, 2);
            out.offset_of(unit);
            out.put(&[ADDRESS_SIZE, 0]);
            // Pairs are aligned to their size.
            out.put(&[0; 4]);
            for &section in code {
                out.address_of(self.sections.start_of(section));
                out.integer(self.size_of_section(section), ADDRESS_SIZE);
            }
            out.put(&[0; 2 * ADDRESS_SIZE as usize]);
        });
        self.append_chunk(out);
    }

    /// Gives the place of the list.
    fn emit_range_list(&mut self, code: &[SectionId]) -> Position {
        let version = self.dwarf.version;
        let mut out = match version {
            5.. => self.begin_chunk(b".debug_rnglists"),
            _ => self.begin_chunk(b".debug_ranges"),
        };
        let mut list = out.start;
        if version >= 5 {
            out.with_length(|out| {
                let offset_count = 0;
                out.integer(version.into(), 2);
                out.put(&[ADDRESS_SIZE, 0]);
                out.integer(offset_count, 4);
                list = out.here();
                for &section in code {
                    out.put(&[RANGE_START_LENGTH]);
                    out.address_of(self.sections.start_of(section));
                    out.unsigned(self.size_of_section(section));
                }
                out.put(&[0]);
            });
        } else {
            for &section in code {
                let selects_base = u64::MAX;
                out.integer(selects_base, ADDRESS_SIZE);
                out.address_of(self.sections.start_of(section));
                out.integer(0, ADDRESS_SIZE);
                out.integer(self.size_of_section(section), ADDRESS_SIZE);
            }
            out.put(&[0; 2 * ADDRESS_SIZE as usize]);
        }
        self.append_chunk(out);
        list
    }

    pub(super) fn finish_unit(&mut self, unit: OpenUnit, line_table: Position) {
        let (mut info, mut abbreviations) = (unit.info, unit.abbreviations);
        let version = self.dwarf.version;
        let offset_form = match version {
            4.. => FORM_SEC_OFFSET,
            _ => FORM_DATA4,
        };
        info.with_length(|info| {
            info.integer(version.into(), 2);
            if version >= 5 {
                info.put(&[UNIT_COMPILE, ADDRESS_SIZE]);
            }
            info.offset_of(abbreviations.start);
            if version < 5 {
                info.put(&[ADDRESS_SIZE]);
            }
            let has_children = 1;
            abbreviations.put(&[UNIT_ENTRY, TAG_COMPILE_UNIT, has_children]);
            info.put(&[UNIT_ENTRY]);
            abbreviations.put(&[AT_STMT_LIST, offset_form]);
            info.offset_of(line_table);
            if let Some(ranges) = unit.ranges {
                abbreviations.put(&[AT_RANGES, offset_form]);
                info.offset_of(ranges);
            } else {
                abbreviations.put(&[AT_LOW_PC, FORM_ADDR, AT_HIGH_PC, FORM_ADDR]);
                info.address_of(self.sections.start_of(unit.code[0]));
                info.address_of(self.sections.end_of(unit.code[0]));
            }
            self.write_names(&mut abbreviations, info);
            self.write_labels(&mut abbreviations, info);
        });
        self.append_chunk(abbreviations);
        self.append_chunk(info);
    }

    /// Writes the rest of the unit's own entry.
    fn write_names(&self, abbreviations: &mut Chunk, info: &mut Chunk) {
        let files = &self.dwarf.files;
        abbreviations.put(&[AT_NAME, FORM_STRING]);
        if let Some(directory) = files.directories.first() {
            info.put(directory);
            info.put(b"/");
        }
        info.string(&files.files.get(&1).unwrap_or(&files.root).name);
        let directory = self.remapped(&self.compilation_directory());
        if !directory.is_empty() {
            abbreviations.put(&[AT_COMP_DIR, FORM_STRING]);
            info.string(&directory);
        }
        abbreviations.put(&[AT_PRODUCER, FORM_STRING, AT_LANGUAGE, FORM_DATA2, 0, 0]);
        info.string(self.options.debug.producer.as_bytes());
        info.integer(LANGUAGE_ASSEMBLER, 2);
    }

    fn write_labels(&self, abbreviations: &mut Chunk, info: &mut Chunk) {
        let has_children = 0;
        abbreviations.put(&[LABEL_ENTRY, TAG_LABEL, has_children, AT_NAME, FORM_STRING]);
        abbreviations.put(&[AT_DECL_FILE, FORM_DATA4, AT_DECL_LINE, FORM_DATA4]);
        abbreviations.put(&[AT_LOW_PC, FORM_ADDR, 0, 0]);
        for label in &self.dwarf.unit.labels {
            let name = self.symbols.text(label.symbol);
            info.put(&[LABEL_ENTRY]);
            info.string(name.strip_prefix(b"_").unwrap_or(name));
            info.integer(label.file.into(), 4);
            info.integer(label.line.into(), 4);
            info.address_of(label.position);
        }
        abbreviations.put(&[0]);
        info.put(&[0]);
    }
}
