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
    let Some(file) = flags.file_for(output) else {
        return Ok(());
    };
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
    files::write(&file, rule.as_bytes())
}

impl Dependencies {
    pub fn file_for(&self, output: &Path) -> Option<PathBuf> {
        let named = || {
            self.file
                .clone()
                .unwrap_or_else(|| output.with_extension("d"))
        };
        self.wanted.then(named)
    }
}

/// `name` as make reads it back.
pub fn quote(name: &str) -> String {
    name.replace('$', "$$")
        .replace('#', "\\#")
        .replace(' ', "\\ ")
}
