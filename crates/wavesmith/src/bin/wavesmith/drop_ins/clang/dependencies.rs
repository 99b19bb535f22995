//! `-MD`: the rule that tells make, ninja or a compiler cache what an output was made from.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use wavesmith::flags::Dependencies;

use crate::failure::Outcome;
use crate::files;

/// Where the rule for `output` goes, if one is wanted.
pub fn file_for(flags: &Dependencies, output: &Path) -> Option<PathBuf> {
    let beside_output = || output.with_extension("d");
    flags
        .wanted
        .then(|| flags.file.clone().unwrap_or_else(beside_output))
}

/// Writes the rule for `output`, if one is wanted.
pub fn write(
    flags: &Dependencies,
    output: &Path,
    sources: &[&Path],
    included: &[PathBuf],
) -> Outcome {
    let Some(file) = file_for(flags, output) else {
        return Ok(());
    };
    let spelt = |(name, is_to_quote): &(OsString, bool)| match is_to_quote {
        true => quoted(name),
        false => name.as_encoded_bytes().to_vec(),
    };
    let mut rule = match flags.targets.is_empty() {
        true => quoted(output),
        false => Vec::from_iter(flags.targets.iter().map(spelt)).join(&b' '),
    };
    rule.push(b':');
    let sources = sources
        .iter()
        .copied()
        .filter(|path| !files::is_standard_stream(path));
    for path in sources.chain(included.iter().map(PathBuf::as_path)) {
        rule.extend(b" \\\n  ");
        rule.extend(quoted(path));
    }
    rule.push(b'\n');
    for path in included.iter().filter(|_| flags.phony_targets) {
        rule.extend(quoted(path));
        rule.extend(b":\n");
    }
    files::write(&file, &rule)
}

/// `name` as make reads it back.
fn quoted(name: impl AsRef<OsStr>) -> Vec<u8> {
    let mut text = Vec::new();
    for &byte in name.as_ref().as_encoded_bytes() {
        match byte {
            b'$' => text.push(b'$'),
            b'#' | b' ' => text.push(b'\\'),
            _ => {}
        }
        text.push(byte);
    }
    text
}
