//! The symbol table of a file that is being read.

use object::LittleEndian as LE;
use object::elf;
use object::endian::U32;

use super::read::string_at;
use super::records::SHN_AMDGPU_LDS;
use super::{
    Binding, FileSection, Place, ReadError, SectionId, Symbol, SymbolId, SymbolKind, Visibility,
};

/// The symbols of a [`File`](super::File). All have been checked, so reading one cannot fail.
#[derive(Clone, Copy, Debug, Default)]
pub struct SymbolTable<'a> {
    records: &'a [elf::Sym64<LE>],
    names: &'a [u8],
    large_indexes: &'a [U32<LE>],
}

impl<'a> SymbolTable<'a> {
    /// It must pass [`SymbolTable::check`] before it is read.
    pub(super) fn unchecked(
        section: &FileSection<'a>,
        names: &'a [u8],
        large_indexes: Option<&FileSection<'a>>,
    ) -> Result<Self, ReadError> {
        if names.last() != Some(&0) {
            return Err(section.error("its string table does not end with a zero"));
        }
        let large_indexes = large_indexes
            .map(FileSection::records)
            .transpose()?
            .unwrap_or_default();
        Ok(SymbolTable {
            records: section.records()?,
            names,
            large_indexes,
        })
    }

    pub(super) fn check(
        &self,
        section: &FileSection<'a>,
        section_count: usize,
    ) -> Result<(), ReadError> {
        for (index, record) in self.records.iter().enumerate() {
            let problem = if record.st_name.get(LE) as usize >= self.names.len() {
                "a name outside the string table"
            } else if binding(record).is_none() {
                "an unknown binding"
            } else if matches!(self.place(index), Place::Section(id) if id.index() >= section_count)
            {
                "a section that does not exist"
            } else {
                continue;
            };
            return Err(section.error(format_args!("symbol {index} has {problem}")));
        }
        Ok(())
    }

    /// How many symbols there are, counting the null symbol at the start.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether the file has no such table.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The symbol with this index.
    #[inline]
    pub fn get(&self, id: SymbolId) -> Option<Symbol<'a>> {
        (id.index() < self.len()).then(|| self.at(id.index()))
    }

    /// Every symbol in order, the null symbol first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Symbol<'a>> + Clone + use<'a> {
        let table = *self;
        (0..table.len()).map(move |index| table.at(index))
    }

    /// The first symbol with this name.
    pub fn named(&self, name: &[u8]) -> Option<Symbol<'a>> {
        self.iter().find(|symbol| symbol.name == name)
    }

    #[inline]
    pub(crate) fn at(&self, index: usize) -> Symbol<'a> {
        let name = string_at(self.names, self.records[index].st_name.get(LE));
        Symbol {
            name: name.unwrap_or_default(),
            ..self.unnamed(index)
        }
    }

    /// The symbol without its name, which costs most to read.
    #[inline]
    pub(crate) fn unnamed(&self, index: usize) -> Symbol<'a> {
        let record = &self.records[index];
        Symbol {
            name: b"",
            place: self.place(index),
            value: record.st_value.get(LE),
            size: record.st_size.get(LE),
            binding: binding(record).unwrap_or(Binding::Global),
            kind: SymbolKind(record.st_type()),
            visibility: match record.st_visibility() {
                elf::STV_DEFAULT => Visibility::Default,
                elf::STV_INTERNAL => Visibility::Internal,
                elf::STV_HIDDEN => Visibility::Hidden,
                _ => Visibility::Protected,
            },
            temporary: false,
        }
    }

    #[inline]
    fn place(&self, index: usize) -> Place {
        match self.records[index].st_shndx.get(LE) {
            elf::SHN_UNDEF => Place::Undefined,
            elf::SHN_ABS => Place::Absolute,
            elf::SHN_COMMON => Place::Common,
            SHN_AMDGPU_LDS => Place::Lds,
            elf::SHN_XINDEX => {
                let large = self.large_indexes.get(index);
                Place::Section(SectionId(large.map_or(u32::MAX, |section| section.get(LE))))
            }
            section => Place::Section(SectionId(section.into())),
        }
    }
}

#[inline]
fn binding(record: &elf::Sym64<LE>) -> Option<Binding> {
    match record.st_bind() {
        elf::STB_LOCAL => Some(Binding::Local),
        elf::STB_GLOBAL => Some(Binding::Global),
        elf::STB_WEAK => Some(Binding::Weak),
        elf::STB_GNU_UNIQUE => Some(Binding::Unique),
        _ => None,
    }
}
