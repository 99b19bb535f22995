//! The files that a BRIG module can be kept in: by itself, or as the `.brig` section of an ELF file.

use std::borrow::Cow;

use object::LittleEndian;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};

use crate::brig::MAGIC;
use crate::elf_writer::{ElfWriter, Section, Symbol};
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
        let brig = Symbol {
            name_offset: 1,
            kind: elf::STT_OBJECT,
            section: 1,
            size: module.len(),
        };
        let writer = ElfWriter { is_64, flags: 1 };
        let symbols = writer.symbols([brig]);
        let sections = [
            Section::new(".brig", elf::SHT_PROGBITS, module).aligned(16),
            Section::new(".strtab", elf::SHT_STRTAB, SYMBOL_NAMES),
            Section::new(".symtab", elf::SHT_SYMTAB, &symbols)
                .aligned(8)
                .linked(2, 0),
        ];
        writer.write(&sections).into()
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
