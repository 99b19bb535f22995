//! Any file can be disassembled, compared and linked, or is refused.

#![no_main]

use wavesmith_asm::disassemble::{self, Comparable};
use wavesmith_obj::elf::File;
use wavesmith_obj::link;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(file) = File::parse(input) else { return };
    _ = disassemble::disassemble(&file, &disassemble::Options::default());
    if let Ok(comparable) = Comparable::new(&file) {
        assert_eq!(comparable.first_difference(&comparable), None);
    }
    let mut options = link::Options::default();
    options.limits = wavesmith_fuzz::limits();
    if let Ok(linked) = link::link(&[link::Input::new("k.o", input)], &options) {
        assert_eq!(linked.to_vec().len() as u64, linked.size());
    }
});
