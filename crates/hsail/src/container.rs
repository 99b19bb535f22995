//! The files that a BRIG module can be kept in: by itself, or as the `.brig` section of an ELF file.

use std::borrow::Cow;

use object::LittleEndian;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};

use crate::brig::MAGIC;
use crate::fault::{Checked, Place, Rule, require};

/// A kind of file for a BRIG module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Container {
    /// The module by itself, as an HSA finalizer takes it.
    #[default]
    Brig,
    /// A 32-bit ELF file, which HSAILasm calls BIF.
    Elf32,
    /// A 64-bit ELF file.
    Elf64,
}

const SECTION_NAMES: &[u8] = b"\0.brig\0.strtab\0.symtab\0.shstrtab\0";
const SYMBOL_NAMES: &[u8] = b"\0__BRIG__\0";

impl Container {
    /// The container that `file` starts like.
    pub(crate) fn of(file: &[u8]) -> Option<Container> {
        match file.strip_prefix(&elf::ELFMAG) {
            Some([elf::ELFCLASS32, ..]) => Some(Container::Elf32),
            Some(_) => Some(Container::Elf64),
            None => file.starts_with(MAGIC).then_some(Container::Brig),
        }
    }

    /// The module in `file`, and the container that it was in.
    pub(crate) fn open(file: Vec<u8>) -> Checked<(Vec<u8>, Container)> {
        let Some(container) = Container::of(&file) else {
            let message = "this is not BRIG: it starts neither with `HSA BRIG` nor as an ELF file";
            return Err(Rule::Brig.broken(Place::File, message));
        };
        let section = match container {
            Container::Brig => return Ok((file, container)),
            Container::Elf32 => brig_section::<FileHeader32<LittleEndian>>(&file),
            Container::Elf64 => brig_section::<FileHeader64<LittleEndian>>(&file),
        };
        let module = section.map_err(|cause| {
            Rule::Brig.broken(Place::File, format!("the ELF file is damaged: {cause}"))
        })?;
        let module = module.unwrap_or_default();
        require!(
            module.starts_with(MAGIC),
            Brig,
            Place::File,
            "the ELF file has no `.brig` section with a module in it"
        );
        Ok((module.to_vec(), container))
    }

    /// A file of this kind that holds `module`.
    pub(crate) fn wrap(self, module: &[u8]) -> Cow<'_, [u8]> {
        let is_64 = match self {
            Container::Brig => return module.into(),
            Container::Elf32 => false,
            Container::Elf64 => true,
        };
        let bytes = Vec::with_capacity(module.len() + 512);
        ElfWriter { bytes, is_64 }.write(module).into()
    }
}

fn brig_section<H>(file: &[u8]) -> object::Result<Option<&[u8]>>
where
    H: FileHeader<Endian = LittleEndian>,
{
    let header = H::parse(file)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, file)?;
    let section = sections.section_by_name(endian, b".brig");
    section.map(|(_, it)| it.data(endian, file)).transpose()
}

/// Writes HSAILasm's very bytes, whose section headers are less aligned than a library puts them.
struct ElfWriter {
    bytes: Vec<u8>,
    is_64: bool,
}

struct Section<'a> {
    name_offset: u64,
    kind: u32,
    contents: &'a [u8],
    alignment: usize,
}

impl ElfWriter {
    const HEADER_ROOM: usize = 64;

    fn write(mut self, module: &[u8]) -> Vec<u8> {
        let symbols = self.apart(|it| it.symbols(module.len()));
        let sections = [
            (1, elf::SHT_PROGBITS, module, 16),
            (7, elf::SHT_STRTAB, SYMBOL_NAMES, 1),
            (15, elf::SHT_SYMTAB, &symbols, 8),
            (23, elf::SHT_STRTAB, SECTION_NAMES, 1),
        ];
        let mut headers = vec![0; self.section_header_size()];
        self.bytes.resize(Self::HEADER_ROOM, 0);
        for (name_offset, kind, contents, alignment) in sections {
            let section = Section {
                name_offset,
                kind,
                contents,
                alignment,
            };
            let offset = self.append(contents, alignment);
            headers.extend(self.apart(|it| it.section_header(&section, offset)));
        }
        let headers_offset = self.append(&headers, 4);
        let header = self.apart(|it| it.file_header(headers_offset, sections.len() + 1));
        self.bytes[..header.len()].copy_from_slice(&header);
        self.bytes
    }

    /// What `write` makes by itself.
    fn apart(&self, write: impl FnOnce(&mut ElfWriter)) -> Vec<u8> {
        let (bytes, is_64) = (Vec::new(), self.is_64);
        let mut writer = ElfWriter { bytes, is_64 };
        write(&mut writer);
        writer.bytes
    }

    fn append(&mut self, contents: &[u8], alignment: usize) -> usize {
        let offset = self.bytes.len().next_multiple_of(alignment);
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(contents);
        offset
    }

    fn number(&mut self, size: usize, value: impl Into<u64>) {
        let bytes = value.into().to_le_bytes();
        self.bytes.extend_from_slice(&bytes[..size]);
    }

    /// A field as wide as an address.
    fn wide(&mut self, value: usize) {
        self.number(self.by_class(4, 8), value as u64);
    }

    fn by_class<T>(&self, in_32: T, in_64: T) -> T {
        if self.is_64 { in_64 } else { in_32 }
    }

    fn section_header_size(&self) -> usize {
        self.by_class(40, 64)
    }

    fn symbol_size(&self) -> usize {
        self.by_class(16, 24)
    }

    fn file_header(&mut self, section_headers: usize, section_count: usize) {
        let class = self.by_class(elf::ELFCLASS32, elf::ELFCLASS64);
        let machine: u16 = self.by_class(0xaf5a, 0xaf5b);
        self.bytes.extend(elf::ELFMAG);
        self.bytes
            .extend([class, elf::ELFDATA2LSB, elf::EV_CURRENT]);
        self.bytes.resize(16, 0);
        self.number(2, elf::ET_REL);
        self.number(2, machine);
        self.number(4, elf::EV_CURRENT);
        let (entry, program_headers, flags) = (0, 0, 1_u32);
        self.wide(entry);
        self.wide(program_headers);
        self.wide(section_headers);
        self.number(4, flags);
        self.number(2, self.by_class(52_u16, 64));
        // There are no program headers to give a size and a count of.
        self.number(4, 0_u32);
        self.number(2, self.section_header_size() as u64);
        self.number(2, section_count as u64);
        self.number(2, section_count as u64 - 1);
    }

    fn section_header(&mut self, section: &Section<'_>, offset: usize) {
        let (flags, link, entry_size) = match section.kind {
            elf::SHT_STRTAB => (elf::SHF_STRINGS, 0_u32, 0),
            elf::SHT_SYMTAB => (0, 2, self.symbol_size()),
            _ => (0, 0, 0),
        };
        let (address, info) = (0, 0_u32);
        self.number(4, section.name_offset);
        self.number(4, section.kind);
        self.wide(flags as usize);
        self.wide(address);
        self.wide(offset);
        self.wide(section.contents.len());
        self.number(4, link);
        self.number(4, info);
        self.wide(section.alignment);
        self.wide(entry_size);
    }

    /// The null symbol, and `__BRIG__` for all of section 1.
    fn symbols(&mut self, module_size: usize) {
        let kind_and_section = [elf::STT_OBJECT, 0, 1, 0];
        self.bytes.resize(self.symbol_size(), 0);
        self.number(4, 1_u32);
        if self.is_64 {
            self.bytes.extend(kind_and_section);
        }
        self.wide(0);
        self.wide(module_size);
        if !self.is_64 {
            self.bytes.extend(kind_and_section);
        }
    }
}
