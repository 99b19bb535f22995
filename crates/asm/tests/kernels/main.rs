//! Kernel descriptors, metadata and the disassembler.

mod descriptors;
mod disassembly;
mod later_llvm;
mod metadata;

use wavesmith_asm::{Options, assemble};
use wavesmith_base::Diagnostics;
use wavesmith_isa::Target;

/// The target for text such as `gfx1030 +wavefrontsize64`.
fn target(text: &str) -> Target {
    let (id, features) = text.split_once(' ').unwrap_or((text, ""));
    id.parse::<Target>()
        .unwrap()
        .with_features(features)
        .unwrap()
}

fn try_object(target_text: &str, source: &str) -> Result<Vec<u8>, Diagnostics> {
    let options = Options::new(target(target_text));
    assemble("k.s", source.as_bytes(), &options).map(|assembly| assembly.object)
}

#[track_caller]
fn object(target_text: &str, source: &str) -> Vec<u8> {
    try_object(target_text, source).unwrap_or_else(|errors| panic!("{errors}\n{source}"))
}

/// Asserts that `source` has just one error, on this line and with these words.
#[track_caller]
fn assert_refused(target_text: &str, source: &str, line: u32, words: &str) {
    let errors = try_object(target_text, source).unwrap_err();
    let text = errors.to_string();
    assert_eq!(errors.len(), 1, "{text}");
    assert!(
        text.contains(&format!("k.s:{line}:")) && text.contains(words),
        "{text}"
    );
}
