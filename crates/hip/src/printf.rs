//! A kernel's printf. It goes through the C library's streams, to keep its place among the host's.

#![expect(unsafe_code, reason = "formats and writes with the C library")]

use std::ffi::{CString, c_int};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static stderr: *mut libc::FILE;
}

/// The most bytes that one conversion may give.
const WIDEST: c_int = 1 << 20;

pub fn flush() {
    // SAFETY: the stream is the C library's own.
    unsafe { libc::fflush(stdout) };
}

/// Prints a message: a word that is 1 for standard error, the format, and the values. A string
/// stands in the message itself, padded to whole words. Gives what `printf` does.
pub fn print(message: &[u64]) -> i64 {
    let [to_stderr @ (0 | 1), words @ ..] = message else {
        return -1;
    };
    let text = format(Words(words));
    // SAFETY: the bytes are `text`'s, and the streams are the C library's own.
    unsafe {
        let stream = if *to_stderr == 1 { stderr } else { stdout };
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stream);
    }
    text.len() as i64
}

struct Words<'a>(&'a [u64]);

impl Words<'_> {
    fn number(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    fn string(&mut self) -> Option<CString> {
        let bytes = self.0.iter().flat_map(|word| word.to_le_bytes());
        let text: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        self.0.split_off(..text.len() / 8 + 1)?;
        CString::new(text).ok()
    }
}

/// As in AMD's runtime, it stops at a conversion that is malformed or has no value.
fn format(mut words: Words<'_>) -> Vec<u8> {
    let (template, mut text) = (words.string().unwrap_or_default(), Vec::new());
    let mut rest = template.as_bytes();
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        if byte != b'%' {
            text.push(byte);
            continue;
        }
        let Some(converted) = convert(&mut rest, &mut words) else {
            break;
        };
        text.extend(converted);
    }
    text
}

/// Reads what follows a `%`, and gives its text.
fn convert(rest: &mut &[u8], words: &mut Words<'_>) -> Option<Vec<u8>> {
    let (mut specification, mut length) = (b"%".to_vec(), Vec::new());
    let conversion = loop {
        match *rest.split_off_first()? {
            b'*' => match words.number()? as i32 {
                ..0 if specification.ends_with(b".") => _ = specification.pop(),
                number => specification.extend(number.to_string().bytes()),
            },
            byte @ (b'0'..=b'9' | b'.' | b'-' | b'+' | b' ' | b'#') => specification.push(byte),
            byte @ (b'h' | b'l' | b'j' | b'z' | b't' | b'L') => length.push(byte),
            conversion => break conversion,
        }
    };
    if b"diouxX".contains(&conversion) {
        specification.extend(length);
    }
    specification.push(conversion);
    let specification = CString::new(specification).ok()?;
    let format = specification.as_ptr();
    // SAFETY: the specification has just one conversion, and the value is of its kind. An `int` is
    // passed in the low half of a word.
    unsafe {
        match conversion {
            b'%' => Some(b"%".to_vec()),
            b'n' => words.number().map(|_| Vec::new()),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c' | b'p' => {
                let value = words.number()?;
                collect(|to, room| libc::snprintf(to, room, format, value))
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                let value = f64::from_bits(words.number()?);
                collect(|to, room| libc::snprintf(to, room, format, value))
            }
            b's' => {
                let value = words.string()?;
                collect(|to, room| libc::snprintf(to, room, format, value.as_ptr()))
            }
            _ => None,
        }
    }
}

/// The text that `write` makes, which is called as `snprintf` is: first to learn the length.
fn collect(write: impl Fn(*mut libc::c_char, usize) -> c_int) -> Option<Vec<u8>> {
    let length = Some(write(std::ptr::null_mut(), 0)).filter(|it| (0..=WIDEST).contains(it))?;
    let mut text = vec![0; length as usize + 1];
    write(text.as_mut_ptr().cast(), text.len());
    text.pop();
    Some(text)
}
