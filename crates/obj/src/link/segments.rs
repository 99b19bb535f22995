//! Segments, and the address and file offset of each section.

use std::ops::Range;

use object::elf;

use super::outputs::{OutputSection, Table};
use super::{Linked, Options};
use crate::elf::records::{FILE_HEADER_SIZE, PROGRAM_HEADER_SIZE, ProgramHeader, SectionHeader};
use crate::elf::{SectionFlags, SectionKind};

const PAGE_SIZE: u64 = 0x1000;

/// Data that only relocation writes to, by name.
const RELRO_NAMES: &str = ".data.rel.ro .bss.rel.ro .ctors .dtors .jcr .eh_frame .init_array .fini_array .preinit_array .dynamic";

/// A segment before it has an address.
struct Span {
    kind: u32,
    flags: u32,
    /// Positions of output sections.
    sections: Range<usize>,
}

/// Whether a section takes up room in a loaded segment. Zeroed thread data does not.
pub(super) fn is_in_segment(header: &SectionHeader) -> bool {
    header.flags.contains(SectionFlags::ALLOC)
        && !(header.flags.contains(SectionFlags::TLS) && header.kind == SectionKind::NOBITS)
}

/// Whether a section can be made read-only once it is relocated.
pub(super) fn is_relro(output: &OutputSection, options: &Options) -> bool {
    let SectionHeader { kind, flags, .. } = output.header;
    let by_nature = flags.contains(SectionFlags::TLS)
        || matches!(
            kind,
            SectionKind::INIT_ARRAY | SectionKind::FINI_ARRAY | SectionKind::PREINIT_ARRAY
        )
        || matches!(output.table, Some(Table::Got | Table::RelroPadding));
    options.relro
        && flags.contains(SectionFlags::ALLOC | SectionFlags::WRITE)
        && (by_nature
            || RELRO_NAMES
                .split(' ')
                .any(|name| name.as_bytes() == &*output.name))
}

fn permissions(header: &SectionHeader) -> u32 {
    let flag = |section_flag, segment_flag| {
        if header.flags.contains(section_flag) {
            segment_flag
        } else {
            0
        }
    };
    elf::PF_R | flag(SectionFlags::WRITE, elf::PF_W) | flag(SectionFlags::EXECINSTR, elf::PF_X)
}

impl Linked<'_> {
    pub(super) fn assign_addresses(&mut self) {
        if self.program.options.relocatable {
            self.assign_offsets(&[], FILE_HEADER_SIZE);
            return;
        }
        let mut loads = self.load_spans();
        let others = self.other_spans();
        let table_size = (1 + loads.len() + others.len()) as u64 * PROGRAM_HEADER_SIZE;
        self.assign_memory(&loads, FILE_HEADER_SIZE + table_size);
        // An empty segment is dropped, but the room for its header stays.
        loads.retain(|load| self.program_header(load).memory_size > 0);
        self.assign_offsets(&loads, FILE_HEADER_SIZE + table_size);

        let table = ProgramHeader {
            kind: elf::PT_PHDR,
            flags: elf::PF_R,
            offset: FILE_HEADER_SIZE,
            address: FILE_HEADER_SIZE,
            file_size: table_size,
            memory_size: table_size,
            alignment: 8,
        };
        let rest = loads
            .iter()
            .chain(&others)
            .map(|span| self.program_header(span));
        self.segments = std::iter::once(table).chain(rest).collect();
    }

    /// The loaded segments. The first one starts with the file's headers.
    fn load_spans(&self) -> Vec<Span> {
        let options = self.program.options;
        let mut loads = Vec::new();
        let mut current = Span {
            kind: elf::PT_LOAD,
            flags: elf::PF_R,
            sections: 0..0,
        };
        let mut previous: Option<&OutputSection> = None;
        for (position, output) in self
            .outputs
            .all
            .iter()
            .enumerate()
            .filter(|(_, output)| is_in_segment(&output.header))
        {
            let flags = permissions(&output.header);
            let after_zeros = previous
                .is_some_and(|previous| previous.header.kind == SectionKind::NOBITS)
                && output.header.kind != SectionKind::NOBITS;
            let after_relro = previous.is_some_and(|previous| is_relro(previous, options))
                && !is_relro(output, options);
            if flags != current.flags || after_zeros || after_relro {
                loads.push(std::mem::replace(
                    &mut current,
                    Span {
                        kind: elf::PT_LOAD,
                        flags,
                        sections: position..position,
                    },
                ));
            }
            current.sections.end = position + 1;
            previous = Some(output);
        }
        loads.push(current);
        loads
    }

    fn other_spans(&self) -> Vec<Span> {
        let all = &self.outputs.all;
        let around = |kind, flags, wanted: &dyn Fn(&OutputSection) -> bool| {
            let sections = all.iter().position(wanted)?..all.iter().rposition(wanted)? + 1;
            Some(Span {
                kind,
                flags,
                sections,
            })
        };
        let spans = [
            around(elf::PT_TLS, elf::PF_R, &|output| {
                output
                    .header
                    .flags
                    .contains(SectionFlags::TLS | SectionFlags::ALLOC)
            }),
            around(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, &|output| {
                output.table == Some(Table::Dynamic)
            }),
            around(elf::PT_GNU_RELRO, elf::PF_R, &|output| {
                is_in_segment(&output.header) && is_relro(output, self.program.options)
            }),
            around(elf::PT_GNU_EH_FRAME, elf::PF_R, &|output| {
                output.table == Some(Table::FrameIndex)
            }),
            Some(Span {
                kind: elf::PT_GNU_STACK,
                flags: elf::PF_R | elf::PF_W,
                sections: 0..0,
            }),
        ];
        let mut spans: Vec<Span> = spans.into_iter().flatten().collect();
        let note_alignment = |output: &OutputSection| {
            let header = output.header;
            (header.kind == SectionKind::NOTE && header.flags.contains(SectionFlags::ALLOC))
                .then_some(header.alignment)
        };
        let mut start = 0;
        for run in all.chunk_by(|a, b| note_alignment(a) == note_alignment(b)) {
            if note_alignment(&run[0]).is_some() {
                spans.push(Span {
                    kind: elf::PT_NOTE,
                    flags: elf::PF_R,
                    sections: start..start + run.len(),
                });
            }
            start += run.len();
        }
        spans
    }

    /// Each segment starts on a new page, at the offset where the last one ended in its page, so
    /// that the file needs no padding.
    fn assign_memory(&mut self, loads: &[Span], start: u64) {
        let is_thread_data = |header: &SectionHeader| header.flags.contains(SectionFlags::TLS);
        let thread_alignment = self
            .outputs
            .all
            .iter()
            .filter(|output| is_thread_data(&output.header))
            .map(|output| output.header.alignment)
            .max();
        let mut next_loads = loads
            .iter()
            .skip(1)
            .map(|load| load.sections.start)
            .peekable();
        let mut end = start;
        let mut thread_zeros_end = None;
        for (position, OutputSection { header, table, .. }) in
            self.outputs.all.iter_mut().enumerate()
        {
            if !header.flags.contains(SectionFlags::ALLOC) {
                break;
            }
            if !is_in_segment(header) {
                header.address = thread_zeros_end
                    .unwrap_or(end)
                    .next_multiple_of(header.alignment);
                thread_zeros_end = Some(header.address + header.size);
                continue;
            }
            if next_loads.next_if_eq(&position).is_some() {
                let alignment = thread_alignment
                    .filter(|_| is_thread_data(header))
                    .unwrap_or(1);
                end =
                    end.next_multiple_of(PAGE_SIZE) + (end % PAGE_SIZE).next_multiple_of(alignment);
            }
            header.address = end.next_multiple_of(header.alignment);
            if *table == Some(Table::RelroPadding) {
                // It fills the page, but the next segment is placed as if it did not.
                header.size = end.next_multiple_of(PAGE_SIZE) - end;
            } else {
                end = header.address + header.size;
            }
        }
    }

    fn assign_offsets(&mut self, loads: &[Span], start: u64) {
        let alignments: Vec<u64> = loads
            .iter()
            .map(|load| self.program_header(load).alignment)
            .collect();
        let mut loads = loads.iter().zip(alignments).peekable();
        let first_thread_data = self
            .outputs
            .all
            .iter()
            .position(|output| output.header.flags.contains(SectionFlags::TLS));
        let mut end = start;
        // How far the addresses of the current segment are ahead of its offsets.
        let mut shift = 0;
        let headers = self
            .outputs
            .all
            .iter_mut()
            .map(|output| &mut output.header)
            .enumerate();
        let (loaded, others): (Vec<_>, Vec<_>) =
            headers.partition(|(_, header)| header.flags.contains(SectionFlags::ALLOC));
        for (position, header) in loaded {
            while loads
                .next_if(|(load, _)| load.sections.end <= position)
                .is_some()
            {}
            let load = loads
                .peek()
                .filter(|(load, _)| load.sections.start <= position && is_in_segment(header));
            header.offset = match load {
                Some((load, alignment)) if load.sections.start == position && position > 0 => {
                    let offset = end + header.address.wrapping_sub(end) % alignment;
                    shift = header.address.wrapping_sub(offset);
                    offset
                }
                _ if header.kind == SectionKind::NOBITS
                    && (first_thread_data != Some(position) || start == FILE_HEADER_SIZE) =>
                {
                    end
                }
                Some(_) => header.address.wrapping_sub(shift),
                None => end.next_multiple_of(header.alignment),
            };
            end = header.offset + header.file_size();
        }
        for (_, header) in others {
            header.offset = end.next_multiple_of(header.alignment);
            end = header.offset + header.size;
        }
        self.section_headers_offset = end.next_multiple_of(8);
    }

    fn program_header(&self, span: &Span) -> ProgramHeader {
        let mut header = ProgramHeader {
            kind: span.kind,
            flags: span.flags,
            ..ProgramHeader::default()
        };
        let sections = &self.outputs.all[span.sections.clone()];
        let (Some(first), Some(last)) = (sections.first(), sections.last()) else {
            return header;
        };
        if span.kind != elf::PT_LOAD || span.sections.start > 0 {
            (header.offset, header.address) = (first.header.offset, first.header.address);
        }
        header.file_size =
            (last.header.offset + last.header.file_size()).wrapping_sub(header.offset);
        header.memory_size = (last.header.address + last.header.size).wrapping_sub(header.address);
        let members = sections
            .iter()
            .filter(|output| span.kind != elf::PT_LOAD || is_in_segment(&output.header));
        let widest = members
            .map(|output| output.header.alignment)
            .max()
            .unwrap_or(1);
        header.alignment = match span.kind {
            elf::PT_LOAD => widest.max(PAGE_SIZE),
            elf::PT_GNU_RELRO => 1,
            _ => widest,
        };
        header
    }
}
