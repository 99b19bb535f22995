//! The crate's interface, against files that were recorded from HSAILasm.

mod accidents;
mod damage;
mod debug;
mod recorded;
mod refused;
mod walk;

use std::path::Path;

use wavesmith_hsail::{Module, Options};

const HEADER: &str = "module &m:1:0:$full:$large:$default;\n";

/// A file of `tests/modules`.
fn file(name: &str) -> Vec<u8> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/modules");
    std::fs::read(folder.join(name)).unwrap()
}

fn text(name: &str) -> String {
    String::from_utf8(file(name)).unwrap()
}

fn load(name: &str) -> Module {
    Module::load(file(name), &Options::default()).unwrap()
}

/// A module whose only kernel has `body`, which starts on line 3.
fn kernel(body: &str) -> String {
    format!("{HEADER}kernel &k() {{\n{body}\n}};\n")
}

#[track_caller]
fn errors(text: impl Into<Vec<u8>>) -> String {
    Module::assemble(text).unwrap_err().to_string()
}
