//! Reads objects and code objects in place. Every range is checked before it is used.

use std::fmt;
use std::sync::OnceLock;

use object::LittleEndian as LE;
use object::elf;
use object::pod::{self, Pod};
use wavesmith_isa::Target;

use super::header::Identity;
use super::{
    Note, Relocation, RelocationKind, SectionFlags, SectionId, SectionKind, Symbol, SymbolId,
    SymbolTable,
};

/// Why a file cannot be read. The message names the part at fault, but not the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError(Box<str>);

impl ReadError {
    #[cold]
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        ReadError(message.to_string().into())
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for ReadError {}

type Result<T> = std::result::Result<T, ReadError>;

/// Whether a file has been linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A relocatable object (`.o`).
    Object,
    /// A loadable code object (`.co`, `.hsaco`).
    CodeObject,
}

/// An AMDGPU object or code object, borrowed from its bytes.
#[derive(Clone, Debug)]
pub struct File<'a> {
    bytes: &'a [u8],
    header: &'a elf::FileHeader64<LE>,
    sections: Vec<FileSection<'a>>,
    /// Whether `.symtab` and `.dynsym` are sound. Finding out means reading every symbol.
    symbols_checked: OnceLock<Result<()>>,
    dynamic_symbols_checked: OnceLock<Result<()>>,
}

/// A section of a [`File`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileSection<'a> {
    /// Its index in the file.
    pub id: SectionId,
    /// Its name.
    pub name: &'a [u8],
    /// Its type.
    pub kind: SectionKind,
    /// Its flags.
    pub flags: SectionFlags,
    /// Where it is loaded, from the start of the code object; 0 in an object.
    pub address: u64,
    /// Its size in memory.
    pub size: u64,
    /// A power of two, in bytes.
    pub alignment: u64,
    /// The size of each entry, or 0.
    pub entry_size: u64,
    /// `sh_link`, whose meaning depends on the type.
    pub link: u32,
    /// `sh_info`, whose meaning depends on the type.
    pub info: u32,
    /// Its contents, which are empty for a `NOBITS` section.
    pub data: &'a [u8],
}

/// A part of a code object that is loaded into memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment<'a> {
    /// Where it is loaded, from the start of the code object.
    pub address: u64,
    /// Its size in memory. What `data` does not cover is zero.
    pub size: u64,
    /// Whether the code may write to it.
    pub writable: bool,
    /// Whether it holds code.
    pub executable: bool,
    /// Its contents.
    pub data: &'a [u8],
}

impl<'a> File<'a> {
    /// Whether `bytes` start as an ELF file does.
    pub fn has_magic(bytes: &[u8]) -> bool {
        bytes.starts_with(&elf::ELFMAG)
    }

    /// Whether the first 20 bytes or more of a file are those of an AMDGPU object or code object.
    pub fn is_for_a_gpu(start: &[u8]) -> bool {
        File::machine_of(start) == Some(elf::EM_AMDGPU)
    }

    pub(crate) fn machine_of(start: &[u8]) -> Option<u16> {
        let field = start.get(18..)?.first_chunk()?;
        File::has_magic(start).then(|| u16::from_le_bytes(*field))
    }

    /// The size of a file whose end is not known. `first` gives as many of its first bytes as are
    /// asked for, which is never more than its headers say that it has.
    ///
    /// # Errors
    /// If its header is damaged.
    pub fn stated_size(first: impl Fn(u64) -> &'a [u8]) -> Result<u64> {
        let header = file_header(first(size_of::<elf::FileHeader64<LE>>() as u64))?;
        let (offset, count) = (header.e_shoff.get(LE), u64::from(header.e_shnum.get(LE)));
        let table_end = offset.saturating_add(count * size_of::<elf::SectionHeader64<LE>>() as u64);
        let bytes = first(table_end);
        let table = records_at::<elf::SectionHeader64<LE>>(bytes, offset, count);
        let sections = table.ok_or_else(|| past_the_end("the section table", bytes))?;
        let stored = sections
            .iter()
            .filter(|it| it.sh_type.get(LE) != elf::SHT_NOBITS);
        let ends = stored.map(|it| it.sh_offset.get(LE).saturating_add(it.sh_size.get(LE)));
        Ok(ends.fold(table_end, u64::max))
    }

    /// Reads the header and the section table.
    ///
    /// # Errors
    /// If this is not an AMDGPU object or code object, or it is cut short or damaged.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = file_header(bytes)?;
        let machine = header.e_machine.get(LE);
        if machine != elf::EM_AMDGPU {
            return Err(ReadError::new(format_args!(
                "not an AMDGPU file: its ELF machine is {machine}"
            )));
        }
        let kind = header.e_type.get(LE);
        if !matches!(kind, elf::ET_REL | elf::ET_DYN | elf::ET_EXEC) {
            return Err(ReadError::new(format_args!(
                "neither an object nor a code object: its ELF type is {kind}"
            )));
        }
        Ok(File {
            bytes,
            header,
            sections: read_sections(bytes, header)?,
            symbols_checked: OnceLock::new(),
            dynamic_symbols_checked: OnceLock::new(),
        })
    }

    /// Whether it has been linked.
    pub fn kind(&self) -> FileKind {
        match self.header.e_type.get(LE) {
            elf::ET_REL => FileKind::Object,
            _ => FileKind::CodeObject,
        }
    }

    pub(crate) fn identity(&self) -> Identity {
        Identity {
            os_abi: self.header.e_ident.os_abi,
            abi_version: self.header.e_ident.abi_version,
            flags: self.header.e_flags.get(LE),
        }
    }

    /// Makes sure that its kernels are described as from code object version 3 on. Otherwise
    /// none would be found, and the file would seem to have no fault.
    ///
    /// # Errors
    /// If it is of an older version, or for another system than HSA.
    pub fn require_descriptors(&self) -> Result<()> {
        self.identity()
            .require_descriptors()
            .map_err(ReadError::new)
    }

    /// The header's `e_flags`.
    pub fn flags(&self) -> u32 {
        self.identity().flags
    }

    /// The GPU, its `xnack` and `sramecc` settings and the code object version. The header does not
    /// state the wave size, which is left at the GPU's default: each kernel's descriptor has it.
    ///
    /// # Errors
    /// If the GPU is unknown.
    pub fn target(&self) -> Result<Target> {
        let identity = self.identity();
        let unknown = || {
            ReadError::new(format_args!(
                "unknown GPU {:#x} in the ELF flags",
                identity.machine()
            ))
        };
        identity.target().ok_or_else(unknown)
    }

    /// Every section, the null one included, so that a [`SectionId`] is an index into them.
    pub fn sections(&self) -> &[FileSection<'a>] {
        &self.sections
    }

    /// The file as a loader sees it: a code object's other sections, such as `.symtab` and debug
    /// information, become null sections. An object stays whole, since a linker needs them.
    #[must_use]
    pub fn loaded_only(mut self) -> Self {
        if let (FileKind::CodeObject, Some(&null)) = (self.kind(), self.sections.first()) {
            for section in &mut self.sections {
                if !section.flags.contains(SectionFlags::ALLOC) {
                    let id = section.id;
                    *section = FileSection { id, ..null };
                }
            }
        }
        self
    }

    /// The first section with this name.
    pub fn section_named(&self, name: &[u8]) -> Option<&FileSection<'a>> {
        self.sections.iter().find(|section| section.name == name)
    }

    fn sections_of_kind(&self, kind: SectionKind) -> impl Iterator<Item = &FileSection<'a>> {
        self.sections
            .iter()
            .filter(move |section| section.kind == kind)
    }

    /// `.symtab`, which is empty if the file is stripped.
    ///
    /// # Errors
    /// If the table is damaged.
    pub fn symbols(&self) -> Result<SymbolTable<'a>> {
        self.symbol_table(SectionKind::SYMTAB, &self.symbols_checked)
    }

    /// `.dynsym`: what a code object exports and imports. It is empty for an object.
    ///
    /// # Errors
    /// If the table is damaged.
    pub fn dynamic_symbols(&self) -> Result<SymbolTable<'a>> {
        self.symbol_table(SectionKind::DYNSYM, &self.dynamic_symbols_checked)
    }

    fn symbol_table(
        &self,
        kind: SectionKind,
        checked: &OnceLock<Result<()>>,
    ) -> Result<SymbolTable<'a>> {
        let Some(table) = self.sections_of_kind(kind).next() else {
            return Ok(SymbolTable::default());
        };
        let names = self
            .sections
            .get(table.link as usize)
            .ok_or_else(|| table.error("its string table is missing"))?;
        let large_indexes = self
            .sections_of_kind(SectionKind::SYMTAB_SHNDX)
            .find(|section| section.link == table.id.0);
        let symbols = SymbolTable::unchecked(table, names.data, large_indexes)?;
        let checked = checked.get_or_init(|| symbols.check(table, self.sections.len()));
        checked.clone().map(|()| symbols)
    }

    /// The relocations that apply to a section of an object. They refer to [`File::symbols`].
    ///
    /// # Errors
    /// If their table is damaged.
    pub fn relocations(&self, section: SectionId) -> Result<Vec<Relocation>> {
        self.collect_relocations(|table| {
            table.info == section.0 && !table.flags.contains(SectionFlags::ALLOC)
        })
    }

    /// The relocations that a loader applies. They refer to [`File::dynamic_symbols`].
    ///
    /// # Errors
    /// If their table is damaged.
    pub fn dynamic_relocations(&self) -> Result<Vec<Relocation>> {
        self.collect_relocations(|table| table.flags.contains(SectionFlags::ALLOC))
    }

    fn collect_relocations(
        &self,
        wanted: impl Fn(&FileSection) -> bool,
    ) -> Result<Vec<Relocation>> {
        let mut relocations = Vec::new();
        for table in self
            .sections_of_kind(SectionKind::RELA)
            .filter(|table| wanted(table))
        {
            let symbols = self.sections.get(table.link as usize);
            let symbol_count = symbols.map_or(0, |symbols| {
                symbols.data.len() / size_of::<elf::Sym64<LE>>()
            });
            relocations.extend(table.relocation_table(symbol_count)?.iter());
        }
        Ok(relocations)
    }

    /// The records of all note sections. A code object has a metadata note for each of its objects.
    ///
    /// # Errors
    /// If a record is cut short.
    pub fn notes(&self) -> Result<Vec<Note<'a>>> {
        let mut notes = Vec::new();
        for section in self.sections_of_kind(SectionKind::NOTE) {
            let alignment = if section.alignment == 8 { 8 } else { 4 };
            let mut rest = section.data;
            while !rest.is_empty() {
                let offset = section.data.len() - rest.len();
                let cut_short =
                    || section.error(format_args!("the note at offset {offset:#x} is cut short"));
                let (note, after) = Note::split_first(rest, alignment).ok_or_else(cut_short)?;
                notes.push(note);
                rest = after;
            }
        }
        Ok(notes)
    }

    /// What a loader maps into memory. An object has no segments.
    ///
    /// # Errors
    /// If a segment lies outside the file or is larger there than in memory.
    pub fn segments(&self) -> Result<Vec<Segment<'a>>> {
        let (offset, count) = (self.header.e_phoff.get(LE), self.header.e_phnum.get(LE));
        let headers: &[elf::ProgramHeader64<LE>] = records_at(self.bytes, offset, count.into())
            .ok_or_else(|| past_the_end("the program header table", self.bytes))?;
        let segment = |header: &elf::ProgramHeader64<LE>| {
            let (address, size) = (header.p_vaddr.get(LE), header.p_memsz.get(LE));
            let data = records_at(self.bytes, header.p_offset.get(LE), header.p_filesz.get(LE))
                .ok_or_else(|| {
                    past_the_end(format_args!("the segment at {address:#x}"), self.bytes)
                })?;
            if size < data.len() as u64 || address.checked_add(size).is_none() {
                return Err(ReadError::new(format_args!(
                    "the segment at {address:#x} has the impossible size {size:#x}"
                )));
            }
            let flags = header.p_flags.get(LE);
            Ok(Segment {
                address,
                size,
                writable: flags & elf::PF_W != 0,
                executable: flags & elf::PF_X != 0,
                data,
            })
        };
        headers
            .iter()
            .filter(|header| header.p_type.get(LE) == elf::PT_LOAD)
            .map(segment)
            .collect()
    }

    /// The bytes from `symbol` to the end of its section, if it lies in one that has contents.
    pub fn data_from(&self, symbol: &Symbol) -> Option<&'a [u8]> {
        let section = self.sections.get(symbol.section()?.index())?;
        let offset = symbol.value.checked_sub(section.address)?;
        section.data.get(usize::try_from(offset).ok()?..)
    }
}

impl<'a> FileSection<'a> {
    /// The contents, as a table of records.
    pub(crate) fn records<T: Pod>(&self) -> Result<&'a [T]> {
        let size = size_of::<T>();
        pod::slice_from_all_bytes(self.data)
            .map_err(|()| self.error(format_args!("its size is not a multiple of {size}")))
    }

    /// The records of a `RELA` section, each checked to name a symbol that exists.
    ///
    /// # Errors
    /// If the table is damaged.
    pub fn relocation_table(&self, symbol_count: usize) -> Result<RelocationTable<'a>> {
        let relocations = RelocationTable(self.records()?);
        let mut symbols = relocations
            .iter()
            .filter_map(|relocation| relocation.symbol);
        match symbols.find(|id| id.index() >= symbol_count) {
            Some(id) => Err(self.error(format_args!("symbol {} does not exist", id.0))),
            None => Ok(relocations),
        }
    }

    pub(crate) fn error(&self, problem: impl fmt::Display) -> ReadError {
        ReadError::new(format_args!(
            "section {} ({}): {problem}",
            self.id.0,
            self.name.escape_ascii()
        ))
    }
}

/// The records of a relocation section.
#[derive(Clone, Copy, Debug, Default)]
pub struct RelocationTable<'a>(&'a [elf::Rela64<LE>]);

impl<'a> RelocationTable<'a> {
    /// Each record, in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Relocation> + Clone + 'a {
        self.0.iter().map(|record| Relocation {
            offset: record.r_offset.get(LE),
            kind: RelocationKind(record.r_type(LE, false)),
            symbol: Some(SymbolId(record.r_sym(LE, false))).filter(|symbol| symbol.0 != 0),
            addend: record.r_addend.get(LE),
        })
    }
}

fn file_header(bytes: &[u8]) -> Result<&elf::FileHeader64<LE>> {
    if !File::has_magic(bytes) {
        return Err(ReadError::new("not an ELF file"));
    }
    let (header, _) = pod::from_bytes::<elf::FileHeader64<LE>>(bytes)
        .map_err(|()| past_the_end("the ELF header", bytes))?;
    if (header.e_ident.class, header.e_ident.data) != (elf::ELFCLASS64, elf::ELFDATA2LSB) {
        return Err(ReadError::new("not a 64-bit little-endian ELF file"));
    }
    Ok(header)
}

fn read_sections<'a>(
    bytes: &'a [u8],
    header: &elf::FileHeader64<LE>,
) -> Result<Vec<FileSection<'a>>> {
    let offset = header.e_shoff.get(LE);
    if offset == 0 {
        return Ok(Vec::new());
    }
    let table = |count| {
        records_at::<elf::SectionHeader64<LE>>(bytes, offset, count)
            .ok_or_else(|| past_the_end("the section table", bytes))
    };
    // Section 0 holds the numbers that are too large for the file header.
    let null = &table(1)?[0];
    let headers = match header.e_shnum.get(LE) {
        0 => table(null.sh_size.get(LE))?,
        count => table(count.into())?,
    };
    let names_index = match header.e_shstrndx.get(LE) {
        elf::SHN_XINDEX => null.sh_link.get(LE),
        index => index.into(),
    };
    let names = headers
        .get(names_index as usize)
        .and_then(|names| contents(bytes, names));
    let names = names.ok_or_else(|| past_the_end("the table of section names", bytes))?;
    let mut sections = Vec::with_capacity(headers.len());
    for (id, header) in (0..).map(SectionId).zip(headers) {
        sections.push(read_section(bytes, names, id, header)?);
    }
    Ok(sections)
}

fn read_section<'a>(
    bytes: &'a [u8],
    names: &'a [u8],
    id: SectionId,
    header: &elf::SectionHeader64<LE>,
) -> Result<FileSection<'a>> {
    let name = string_at(names, header.sh_name.get(LE));
    let mut section = FileSection {
        id,
        name: name.ok_or_else(|| {
            ReadError::new(format_args!(
                "section {}: its name lies outside the string table",
                id.0
            ))
        })?,
        kind: SectionKind(header.sh_type.get(LE)),
        flags: SectionFlags(header.sh_flags.get(LE)),
        address: header.sh_addr.get(LE),
        size: header.sh_size.get(LE),
        alignment: header.sh_addralign.get(LE).max(1),
        entry_size: header.sh_entsize.get(LE),
        link: header.sh_link.get(LE),
        info: header.sh_info.get(LE),
        data: &[],
    };
    section.data =
        contents(bytes, header).ok_or_else(|| section.error(past_the_end("it", bytes)))?;
    if !section.alignment.is_power_of_two() {
        return Err(section.error("its alignment is not a power of two"));
    }
    if section.address.checked_add(section.size).is_none() {
        return Err(section.error("it runs past the last address"));
    }
    Ok(section)
}

fn contents<'a>(bytes: &'a [u8], header: &elf::SectionHeader64<LE>) -> Option<&'a [u8]> {
    match header.sh_type.get(LE) {
        elf::SHT_NULL | elf::SHT_NOBITS => Some(&[]),
        _ => records_at(bytes, header.sh_offset.get(LE), header.sh_size.get(LE)),
    }
}

fn records_at<T: Pod>(bytes: &[u8], offset: u64, count: u64) -> Option<&[T]> {
    let rest = bytes.get(usize::try_from(offset).ok()?..)?;
    let (records, _) = pod::slice_from_bytes(rest, usize::try_from(count).ok()?).ok()?;
    Some(records)
}

#[inline]
pub(super) fn string_at(table: &[u8], offset: u32) -> Option<&[u8]> {
    let rest = table.get(offset as usize..)?;
    Some(&rest[..memchr::memchr(0, rest)?])
}

fn past_the_end(part: impl fmt::Display, file: &[u8]) -> ReadError {
    ReadError::new(format_args!(
        "{part} runs past the end of the file ({} bytes), which is cut short or damaged",
        file.len()
    ))
}
