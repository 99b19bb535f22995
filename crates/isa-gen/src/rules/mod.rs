//! The rules that turn a group of operations into the shapes of all its encodings.
//!
//! A rule asks what the GPU can do and which fields its format has, never which operation it is
//! looking at. The shapes come in the order in which LLVM tries them.

mod buffer;
mod dual;
mod flat;
mod image;
mod listed;
mod scalar_memory;
mod vector;
mod vector_modifiers;

use wavesmith_isa_layout::{
    Accepts, Access, Checks, Encoding, Field, Implicit, Modifier, Quirks, Slot, SlotFlags, Trait,
    Type,
};

use crate::draft::{Blueprint, Draft, Fault};
use crate::formats::Formats;
use crate::operations::{Attribute, Group, Operand};
use crate::scope::Scope;

/// A group as one class of GPUs sees it.
pub(crate) struct Rules<'a> {
    group: &'a Group,
    formats: &'a Formats,
    scope: &'a Scope<'a>,
}

pub(crate) fn shapes<'a>(
    group: &'a Group,
    formats: &'a Formats,
    scope: &'a Scope<'a>,
) -> Result<Vec<Blueprint>, Fault> {
    let rules = Rules {
        group,
        formats,
        scope,
    };
    let drafts = match group.format.as_str() {
        "vop1" | "vop2" | "vopc" | "vop3" | "vop3p" | "mfma" | "smfmac" | "mfma_scale" | "wmma"
        | "wmma_scale" | "wmma_scale16" | "wmma_load_scale" | "interp" | "interp3" | "vinterp" => {
            vector::drafts(&rules)?
        }
        "dual" => dual::drafts(&rules)?,
        "smem" => scalar_memory::drafts(&rules)?,
        "buffer" | "tbuffer" => buffer::drafts(&rules)?,
        "flat" | "global" | "scratch" => flat::drafts(&rules)?,
        "image" | "sample" | "ray" => image::drafts(&rules)?,
        _ => vec![listed::draft(&rules)?],
    };
    drafts
        .into_iter()
        .map(|draft| rules.finish(draft))
        .collect()
}

impl<'a> Rules<'a> {
    fn format(&self) -> &'a str {
        &self.group.format
    }

    fn gpu_has(&self, capability: &str) -> bool {
        self.scope.has(capability)
    }

    fn operands(&self) -> impl Iterator<Item = &'a Operand> {
        self.group
            .operands
            .iter()
            .filter(|operand| self.scope.is_in(operand.gpus))
    }

    fn attributes(&self) -> impl Iterator<Item = &'a Attribute> {
        self.group
            .attributes
            .iter()
            .filter(|attribute| self.scope.is_in(attribute.gpus))
    }

    /// The value of an attribute; empty if it is only named.
    fn attribute(&self, name: &str) -> Option<&'a str> {
        let found = self.attributes().find(|attribute| attribute.name == name);
        found.map(|attribute| attribute.value.as_str())
    }

    fn is(&self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    /// Whether the attribute `name` lists `item`, as `without=sdwa,dpp` lists `dpp`.
    fn lists(&self, name: &str, item: &str) -> bool {
        let mut named = self.attributes().filter(|attribute| attribute.name == name);
        named.any(|attribute| attribute.value.split(',').any(|listed| listed == item))
    }

    /// Whether something exists that by the rule does if `usual`, but for `with` and `without`.
    fn exists(&self, what: &str, usual: bool) -> bool {
        (usual || self.lists("with", what)) && !self.lists("without", what)
    }

    /// The modifiers that the header names, each with its value.
    fn listed_modifiers(&self) -> impl Iterator<Item = (Modifier, &'a str)> {
        self.attributes().filter_map(|attribute| {
            Some((
                Modifier::from_name(&attribute.name)?,
                attribute.value.as_str(),
            ))
        })
    }

    fn draft(&self, encoding: Encoding, formats: &[&str]) -> Result<Draft<'a>, Fault> {
        Draft::new(encoding, self.formats.layout(formats, self.scope))
    }

    /// Adds the cache policy bits that the format has. They may be written in any order.
    fn add_policy(&self, draft: &mut Draft, scalable_offset: bool) {
        use Modifier::*;
        let rank = draft.modifiers.len() as u8;
        for modifier in [ScaleOffset, Glc, Sc0, Slc, Nt, Dlc, Scc, Sc1, Th, Scope, Nv] {
            if modifier == ScaleOffset && !scalable_offset {
                continue;
            }
            if let Some(slot) = draft.modifier(modifier) {
                slot.rank = rank;
            }
        }
        draft.shape.checks |= Checks::POLICY;
    }

    /// Applies the attributes that mean the same in every format.
    fn finish(&self, mut draft: Draft) -> Result<Blueprint, Fault> {
        for slot in &mut draft.slots {
            settle_status_registers(slot);
            if self.lists("updates", slot.role.name()) {
                slot.access = Access::Update;
            }
            for (attribute, flag) in [
                ("unaligned", SlotFlags::UNALIGNED),
                ("wide_constant", SlotFlags::WIDE_CONSTANT),
                ("no_symbol", SlotFlags::NO_SYMBOL),
                ("splat", SlotFlags::SPLAT),
            ] {
                if self.lists(attribute, slot.role.name()) {
                    slot.flags |= flag;
                }
            }
        }
        for slot in &mut draft.modifiers {
            if self.lists("ignores", slot.modifier.name()) {
                slot.field = Field::default();
            }
        }
        for (name, quirk) in [
            ("two_blanks", Quirks::TWO_BLANKS),
            ("shifted_banks", Quirks::SHIFTED_BANKS),
            ("agprs_drop_sc1", Quirks::AGPRS_DROP_SC1),
        ] {
            if self.lists("quirk", name) {
                draft.shape.quirks |= quirk;
            }
        }
        draft.shape.reads |= self.implicit("reads");
        draft.shape.writes |= self.implicit("writes");
        for known in self
            .attributes()
            .filter_map(|attribute| Trait::from_name(&attribute.name))
        {
            draft.shape.traits |= 1 << known as u8;
        }
        draft.finish()
    }

    fn implicit(&self, attribute: &str) -> Implicit {
        let registers = [
            ("scc", Implicit::SCC),
            ("vcc", Implicit::VCC),
            ("exec", Implicit::EXEC),
            ("m0", Implicit::M0),
            ("flat_scratch", Implicit::FLAT_SCRATCH),
        ];
        let listed = registers
            .into_iter()
            .filter(|(name, _)| self.lists(attribute, name));
        listed.fold(Implicit::NONE, |set, (_, register)| set | register)
    }
}

/// To LLVM the registers that can only be read are constants, which fit any size. Where constants
/// do not go, those of 32 bits still pass for an SGPR.
fn settle_status_registers(slot: &mut Slot) {
    if !slot.accepts.has(Accepts::STATUS) {
        return;
    }
    if slot.accepts.has(Accepts::CONSTANT) || slot.element == Type::Mask {
        slot.accepts |= Accepts::APERTURE;
    } else if slot.dwords[0] > 1 {
        slot.accepts = slot.accepts.without(Accepts::STATUS);
    }
}
