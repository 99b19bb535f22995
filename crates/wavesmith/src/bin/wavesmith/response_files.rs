//! `@FILE` arguments, which stand for the arguments in FILE.

use std::ffi::OsString;
use std::io::{self, ErrorKind};

/// Only a file that names itself goes deeper.
const NESTING_LIMIT: usize = 32;

#[derive(Clone, Copy)]
enum Quoting {
    Unix,
    Windows,
}

/// `arguments` with every response file replaced by its contents. `--rsp-quoting=posix|windows`
/// is obeyed and taken out. As in LLVM, `@name` stays as it is if there is no such file.
pub fn expand(arguments: &[OsString]) -> io::Result<Vec<OsString>> {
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
    let mut expanded = Vec::with_capacity(rest.len());
    expand_into(&mut expanded, rest, quoting, 0)?;
    Ok(expanded)
}

fn expand_into(
    expanded: &mut Vec<OsString>,
    arguments: Vec<OsString>,
    quoting: Quoting,
    depth: usize,
) -> io::Result<()> {
    for argument in arguments {
        let Some(path) = argument.to_str().and_then(|text| text.strip_prefix('@')) else {
            expanded.push(argument);
            continue;
        };
        if depth == NESTING_LIMIT {
            let message = format!("the response file {path} includes itself");
            return Err(io::Error::other(message));
        }
        match std::fs::read_to_string(path) {
            Ok(text) => {
                let words = split(text.trim_start_matches('\u{feff}'), quoting);
                let words = words.into_iter().map(OsString::from).collect();
                expand_into(expanded, words, quoting, depth + 1)?;
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => expanded.push(argument),
            Err(cause) => {
                return Err(io::Error::other(format!(
                    "cannot read the response file {path}: {cause}"
                )));
            }
        }
    }
    Ok(())
}

fn split(text: &str, quoting: Quoting) -> Vec<String> {
    let mut characters = text.chars().peekable();
    let mut words = Vec::new();
    loop {
        while characters.next_if(char::is_ascii_whitespace).is_some() {}
        if characters.peek().is_none() {
            return words;
        }
        words.push(match quoting {
            Quoting::Unix => unix_word(&mut characters),
            Quoting::Windows => windows_word(&mut characters),
        });
    }
}

type Characters<'a> = std::iter::Peekable<std::str::Chars<'a>>;

/// Unlike in a shell, a backslash escapes any character, even between single quotes.
fn unix_word(characters: &mut Characters<'_>) -> String {
    let mut word = String::new();
    let mut quote = None;
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.push(characters.next().unwrap_or('\\')),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote.is_none() && character.is_ascii_whitespace() => break,
            _ => word.push(character),
        }
    }
    word
}

/// Backslashes are literal unless a quote follows them.
fn windows_word(characters: &mut Characters<'_>) -> String {
    let mut word = String::new();
    let mut quoted = false;
    while let Some(character) = characters.next() {
        match character {
            '\\' => windows_backslashes(characters, &mut word),
            '"' if quoted && characters.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => quoted = !quoted,
            _ if !quoted && character.is_ascii_whitespace() => break,
            _ => word.push(character),
        }
    }
    word
}

fn windows_backslashes(characters: &mut Characters<'_>, word: &mut String) {
    let mut count = 1;
    while characters.next_if_eq(&'\\').is_some() {
        count += 1;
    }
    if characters.peek() != Some(&'"') {
        word.push_str(&"\\".repeat(count));
        return;
    }
    word.push_str(&"\\".repeat(count / 2));
    if count % 2 == 1 {
        word.extend(characters.next());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unix_quoting() {
        let words = split("a\\ b 'c \"d'\r\n\"e\\\\f\"g\t'h\\'i'", Quoting::Unix);
        assert_eq!(words, ["a b", "c \"d", "e\\fg", "h'i"]);
    }

    #[test]
    fn windows_quoting() {
        let text = r#"C:\a\b.o "C:\c d\\" e\"f "g""h" 'i j'"#;
        let expected = [r"C:\a\b.o", r"C:\c d\", "e\"f", "g\"h", "'i", "j'"];
        assert_eq!(split(text, Quoting::Windows), expected);
    }
}
