//! Writes the output from front to back, so that it never has to be in memory as a whole.

use std::io::{self, Write};

use object::elf;

use super::BuildId;
use super::Linked;
use super::frames::CIE_POINTER_OFFSET;
use super::hash_tables::write_sysv;
use super::layout::build_id_note;
use super::outputs::{OutputSection, Part, Table};
use super::program::{Role, SectionRef};
use super::symtab::{Run, stored_size};
use crate::elf::records::{self, FileHeader, SECTION_HEADER_SIZE, SectionHeader};
use crate::elf::{Place, SectionId, SectionKind, Symbol};

/// Large enough to make system calls rare, and small enough to stay in the processor's cache.
const BUFFER_SIZE: usize = 256 << 10;

/// Version 1; then the encodings of the pointer to `.eh_frame`, the count and the table.
const FRAME_INDEX_HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

pub(super) fn frame_index_size(function_count: usize) -> u64 {
    12 + 8 * function_count as u64
}

/// The bytes that have not been passed on yet.
struct Sink<'w> {
    buffer: Vec<u8>,
    passed_on: u64,
    /// Without one, the buffer takes the whole output.
    writer: Option<&'w mut dyn Write>,
}

impl Sink<'_> {
    /// Passes on as many whole units as the buffer holds. Hashes and file systems are quickest with
    /// aligned pieces.
    #[inline]
    fn pass_on(&mut self, unit: usize) -> io::Result<()> {
        if let Some(writer) = self.writer.as_mut().filter(|_| self.buffer.len() >= unit) {
            let length = self.buffer.len() - self.buffer.len() % unit;
            writer.write_all(&self.buffer[..length])?;
            self.passed_on += length as u64;
            self.buffer.drain(..length);
        }
        Ok(())
    }

    /// Writes zeros up to a file offset.
    fn pad_to(&mut self, offset: u64) -> io::Result<()> {
        loop {
            self.pass_on(BUFFER_SIZE)?;
            match offset.saturating_sub(self.passed_on + self.buffer.len() as u64) {
                0 => return Ok(()),
                missing => self.buffer.resize(
                    self.buffer.len() + missing.min(BUFFER_SIZE as u64) as usize,
                    0,
                ),
            }
        }
    }
}

impl<'a> Linked<'a> {
    /// The size of the output, in bytes.
    pub fn size(&self) -> u64 {
        self.section_headers_offset + (self.outputs.all.len() as u64 + 1) * SECTION_HEADER_SIZE
    }

    /// The output.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut sink = Sink {
            buffer: Vec::with_capacity(self.size() as usize),
            passed_on: 0,
            writer: None,
        };
        let written = self
            .final_build_id()
            .and_then(|id| self.emit(&id, &mut sink));
        written.expect("only a writer can fail, and there is none");
        sink.buffer
    }

    /// Writes the output in large pieces, using little memory.
    ///
    /// # Errors
    /// Those of `writer`.
    pub fn write_to(&self, writer: &mut dyn Write) -> io::Result<()> {
        self.stream(&self.final_build_id()?, writer)
    }

    fn stream(&self, build_id: &[u8], writer: &mut dyn Write) -> io::Result<()> {
        let buffer = Vec::with_capacity(self.size().min(2 * BUFFER_SIZE as u64) as usize);
        let mut sink = Sink {
            buffer,
            passed_on: 0,
            writer: Some(writer),
        };
        self.emit(build_id, &mut sink)?;
        sink.pass_on(1)
    }

    /// A hash of the output stands near its start, so the output is made once more to compute it.
    fn final_build_id(&self) -> io::Result<Vec<u8>> {
        let Some(mut hasher) = BuildId::of(&self.program).hasher() else {
            return Ok(self.build_id.clone());
        };
        self.stream(&self.build_id, &mut hasher)?;
        Ok(hasher.finish())
    }

    fn emit(&self, build_id: &[u8], sink: &mut Sink) -> io::Result<()> {
        let header = self.file_header();
        sink.buffer.extend(header.encode());
        for segment in &self.segments {
            sink.buffer.extend(segment.encode());
        }
        let mut in_file_order: Vec<&OutputSection> = self
            .outputs
            .all
            .iter()
            .filter(|output| output.header.file_size() > 0)
            .collect();
        in_file_order.sort_by_key(|output| output.header.offset);
        for output in in_file_order {
            sink.pad_to(output.header.offset)?;
            match output.table {
                Some(Table::BuildId) => sink.buffer.extend(build_id_note(build_id)),
                Some(Table::Symbols | Table::LargeIndexes) => {
                    self.emit_symbols(output.header.kind, sink)?
                }
                Some(Table::SymbolNames) => self.emit_symbol_names(sink)?,
                Some(table) => self.emit_table(table, &output.header, &mut sink.buffer),
                None => self.emit_parts(output, sink)?,
            }
        }
        sink.pad_to(self.section_headers_offset)?;
        sink.buffer.extend(header.null_section().encode());
        for output in &self.outputs.all {
            sink.buffer.extend(output.header.encode());
        }
        Ok(())
    }

    fn file_header(&self) -> FileHeader {
        let options = self.program.options;
        FileHeader {
            identity: self.program.identity,
            kind: if options.relocatable {
                elf::ET_REL
            } else {
                elf::ET_DYN
            },
            entry: options
                .entry_name()
                .and_then(|name| self.address_of_name(name))
                .unwrap_or(0),
            segment_count: self.segments.len() as u16,
            section_headers_offset: self.section_headers_offset,
            section_count: self.outputs.all.len() as u32 + 1,
            section_names_index: self.outputs.index_of(Table::SectionNames).unwrap_or(0),
        }
    }

    fn emit_parts(&self, output: &OutputSection, sink: &mut Sink) -> io::Result<()> {
        for &part in &output.parts {
            match part {
                Part::Section(section) => {
                    sink.pad_to(output.header.offset + self.program[section].offset)?;
                    self.emit_section(section, &mut sink.buffer);
                }
                Part::Pool(pool) => {
                    for &(member, piece) in &self.outputs.pools[pool as usize].stored {
                        let (member, piece) = (&self.program[member], piece as usize);
                        sink.pad_to(
                            output.header.offset
                                + member.offset
                                + member.pieces[piece].output_offset,
                        )?;
                        sink.buffer.extend_from_slice(member.piece_data(piece));
                    }
                }
            }
        }
        Ok(())
    }

    fn emit_section(&self, reference: SectionRef, out: &mut Vec<u8>) {
        let section = &self.program[reference];
        match section.role {
            Role::Group(_) => out.extend(
                self.group_words(reference)
                    .into_iter()
                    .flat_map(u32::to_le_bytes),
            ),
            Role::RelocationsOf(target) => {
                out.extend(
                    self.carried_relocations(target)
                        .flat_map(|relocation| records::encode_relocation(&relocation)),
                );
            }
            _ => {
                let start = out.len();
                out.extend_from_slice(&section.data);
                self.relocate(reference, &mut out[start..], section.offset);
            }
        }
    }

    fn emit_table(&self, table: Table, header: &SectionHeader, out: &mut Vec<u8>) {
        let dynamic_names = || -> Vec<&[u8]> {
            self.dynamic
                .symbols
                .iter()
                .map(|&(global, _)| self.program[global].name)
                .collect()
        };
        match table {
            Table::DynamicSymbols => {
                out.extend([0; records::SYMBOL_SIZE as usize]);
                for &(global, name) in &self.dynamic.symbols {
                    out.extend(records::encode_symbol(&self.output_symbol(global), name));
                }
            }
            Table::GnuHash => self.dynamic.gnu_hash.write(&dynamic_names(), out),
            Table::SysvHash => write_sysv(&dynamic_names(), out),
            Table::Dynamic => {
                let words = self
                    .dynamic_entries()
                    .into_iter()
                    .flat_map(|(tag, value)| [tag.into(), value]);
                out.extend(words.flat_map(u64::to_le_bytes));
            }
            Table::DynamicNames => out.extend_from_slice(&self.dynamic.names),
            Table::DynamicRelocations => out.extend(
                self.dynamic_relocations()
                    .iter()
                    .flat_map(records::encode_relocation),
            ),
            Table::FrameIndex => self.emit_frame_index(header.address, out),
            Table::Frames => self.emit_frames(out),
            Table::Got => out.extend(self.got_slots().flat_map(u64::to_le_bytes)),
            Table::SectionNames => out.extend_from_slice(&self.section_names),
            _ => {}
        }
    }

    fn emit_frames(&self, out: &mut Vec<u8>) {
        let start = out.len();
        for (cie, fdes) in &self.frames.families {
            let cie_start = out.len();
            out.extend_from_slice(self.program[cie.section].piece_data(cie.piece));
            for fde in fdes {
                let pointer = out.len() + CIE_POINTER_OFFSET;
                out.extend_from_slice(self.program[fde.section].piece_data(fde.piece));
                out[pointer..pointer + 4]
                    .copy_from_slice(&((pointer - cie_start) as u32).to_le_bytes());
            }
        }
        for &section in &self.frames.sections {
            self.relocate(section, &mut out[start..], 0);
        }
    }

    /// `.eh_frame_hdr`: each function's address and its record's, from the start of this table.
    fn emit_frame_index(&self, address: u64, out: &mut Vec<u8>) {
        let from_here = |target: u64| target.wrapping_sub(address) as u32;
        let mut rows = Vec::new();
        for fde in self.frames.families.iter().flat_map(|(_, fdes)| fdes) {
            let record = self.address_in(
                fde.section,
                self.program[fde.section].pieces[fde.piece]
                    .input_offset
                    .into(),
            );
            let function = fde.subject.map_or(0, |(symbol, addend)| {
                self.address_of(&self.program.referent(symbol), addend)
            });
            rows.push([from_here(function), from_here(record)]);
        }
        rows.sort_by_key(|&[function, _]| function);
        rows.dedup_by_key(|&mut [function, _]| function);
        let frames = self
            .outputs
            .table(Table::Frames)
            .map_or(0, |frames| frames.address);
        out.extend(FRAME_INDEX_HEADER);
        let words = [from_here(frames).wrapping_sub(4), rows.len() as u32]
            .into_iter()
            .chain(rows.into_iter().flatten());
        out.extend(words.flat_map(u32::to_le_bytes));
    }

    /// `.symtab`, or `.symtab_shndx`, which has an entry for each of its symbols.
    fn emit_symbols(&self, kind: SectionKind, sink: &mut Sink) -> io::Result<()> {
        let emit = |out: &mut Vec<u8>, symbol: &Symbol, name: u32| match kind {
            SectionKind::SYMTAB => out.extend_from_slice(&records::encode_symbol(
                symbol,
                if symbol.name.is_empty() { 0 } else { name },
            )),
            _ => out.extend(records::large_section_index(symbol).to_le_bytes()),
        };
        emit(&mut sink.buffer, &Symbol::new(b"", Place::Undefined, 0), 0);
        for &run in &self.symtab.runs {
            match run {
                Run::Locals {
                    object,
                    first_name: mut name,
                    ..
                } => {
                    for (_, symbol, location) in self.symtab.locals(&self.program, object) {
                        let (place, value) = self.place(location, symbol.kind);
                        emit(
                            &mut sink.buffer,
                            &Symbol {
                                place,
                                value,
                                ..symbol
                            },
                            name,
                        );
                        name = name.wrapping_add(stored_size(symbol.name) as u32);
                    }
                }
                Run::SectionStart(section) => emit(
                    &mut sink.buffer,
                    &Symbol::for_section(SectionId(self.program[section].output)),
                    0,
                ),
                Run::Global { global, name } => {
                    emit(&mut sink.buffer, &self.output_symbol(global), name)
                }
            }
            sink.pass_on(BUFFER_SIZE)?;
        }
        Ok(())
    }

    fn emit_symbol_names(&self, sink: &mut Sink) -> io::Result<()> {
        let emit = |out: &mut Vec<u8>, name: &[u8]| {
            if !name.is_empty() {
                out.extend_from_slice(name);
                out.push(0);
            }
        };
        sink.buffer.push(0);
        for object in self.program.object_refs() {
            for (_, symbol, _) in self.symtab.locals(&self.program, object) {
                emit(&mut sink.buffer, symbol.name);
            }
            sink.pass_on(BUFFER_SIZE)?;
        }
        for global in self
            .program
            .globals
            .all
            .iter()
            .filter(|global| global.listed)
        {
            emit(&mut sink.buffer, global.name);
            sink.pass_on(BUFFER_SIZE)?;
        }
        Ok(())
    }
}
