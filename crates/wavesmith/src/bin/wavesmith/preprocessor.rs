//! Source in a `.S` file is meant for the C preprocessor, which wavesmith does not have.
//!
//! To an assembler `#if` is a comment, so it would quietly take both arms.

use std::ops::Range;
use std::path::Path;

use wavesmith::Diagnostic;
use wavesmith::base::{SourceMap, Span};

use crate::files;

const DIRECTIVES: &str = "define elif elifdef elifndef else embed endif error if ifdef ifndef \
                          import include include_next line pragma undef warning";

/// Fails if `text`, which was read from `path`, would not leave the preprocessor as it is.
pub fn refuse_if_needed(path: &Path, text: &[u8]) -> Result<(), Diagnostic> {
    let is_meant_for_it = path.extension().is_some_and(|ending| ending == "S");
    let Some(range) = is_meant_for_it.then(|| first_use(text)).flatten() else {
        return Ok(());
    };
    let (name, mut sources) = (files::input_name(path), SourceMap::default());
    let file = sources.add(&name, text);
    Err(
        Diagnostic::error("needs-preprocessor", "this needs the C preprocessor")
            .at(sources.locate(Span::new(file, range)))
            .with_help(format!(
                "pipe it in from `clang --target=amdgcn-amd-amdhsa -mcpu=GPU -E {name}`, or use \
                 `wavesmith clang`, which hands such files to the real compiler"
            )),
    )
}

/// The first line of `text` that the preprocessor acts on.
fn first_use(text: &[u8]) -> Option<Range<usize>> {
    let mut start = 0;
    text.split_inclusive(|&byte| byte == b'\n')
        .find_map(|line| {
            let range = start..start + line.len();
            start = range.end;
            let line = line
                .strip_prefix(b"\xef\xbb\xbf")
                .unwrap_or(line)
                .trim_ascii();
            let is_used =
                is_directive(line) || line.ends_with(b"\\") || names_a_built_in_macro(line);
            is_used.then_some(range)
        })
}

fn is_directive(line: &[u8]) -> bool {
    let name = line
        .strip_prefix(b"#")
        .and_then(|rest| words(rest.trim_ascii_start()).next());
    name.is_some_and(|name| DIRECTIVES.split(' ').any(|known| known.as_bytes() == name))
}

/// Such as `__gfx942__` and `__LINE__`.
fn names_a_built_in_macro(line: &[u8]) -> bool {
    let code = &line[..memchr::memmem::find(line, b"//").unwrap_or(line.len())];
    words(code).any(|word| match word {
        [b'_', b'_', first, .., b'_', b'_'] => first.is_ascii_alphabetic(),
        _ => false,
    })
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')
}
