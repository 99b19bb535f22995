//! Inputs that are read a part at a time, since a library can be larger than memory should be.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::files::cannot_read;
use crate::{Diagnostic, FileIdentity, InputFile, Limit, Limits};

/// Up to this size, a file is read whole.
const SMALL: u64 = 16 << 20;

/// An open input. The file size limit does not hold for one that stays on the disk.
#[derive(Debug)]
pub struct StoredFile(Place);

#[derive(Debug)]
enum Place {
    Memory(InputFile),
    Disk(OnDisk),
}

#[derive(Debug)]
struct OnDisk {
    file: Mutex<File>,
    size: u64,
    path: PathBuf,
    identity: Option<FileIdentity>,
}

impl StoredFile {
    /// Opens the file at `path`. A small one, a pipe and standard input are read at once.
    pub fn open(path: &Path, limits: &Limits) -> Result<StoredFile, Diagnostic> {
        let is_large = |size| size > SMALL.min(limits.get(Limit::FileSize));
        let metadata = path.metadata().ok().filter(|_| path != "-");
        let Some(metadata) = metadata.filter(|it| it.is_file() && is_large(it.len())) else {
            return Ok(StoredFile(Place::Memory(InputFile::read(path, limits)?)));
        };
        let file = File::open(path);
        let file = file.map_err(|cause| cannot_read(&cause).about(path.display().to_string()))?;
        Ok(StoredFile(Place::Disk(OnDisk {
            file: Mutex::new(file),
            size: metadata.len(),
            path: path.to_owned(),
            identity: FileIdentity::of(path),
        })))
    }

    /// Which file it is, unless it is a device or a pipe.
    pub fn identity(&self) -> Option<&FileIdentity> {
        match &self.0 {
            Place::Memory(file) => file.identity(),
            Place::Disk(file) => file.identity.as_ref(),
        }
    }

    /// A view of its bytes.
    pub fn storage(&self) -> Storage<'_> {
        match &self.0 {
            Place::Memory(file) => Storage::from(&file[..]),
            Place::Disk(file) => Storage(View::Disk(file, 0, file.size)),
        }
    }

    /// All of its bytes, within the file size limit.
    pub fn into_whole(self, limits: &Limits) -> Result<InputFile, Diagnostic> {
        match self.0 {
            Place::Memory(file) => Ok(file),
            Place::Disk(file) => InputFile::read(&file.path, limits),
        }
    }
}

/// A run of bytes, in memory or in a [`StoredFile`].
#[derive(Clone, Copy, Debug)]
pub struct Storage<'a>(View<'a>);

#[derive(Clone, Copy, Debug)]
enum View<'a> {
    Memory(&'a [u8]),
    /// From one offset to another.
    Disk(&'a OnDisk, u64, u64),
}

impl<'a> From<&'a [u8]> for Storage<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Storage(View::Memory(bytes))
    }
}

impl<'a> Storage<'a> {
    /// How many bytes it has.
    pub fn size(self) -> u64 {
        match self.0 {
            View::Memory(bytes) => bytes.len() as u64,
            View::Disk(_, start, end) => end - start,
        }
    }

    /// As much of `range` as it has.
    pub fn part(self, range: Range<u64>) -> Storage<'a> {
        let end = range.end.min(self.size());
        let start = range.start.min(end);
        Storage(match self.0 {
            View::Memory(bytes) => View::Memory(&bytes[start as usize..end as usize]),
            View::Disk(file, first, _) => View::Disk(file, first + start, first + end),
        })
    }

    /// What follows its first `count` bytes.
    pub fn after(self, count: u64) -> Storage<'a> {
        self.part(count..u64::MAX)
    }

    /// All of its bytes, which are copied only if they are on the disk.
    pub fn load(self) -> Result<Cow<'a, [u8]>, Diagnostic> {
        if let View::Memory(bytes) = self.0 {
            return Ok(bytes.into());
        }
        let mut bytes = vec![0; self.size() as usize];
        let read = self.reader().read_exact(&mut bytes);
        read.map_err(|cause| cannot_read(&cause))?;
        Ok(bytes.into())
    }

    /// A reader that starts at its first byte. Reads are not buffered.
    pub fn reader(self) -> StorageReader<'a> {
        StorageReader {
            storage: self,
            position: 0,
        }
    }
}

/// What [`Storage::reader`] gives.
#[derive(Clone, Debug)]
pub struct StorageReader<'a> {
    storage: Storage<'a>,
    position: u64,
}

impl Read for StorageReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.storage.after(self.position).0 {
            View::Memory(mut bytes) => bytes.read(buffer)?,
            View::Disk(disk, start, end) => {
                let mut file = &*disk.file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(start))?;
                file.take(end - start).read(buffer)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for StorageReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.storage.size().checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
