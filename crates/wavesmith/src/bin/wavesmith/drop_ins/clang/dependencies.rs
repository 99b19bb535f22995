//! `-MD`: the rule that tells make, ninja or a compiler cache what an output was made from.

use std::path::{Path, PathBuf};

use super::flags::Dependencies;
use crate::failure::Outcome;
use crate::files;

/// Writes the rule for `output`, if one is wanted.
pub fn write(
    flags: &Dependencies,
    output: &Path,
    sources: &[&Path],
    included: &[PathBuf],
) -> Outcome {
    if !flags.wanted {
        return Ok(());
    }
    let quoted = |path: &Path| quote(&path.to_string_lossy());
    let mut rule = match flags.targets.is_empty() {
        true => quoted(output) + ":",
        false => flags.targets.join(" ") + ":",
    };
    let sources = sources
        .iter()
        .copied()
        .filter(|path| !files::is_standard_stream(path));
    for path in sources.chain(included.iter().map(PathBuf::as_path)) {
        rule += &format!(" \\\n  {}", quoted(path));
    }
    rule += "\n";
    if flags.phony_targets {
        rule.extend(included.iter().map(|path| quoted(path) + ":\n"));
    }
    let beside_output = output.with_extension("d");
    files::write(
        flags.file.as_ref().unwrap_or(&beside_output),
        rule.as_bytes(),
    )
}

/// `name` as make reads it back.
pub fn quote(name: &str) -> String {
    name.replace('$', "$$")
        .replace('#', "\\#")
        .replace(' ', "\\ ")
}
