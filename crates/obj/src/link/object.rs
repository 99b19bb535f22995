//! Reads the sections of one object into the program, leaving out what is not to be linked.

use std::borrow::Cow;

use foldhash::HashSet;
use object::LittleEndian as LE;
use object::elf;
use object::endian::U32;
use wavesmith_base::Diagnostic;

use super::build_id;
use super::program::{InputObject, InputSection, ObjectRef, Program, Role, SectionRef};
use super::sources::Source;
use super::{Merging, Options, Strip};
use crate::compression::{Method, decompress};
use crate::elf::{
    Binding, File, FileSection, ReadError, SectionFlags, SectionKind, SymbolId, SymbolKind,
    SymbolTable,
};

/// The index of the first symbol that is not local.
pub(super) fn first_global(file: &File, symbols: &SymbolTable) -> Result<usize, ReadError> {
    let Some(table) = file
        .sections()
        .iter()
        .find(|section| section.kind == SectionKind::SYMTAB)
    else {
        return Ok(0);
    };
    let first = table.info as usize;
    let is_local = |index| symbols.unnamed(index).binding == Binding::Local;
    if !(1..=symbols.len()).contains(&first) || (first..symbols.len()).any(is_local) {
        return Err(table.error("its local symbols do not end where it says"));
    }
    Ok(first)
}

pub(super) fn is_debug_section(name: &[u8], flags: SectionFlags) -> bool {
    name.starts_with(b".debug") && !flags.contains(SectionFlags::ALLOC)
}

pub(super) struct ObjectReader<'a, 'r> {
    source: &'r Source<'a>,
    file: &'r File<'a>,
    symbols: SymbolTable<'a>,
    program: &'r mut Program<'a>,
    /// What each section of the file has become.
    sections: Vec<Option<SectionRef>>,
}

impl<'a> ObjectReader<'a, '_> {
    /// Adds the object and its sections to `program`, but not its symbols.
    pub fn read(
        source: &Source<'a>,
        program: &mut Program<'a>,
        comdats: &mut HashSet<&'a [u8]>,
    ) -> Result<ObjectRef, Diagnostic> {
        let file = source.parse()?;
        let damaged = |error| source.error(error);
        let symbols = file.symbols().map_err(damaged)?;
        let first_global = first_global(&file, &symbols).map_err(damaged)?;
        let object = ObjectRef(program.objects.len() as u32);
        let mut reader = ObjectReader {
            source,
            file: &file,
            symbols,
            program,
            sections: Vec::new(),
        };
        let kept = reader.choose_sections(comdats).map_err(damaged)?;
        reader.add_sections(object, &kept)?;
        reader.connect_sections().map_err(damaged)?;
        let sections = reader.sections;
        let is_dropped_group = |section: &&FileSection| {
            section.kind == SectionKind::GROUP
                && program.options.relocatable
                && !kept[section.id.index()]
        };
        let dropped_groups = file
            .sections()
            .iter()
            .filter(is_dropped_group)
            .map(|group| group.id)
            .collect();
        if let Some(section) = file.section_named(build_id::SECTION.as_bytes()) {
            program.old_build_id = Some(section.data);
        }
        program.objects.push(InputObject {
            name: source.name.clone(),
            identity: file.identity(),
            symbols,
            first_global,
            globals: Vec::with_capacity(symbols.len() - first_global),
            sections,
            dropped_groups,
        });
        Ok(object)
    }

    /// Which sections are linked, by index.
    fn choose_sections(&self, comdats: &mut HashSet<&'a [u8]>) -> Result<Vec<bool>, ReadError> {
        let sections = self.file.sections();
        let mut kept: Vec<bool> = sections
            .iter()
            .map(|section| is_linked(section, self.program.options))
            .collect();
        for group in sections
            .iter()
            .filter(|section| section.kind == SectionKind::GROUP)
        {
            let (comdat, members) = self.group(group)?;
            if comdat && !comdats.insert(self.signature(group)?) {
                kept[group.id.index()] = false;
                members.for_each(|member| kept[member] = false);
            }
        }
        // Sections that follow another go with it, and then so do relocations.
        for section in sections
            .iter()
            .filter(|section| section.flags.contains(SectionFlags::LINK_ORDER) && section.link != 0)
        {
            kept[section.id.index()] &= kept[self.checked_index(section, section.link)?];
        }
        for section in sections
            .iter()
            .filter(|section| section.kind == SectionKind::RELA)
        {
            kept[section.id.index()] &= kept[self.checked_index(section, section.info)?];
        }
        match sections
            .iter()
            .find(|section| section.kind == SectionKind::REL)
        {
            Some(section) => Err(section.error("relocations without addends are not supported")),
            None => Ok(kept),
        }
    }

    fn checked_index(&self, from: &FileSection, index: u32) -> Result<usize, ReadError> {
        match (index as usize) < self.file.sections().len() {
            true => Ok(index as usize),
            false => Err(from.error(format_args!(
                "it refers to section {index}, which does not exist"
            ))),
        }
    }

    /// Whether a group is a comdat, and its members.
    fn group(
        &self,
        group: &FileSection<'a>,
    ) -> Result<(bool, impl Iterator<Item = usize> + use<'a>), ReadError> {
        let (flags, members) = group
            .records::<U32<LE>>()?
            .split_first()
            .ok_or_else(|| group.error("the group is empty"))?;
        for member in members {
            self.checked_index(group, member.get(LE))?;
        }
        Ok((
            flags.get(LE) & elf::GRP_COMDAT != 0,
            members.iter().map(|member| member.get(LE) as usize),
        ))
    }

    fn signature(&self, group: &FileSection) -> Result<&'a [u8], ReadError> {
        let symbol = self
            .symbols
            .get(SymbolId(group.info))
            .ok_or_else(|| group.error("its signature does not exist"))?;
        Ok(match symbol.section() {
            Some(section) if symbol.kind == SymbolKind::SECTION && symbol.name.is_empty() => {
                self.file.sections()[section.index()].name
            }
            _ => symbol.name,
        })
    }

    fn add_sections(&mut self, object: ObjectRef, kept: &[bool]) -> Result<(), Diagnostic> {
        self.sections.reserve_exact(kept.len());
        for (header, &kept) in self.file.sections().iter().zip(kept) {
            self.sections
                .push(kept.then_some(SectionRef(self.program.sections.len() as u32)));
            if kept {
                let section = self.input_section(header)?;
                self.program.sections.push(InputSection {
                    object: Some(object),
                    ..section
                });
            }
        }
        Ok(())
    }

    fn input_section(&self, header: &FileSection<'a>) -> Result<InputSection<'a>, Diagnostic> {
        let options = self.program.options;
        let mut flags = header
            .flags
            .without(SectionFlags::INFO_LINK | SectionFlags::COMPRESSED);
        if !options.relocatable {
            flags = flags.without(SectionFlags::GROUP);
        }
        let mut section = InputSection {
            size: header.size,
            alignment: header.alignment,
            entry_size: header.entry_size,
            data: Cow::Borrowed(header.data),
            ..InputSection::new(header.name, header.kind, flags, Role::Plain)
        };
        if header.flags.contains(SectionFlags::COMPRESSED) {
            self.decompress(header, &mut section)?;
        }
        let merges = options.merging != Merging::Off || options.relocatable;
        if header.kind == SectionKind::GROUP {
            section.role = Role::Group(SymbolId(header.info));
        } else if header.name == b".eh_frame" && !options.relocatable {
            section.role = Role::Frames;
        } else if merges
            && flags.contains(SectionFlags::MERGE)
            && section.entry_size != 0
            && !section.data.is_empty()
        {
            section.role = Role::Merge;
        }
        Ok(section)
    }

    fn decompress(
        &self,
        header: &FileSection<'a>,
        section: &mut InputSection<'a>,
    ) -> Result<(), Diagnostic> {
        let damaged = |problem| self.source.error(header.error(problem));
        let (compression, stream) =
            object::pod::from_bytes::<elf::CompressionHeader64<LE>>(header.data)
                .map_err(|()| damaged("its compression header is cut short"))?;
        let method = match compression.ch_type.get(LE) {
            elf::ELFCOMPRESS_ZLIB => Method::Zlib,
            elf::ELFCOMPRESS_ZSTD => Method::Zstd,
            _ => return Err(damaged("its compression method is unknown")),
        };
        section.size = compression.ch_size.get(LE);
        section.alignment = compression.ch_addralign.get(LE).max(1);
        if !section.alignment.is_power_of_two() {
            return Err(damaged("its alignment is not a power of two"));
        }
        let data = decompress(method, stream, section.size, &self.program.options.limits);
        section.data = data
            .map_err(|error| {
                error.about(format!(
                    "{}:({})",
                    self.source.name,
                    header.name.escape_ascii()
                ))
            })?
            .into();
        Ok(())
    }

    /// Ties relocations, followers and group members to their sections.
    fn connect_sections(&mut self) -> Result<(), ReadError> {
        for header in self.file.sections() {
            let own = self.sections[header.id.index()];
            match header.kind {
                SectionKind::RELA => self.attach_relocations(header, own)?,
                SectionKind::GROUP => self.join_members(header)?,
                _ => {}
            }
            if let Some(own) = own.filter(|_| header.flags.contains(SectionFlags::LINK_ORDER)) {
                let leader = self.sections[header.link as usize];
                if leader.is_some_and(|leader| {
                    matches!(self.program[leader].role, Role::Merge | Role::Frames)
                }) {
                    return Err(
                        header.error("it is to follow a section that is taken apart in linking")
                    );
                }
                self.program[own].follows = leader;
            }
        }
        Ok(())
    }

    fn attach_relocations(
        &mut self,
        table: &FileSection<'a>,
        own: Option<SectionRef>,
    ) -> Result<(), ReadError> {
        let Some(target) = self.sections[table.info as usize] else {
            return Ok(());
        };
        let relocations = table.relocation_table(self.symbols.len())?;
        let section = &mut self.program[target];
        if section.relocations.iter().len() != 0
            || matches!(section.kind, SectionKind::RELA | SectionKind::GROUP)
        {
            return Err(table.error("its target cannot take these relocations"));
        }
        section.relocations = relocations;
        if section.role == Role::Merge {
            // Pieces that look equal may differ once they are relocated.
            section.role = Role::Plain;
        }
        if let Some(own) = own {
            self.program[own].role = Role::RelocationsOf(target);
        }
        Ok(())
    }

    fn join_members(&mut self, group: &FileSection<'a>) -> Result<(), ReadError> {
        let members: Vec<SectionRef> = self
            .group(group)?
            .1
            .filter_map(|member| self.sections[member])
            .collect();
        if members
            .iter()
            .any(|&member| self.program[member].is_loaded())
        {
            for (&member, &next) in members.iter().zip(members.iter().cycle().skip(1)) {
                self.program[member].next_in_group = Some(next);
            }
        }
        Ok(())
    }
}

fn is_linked(section: &FileSection, options: &Options) -> bool {
    match section.kind {
        SectionKind::NULL
        | SectionKind::SYMTAB
        | SectionKind::SYMTAB_SHNDX
        | SectionKind::STRTAB => false,
        SectionKind::RELA | SectionKind::GROUP => options.relocatable,
        _ if section.name == b".note.GNU-stack" => false,
        // An object's build id does not identify what is made of it.
        _ if section.name == build_id::SECTION.as_bytes() => false,
        _ if section.flags.contains(SectionFlags::EXCLUDE) => options.relocatable,
        _ => {
            options.stripping() == Strip::Nothing || !is_debug_section(section.name, section.flags)
        }
    }
}
