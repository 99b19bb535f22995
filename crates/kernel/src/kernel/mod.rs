//! A finished kernel, and the files that it makes.

mod layout;
mod listing;

use std::path::PathBuf;

use wavesmith_isa::target::Setting;
use wavesmith_isa::{Capability, Instruction, Target};
use wavesmith_obj::descriptor::{Descriptor, DescriptorBuilder, Field, extra_sgprs};
use wavesmith_obj::elf::{
    Binding, Note, Object, Place, Relocation, RelocationKind, Section, SectionFlags, SectionKind,
    Symbol, SymbolKind, Visibility,
};
use wavesmith_obj::{link, metadata};

use crate::code::{Code, Line};
use crate::error::{Result, error};
use crate::machine::Machine;
use crate::{Builder, Class, Description, Resources};

const CODE_ALIGNMENT: u64 = 256;
/// After the kernel's name, the symbol for where firmware that preloads arguments starts.
const BODY_SUFFIX: &str = "_exec_begin";
/// The AGPRs begin at a multiple of this.
const ACCUMULATOR_STEP: u32 = 4;
/// The mode in which floats are read and written as IEEE 754 says, however small.
const KEEP_SUBNORMALS: u32 = 3;

/// A finished kernel.
pub struct Kernel {
    target: Target,
    machine: &'static Machine,
    description: Description,
    code: Code,
    fields: Vec<(Field, u32)>,
    descriptor: Descriptor,
    note: Vec<u8>,
    listing_file: Option<PathBuf>,
}

impl Builder {
    /// What the kernel takes, and the directives that say so.
    fn resources(&self) -> (Resources, Vec<(Field, u32)>) {
        let (gpu, description) = (self.target.gpu, &self.description);
        let own_vgprs = match self.options.declare_all_vgprs {
            true => self.pools.of(Class::Vector).capacity(),
            false => self.usage(Class::Vector).peak,
        };
        // The launch writes the work-item ids, whether they are used or not.
        let ids = if gpu.has(Capability::PackedWorkitemIds) {
            1
        } else {
            description.dimensions
        };
        let (own_vgprs, agprs) = (own_vgprs.max(ids), self.usage(Class::Accumulator).peak);
        let accumulator_offset = own_vgprs.next_multiple_of(ACCUMULATOR_STEP);
        let vgprs = match gpu.has(Capability::UnifiedVgprFile) && agprs != 0 {
            true => accumulator_offset + agprs,
            false => own_vgprs.max(agprs),
        };
        let sgprs = self.usage(Class::Scalar).peak;
        let dynamic_start = self.dynamic_lds.as_ref().and_then(|block| block.first());
        let lds_bytes = dynamic_start.unwrap_or(self.usage(Class::Lds).peak);
        let mut fields = vec![
            (Field::GroupSegmentFixedSize, lds_bytes),
            (Field::KernargSize, description.kernarg_size()),
            (
                Field::UserSgprKernargSegmentPtr,
                (!description.arguments.is_empty()).into(),
            ),
            (
                Field::UserSgprKernargPreloadLength,
                self.entry.preloaded_dwords,
            ),
            (Field::UserSgprCount, self.user_sgprs()),
            (Field::WavefrontSize32, self.for_wave(1, 0)),
            (
                Field::SystemSgprWorkgroupIdY,
                (description.dimensions > 1).into(),
            ),
            (
                Field::SystemSgprWorkgroupIdZ,
                (description.dimensions > 2).into(),
            ),
            (Field::SystemVgprWorkitemId, description.dimensions - 1),
            (Field::NextFreeVgpr, vgprs),
            (Field::NextFreeSgpr, sgprs),
            (Field::AccumOffset, accumulator_offset),
            (Field::ReserveFlatScratch, 0),
            (Field::FloatDenormMode32, KEEP_SUBNORMALS),
        ];
        fields.retain(|(field, _)| field.exists_on(gpu));
        let may_replay = matches!(self.target.xnack, Setting::Any | Setting::On);
        let sgprs = sgprs + extra_sgprs(gpu, true, false, may_replay);
        (
            Resources {
                sgprs,
                vgprs,
                agprs,
                lds_bytes,
            },
            fields,
        )
    }
}

impl Kernel {
    pub(crate) fn new(builder: Builder) -> Result<Kernel> {
        let (resources, fields) = builder.resources();
        let Builder {
            target,
            machine,
            mut description,
            mut code,
            options,
            ..
        } = builder;
        description.resources = Some(resources);
        code.add_waits_and_nops(&target)?;
        code.aim_branches(&target)?;
        let mut descriptor = DescriptorBuilder::new(target);
        let descriptor = (fields.iter())
            .try_for_each(|&(field, value)| descriptor.set(field, value.into()))
            .and_then(|()| descriptor.build())
            .map_err(|cause| error!(Exhausted, "{cause}"))?;
        Ok(Kernel {
            note: description.to_note(&target)?,
            listing_file: options.listing_file,
            target,
            machine,
            description,
            code,
            fields,
            descriptor,
        })
    }

    /// What it was built for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Its name, shape, arguments and resources, from which launches are worked out.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Its descriptor, which also tells its accumulator offset.
    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    /// Its instructions, waits and nops included.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        let body = self.code.lines.iter().filter_map(Line::instruction);
        self.code.header.iter().chain(body)
    }

    /// Its metadata, as YAML.
    pub fn metadata(&self) -> String {
        metadata::note_to_yaml(&self.note).expect("the note was written from a tree")
    }

    /// Where its listing belongs: where the options say, or else in a file named after the kernel
    /// and its target.
    pub fn listing_file(&self) -> PathBuf {
        let named = || format!("{}_{}.s", self.description.name, self.target).replace(':', "-");
        self.listing_file.clone().unwrap_or_else(|| named().into())
    }

    /// A code object that the HIP or HSA runtime can load.
    pub fn code_object(&self) -> Result<Vec<u8>> {
        let (object, options) = (self.object(), link::Options::default());
        let linked = link::link(
            &[link::Input::new(&self.description.name, &object)],
            &options,
        );
        Ok(linked.map_err(|cause| error!(Format, "{cause}"))?.to_vec())
    }

    /// A relocatable object, to be linked with others.
    pub fn object(&self) -> Vec<u8> {
        let name = &self.description.name;
        let (descriptor_name, body_name) = (format!("{name}.kd"), format!("{name}{BODY_SUFFIX}"));
        let mut object = Object::new(self.target);
        let (text, code_size) = self.text();
        let text = Place::Section(object.add_section(text));
        let mut entry = Symbol::new(name.as_bytes(), text, 0);
        (entry.kind, entry.size) = (SymbolKind::FUNC, code_size);
        (entry.binding, entry.visibility) = (Binding::Global, Visibility::Protected);
        let entry = object.add_symbol(entry);
        if !self.code.header.is_empty() {
            let start: usize = self.code.header.iter().map(Instruction::size).sum();
            object.add_symbol(Symbol::new(body_name.as_bytes(), text, start as u64));
        }

        let mut data = Section::new(b".rodata", SectionKind::PROGBITS, SectionFlags::ALLOC);
        (data.alignment, data.data) =
            (Descriptor::SIZE as u64, self.descriptor.as_bytes().to_vec());
        data.relocations.push(Relocation {
            offset: Descriptor::ENTRY_OFFSET_POSITION as u64,
            kind: RelocationKind::REL64,
            symbol: Some(entry),
            addend: Descriptor::ENTRY_OFFSET_POSITION as i64,
        });
        let data = Place::Section(object.add_section(data));
        let mut descriptor = Symbol::new(descriptor_name.as_bytes(), data, 0);
        (descriptor.kind, descriptor.size) = (SymbolKind::OBJECT, Descriptor::SIZE as u64);
        descriptor.binding = Binding::Global;
        object.add_symbol(descriptor);

        let mut notes = Section::new(b".note", SectionKind::NOTE, SectionFlags::ALLOC);
        notes.alignment = 4;
        Note::metadata(&self.note).append_to(&mut notes.data);
        object.add_section(notes);
        object.write()
    }

    /// The code's section, and the size of the code without the padding after it.
    fn text(&self) -> (Section<'static>, u64) {
        let flags = SectionFlags::ALLOC | SectionFlags::EXECINSTR;
        let mut text = Section::new(b".text", SectionKind::PROGBITS, flags);
        text.alignment = CODE_ALIGNMENT;
        text.data.reserve(8 * self.code.lines.len());
        for word in self.instructions().flat_map(Instruction::words) {
            text.data.extend(word.to_le_bytes());
        }
        let size = text.data.len();
        if let Some((power, count, word)) = self.machine.padding {
            let words = (size.next_multiple_of(1 << power) - size) / 4 + count as usize;
            text.data.extend(word.to_le_bytes().repeat(words));
        }
        (text, size as u64)
    }
}
