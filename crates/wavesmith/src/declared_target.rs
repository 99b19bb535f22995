//! Finding a source's target before it is assembled.

use wavesmith_base::Cursor;

use crate::{Target, TargetError, WaveSize};

/// The target that the first `.amdgcn_target` line of `text` names, if there is one. It has waves
/// of 64 lanes if every `.amdhsa_wavefront_size32` line says `0`.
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
            let target = Target::from_isa_name(&String::from_utf8_lossy(name));
            return Some(target.map(|target| with_declared_wave_size(target, text)));
        }
        cursor.advance(memchr::memchr2(b'\n', b'\r', rest)? + 1);
    }
    None
}

fn with_declared_wave_size(target: Target, text: &[u8]) -> Target {
    const DIRECTIVE: &[u8] = b".amdhsa_wavefront_size32";
    if target.wave_size == WaveSize::Wave64 {
        return target;
    }
    let opens_line = |start: &usize| {
        let before = text[..*start].iter().rfind(|byte| !b" \t".contains(byte));
        matches!(before, None | Some(b'\n' | b'\r'))
    };
    let is_zero = |start: usize| {
        let mut cursor = Cursor::new(text, start + DIRECTIVE.len());
        cursor.skip_blanks();
        let has_zero = cursor.eat(b'0');
        cursor.skip_blanks();
        has_zero && cursor.at_statement_end()
    };
    let lines = memchr::memmem::find_iter(text, DIRECTIVE).filter(opens_line);
    match lines.map(is_zero).reduce(|all, next| all && next) {
        Some(true) => target.with_wave_size(WaveSize::Wave64).unwrap_or(target),
        _ => target,
    }
}
