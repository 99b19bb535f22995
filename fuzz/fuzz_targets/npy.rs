//! Any bytes are refused as a NumPy array, or its elements can be taken out and put back.

#![no_main]

#[allow(dead_code)]
#[path = "../../crates/wavesmith/src/bin/wavesmith/commands/run/npy.rs"]
mod npy;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(layout) = npy::Layout::of_array(input) {
        assert!(layout.with_elements(input, &layout.elements(input)) == input);
    }
});
