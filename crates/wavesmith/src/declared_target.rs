//! Finding a source's target before it is assembled.

use wavesmith_base::Cursor;

use crate::{Target, TargetError};

/// The target that the first `.amdgcn_target` line of `text` names, if there is one.
///
/// Only the text itself is searched, not what it includes, and conditions are not evaluated.
pub fn declared_target(text: &[u8]) -> Option<Result<Target, TargetError>> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut cursor = Cursor::new(text, 0);
    while cursor.position() < text.len() {
        cursor.skip_blanks();
        let is_directive = cursor.name() == b".amdgcn_target";
        cursor.skip_blanks();
        let rest = &text[cursor.position()..];
        if is_directive && let Some(quoted) = rest.strip_prefix(b"\"") {
            let name = &quoted[..memchr::memchr2(b'"', b'\n', quoted)?];
            return Some(Target::from_isa_name(&String::from_utf8_lossy(name)));
        }
        cursor.advance(memchr::memchr2(b'\n', b'\r', rest)? + 1);
    }
    None
}
