//! The kernels of an object or code object, each with its descriptor, code and metadata.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use wavesmith_isa::Target;

use super::{Descriptor, Field};
use crate::elf::{
    File, FileKind, ReadError, Relocation, SectionFlags, SectionId, Symbol, SymbolKind, SymbolTable,
};
use crate::metadata::{Kernel, Metadata};

/// A kernel that [`kernels`] found in a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileKernel<'a> {
    /// The name of its descriptor's symbol, without the `.kd`.
    pub name: &'a [u8],
    /// The symbol of its descriptor.
    pub symbol: Symbol<'a>,
    /// Its descriptor.
    pub descriptor: Descriptor,
    /// The file's target, with this kernel's wave size and modes.
    pub target: Target,
    /// The section of its first instruction and the offset in it, unless another object has them.
    pub entry: Option<(SectionId, u64)>,
    /// What the metadata says of it.
    pub metadata: Option<Kernel>,
}

/// The kernels of a file, in the order of their descriptors.
///
/// # Errors
/// If the file's GPU is unknown, or its symbols, relocations or metadata are damaged.
pub fn kernels<'a>(file: &File<'a>) -> Result<Vec<FileKernel<'a>>, ReadError> {
    let target = file.target()?;
    let symbols = match file.symbols()? {
        stripped if stripped.is_empty() => file.dynamic_symbols()?,
        symbols => symbols,
    };
    let mut metadata = metadata_by_symbol(file)?;
    let mut entries = Entries {
        file,
        symbols,
        relocations: HashMap::new(),
    };
    let mut kernels = Vec::new();
    for symbol in symbols
        .iter()
        .filter(|symbol| symbol.kind == SymbolKind::OBJECT)
    {
        let (Some(name), Some(section)) = (symbol.name.strip_suffix(b".kd"), symbol.section())
        else {
            continue;
        };
        let bytes = file.data_from(&symbol).unwrap_or_default();
        let descriptor = Descriptor::from_bytes(target.gpu, bytes).ok_or_else(|| {
            let name = symbol.name.escape_ascii();
            ReadError::new(format_args!(
                "the descriptor {name} runs past the end of its section"
            ))
        })?;
        kernels.push(FileKernel {
            name,
            symbol,
            descriptor,
            target: descriptor.refine(target),
            entry: entries.find(section, symbol.value, &descriptor)?,
            metadata: metadata.remove(String::from_utf8_lossy(symbol.name).as_ref()),
        });
    }
    kernels.sort_by_key(|kernel| (kernel.symbol.section(), kernel.symbol.value));
    Ok(kernels)
}

impl Descriptor {
    fn refine(&self, mut target: Target) -> Target {
        target.wave_size = self.wave_size();
        target.tg_split = self.is_set(Field::TgSplit);
        if let Some(paired) = self.get(Field::WorkgroupProcessorMode) {
            target.cu_mode = paired == 0;
        }
        target
    }
}

fn metadata_by_symbol(file: &File<'_>) -> Result<HashMap<String, Kernel>, ReadError> {
    let mut by_symbol = HashMap::new();
    for note in file.notes()?.iter().filter(|note| note.is_metadata()) {
        for kernel in Metadata::from_note(note.data)
            .map_err(ReadError::new)?
            .kernels
        {
            by_symbol.entry(kernel.symbol.clone()).or_insert(kernel);
        }
    }
    Ok(by_symbol)
}

/// Follows descriptors to their code.
struct Entries<'f, 'a> {
    file: &'f File<'a>,
    symbols: SymbolTable<'a>,
    /// For each section that was looked at, its relocations by offset.
    relocations: HashMap<SectionId, HashMap<u64, Relocation>>,
}

impl Entries<'_, '_> {
    fn find(
        &mut self,
        section: SectionId,
        start: u64,
        descriptor: &Descriptor,
    ) -> Result<Option<(SectionId, u64)>, ReadError> {
        let stored = start.wrapping_add_signed(descriptor.entry_offset());
        if self.file.kind() == FileKind::CodeObject {
            let mut loaded = self.file.sections().iter();
            return Ok(loaded.find_map(|section| {
                let offset = stored.checked_sub(section.address)?;
                let is_loaded = section.flags.contains(SectionFlags::ALLOC);
                (is_loaded && offset < section.size).then_some((section.id, offset))
            }));
        }
        let position = Descriptor::ENTRY_OFFSET_POSITION as u64;
        let Some(relocation) = self.relocation_at(section, start + position)? else {
            return Ok(Some((section, stored)));
        };
        let code = relocation.symbol.and_then(|id| self.symbols.get(id));
        Ok(code.and_then(|code| {
            let offset = code.value.wrapping_add_signed(relocation.addend);
            Some((code.section()?, offset.wrapping_sub(position)))
        }))
    }

    fn relocation_at(
        &mut self,
        section: SectionId,
        offset: u64,
    ) -> Result<Option<Relocation>, ReadError> {
        let by_offset = match self.relocations.entry(section) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let all = self.file.relocations(section)?.into_iter();
                new.insert(
                    all.map(|relocation| (relocation.offset, relocation))
                        .collect(),
                )
            }
        };
        Ok(by_offset.get(&offset).copied())
    }
}
