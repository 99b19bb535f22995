//! The fixed-size records of an ELF file, as the object writer and the linker write them.

use object::LittleEndian as LE;
use object::elf;
use object::endian::{I64, U16, U32, U64};
use object::pod::{Pod, bytes_of};

use super::header::Identity;
use super::{Place, Relocation, SectionFlags, SectionKind, Symbol};

pub(crate) const FILE_HEADER_SIZE: u64 = 64;
pub(crate) const SECTION_HEADER_SIZE: u64 = 64;
pub(crate) const PROGRAM_HEADER_SIZE: u64 = 56;
pub(crate) const SYMBOL_SIZE: u64 = 24;
pub(crate) const RELOCATION_SIZE: u64 = 24;

/// Section indexes from here on do not fit in a symbol or in the file header.
pub(crate) const FIRST_LARGE_INDEX: u32 = elf::SHN_LORESERVE as u32;
pub(super) const SHN_AMDGPU_LDS: u16 = 0xff00;

#[inline]
fn encode<const SIZE: usize>(record: impl Pod) -> [u8; SIZE] {
    let mut bytes = [0; SIZE];
    bytes.copy_from_slice(bytes_of(&record));
    bytes
}

pub(crate) struct FileHeader {
    pub identity: Identity,
    /// `ET_REL` or `ET_DYN`.
    pub kind: u16,
    pub entry: u64,
    /// How many program headers follow this one.
    pub segment_count: u16,
    pub section_headers_offset: u64,
    pub section_count: u32,
    pub section_names_index: u32,
}

impl FileHeader {
    pub fn encode(&self) -> [u8; FILE_HEADER_SIZE as usize] {
        let if_segments = |value| if self.segment_count > 0 { value } else { 0 };
        let or_escape = |value: u32, escape| {
            if value < FIRST_LARGE_INDEX {
                value as u16
            } else {
                escape
            }
        };
        encode(elf::FileHeader64 {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: self.identity.os_abi,
                abi_version: self.identity.abi_version,
                padding: [0; 7],
            },
            e_type: U16::new(LE, self.kind),
            e_machine: U16::new(LE, elf::EM_AMDGPU),
            e_version: U32::new(LE, elf::EV_CURRENT.into()),
            e_entry: U64::new(LE, self.entry),
            e_phoff: U64::new(LE, if_segments(FILE_HEADER_SIZE)),
            e_shoff: U64::new(LE, self.section_headers_offset),
            e_flags: U32::new(LE, self.identity.flags),
            e_ehsize: U16::new(LE, FILE_HEADER_SIZE as u16),
            e_phentsize: U16::new(LE, if_segments(PROGRAM_HEADER_SIZE) as u16),
            e_phnum: U16::new(LE, self.segment_count),
            e_shentsize: U16::new(LE, SECTION_HEADER_SIZE as u16),
            e_shnum: U16::new(LE, or_escape(self.section_count, 0)),
            e_shstrndx: U16::new(LE, or_escape(self.section_names_index, elf::SHN_XINDEX)),
        })
    }

    /// The header of section 0, which holds the numbers that are too large for the file header.
    pub fn null_section(&self) -> SectionHeader {
        let if_large = |value: u32| if value < FIRST_LARGE_INDEX { 0 } else { value };
        SectionHeader {
            size: if_large(self.section_count).into(),
            link: if_large(self.section_names_index),
            ..SectionHeader::new(SectionKind::NULL, SectionFlags::NONE, 0)
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SectionHeader {
    pub name_offset: u32,
    pub kind: SectionKind,
    pub flags: SectionFlags,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub alignment: u64,
    pub entry_size: u64,
}

impl SectionHeader {
    pub fn new(kind: SectionKind, flags: SectionFlags, alignment: u64) -> Self {
        SectionHeader {
            name_offset: 0,
            kind,
            flags,
            address: 0,
            offset: 0,
            size: 0,
            link: 0,
            info: 0,
            alignment,
            entry_size: 0,
        }
    }

    /// The header of a section that holds `count` records.
    pub fn table(kind: SectionKind, flags: SectionFlags, entry_size: u64, count: usize) -> Self {
        SectionHeader {
            size: count as u64 * entry_size,
            entry_size,
            ..SectionHeader::new(kind, flags, entry_size.min(8))
        }
    }

    /// The bytes that the section takes up in the file.
    pub fn file_size(&self) -> u64 {
        if self.kind == SectionKind::NOBITS {
            0
        } else {
            self.size
        }
    }

    pub fn encode(&self) -> [u8; SECTION_HEADER_SIZE as usize] {
        encode(elf::SectionHeader64 {
            sh_name: U32::new(LE, self.name_offset),
            sh_type: U32::new(LE, self.kind.0),
            sh_flags: U64::new(LE, self.flags.0),
            sh_addr: U64::new(LE, self.address),
            sh_offset: U64::new(LE, self.offset),
            sh_size: U64::new(LE, self.size),
            sh_link: U32::new(LE, self.link),
            sh_info: U32::new(LE, self.info),
            sh_addralign: U64::new(LE, self.alignment),
            sh_entsize: U64::new(LE, self.entry_size),
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ProgramHeader {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub alignment: u64,
}

impl ProgramHeader {
    pub fn encode(&self) -> [u8; PROGRAM_HEADER_SIZE as usize] {
        encode(elf::ProgramHeader64 {
            p_type: U32::new(LE, self.kind),
            p_flags: U32::new(LE, self.flags),
            p_offset: U64::new(LE, self.offset),
            p_vaddr: U64::new(LE, self.address),
            p_paddr: U64::new(LE, self.address),
            p_filesz: U64::new(LE, self.file_size),
            p_memsz: U64::new(LE, self.memory_size),
            p_align: U64::new(LE, self.alignment),
        })
    }
}

/// The record of a symbol whose section is given by its index in the file.
#[inline]
pub(crate) fn encode_symbol(symbol: &Symbol, name_offset: u32) -> [u8; SYMBOL_SIZE as usize] {
    let section = match symbol.place {
        Place::Undefined => elf::SHN_UNDEF,
        Place::Absolute => elf::SHN_ABS,
        Place::Common => elf::SHN_COMMON,
        Place::Lds => SHN_AMDGPU_LDS,
        Place::Section(section) if section.0 < FIRST_LARGE_INDEX => section.0 as u16,
        Place::Section(_) => elf::SHN_XINDEX,
    };
    encode(elf::Sym64 {
        st_name: U32::new(LE, name_offset),
        st_info: (symbol.binding as u8) << 4 | symbol.kind.0,
        st_other: symbol.visibility as u8,
        st_shndx: U16::new(LE, section),
        st_value: U64::new(LE, symbol.value),
        st_size: U64::new(LE, symbol.size),
    })
}

/// A symbol's entry in `.symtab_shndx`: its section's index, if that did not fit in its record.
pub(crate) fn large_section_index(symbol: &Symbol) -> u32 {
    symbol
        .section()
        .map(|section| section.0)
        .filter(|&index| index >= FIRST_LARGE_INDEX)
        .unwrap_or(0)
}

/// The record of a relocation whose symbol is given by its index in the file.
#[inline]
pub(crate) fn encode_relocation(relocation: &Relocation) -> [u8; RELOCATION_SIZE as usize] {
    let symbol = relocation.symbol.map_or(0, |symbol| symbol.0);
    encode(elf::Rela64 {
        r_offset: U64::new(LE, relocation.offset),
        r_info: U64::new(LE, u64::from(symbol) << 32 | u64::from(relocation.kind.0)),
        r_addend: I64::new(LE, relocation.addend),
    })
}
