//! Any bytes are bundles whose entries can be read, or are refused.

#![no_main]

use wavesmith_obj::bundle;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let limits = wavesmith_fuzz::limits();
    let bundles = bundle::read(input, &limits).unwrap_or_default();
    for bundle in bundles
        .into_iter()
        .chain(bundle::read_text(input, "#", &limits))
    {
        for id in bundle.entries().filter_map(|entry| entry.identity()) {
            _ = bundle.find(&id);
        }
    }
});
