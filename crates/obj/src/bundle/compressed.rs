//! The compressed format: a header, then a whole plain bundle as one zstd or zlib stream.
//!
//! | Version | After the magic number, the version and the method |
//! | --- | --- |
//! | 1 | plain size (4 bytes), hash (8) |
//! | 2 | total size (4), plain size (4), hash (8) |
//! | 3 | total size (8), plain size (8), hash (8) |

use std::io::{self, BufReader, Read, Seek};

use md5::{Digest, Md5};
use wavesmith_base::{Diagnostic, Limits, Storage, StorageReader};
use zstd::zstd_safe::CParameter;

use super::{damaged, take_number};
use crate::compression::{self, Method};

pub(super) const MAGIC: &[u8] = b"CCOB";
const ZLIB: u16 = 0;
const ZSTD: u16 = 1;
/// The start of the plain bundle's MD5. Like LLVM, we write it but do not check it.
const HASH_SIZE: usize = 8;
const LONGEST_HEADER: u64 = 32;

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

/// A compressed bundle whose header has been read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Compressed<'a> {
    method: Method,
    stream: Storage<'a>,
    pub plain_size: u64,
}

impl<'a> Compressed<'a> {
    /// The bundle that `storage` starts with, and where it ends.
    pub fn read(storage: Storage<'a>) -> Result<(Self, u64), Diagnostic> {
        let start = storage.part(0..LONGEST_HEADER).load()?;
        let mut rest = &start[MAGIC.len()..];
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
        let header_size = (start.len() - rest.len()) as u64;
        let end = match total_size {
            Some(end) if (header_size..=storage.size()).contains(&end) => end,
            Some(end) => {
                let size = storage.size();
                return Err(damaged(format_args!(
                    "it claims to have {end} bytes, and has {size}"
                )));
            }
            None => header_size + stream_size(method, storage.after(header_size), plain_size)?,
        };
        let stream = storage.part(header_size..end);
        Ok((
            Compressed {
                method,
                stream,
                plain_size,
            },
            end,
        ))
    }

    /// A reader of the plain bundle.
    pub fn decoder(&self) -> Result<Box<dyn Read + 'a>, Diagnostic> {
        let decoder = self.method.decoder(buffered(self.stream));
        decoder.map_err(compression::damaged)
    }

    /// The whole plain bundle.
    pub fn decompress(&self, limits: &Limits) -> Result<Vec<u8>, Diagnostic> {
        compression::decompress(self.method, buffered(self.stream), self.plain_size, limits)
    }
}

/// The total size in a header whose magic number has been taken.
pub(super) fn stated_size(mut rest: impl Read) -> Result<u64, Diagnostic> {
    match (take_number(&mut rest, 2)?, take_number(&mut rest, 2)?) {
        (2, _) => take_number(&mut rest, 4),
        (3, _) => take_number(&mut rest, 8),
        (version, _) => Err(unsupported(format!(
            "a compressed bundle of version {version} does not tell its size"
        ))),
    }
}

/// Version 1 does not say where it ends, so its stream must be read through.
fn stream_size(method: Method, rest: Storage<'_>, plain_size: u64) -> Result<u64, Diagnostic> {
    let mut input = buffered(rest);
    compression::copy_decompressed(method, &mut input, plain_size, &mut io::sink())?;
    input.stream_position().map_err(compression::damaged)
}

fn buffered(stream: Storage<'_>) -> BufReader<StorageReader<'_>> {
    BufReader::with_capacity(64 << 10, stream.reader())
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
