//! Offload bundles.

/// Whether `bytes` start as a plain or a compressed bundle does.
pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") || bytes.starts_with(b"CCOB")
}
