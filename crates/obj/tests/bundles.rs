//! Reading the bundles that LLVM writes, whole and damaged. `samples/make.sh` made them.

use std::io::Write;

use wavesmith_base::{Limit, Limits};
use wavesmith_obj::bundle::{self, Catalog, Compression, EntryId, Listed, Options};

const OBJECT: &[u8] = include_bytes!("samples/sample.o");
const PLAIN: &[u8] = include_bytes!("samples/plain.bundle");
const VERSION_2: &[u8] = include_bytes!("samples/version2.bundle");
const VERSION_3: &[u8] = include_bytes!("samples/version3.bundle");
const HOST: &[u8] = include_bytes!("samples/host.o");

/// Where version 3 has the size of the plain bundle, and then its hash.
const PLAIN_SIZE: std::ops::Range<usize> = 16..24;
const HASH: std::ops::Range<usize> = 24..32;

fn gfx900() -> EntryId {
    EntryId::from_id_or_gpu("gfx900").unwrap()
}

/// LLVM 22 reads version 1 and zlib, but writes neither.
fn version_1_with_zlib() -> Vec<u8> {
    let size = (PLAIN.len() as u32).to_le_bytes();
    let header = [b"CCOB\x01\0\0\0", &size[..], &VERSION_3[HASH]].concat();
    let mut encoder = flate2::write::ZlibEncoder::new(header, flate2::Compression::default());
    encoder.write_all(PLAIN).unwrap();
    encoder.finish().unwrap()
}

fn every_format() -> [Vec<u8>; 4] {
    [
        PLAIN.into(),
        version_1_with_zlib(),
        VERSION_2.into(),
        VERSION_3.into(),
    ]
}

#[track_caller]
fn assert_holds_the_object(bytes: &[u8], times: usize) {
    let bundles = bundle::read(bytes, &Limits::default()).unwrap();
    assert_eq!(bundles.len(), times);
    for bundle in bundles {
        assert_eq!(bundle.entries().len(), 2);
        assert_eq!(bundle.find(&gfx900()).unwrap().data, OBJECT);
    }
    let catalog = Catalog::read(bytes.into(), &Limits::default()).unwrap();
    assert_eq!(catalog.bundles().len(), times);
    let mut reader = catalog.reader();
    for entries in catalog.bundles() {
        // The second time, a compressed bundle must be read from its start again.
        for _ in 0..2 {
            let entry = Listed::choose(entries, &gfx900()).unwrap();
            assert_eq!(reader.read(entry).unwrap(), OBJECT);
        }
    }
}

#[test]
fn every_format_is_read_alone_and_laid_end_to_end() {
    for bytes in every_format() {
        assert_holds_the_object(&bytes, 1);
    }
    assert_holds_the_object(&every_format().concat(), 4);
}

#[test]
fn a_host_file_has_its_bundles_in_a_section() {
    assert_holds_the_object(HOST, 2);
    assert_holds_the_object(include_bytes!("samples/host.obj"), 2);
    assert_holds_the_object(include_bytes!("samples/host.dll"), 2);
    assert_holds_the_object(OBJECT, 0);
}

#[test]
fn what_is_written_has_llvms_bytes_and_header() {
    let entries = [(EntryId::host(), &[][..]), (gfx900(), OBJECT)];
    let mut options = Options::default();
    options.alignment = 1;
    assert_eq!(bundle::write(&entries, &options).unwrap(), PLAIN);

    let mut compression = Compression::default();
    // Each header has the total size, which depends on zstd's version, after its first 8 bytes.
    for (llvms, after_total_size) in [(VERSION_2, 12..24), (VERSION_3, 16..32)] {
        options.compression = Some(compression);
        let compressed = bundle::write(&entries, &options).unwrap();
        assert_eq!(compressed[..8], llvms[..8]);
        assert_eq!(
            compressed[after_total_size.clone()],
            llvms[after_total_size]
        );
        assert_holds_the_object(&compressed, 1);
        compression.version = 3;
    }
}

#[test]
fn a_bundle_cut_short_anywhere_is_an_error() {
    for bytes in every_format() {
        for size in 1..bytes.len() {
            let error = bundle::read(&bytes[..size], &Limits::default()).unwrap_err();
            assert!(error.message.contains("cut short"), "{size}: {error}");
        }
    }
    for size in 4..HOST.len() {
        assert!(
            bundle::read(&HOST[..size], &Limits::default()).is_err(),
            "{size}"
        );
    }
}

#[test]
fn a_damaged_header_never_gives_other_data_for_a_compressed_bundle() {
    for position in 0..HASH.end {
        let mut bytes = VERSION_3.to_vec();
        bytes[position] ^= 0x80;
        for bundle in bundle::read(&bytes, &Limits::default()).unwrap_or_default() {
            assert_eq!(bundle.find(&gfx900()).unwrap().data, OBJECT);
        }
    }
}

#[test]
fn a_claim_of_a_huge_size_is_refused_without_taking_the_memory() {
    let mut unlimited = Limits::default();
    unlimited.set(Limit::FileSize, u64::MAX);
    for claim in [1u64 << 40, u64::MAX] {
        let mut bytes = VERSION_3.to_vec();
        bytes[PLAIN_SIZE].copy_from_slice(&claim.to_le_bytes());
        assert_eq!(
            bundle::read(&bytes, &Limits::default()).unwrap_err().code,
            "limit"
        );
        assert_eq!(
            bundle::read(&bytes, &unlimited).unwrap_err().code,
            "bad-compression"
        );
    }
    let mut bytes = PLAIN.to_vec();
    let entry_count = 24..32;
    bytes[entry_count].fill(0xff);
    assert_eq!(
        bundle::read(&bytes, &unlimited).unwrap_err().code,
        "bad-bundle"
    );
}

#[test]
fn the_size_limit_counts_all_that_is_held_at_once() {
    let mut limits = Limits::default();
    limits.set(Limit::FileSize, 2 * PLAIN.len() as u64);
    assert!(bundle::read(&VERSION_3.repeat(2), &limits).is_ok());
    assert_eq!(
        bundle::read(&VERSION_3.repeat(3), &limits)
            .unwrap_err()
            .code,
        "limit"
    );
}

#[test]
fn a_catalog_limits_each_entry_and_not_their_sum() {
    let bytes = every_format().concat();
    for (limit, fits) in [(OBJECT.len(), true), (OBJECT.len() - 1, false)] {
        let mut limits = Limits::default();
        limits.set(Limit::FileSize, limit as u64);
        let catalog = Catalog::read(bytes[..].into(), &limits).unwrap();
        let mut reader = catalog.reader();
        let code = catalog.entries().filter(|entry| entry.size() != 0);
        let outcomes: Vec<_> = code.map(|entry| reader.read(entry).is_ok()).collect();
        assert_eq!(outcomes, [fits; 4]);
    }
}

#[test]
fn an_entry_with_a_later_llvms_triple_serves_the_same_gpu() {
    let later: EntryId = "hip-amdgpu9.00-amd-amdhsa-unknown-gfx900".parse().unwrap();
    assert!(later.serves(&gfx900()) && gfx900().serves(&later));
}
