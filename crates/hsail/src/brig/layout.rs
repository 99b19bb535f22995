//! The frame of a BRIG module: its header, the index of its sections, and their headers.

use std::ops::Range;

use super::Brig;
use super::wire::{Reader, Wire, pad};
use crate::fault::{Checked, Place, Rule, quoted, require};

/// The first bytes of a module.
pub const MAGIC: &[u8] = b"HSA BRIG";
/// The sections that every module starts with.
pub const SECTION_NAMES: [&str; 3] = ["hsa_data", "hsa_code", "hsa_operand"];

const VERSION: (u32, u32) = (1, 0);
const VERSION_AT: usize = 8;
const SIZE_AT: usize = 16;
const RESERVED_AT: usize = 88;
const SECTION_COUNT_AT: usize = 92;
const INDEX_AT: usize = 96;
const HEADER_SIZE: usize = 104;
/// The fields of a section's header that come before its name.
const SECTION_FIELDS_SIZE: usize = 16;
const SECTION_ALIGNMENT: usize = 16;

/// Where the three standard sections lie in a module.
#[derive(Clone, Debug)]
pub struct Layout([Range<usize>; 3]);

/// A section that holds only its header.
pub fn empty_section(name: &str, capacity: usize) -> Vec<u8> {
    let mut section = Vec::with_capacity(capacity);
    0_u64.write(&mut section);
    // HSAILasm counts the padding at the end of its header struct, which is 7 bytes.
    let size = (SECTION_FIELDS_SIZE + name.len() + 7).next_multiple_of(4);
    (size as u32).write(&mut section);
    (name.len() as u32).write(&mut section);
    section.extend_from_slice(name.as_bytes());
    section.resize(size, 0);
    section
}

impl Layout {
    /// Joins sections that began as [`empty_section`] into a module. The standard ones come first.
    pub fn join(mut sections: Vec<Vec<u8>>) -> (Vec<u8>, Layout) {
        let mut end = HEADER_SIZE + 8 * sections.len();
        let ranges = Vec::from_iter(sections.iter_mut().map(|section| {
            let size = section.len() as u64;
            section[..8].copy_from_slice(&size.to_le_bytes());
            let start = end.next_multiple_of(SECTION_ALIGNMENT);
            end = start + section.len();
            start..end
        }));
        let size = end.next_multiple_of(SECTION_ALIGNMENT);
        // Growing the first section in place touches less new memory than copying it.
        let mut module = sections.remove(0);
        module.reserve_exact(size - module.len());
        module.splice(..0, module_header(size, &ranges));
        for section in sections {
            pad(&mut module, SECTION_ALIGNMENT);
            module.extend_from_slice(&section);
        }
        pad(&mut module, SECTION_ALIGNMENT);
        (
            module,
            Layout(std::array::from_fn(|section| ranges[section].clone())),
        )
    }

    /// `module`, which this is the layout of, with `further` sections in place of any that it has
    /// after the standard ones. Each is a name and contents, whose size is a multiple of 4.
    pub fn with_sections(&self, module: &[u8], further: &[(&str, Vec<u8>)]) -> (Vec<u8>, Layout) {
        let standard = self.0.iter().map(|range| module[range.clone()].to_vec());
        let further = further
            .iter()
            .map(|(name, contents)| [&empty_section(name, 0), &contents[..]].concat());
        Layout::join(standard.chain(further).collect())
    }

    /// Finds the sections of `module`, which starts with [`MAGIC`], and checks its frame.
    pub fn read(module: &[u8]) -> Checked<Layout> {
        let index = read_header(module)?;
        let mut parts = vec![0..HEADER_SIZE, index.clone()];
        let mut standard_names = SECTION_NAMES.into_iter();
        for slot in index.step_by(8) {
            parts.push(read_section(module, slot, standard_names.next())?);
        }
        let layout = Layout(std::array::from_fn(|section| parts[2 + section].clone()));
        parts.sort_by_key(|part| part.start);
        for pair in parts.windows(2) {
            require!(
                pair[0].end <= pair[1].start,
                Brig,
                Place::Module(pair[1].start),
                "two parts of the module overlap"
            );
        }
        Ok(layout)
    }

    /// The sections of the module that this layout was made for.
    pub fn view<'a>(&self, module: &'a [u8]) -> Brig<'a> {
        let [data, code, operands] = self.0.clone().map(|range| &module[range]);
        Brig {
            data,
            code,
            operands,
        }
    }
}

/// All that comes before the first section.
fn module_header(size: usize, sections: &[Range<usize>]) -> Vec<u8> {
    let mut header = MAGIC.to_vec();
    VERSION.0.write(&mut header);
    VERSION.1.write(&mut header);
    (size as u64).write(&mut header);
    // The hash is optional.
    header.resize(SECTION_COUNT_AT, 0);
    (sections.len() as u32).write(&mut header);
    (HEADER_SIZE as u64).write(&mut header);
    for section in sections {
        (section.start as u64).write(&mut header);
    }
    pad(&mut header, SECTION_ALIGNMENT);
    header
}

fn field<T: Wire>(module: &[u8], offset: usize) -> Checked<T> {
    let value = T::read(&mut Reader::new(module.get(offset..).unwrap_or_default()));
    value.ok_or_else(|| Rule::Brig.broken(Place::Module(offset), "the module is cut short"))
}

/// `size` bytes from `start`, if the module has them.
fn within(module: &[u8], start: u64, size: u64) -> Option<Range<usize>> {
    let end = start.checked_add(size)?;
    (end <= module.len() as u64).then_some(start as usize..end as usize)
}

/// Checks the module's header, and gives the place of the section index.
fn read_header(module: &[u8]) -> Checked<Range<usize>> {
    let version: (u32, u32) = (field(module, VERSION_AT)?, field(module, VERSION_AT + 4)?);
    let (major, minor) = version;
    require!(
        version == VERSION,
        Brig,
        Place::Module(VERSION_AT),
        "this is BRIG {major}.{minor}, and only 1.0 is supported"
    );
    let (size, actual) = (field::<u64>(module, SIZE_AT)?, module.len() as u64);
    require!(
        size <= actual,
        Brig,
        Place::Module(module.len()),
        "the module is cut short: it has {actual} bytes of {size}"
    );
    require!(
        size == actual,
        Brig,
        Place::Module(SIZE_AT),
        "the module has {actual} bytes, but its header says {size}"
    );
    require!(
        field::<u32>(module, RESERVED_AT)? == 0,
        Brig,
        Place::Module(RESERVED_AT),
        "a reserved field is not zero"
    );
    let count: u32 = field(module, SECTION_COUNT_AT)?;
    require!(
        count as usize >= SECTION_NAMES.len(),
        Brig,
        Place::Module(SECTION_COUNT_AT),
        "the module has {count} sections, and needs at least three"
    );
    let index = within(module, field(module, INDEX_AT)?, 8 * u64::from(count));
    let index = index.filter(|index| index.start.is_multiple_of(8));
    let message = "the section index is misaligned or outside the module";
    index.ok_or_else(|| Rule::Brig.broken(Place::Module(INDEX_AT), message))
}

/// Checks the section whose offset is stored at `slot`, and gives its place.
fn read_section(module: &[u8], slot: usize, standard_name: Option<&str>) -> Checked<Range<usize>> {
    let fields = within(module, field(module, slot)?, SECTION_FIELDS_SIZE as u64);
    let Some(fields) = fields.filter(|fields| fields.start.is_multiple_of(4)) else {
        let message = "a section is misaligned or outside the module";
        return Err(Rule::Brig.broken(Place::Module(slot), message));
    };
    let start = fields.start;
    let place = Place::Module(start);
    let size: u64 = field(module, start)?;
    let header_size = u64::from(field::<u32>(module, start + 8)?);
    let name_length = u64::from(field::<u32>(module, start + 12)?);
    let Some(section) = within(module, start as u64, size) else {
        return Err(Rule::Brig.broken(place, "a section runs past the end of the module"));
    };
    require!(
        (SECTION_FIELDS_SIZE as u64 + name_length..=size).contains(&header_size),
        Brig,
        place,
        "a section's header does not fit its name or its size"
    );
    if let Some(expected) = standard_name {
        let name = &module[fields.end..][..name_length as usize];
        require!(
            name == expected.as_bytes(),
            Brig,
            place,
            "expected the section `{expected}`, found {}",
            quoted(name)
        );
        require!(
            size <= u32::MAX.into() && size.is_multiple_of(4) && header_size.is_multiple_of(4),
            Brig,
            place,
            "the sizes of `{expected}` must be multiples of 4 and below 4 GiB"
        );
    }
    Ok(section)
}
