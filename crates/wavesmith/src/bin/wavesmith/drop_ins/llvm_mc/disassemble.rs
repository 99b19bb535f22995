//! `-disassemble`: bytes written as numbers, to instructions.
//!
//! Bytes run on from line to line. Those in square brackets stand alone and must decode.

use std::ops::Range;

use wavesmith_base::{Diagnostic, Diagnostics, FileId, Severity, SourceMap, Span};
use wavesmith_isa::{Instruction, Target};

use super::flags::Flags;
use super::listing;

/// Bytes that are decoded together.
#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    /// Where each byte stands in the text.
    offsets: Vec<usize>,
    in_brackets: bool,
}

/// The listing for `text`, and what is wrong with it.
pub fn disassemble(
    name: &str,
    text: &[u8],
    target: &Target,
    flags: &Flags,
) -> (String, Diagnostics) {
    let mut sources = SourceMap::default();
    sources.add(name, text);
    let mut diagnostics = Diagnostics::default();
    let mut report = |severity, range, message: &str| {
        let place = sources.locate(Span::new(FileId::MAIN, range));
        diagnostics.push(Diagnostic::new(severity, "bad-encoding", message).at(place));
    };
    let blocks = read_blocks(text, flags.hex).unwrap_or_else(|token| {
        report(Severity::Error, token, "expected a byte, such as 0x80");
        Vec::new()
    });
    let mut out = String::new();
    for block in blocks {
        let mut position = 0;
        while let Some(&offset) = block.offsets.get(position) {
            let Some(instruction) = Instruction::decode(target, &block.bytes[position..]) else {
                let (severity, skipped) = match block.in_brackets {
                    true => (Severity::Error, block.bytes.len()),
                    false => (Severity::Warning, 4),
                };
                report(severity, offset..offset, "invalid instruction encoding");
                position += skipped;
                continue;
            };
            listing::push_instruction(&mut out, &instruction, None, flags.show_encoding);
            position += instruction.size();
        }
    }
    (out, diagnostics)
}

/// The blocks of `text`, or the first token that is no byte.
fn read_blocks(text: &[u8], hex: bool) -> Result<Vec<Block>, Range<usize>> {
    let mut blocks = Vec::new();
    let mut block = Block::default();
    let mut position = 0;
    while let Some(&next) = text.get(position) {
        let rest = &text[position..];
        position += match next {
            b'#' => rest.iter().take_while(|&&byte| byte != b'\n').count(),
            b'[' | b']' => {
                blocks.push(std::mem::take(&mut block));
                block.in_brackets = next == b'[';
                1
            }
            _ if next == b',' || next.is_ascii_whitespace() => 1,
            _ => {
                let length = rest
                    .iter()
                    .take_while(|byte| byte.is_ascii_alphanumeric())
                    .count();
                let length = length.clamp(1, if hex { 2 } else { usize::MAX });
                let byte = parse_byte(&rest[..length], hex).ok_or(position..position + length)?;
                block.bytes.push(byte);
                block.offsets.push(position);
                length
            }
        };
    }
    blocks.push(block);
    Ok(blocks)
}

fn parse_byte(token: &[u8], hex: bool) -> Option<u8> {
    let token = str::from_utf8(token).ok()?;
    match hex {
        true if token.len() == 2 => u8::from_str_radix(token, 16).ok(),
        true => None,
        false => wavesmith::flags::parse_integer(token)?.try_into().ok(),
    }
}
