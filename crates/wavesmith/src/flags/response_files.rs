//! `@FILE` arguments, which stand for the arguments in FILE.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap_lex::OsStrExt;
use wavesmith_base::{InputFile, Limits, os_string};

use super::Error;

/// Only a file that names itself goes deeper.
const NESTING_LIMIT: usize = 32;

#[derive(Clone, Copy)]
enum Quoting {
    Unix,
    Windows,
}

/// A command line with no response file left in it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Expanded {
    /// Its words.
    pub arguments: Vec<OsString>,
    /// The response files that were read.
    pub files: Vec<PathBuf>,
}

/// `arguments` with every response file replaced by its contents. `--rsp-quoting=posix|windows`
/// is obeyed and taken out. As in LLVM, `@name` stays as it is if there is no such file.
pub fn expand_response_files(arguments: &[OsString]) -> Result<Expanded, Error> {
    let mut quoting = match cfg!(windows) {
        true => Quoting::Windows,
        false => Quoting::Unix,
    };
    let mut rest = Vec::with_capacity(arguments.len());
    for argument in arguments {
        match argument.to_str() {
            Some("--rsp-quoting=posix") => quoting = Quoting::Unix,
            Some("--rsp-quoting=windows") => quoting = Quoting::Windows,
            _ => rest.push(argument.clone()),
        }
    }
    let mut expanded = Expanded::default();
    expand_into(&mut expanded, rest, quoting, 0)?;
    Ok(expanded)
}

fn expand_into(
    expanded: &mut Expanded,
    arguments: Vec<OsString>,
    quoting: Quoting,
    depth: usize,
) -> Result<(), Error> {
    for argument in arguments {
        let named = argument.strip_prefix("@").map(Path::new);
        let Some(path) = named.filter(|path| path.exists()) else {
            expanded.arguments.push(argument);
            continue;
        };
        if depth == NESTING_LIMIT {
            let message = format!("the response file {} includes itself", path.display());
            return Err(Error::new(message));
        }
        // Joining keeps a file called `-` from meaning standard input.
        let text =
            InputFile::read(&Path::new(".").join(path), &Limits::default()).map_err(|cause| {
                Error::new(format!(
                    "the response file {}: {}",
                    path.display(),
                    cause.message
                ))
            })?;
        expanded.files.push(path.to_owned());
        let words = split(&without_byte_order_mark(text.into()), quoting);
        let words = words.into_iter().map(os_string).collect();
        expand_into(expanded, words, quoting, depth + 1)?;
    }
    Ok(())
}

/// Windows' tools write UTF-16 with a mark, which LLVM reads too.
fn without_byte_order_mark(text: Vec<u8>) -> Vec<u8> {
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match &text[..] {
        [0xef, 0xbb, 0xbf, rest @ ..] => return rest.to_vec(),
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        _ => return text,
    };
    let units = Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit));
    String::from_utf16_lossy(&units).into_bytes()
}

fn split(text: &[u8], quoting: Quoting) -> Vec<Vec<u8>> {
    let mut characters = text.iter().copied().peekable();
    let mut words = Vec::new();
    loop {
        while characters.next_if(u8::is_ascii_whitespace).is_some() {}
        if characters.peek().is_none() {
            return words;
        }
        words.push(match quoting {
            Quoting::Unix => unix_word(&mut characters),
            Quoting::Windows => windows_word(&mut characters),
        });
    }
}

type Characters<'a> = std::iter::Peekable<std::iter::Copied<std::slice::Iter<'a, u8>>>;

/// Unlike in a shell, a backslash escapes any character, even between single quotes.
fn unix_word(characters: &mut Characters<'_>) -> Vec<u8> {
    let mut word = Vec::new();
    let mut quote = None;
    while let Some(character) = characters.next() {
        match character {
            b'\\' => word.push(characters.next().unwrap_or(b'\\')),
            _ if quote == Some(character) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(character),
            _ if quote.is_none() && character.is_ascii_whitespace() => break,
            _ => word.push(character),
        }
    }
    word
}

/// Backslashes are literal unless a quote follows them.
fn windows_word(characters: &mut Characters<'_>) -> Vec<u8> {
    let mut word = Vec::new();
    let mut quoted = false;
    while let Some(character) = characters.next() {
        match character {
            b'\\' => windows_backslashes(characters, &mut word),
            b'"' if quoted && characters.next_if_eq(&b'"').is_some() => word.push(b'"'),
            b'"' => quoted = !quoted,
            _ if !quoted && character.is_ascii_whitespace() => break,
            _ => word.push(character),
        }
    }
    word
}

fn windows_backslashes(characters: &mut Characters<'_>, word: &mut Vec<u8>) {
    let mut count = 1;
    while characters.next_if_eq(&b'\\').is_some() {
        count += 1;
    }
    if characters.peek() != Some(&b'"') {
        word.extend(b"\\".repeat(count));
        return;
    }
    word.extend(b"\\".repeat(count / 2));
    if count % 2 == 1 {
        word.extend(characters.next());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unix_quoting() {
        let words = split(b"a\\ b 'c \"d'\r\n\"e\\\\f\"g\t'h\\'i'", Quoting::Unix);
        assert_eq!(words, ["a b", "c \"d", "e\\fg", "h'i"].map(str::as_bytes));
    }

    #[test]
    fn windows_quoting() {
        let text = r#"C:\a\b.o "C:\c d\\" e\"f "g""h" 'i j'"#;
        let expected = [r"C:\a\b.o", r"C:\c d\", "e\"f", "g\"h", "'i", "j'"];
        assert_eq!(
            split(text.as_bytes(), Quoting::Windows),
            expected.map(str::as_bytes)
        );
    }
}
