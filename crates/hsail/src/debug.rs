//! Debug information as HSAILasm keeps it: an ELF file with DWARF 2, in the section `hsa_debug`.
//!
//! Its addresses are offsets in `hsa_code`, of instructions and of the directives of variables.

mod dwarf;

use std::path::PathBuf;

use object::elf;

use crate::brig::Brig;
use crate::elf_writer::{ElfWriter, Section, Symbol};
use crate::parse::Places;
use dwarf::Base;

/// What the debugger is to open if the text is included.
const INCLUDED_SOURCE: &[u8] = b"hsa::self().elf(\".source\"):text";

const PRODUCER: &str = concat!("wavesmith ", env!("CARGO_PKG_VERSION"));
const NOTE_PRODUCER: u32 = 4;
const NOTE_PRODUCER_OPTIONS: u32 = 5;
const NOTE_DEBUG_INFORMATION: u32 = 101;

/// What goes into debug information.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DebugOptions {
    /// The file of the text.
    pub path: PathBuf,
    /// The folder that `path` is relative to.
    pub directory: PathBuf,
    /// Whether to hold the text itself, in place of its path.
    pub include_source: bool,
    /// The flags to name as the producer's.
    pub flags: String,
}

/// The ELF file that describes `brig`, which was parsed from `text`.
pub(crate) fn describe(
    brig: Brig<'_>,
    text: &[u8],
    places: &Places,
    options: &DebugOptions,
) -> Vec<u8> {
    let [directory, path] = match options.include_source {
        true => [b"", INCLUDED_SOURCE],
        false => [&options.directory, &options.path].map(|it| it.as_os_str().as_encoded_bytes()),
    };
    let dwarf = dwarf::write(brig, text, places, directory, path);

    let writer = ElfWriter {
        is_64: false,
        flags: 0,
    };
    // The sections that relocations refer to come first, so each has its own number as its symbol's.
    let bases = [
        Base::Directives,
        Base::Code,
        Base::Lines,
        Base::Abbreviations,
    ];
    let symbols = writer.symbols(bases.map(|base| Symbol {
        name_offset: 0,
        kind: elf::STT_SECTION,
        section: base as u8,
        size: 0,
    }));
    let (info_index, names_index, symbols_index) = (5, 6, 7);
    let (notes, abbreviations) = (notes(&options.flags), dwarf::abbreviations());
    let source = options.include_source.then(|| [text, b"\0"].concat());
    let mut sections = vec![
        Section::new(".brigdirectives", elf::SHT_NOBITS, &[]),
        Section::new(".brigcode", elf::SHT_NOBITS, &[]),
        Section::new(".debug_line", elf::SHT_PROGBITS, &dwarf.lines.bytes),
        Section::new(".debug_abbrev", elf::SHT_PROGBITS, &abbreviations),
        Section::new(".debug_info", elf::SHT_PROGBITS, &dwarf.info.bytes),
        Section::new(".strtab", elf::SHT_STRTAB, b"\0"),
        Section::new(".symtab", elf::SHT_SYMTAB, &symbols)
            .linked(names_index, bases.len() as u32 + 1),
        Section::new(".rel.debug_info", elf::SHT_REL, &dwarf.info.relocations)
            .linked(symbols_index, info_index),
        Section::new(".rel.debug_line", elf::SHT_REL, &dwarf.lines.relocations)
            .linked(symbols_index, Base::Lines as u32),
        Section::new(".note", elf::SHT_NOTE, &notes),
    ];
    sections.extend(
        source
            .iter()
            .map(|text| Section::new(".source", elf::SHT_PROGBITS, text)),
    );
    writer.write(&Vec::from_iter(
        sections.into_iter().map(|section| section.aligned(4)),
    ))
}

fn notes(flags: &str) -> Vec<u8> {
    // The size of the name, a version of two numbers, and the name.
    let size = (PRODUCER.len() as u32 + 1).to_le_bytes();
    let producer = [&size[..], &[0; 8], PRODUCER.as_bytes()].concat();
    let mut out = Vec::new();
    for (kind, text) in [
        (NOTE_PRODUCER, &producer[..]),
        (NOTE_PRODUCER_OPTIONS, flags.as_bytes()),
        (NOTE_DEBUG_INFORMATION, b"hsa::self():dwarf"),
    ] {
        let owner = b"AMD\0";
        out.extend(
            [owner.len() as u32, text.len() as u32 + 1, kind]
                .map(u32::to_le_bytes)
                .concat(),
        );
        out.extend([owner, text, b"\0"].concat());
        out.resize(out.len().next_multiple_of(4), 0);
    }
    out
}
