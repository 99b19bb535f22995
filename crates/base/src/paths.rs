//! Paths are bytes, and one file can have many of them.

use std::ffi::OsString;
use std::fs::Metadata;
use std::path::Path;

/// The file name or argument that `bytes` spell. Only Windows needs them to be UTF-8.
pub fn os_string(bytes: impl Into<Vec<u8>>) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.into());
    #[cfg(not(unix))]
    return String::from_utf8_lossy(&bytes.into()).into_owned().into();
}

/// Equal for all the paths that lead to one file or folder. Devices and pipes have none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileIdentity(
    #[cfg(unix)] (u64, u64),
    #[cfg(not(unix))] std::path::PathBuf,
);

impl FileIdentity {
    /// That of what is at `path`, after links.
    pub fn of(path: &Path) -> Option<FileIdentity> {
        FileIdentity::of_file(path, &path.metadata().ok()?)
    }

    #[cfg(unix)]
    pub(crate) fn of_file(_: &Path, metadata: &Metadata) -> Option<FileIdentity> {
        use std::os::unix::fs::MetadataExt;
        let is_stored = metadata.is_file() || metadata.is_dir();
        is_stored.then(|| FileIdentity((metadata.dev(), metadata.ino())))
    }

    #[cfg(not(unix))]
    pub(crate) fn of_file(path: &Path, _: &Metadata) -> Option<FileIdentity> {
        path.canonicalize().ok().map(FileIdentity)
    }

    /// That of the file that a shell's `<` has opened.
    pub(crate) fn of_standard_input() -> Option<FileIdentity> {
        FileIdentity::of(Path::new("/dev/stdin"))
    }
}
