//! Any bytes are read as a metadata note and as YAML, or are refused.

#![no_main]

use wavesmith_obj::metadata::{self, Metadata};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    _ = Metadata::from_note(input);
    if let Ok(yaml) = metadata::note_to_yaml(input) {
        _ = metadata::yaml_to_note(yaml.as_bytes());
    }
    if let Ok(note) = metadata::yaml_to_note(input) {
        _ = Metadata::from_note(&note);
    }
});
