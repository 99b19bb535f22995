//! Metadata, other notes, and what tells who built a file.

use wavesmith_obj::elf::Note;
use wavesmith_obj::metadata;

use super::listing::Listing;
use super::names;
use super::sections::{self, BUILD_ID_SECTION, METADATA_SECTION, PRODUCER_SECTION};

impl Listing<'_, '_> {
    pub(super) fn print_notes(&mut self) {
        let Some(section) = self.program.file.section_named(METADATA_SECTION) else {
            return;
        };
        let is_here = |note: &&Note<'_>| section.data.as_ptr_range().contains(&note.owner.as_ptr());
        let notes: Vec<&Note<'_>> = self.program.notes.iter().filter(is_here).collect();
        if records(&notes) != section.data {
            self.enter_section(section);
            return self.print_bytes(section.data, 0);
        }
        for note in notes {
            let renamed = self.with_new_names(note);
            let note = &renamed.as_deref().map_or(*note, Note::metadata);
            let yaml = metadata::note_to_yaml(note.data)
                .ok()
                .filter(|_| note.is_metadata());
            match yaml {
                Some(yaml)
                    if metadata::yaml_to_note(yaml.as_bytes()).as_deref() == Ok(note.data) =>
                {
                    self.blank_line();
                    self.begin("the metadata");
                    self.line(format_args!(".amdgpu_metadata\n{yaml}.end_amdgpu_metadata"));
                }
                _ => {
                    self.enter_section(section);
                    if let Some(yaml) = yaml {
                        self.comment("This metadata is data, since `.amdgpu_metadata` would give other bytes:");
                        yaml.lines().for_each(|line| self.comment(line));
                    }
                    self.print_bytes(&records(&[note]), 0);
                }
            }
        }
    }

    /// The contents of a metadata note, if kernels may have to be called otherwise in it.
    fn with_new_names(&self, note: &Note<'_>) -> Option<Vec<u8>> {
        let apart = self.program.apart;
        let rename = |name: &[u8]| apart.name(name).to_vec();
        let renamed = (note.is_metadata() && apart.renames_any())
            .then(|| metadata::rename_kernels(note.data, rename));
        renamed?.ok()
    }

    pub(super) fn print_provenance(&mut self) {
        let file = self.program.file;
        let producers = file
            .section_named(PRODUCER_SECTION)
            .map(|section| section.data);
        for producer in producers.unwrap_or_default().split(|&byte| byte == 0) {
            if !producer.is_empty() && !producer.starts_with(b"Linker:") {
                self.line(format_args!(".ident {}", names::quote(producer)));
            }
        }
        // Without the note, a linker would put the code at another distance from the descriptors.
        if let Some(section) = file.section_named(BUILD_ID_SECTION)
            && self.program.apart.first_section == 0
        {
            self.blank_line();
            self.comment("`wavesmith build` puts a new build id in the place of this one.");
            self.enter_section(section);
            self.print_bytes(section.data, 0);
        }
        for section in file
            .sections()
            .iter()
            .filter(|section| sections::is_debug_information(section))
        {
            self.comment(format_args!("{} is left out.", names::spell(section.name)));
        }
    }
}

fn records(notes: &[&Note<'_>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    notes.iter().for_each(|note| note.append_to(&mut bytes));
    bytes
}
