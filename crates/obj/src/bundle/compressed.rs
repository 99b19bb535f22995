//! The compressed format: a header, then a whole plain bundle as one zstd or zlib stream.
//!
//! | Version | After the magic number, the version and the method |
//! | --- | --- |
//! | 1 | plain size (4 bytes), hash (8) |
//! | 2 | total size (4), plain size (4), hash (8) |
//! | 3 | total size (8), plain size (8), hash (8) |

use std::io;

use md5::{Digest, Md5};
use wavesmith_base::{Diagnostic, Limits};
use zstd::zstd_safe::CParameter;

use super::{damaged, take_number};
use crate::compression::{Method, decompress};

pub(super) const MAGIC: &[u8] = b"CCOB";
const ZLIB: u16 = 0;
const ZSTD: u16 = 1;
/// The start of the plain bundle's MD5. Like LLVM, we write it but do not check it.
const HASH_SIZE: usize = 8;

/// How a bundle is compressed. The method is zstd.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compression {
    /// zstd's level. The default is 3.
    pub level: i32,
    /// The version of the header, 2 or 3. The default is 2, which ROCm 6.3 reads too, and a
    /// bundle that is too large for it gets 3.
    pub version: u16,
}

impl Default for Compression {
    fn default() -> Self {
        Compression {
            level: 3,
            version: 2,
        }
    }
}

fn unsupported(message: String) -> Diagnostic {
    Diagnostic::error("bundle-format", message)
}

/// The plain bundle in the compressed one that `bytes` start with, and where that ends.
pub(super) fn read(bytes: &[u8], limits: &Limits) -> Result<(Vec<u8>, usize), Diagnostic> {
    let mut rest = &bytes[MAGIC.len()..];
    let (version, method) = (take_number(&mut rest, 2)?, take_number(&mut rest, 2)?);
    let (total_size, plain_size) = match version {
        1 => (None, take_number(&mut rest, 4)?),
        2 => (Some(take_number(&mut rest, 4)?), take_number(&mut rest, 4)?),
        3 => (Some(take_number(&mut rest, 8)?), take_number(&mut rest, 8)?),
        _ => {
            return Err(unsupported(format!(
                "the compressed bundle has version {version}; versions 1 to 3 are known"
            )));
        }
    };
    take_number(&mut rest, HASH_SIZE)?;
    let method = match method as u16 {
        ZLIB => Method::Zlib,
        ZSTD => Method::Zstd,
        _ => {
            return Err(unsupported(format!(
                "the bundle is compressed by method {method}, which is neither zlib nor zstd"
            )));
        }
    };
    let Some(total_size) = total_size else {
        let plain = decompress(method, &mut rest, plain_size, limits)?;
        return Ok((plain, bytes.len() - rest.len()));
    };
    let end = usize::try_from(total_size).unwrap_or(usize::MAX);
    let stream = bytes.get(bytes.len() - rest.len()..end);
    let mut stream = stream.ok_or_else(|| {
        damaged(format_args!(
            "it claims to have {total_size} bytes, and has {}",
            bytes.len()
        ))
    })?;
    Ok((decompress(method, &mut stream, plain_size, limits)?, end))
}

pub(super) fn write(plain: &[u8], compression: Compression) -> Result<Vec<u8>, Diagnostic> {
    if !matches!(compression.version, 2 | 3) {
        return Err(unsupported(format!(
            "compressed bundles are written in version 2 or 3, not {}",
            compression.version
        )));
    }
    let stream = compress(plain, compression.level)
        .map_err(|error| unsupported(format!("cannot compress the bundle: {error}")))?;
    let mut bytes = header(compression.version, stream.len(), plain.len());
    bytes.extend_from_slice(&Md5::digest(plain)[..HASH_SIZE]);
    bytes.extend_from_slice(&stream);
    Ok(bytes)
}

/// The header up to its hash, in `version` if the sizes fit into that.
fn header(version: u16, stream_size: usize, plain_size: usize) -> Vec<u8> {
    let size_width = if version == 2 { 4 } else { 8 };
    let mut bytes = [MAGIC, &version.to_le_bytes(), &ZSTD.to_le_bytes()].concat();
    let total_size = bytes.len() + 2 * size_width + HASH_SIZE + stream_size;
    if version == 2 && u32::try_from(total_size.max(plain_size)).is_err() {
        return header(3, stream_size, plain_size);
    }
    for size in [total_size, plain_size] {
        bytes.extend_from_slice(&(size as u64).to_le_bytes()[..size_width]);
    }
    bytes
}

fn compress(plain: &[u8], level: i32) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(level)?;
    // The code objects of a bundle are alike, but lie far apart.
    compressor.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
    compressor.compress(plain)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_bundle_of_4_gib_needs_version_3() {
        let small = super::header(2, 0x100, 0xffff_ffff);
        assert_eq!(small, b"CCOB\x02\0\x01\0\x18\x01\0\0\xff\xff\xff\xff");
        let large = super::header(2, 0x100, 1 << 32);
        assert_eq!(
            large,
            b"CCOB\x03\0\x01\0\x20\x01\0\0\0\0\0\0\0\0\0\0\x01\0\0\0"
        );
    }
}
