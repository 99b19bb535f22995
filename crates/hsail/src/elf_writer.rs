//! Writes HSAILasm's very ELF files, whose section headers are less aligned than a library puts them.

use object::elf;

const HEADER_ROOM: usize = 64;

#[derive(Clone, Copy)]
pub struct ElfWriter {
    pub is_64: bool,
    pub flags: u32,
}

#[derive(Clone, Copy)]
pub struct Section<'a> {
    name: &'a str,
    kind: u32,
    contents: &'a [u8],
    alignment: usize,
    link: u32,
    info: u32,
}

impl<'a> Section<'a> {
    pub fn new(name: &'a str, kind: u32, contents: &'a [u8]) -> Self {
        Section {
            name,
            kind,
            contents,
            alignment: 1,
            link: 0,
            info: 0,
        }
    }

    pub fn aligned(self, alignment: usize) -> Self {
        Section { alignment, ..self }
    }

    pub fn linked(self, link: u32, info: u32) -> Self {
        Section { link, info, ..self }
    }
}

/// A local symbol at the start of its section.
pub struct Symbol {
    pub name_offset: u32,
    pub kind: u8,
    pub section: u8,
    pub size: usize,
}

impl ElfWriter {
    /// A file with `sections`, numbered from 1, and their names as one more.
    pub fn write(self, sections: &[Section<'_>]) -> Vec<u8> {
        const NAMES: &str = ".shstrtab";
        let names = sections.iter().map(|section| section.name).chain([NAMES]);
        let names = names.fold(String::from("\0"), |all, name| all + name + "\0");
        let names = Section::new(NAMES, elf::SHT_STRTAB, names.as_bytes());

        let mut file = vec![0; HEADER_ROOM];
        let mut headers = vec![0; self.section_header_size()];
        let mut name_offset = 1;
        for section in sections.iter().chain([&names]) {
            let offset = append(&mut file, section.contents, section.alignment);
            self.section_header(&mut headers, section, name_offset, offset);
            name_offset += section.name.len() + 1;
        }
        let headers_offset = append(&mut file, &headers, 4);
        let header = self.file_header(headers_offset, sections.len() + 2);
        file[..header.len()].copy_from_slice(&header);
        file
    }

    /// The contents of a table with the null symbol and `symbols`.
    pub fn symbols(self, symbols: impl IntoIterator<Item = Symbol>) -> Vec<u8> {
        let mut out = vec![0; self.symbol_size()];
        for symbol in symbols {
            let kind_and_section = [symbol.kind, 0, symbol.section, 0];
            number(&mut out, 4, symbol.name_offset);
            if self.is_64 {
                out.extend(kind_and_section);
            }
            self.wide(&mut out, 0);
            self.wide(&mut out, symbol.size);
            if !self.is_64 {
                out.extend(kind_and_section);
            }
        }
        out
    }

    /// A field as wide as an address.
    fn wide(self, out: &mut Vec<u8>, value: usize) {
        number(out, self.by_class(4, 8), value as u64);
    }

    fn by_class<T>(self, in_32: T, in_64: T) -> T {
        if self.is_64 { in_64 } else { in_32 }
    }

    fn section_header_size(self) -> usize {
        self.by_class(40, 64)
    }

    fn symbol_size(self) -> usize {
        self.by_class(16, 24)
    }

    fn file_header(self, section_headers: usize, section_count: usize) -> Vec<u8> {
        let class = self.by_class(elf::ELFCLASS32, elf::ELFCLASS64);
        let machine: u16 = self.by_class(0xaf5a, 0xaf5b);
        let mut header = elf::ELFMAG.to_vec();
        let out = &mut header;
        out.extend([class, elf::ELFDATA2LSB, elf::EV_CURRENT]);
        out.resize(16, 0);
        number(out, 2, elf::ET_REL);
        number(out, 2, machine);
        number(out, 4, elf::EV_CURRENT);
        let (entry, program_headers) = (0, 0);
        self.wide(out, entry);
        self.wide(out, program_headers);
        self.wide(out, section_headers);
        number(out, 4, self.flags);
        number(out, 2, self.by_class(52_u16, 64));
        // There are no program headers to give a size and a count of.
        number(out, 4, 0_u32);
        number(out, 2, self.section_header_size() as u64);
        number(out, 2, section_count as u64);
        number(out, 2, section_count as u64 - 1);
        header
    }

    fn section_header(
        self,
        out: &mut Vec<u8>,
        section: &Section<'_>,
        name_offset: usize,
        offset: usize,
    ) {
        let (flags, entry_size) = match section.kind {
            elf::SHT_STRTAB => (elf::SHF_STRINGS, 0),
            elf::SHT_SYMTAB => (0, self.symbol_size()),
            elf::SHT_REL => (0, self.by_class(8, 16)),
            _ => (0, 0),
        };
        let address = 0;
        number(out, 4, name_offset as u64);
        number(out, 4, section.kind);
        self.wide(out, flags as usize);
        self.wide(out, address);
        self.wide(out, offset);
        self.wide(out, section.contents.len());
        number(out, 4, section.link);
        number(out, 4, section.info);
        self.wide(out, section.alignment);
        self.wide(out, entry_size);
    }
}

fn append(file: &mut Vec<u8>, contents: &[u8], alignment: usize) -> usize {
    let offset = file.len().next_multiple_of(alignment);
    file.resize(offset, 0);
    file.extend_from_slice(contents);
    offset
}

fn number(out: &mut Vec<u8>, size: usize, value: impl Into<u64>) {
    out.extend_from_slice(&value.into().to_le_bytes()[..size]);
}
