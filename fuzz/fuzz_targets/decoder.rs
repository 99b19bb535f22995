//! An instruction holds the bytes that it was decoded from. The first byte chooses the GPU.

#![no_main]

use wavesmith_isa::{Instruction, syntax};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, bytes @ ..] = input else { return };
    let target = wavesmith_fuzz::target(*choice);
    let Some(instruction) = Instruction::decode(&target, bytes) else {
        return;
    };
    let encoded = instruction
        .words()
        .iter()
        .flat_map(|word| word.to_le_bytes());
    assert!(encoded.eq(bytes[..instruction.size()].iter().copied()));
    instruction.operands().for_each(drop);
    _ = syntax::parse_line(&target, instruction.to_string().as_bytes());
});
