//! Any text is a module that can be loaded again and printed, or is refused.

#![no_main]

use wavesmith_hsail::{Module, Options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut options = Options::default();
    options.limits = wavesmith_fuzz::limits();
    if let Ok(module) = Module::parse(input, &options) {
        _ = module.validate();
        _ = module.disassemble();
        Module::load(module.brig(), &Options::default()).expect("our own BRIG loads");
    }
});
