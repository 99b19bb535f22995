//! Any bytes are a module that can be validated, printed and walked, or are refused.

#![no_main]

use wavesmith_hsail::{Module, Options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut options = Options::default();
    options.limits = wavesmith_fuzz::limits();
    if let Ok(module) = Module::load(input, &options) {
        _ = module.validate();
        _ = module.disassemble();
        module
            .kernels()
            .for_each(|kernel| kernel.instructions().for_each(drop));
    }
});
