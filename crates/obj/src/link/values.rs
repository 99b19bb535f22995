//! The addresses of places and symbols, once the output is laid out.

use super::Linked;
use super::outputs::{OutputSection, Table};
use super::program::{GlobalRef, Landmark, Location, Referent, Role, SectionRef, SymbolRef};
use super::segments::is_in_segment;
use crate::elf::{Binding, Place, SectionFlags, SectionId, SectionKind, Symbol, SymbolKind};

impl<'a> Linked<'a> {
    #[inline]
    pub(super) fn address_in(&self, section: SectionRef, offset: u64) -> u64 {
        let section = &self.program[section];
        self.outputs[section.output]
            .header
            .address
            .wrapping_add(section.output_offset(offset))
    }

    /// The address of a symbol plus `addend`. What is undefined is at 0.
    #[inline]
    pub(super) fn address_of(&self, referent: &Referent, addend: i64) -> u64 {
        match referent.location {
            // Here the addend chooses the piece of a mergeable section.
            Location::Section(section, offset) if referent.kind == SymbolKind::SECTION => {
                self.address_in(section, offset.wrapping_add_signed(addend))
            }
            location => self
                .place(location, referent.kind)
                .1
                .wrapping_add_signed(addend),
        }
    }

    /// The address of a global symbol, if it is defined.
    pub(super) fn address_of_name(&self, name: &str) -> Option<u64> {
        let referent = self.program.referent(SymbolRef::Global(
            self.program.globals.find(name.as_bytes())?,
        ));
        referent
            .location
            .is_defined()
            .then(|| self.address_of(&referent, 0))
    }

    /// A symbol's section and value in the output.
    #[inline]
    pub(super) fn place(&self, location: Location, kind: SymbolKind) -> (Place, u64) {
        let (index, address) = match location {
            Location::Undefined | Location::Discarded => return (Place::Undefined, 0),
            Location::Absolute(value) => return (Place::Absolute, value),
            Location::Section(section, offset) => (
                self.program[section].output,
                self.address_in(section, offset),
            ),
            Location::Landmark(landmark) => self.landmark(landmark),
        };
        let base = match kind {
            SymbolKind::TLS => self.thread_data_address(),
            _ => 0,
        };
        (Place::Section(SectionId(index)), address.wrapping_sub(base))
    }

    fn thread_data_address(&self) -> u64 {
        let first = self
            .outputs
            .all
            .iter()
            .find(|output| output.header.flags.contains(SectionFlags::TLS));
        first.map_or(0, |output| output.header.address)
    }

    /// A landmark's section and address. The file header counts as part of the first section.
    fn landmark(&self, landmark: Landmark) -> (u32, u64) {
        let start = |index: u32| (index, self.outputs[index].header.address);
        let end = |index: u32| {
            (
                index,
                self.outputs[index].header.address + self.outputs[index].header.size,
            )
        };
        let end_of_last = |wanted: fn(&OutputSection) -> bool| {
            let last = self
                .outputs
                .all
                .iter()
                .rposition(|output| is_in_segment(&output.header) && wanted(output));
            last.map(|position| end(position as u32 + 1))
        };
        let found = match landmark {
            Landmark::FileHeader => None,
            Landmark::DynamicSection => self.outputs.index_of(Table::Dynamic).map(start),
            Landmark::Start(section) => Some(start(self.program[section].output)),
            Landmark::End(section) => Some(end(self.program[section].output)),
            Landmark::EndOfReadOnly => {
                end_of_last(|output| !output.header.flags.contains(SectionFlags::WRITE))
            }
            Landmark::EndOfData => end_of_last(|output| output.header.kind != SectionKind::NOBITS),
            Landmark::EndOfMemory => end_of_last(|_| true),
        };
        found.unwrap_or((1, 0))
    }

    /// A global symbol as the output lists it.
    pub(super) fn output_symbol(&self, global: GlobalRef) -> Symbol<'a> {
        let global = &self.program[global];
        let relocatable = self.program.options.relocatable;
        let (place, value) = match global.location {
            Location::Section(section, _)
                if relocatable && self.program[section].role == Role::Common =>
            {
                (Place::Common, self.program[section].alignment)
            }
            location => self.place(location, global.kind),
        };
        Symbol {
            size: if global.location.is_defined() {
                global.size
            } else {
                0
            },
            binding: if global.is_hidden() && !relocatable {
                Binding::Local
            } else {
                global.binding
            },
            kind: global.kind,
            visibility: global.visibility,
            ..Symbol::new(global.name, place, value)
        }
    }
}
