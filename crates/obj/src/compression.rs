//! The two compression methods of bundles and of ELF sections.

use std::io::{self, Read};

use wavesmith_base::{Diagnostic, Limit, Limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Zlib,
    Zstd,
}

/// LLVM compresses bundles with a window as large as they are, up to zstd's most.
const LARGEST_WINDOW_LOG: u32 = 31;

/// Decompresses the stream that `input` starts with, and moves `input` past it.
///
/// Memory is taken as data arrives, so a false `claimed_size` costs nothing.
pub(crate) fn decompress(
    method: Method,
    input: &mut &[u8],
    claimed_size: u64,
    limits: &Limits,
) -> Result<Vec<u8>, Diagnostic> {
    if claimed_size > limits.get(Limit::FileSize) {
        let what = format!("the compressed data claims to hold {claimed_size} bytes");
        return Err(limits.exceeded(Limit::FileSize, &what));
    }
    let damaged = |problem| {
        Diagnostic::error(
            "bad-compression",
            format!("the compressed data is cut short or damaged: {problem}"),
        )
    };
    let bytes = read_at_most(method, input, claimed_size.saturating_add(1))
        .map_err(|error| damaged(error.to_string()))?;
    if bytes.len() as u64 != claimed_size {
        return Err(damaged(format!(
            "it does not hold the {claimed_size} bytes that its header claims"
        )));
    }
    Ok(bytes)
}

fn read_at_most(method: Method, input: &mut &[u8], most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match method {
        Method::Zlib => flate2::bufread::ZlibDecoder::new(input)
            .take(most)
            .read_to_end(&mut bytes)?,
        Method::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
            decoder.window_log_max(LARGEST_WINDOW_LOG)?;
            decoder.take(most).read_to_end(&mut bytes)?
        }
    };
    Ok(bytes)
}
