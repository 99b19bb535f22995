//! Reading inputs within the size limit, and writing outputs whole or not at all.
//!
//! The path `-` means standard input or standard output.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Diagnostic, Limit, Limits};

/// The bytes of an input file.
#[derive(Debug)]
pub struct InputFile(Contents);

#[derive(Debug)]
enum Contents {
    Read(Vec<u8>),
    #[cfg(unix)]
    Mapped(memmap2::Mmap),
}

impl From<Vec<u8>> for InputFile {
    fn from(bytes: Vec<u8>) -> InputFile {
        InputFile(Contents::Read(bytes))
    }
}

impl InputFile {
    /// Reads the file at `path`.
    pub fn read(path: &Path, limits: &Limits) -> Result<InputFile, Diagnostic> {
        let failure = match read_at_most(path, limits.get(Limit::FileSize)) {
            Ok(Some(file)) => return Ok(file),
            Ok(None) => limits.exceeded(Limit::FileSize, "the file is too large"),
            Err(error) => Diagnostic::error("read", format!("cannot read the file: {error}")),
        };
        Err(failure.about(path.display().to_string()))
    }
}

impl From<InputFile> for Vec<u8> {
    fn from(file: InputFile) -> Vec<u8> {
        match file.0 {
            Contents::Read(bytes) => bytes,
            #[cfg(unix)]
            Contents::Mapped(bytes) => bytes.to_vec(),
        }
    }
}

impl std::ops::Deref for InputFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Contents::Read(bytes) => bytes,
            #[cfg(unix)]
            Contents::Mapped(bytes) => bytes,
        }
    }
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<Option<InputFile>> {
    if path == Path::new("-") {
        return read_stream(io::stdin().lock(), 0, limit);
    }
    let file = File::open(path)?;
    match file.metadata()?.len() {
        size if size > limit => Ok(None),
        #[cfg(unix)]
        size if size >= WORTH_MAPPING
            && let Some(mapped) = map(&file) =>
        {
            Ok(Some(mapped))
        }
        size => read_stream(file, size as usize, limit),
    }
}

/// From this size on, filling fresh memory costs more than mapping the file.
#[cfg(unix)]
const WORTH_MAPPING: u64 = 16 << 10;

#[cfg(unix)]
#[allow(unsafe_code)]
fn map(file: &File) -> Option<InputFile> {
    // SAFETY: as in other assemblers and linkers, no program may write into an input while it is
    // read. Our own outputs replace a file and never write into one.
    let mapped = unsafe { memmap2::Mmap::map(file) }.ok()?;
    Some(InputFile(Contents::Mapped(mapped)))
}

fn read_stream(stream: impl Read, size: usize, limit: u64) -> io::Result<Option<InputFile>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size)?;
    stream
        .take(limit.saturating_add(1))
        .read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(InputFile(Contents::Read(bytes))))
}

/// An output that takes the place of the old one only on [`commit`](OutputFile::commit).
///
/// Dropping it leaves the old file as it was. Devices and pipes are written to directly. Writes
/// are not buffered.
#[derive(Debug)]
pub struct OutputFile(Destination);

#[derive(Debug)]
enum Destination {
    Stdout(io::Stdout),
    Device(File),
    Replacement {
        file: File,
        temporary: TempPath,
        path: PathBuf,
    },
}

impl OutputFile {
    /// Starts the file at `path`.
    pub fn create(path: &Path) -> io::Result<OutputFile> {
        OutputFile::with_mode(path, 0o666)
    }

    /// Starts a file that has the permissions of a linker's output.
    pub fn create_executable(path: &Path) -> io::Result<OutputFile> {
        OutputFile::with_mode(path, 0o777)
    }

    fn with_mode(path: &Path, mode: u32) -> io::Result<OutputFile> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            return Ok(OutputFile(Destination::Stdout(io::stdout())));
        }
        let path = match fs::metadata(path) {
            Ok(old) if !old.is_file() || path.starts_with("/dev/fd") => {
                return Ok(OutputFile(Destination::Device(File::create(path)?)));
            }
            // A link keeps pointing at the output.
            Ok(_) if path.is_symlink() => fs::canonicalize(path)?,
            _ => path.to_owned(),
        };
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
        #[cfg(not(unix))]
        let _ = mode;
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".wavesmith-")
            .make_in(path.parent().unwrap_or(&path), |name| options.open(name))?
            .into_parts();
        Ok(OutputFile(Destination::Replacement {
            file,
            temporary,
            path,
        }))
    }

    /// Puts the finished file in its place.
    pub fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        match self.0 {
            Destination::Replacement {
                temporary, path, ..
            } => Ok(temporary.persist(path)?),
            _ => Ok(()),
        }
    }

    fn stream(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Destination::Stdout(stdout) => stdout,
            Destination::Device(file) | Destination::Replacement { file, .. } => file,
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream().write(bytes)
    }

    fn write_vectored(&mut self, parts: &[io::IoSlice<'_>]) -> io::Result<usize> {
        self.stream().write_vectored(parts)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream().flush()
    }
}

/// Writes `bytes` to `path` through an [`OutputFile`].
pub fn write_output(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OutputFile::create(path)?;
    file.write_all(bytes)?;
    file.commit()
}
