//! The two compression methods of bundles and of ELF sections.

use std::fmt::Display;
use std::io::{self, BufRead, Read, Write};

use wavesmith_base::{Diagnostic, Limit, Limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Zlib,
    Zstd,
}

/// LLVM compresses bundles with a window as large as they are, up to zstd's most.
const LARGEST_WINDOW_LOG: u32 = 31;

impl Method {
    /// A reader of what the stream at the start of `input` holds. It reads no further in `input`.
    pub fn decoder<'a>(self, input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Method::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Method::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
                decoder.window_log_max(LARGEST_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }
}

/// Decompresses the stream that `input` starts with.
///
/// Memory is taken as data arrives, so a false `claimed_size` costs nothing.
pub(crate) fn decompress(
    method: Method,
    input: impl BufRead,
    claimed_size: u64,
    limits: &Limits,
) -> Result<Vec<u8>, Diagnostic> {
    if claimed_size > limits.get(Limit::FileSize) {
        let what = format!("the compressed data claims to hold {claimed_size} bytes");
        return Err(limits.exceeded(Limit::FileSize, &what));
    }
    let mut bytes = Vec::new();
    copy_decompressed(method, input, claimed_size, &mut bytes)?;
    Ok(bytes)
}

/// Writes what the stream at the start of `input` holds, which must be `claimed_size` bytes.
pub(crate) fn copy_decompressed(
    method: Method,
    input: impl BufRead,
    claimed_size: u64,
    output: &mut impl Write,
) -> Result<(), Diagnostic> {
    let decoder = method.decoder(input).map_err(damaged)?;
    match io::copy(&mut decoder.take(claimed_size.saturating_add(1)), output).map_err(damaged)? {
        size if size == claimed_size => Ok(()),
        _ => Err(damaged(format_args!(
            "it does not hold the {claimed_size} bytes that its header claims"
        ))),
    }
}

pub(crate) fn damaged(problem: impl Display) -> Diagnostic {
    let message = format!("the compressed data is cut short or damaged: {problem}");
    Diagnostic::error("bad-compression", message)
}
