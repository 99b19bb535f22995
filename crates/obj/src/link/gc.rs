//! `--gc-sections`: keeps only what can be reached from the exported symbols.

use foldhash::HashMap;

use super::frames::cie_distance;
use super::program::{InputSection, Location, Program, Role, SectionRef, SymbolRef};
use crate::elf::{SectionFlags, SectionKind, SymbolKind};

pub(super) fn collect(program: &mut Program) {
    let mut marker = Marker {
        program,
        live: vec![false; program.sections.len()],
        reached_globals: vec![false; program.globals.all.len()],
        reached_pieces: Vec::new(),
        followers: HashMap::default(),
        pending: Vec::new(),
    };
    marker.mark_roots();
    marker.follow_references();
    let Marker {
        live,
        reached_globals,
        reached_pieces,
        ..
    } = marker;

    for (section, live) in program.sections.iter_mut().zip(live) {
        section.live = live;
    }
    for (section, piece) in reached_pieces {
        program[section].pieces[piece].live = true;
    }
    for section in program.section_refs() {
        program[section].live = match program[section].role {
            Role::RelocationsOf(target) => program[target].live,
            _ => program[section].live,
        };
    }
    for (global, reached) in program.globals.all.iter_mut().zip(reached_globals) {
        global.listed &= match global.location {
            Location::Section(section, offset) => {
                program.sections[section.0 as usize].is_live_at(offset)
            }
            location => location.is_defined() || reached,
        };
    }
}

struct Marker<'p, 'a> {
    program: &'p Program<'a>,
    live: Vec<bool>,
    reached_globals: Vec<bool>,
    reached_pieces: Vec<(SectionRef, usize)>,
    followers: HashMap<SectionRef, Vec<SectionRef>>,
    /// Live sections whose references have not been followed yet.
    pending: Vec<SectionRef>,
}

impl Marker<'_, '_> {
    fn mark_roots(&mut self) {
        let program = self.program;
        let options = program.options;
        let exported = program
            .globals
            .iter()
            .filter(|(_, global)| !global.is_hidden() && !options.relocatable);
        let names = options
            .required
            .iter()
            .map(String::as_str)
            .chain(options.entry_name())
            .chain(["_init", "_fini"]);
        let named = names.filter_map(|name| program.globals.find(name.as_bytes()));
        for global in exported.map(|(global, _)| global).chain(named) {
            if let Location::Section(section, offset) = program[global].location {
                self.mark_at(section, offset);
            }
        }
        for reference in program.section_refs() {
            let section = &program[reference];
            if let Some(leader) = section.follows {
                self.followers.entry(leader).or_default().push(reference);
            }
            if section.role == Role::Frames {
                self.mark_frames(reference);
            } else if is_root(section) {
                self.mark_at(reference, 0);
            }
        }
        // What is not loaded, such as debug information, stays but keeps nothing else.
        for reference in program.section_refs() {
            let section = &program[reference];
            if !section.is_loaded()
                && section.next_in_group.is_none()
                && !section.flags.contains(SectionFlags::LINK_ORDER)
            {
                self.live[reference.0 as usize] = true;
                for follower in self.followers.get(&reference).into_iter().flatten() {
                    self.live[follower.0 as usize] = true;
                }
            }
        }
    }

    /// A frame record does not keep its function, but does keep the data that it names.
    fn mark_frames(&mut self, frames: SectionRef) {
        let program = self.program;
        self.live[frames.0 as usize] = true;
        for (relocation, symbol) in program.relocations(frames) {
            let in_cie = program[frames]
                .piece_at(relocation.offset)
                .and_then(|piece| cie_distance(&program[frames], piece))
                == Some(0);
            let goes_with_code = |section: &InputSection| {
                section.flags.contains(SectionFlags::EXECINSTR)
                    || section.flags.contains(SectionFlags::LINK_ORDER)
                    || section.next_in_group.is_some()
            };
            match program.referent(symbol).location {
                Location::Section(section, _) if !in_cie && goes_with_code(&program[section]) => {}
                _ => self.mark_symbol(symbol, relocation.addend),
            }
        }
    }

    fn follow_references(&mut self) {
        let program = self.program;
        while let Some(section) = self.pending.pop() {
            for (relocation, symbol) in program.relocations(section) {
                self.mark_symbol(symbol, relocation.addend);
            }
            let followers = self.followers.remove(&section).unwrap_or_default();
            for companion in followers.into_iter().chain(program[section].next_in_group) {
                self.mark_at(companion, 0);
            }
        }
    }

    fn mark_symbol(&mut self, symbol: SymbolRef, addend: i64) {
        if let SymbolRef::Global(global) = symbol {
            self.reached_globals[global.0 as usize] = true;
        }
        let referent = self.program.referent(symbol);
        if let Location::Section(section, offset) = referent.location {
            let addend = if referent.kind == SymbolKind::SECTION {
                addend
            } else {
                0
            };
            self.mark_at(section, offset.wrapping_add_signed(addend));
        }
    }

    fn mark_at(&mut self, reference: SectionRef, offset: u64) {
        let section = &self.program[reference];
        if section.role == Role::Merge {
            self.reached_pieces
                .extend(section.piece_at(offset).map(|piece| (reference, piece)));
        }
        if !std::mem::replace(&mut self.live[reference.0 as usize], true)
            && section.role != Role::Frames
        {
            self.pending.push(reference);
        }
    }
}

/// Whether a loader uses the section though nothing refers to it.
fn is_root(section: &InputSection) -> bool {
    let name = section.name;
    match section.kind {
        _ if section.flags.contains(SectionFlags::GNU_RETAIN) => true,
        _ if section.flags.contains(SectionFlags::LINK_ORDER) => false,
        SectionKind::INIT_ARRAY | SectionKind::FINI_ARRAY | SectionKind::PREINIT_ARRAY => true,
        SectionKind::NOTE => section.next_in_group.is_none(),
        _ => {
            matches!(name, b".init" | b".fini" | b".jcr")
                || [".init_array", ".ctors", ".dtors"]
                    .iter()
                    .any(|prefix| name.starts_with(prefix.as_bytes()))
        }
    }
}
