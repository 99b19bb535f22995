//! From an object or a code object to a program.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use wavesmith_isa::{Instruction, Target};
use wavesmith_obj::descriptor::{Field, FileKernel};
use wavesmith_obj::elf::{
    Binding, File, FileKind, FileSection, ReadError, RelocationKind, SectionFlags, SectionId,
    SymbolKind,
};

use crate::footprint::Flow;
use crate::program::{Calls, Flood, Program, Step};

/// With preloaded arguments, newer firmware starts a kernel this many bytes after its entry.
const PRELOAD_SKIP: u64 = 256;
/// The sections of an object are laid out this far apart, at least.
const SECTION_GAP: u64 = 256;
/// Stands for the address of whatever is no code of this file.
const ELSEWHERE: u64 = 1 << 46 | 1 << 30;

/// A section that holds code.
pub(crate) struct CodeSection<'a> {
    pub id: SectionId,
    pub name: &'a [u8],
    /// How many earlier sections have the same name.
    pub namesakes: usize,
    pub address: u64,
    bytes: Cow<'a, [u8]>,
}

impl CodeSection<'_> {
    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }
}

/// The code of a file in one address space, with the references inside it resolved.
pub(crate) struct Image<'a> {
    /// By address.
    pub sections: Vec<CodeSection<'a>>,
    places: HashMap<SectionId, usize>,
    /// The addresses of all symbols, in order. An instruction does not run across one.
    labels: Vec<u64>,
    /// The functions and kernels, by address.
    pub functions: Vec<(u64, &'a [u8])>,
    /// The symbols that other files can name.
    exported: Vec<u64>,
    /// The branches to other files.
    pub outward_branches: HashSet<u64>,
}

impl<'a> Image<'a> {
    pub fn new(file: &File<'a>) -> Result<Image<'a>, ReadError> {
        let sections = lay_out(file);
        let mut image = Image {
            places: sections
                .iter()
                .enumerate()
                .map(|(place, it)| (it.id, place))
                .collect(),
            sections,
            labels: Vec::new(),
            functions: Vec::new(),
            exported: Vec::new(),
            outward_branches: HashSet::default(),
        };
        let is_linked = file.kind() == FileKind::CodeObject;
        for symbol in file.symbols()?.iter().chain(file.dynamic_symbols()?.iter()) {
            let Some(start) = symbol.section().and_then(|id| image.address_in(id, 0)) else {
                continue;
            };
            let address = if is_linked {
                symbol.value
            } else {
                start.wrapping_add(symbol.value)
            };
            image.labels.push(address);
            if symbol.kind == SymbolKind::FUNC {
                image.functions.push((address, symbol.name));
            } else if symbol.binding != Binding::Local && symbol.kind != SymbolKind::OBJECT {
                image.exported.push(address);
            }
        }
        image.labels.sort_unstable();
        image.functions.sort_unstable();
        image.functions.dedup_by_key(|function| function.0);
        if !is_linked {
            (0..image.sections.len()).try_for_each(|place| image.relocate(file, place))?;
        }
        Ok(image)
    }

    pub fn address_in(&self, section: SectionId, offset: u64) -> Option<u64> {
        Some(
            self.sections[*self.places.get(&section)?]
                .address
                .wrapping_add(offset),
        )
    }

    pub fn entry_of(&self, kernel: &FileKernel<'_>) -> Option<u64> {
        kernel
            .entry
            .and_then(|(section, offset)| self.address_in(section, offset))
    }

    /// The place of the section that holds or ends at the address of a step.
    pub fn section_at(&self, address: u64) -> usize {
        self.sections
            .partition_point(|section| section.address <= address)
            - 1
    }

    fn relocate(&mut self, file: &File<'a>, place: usize) -> Result<(), ReadError> {
        let symbols = file.symbols()?;
        for relocation in file.relocations(self.sections[place].id)? {
            let symbol = relocation.symbol.and_then(|id| symbols.get(id));
            let own = symbol.and_then(|symbol| self.address_in(symbol.section()?, symbol.value));
            let field = self.sections[place].address.wrapping_add(relocation.offset);
            let distance = own
                .unwrap_or(ELSEWHERE)
                .wrapping_add_signed(relocation.addend)
                .wrapping_sub(field);
            let (value, size) = match relocation.kind {
                RelocationKind::REL32 | RelocationKind::REL32_LO => (distance, 4),
                RelocationKind::REL32_HI => (distance >> 32, 4),
                RelocationKind::REL64 => (distance, 8),
                RelocationKind::REL16 => (distance.wrapping_sub(4) / 4, 2),
                _ => (ELSEWHERE, 4),
            };
            if relocation.kind == RelocationKind::REL16 && own.is_none() {
                self.outward_branches.insert(field);
            }
            let rest = self.sections[place]
                .bytes
                .to_mut()
                .get_mut(relocation.offset as usize..);
            if let Some(field) = rest.and_then(|rest| rest.get_mut(..size)) {
                field.copy_from_slice(&value.to_le_bytes()[..size]);
            }
        }
        Ok(())
    }

    /// The program for `kernels`, which have one wave size. `others` are the file's other kernels.
    pub fn program(
        &self,
        target: &Target,
        kernels: &[&FileKernel<'_>],
        others: &[&FileKernel<'_>],
    ) -> Program {
        let mut program = self.decode(target);
        program.link_by_address(&self.outward_branches);

        let mut entries = Vec::new();
        for kernel in kernels {
            let entry = self.entry_of(kernel);
            let preloads = kernel
                .descriptor
                .is_set(Field::UserSgprKernargPreloadLength);
            entries.extend(entry);
            entries.extend(
                entry
                    .filter(|_| preloads)
                    .map(|entry| entry.wrapping_add(PRELOAD_SKIP)),
            );
        }
        let entries = Vec::from_iter(
            entries
                .into_iter()
                .filter_map(|address| program.step_at(address)),
        );
        // With two wave sizes, only a call shows which of them a function is for.
        let callable = self
            .functions
            .iter()
            .map(|function| &function.0)
            .chain(&self.exported);
        let callable = callable
            .filter(|_| others.is_empty())
            .filter_map(|&address| program.step_at(address));
        program.roots = callable.chain(entries.iter().copied()).collect();
        program.finish();

        if kernels.is_empty() || others.is_empty() && !unknown_jumps(&program, &entries).is_empty()
        {
            let starts = Vec::from_iter(program.unreached_starts());
            program.roots.extend(starts);
            program.finish();
        }
        program
    }

    fn decode(&self, target: &Target) -> Program {
        let mut program = Program::new(target);
        let mut labels = self.labels.iter().copied().peekable();
        for (place, section) in self.sections.iter().enumerate() {
            let mut address = section.address;
            while address < section.end() {
                while labels.next_if(|&label| label <= address).is_some() {}
                let next_label = labels
                    .peek()
                    .map_or(section.end(), |&label| label.min(section.end()));
                let rest = &section.bytes[(address - section.address) as usize..];
                let instruction = Instruction::decode(target, rest);
                program.push(instruction.as_ref());
                program.addresses.push(address);
                address = next_label.min(address + instruction.map_or(4, |it| it.size() as u64));
            }
            if self
                .sections
                .get(place + 1)
                .is_none_or(|next| next.address != address)
            {
                program.push(None);
                program.addresses.push(address);
            }
        }
        program
    }
}

/// The jumps to an unknown address in the kernels' own code, where none can be a return.
pub(crate) fn unknown_jumps(program: &Program, entries: &[Step]) -> Vec<Step> {
    let mut jumps = Vec::new();
    Flood::new(program).run(program, entries, Calls::Skip, |step| {
        let is_indirect = matches!(
            program.at(step).flow,
            Flow::IndirectJump | Flow::RelativeJump
        );
        jumps.extend((is_indirect && program.targets(step).is_empty()).then_some(step));
        true
    });
    if !jumps.is_empty() {
        // A long jump may have one arm for each direction, of which only one can run.
        let facts = program.facts();
        jumps.retain(|&step| facts.after(program, step, |_, _| {}).is_some());
    }
    jumps
}

fn lay_out<'a>(file: &File<'a>) -> Vec<CodeSection<'a>> {
    let holds_code = |section: &FileSection<'_>| {
        section.flags.contains(SectionFlags::EXECINSTR) && !section.data.is_empty()
    };
    let mut name_counts = HashMap::<&[u8], usize>::default();
    let mut sections = Vec::new();
    let mut end = 0;
    for section in file.sections() {
        let count = name_counts.entry(section.name).or_default();
        let namesakes = std::mem::replace(count, *count + 1);
        let address = match file.kind() {
            FileKind::CodeObject => section.address,
            _ => (end + SECTION_GAP).next_multiple_of(SECTION_GAP),
        };
        if holds_code(section) && address < ELSEWHERE {
            end = address + section.data.len() as u64;
            sections.push(CodeSection {
                id: section.id,
                name: section.name,
                namesakes,
                address,
                bytes: Cow::Borrowed(section.data),
            });
        }
    }
    sections.sort_by_key(|section| section.address);
    sections.dedup_by(|later, earlier| later.address < earlier.end());
    sections
}
