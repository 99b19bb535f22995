//! Any bytes are bundles whose entries can be read, or are refused.

#![no_main]

use wavesmith_obj::bundle::{self, Catalog};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let limits = wavesmith_fuzz::limits();
    _ = bundle::read(input, &limits);
    let catalogs = [
        Catalog::read(input.into(), &limits),
        Catalog::read_text(input.into(), "#", &limits),
    ];
    for catalog in catalogs.iter().flatten() {
        let mut reader = catalog.reader();
        for entry in catalog.entries() {
            if let Ok(contents) = reader.read(entry) {
                assert_eq!(contents.len() as u64, entry.size());
            }
            _ = entry.identity().map(|id| catalog.find(&id));
        }
    }
});
