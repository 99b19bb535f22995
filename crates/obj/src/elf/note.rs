//! The records of a note section.

/// One record of a note section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note<'a> {
    /// Who defines `kind`, such as `AMDGPU` or `GNU`, without the closing zero.
    pub owner: &'a [u8],
    /// What `data` is.
    pub kind: u32,
    /// The contents.
    pub data: &'a [u8],
}

const HEADER_SIZE: usize = 12;

impl<'a> Note<'a> {
    /// The note that holds a code object's MessagePack metadata.
    pub fn metadata(data: &'a [u8]) -> Self {
        Note {
            owner: b"AMDGPU",
            kind: 32,
            data,
        }
    }

    /// The note that holds a build id.
    pub fn build_id(data: &'a [u8]) -> Self {
        Note {
            owner: b"GNU",
            kind: object::elf::NT_GNU_BUILD_ID,
            data,
        }
    }

    /// Whether this is a [`Note::metadata`].
    pub fn is_metadata(&self) -> bool {
        *self == Note::metadata(self.data)
    }

    /// Whether this is a [`Note::build_id`].
    pub fn is_build_id(&self) -> bool {
        *self == Note::build_id(self.data)
    }

    /// Appends the record to a note section's contents. The section's alignment must be 4 or more.
    pub fn append_to(&self, section: &mut Vec<u8>) {
        for word in [
            self.owner.len() as u32 + 1,
            self.data.len() as u32,
            self.kind,
        ] {
            section.extend_from_slice(&word.to_le_bytes());
        }
        section.extend_from_slice(self.owner);
        section.resize((section.len() + 1).next_multiple_of(4), 0);
        section.extend_from_slice(self.data);
        section.resize(section.len().next_multiple_of(4), 0);
    }

    /// The first record of `bytes` and the bytes after it, or `None` if it is cut short.
    pub(crate) fn split_first(bytes: &'a [u8], alignment: usize) -> Option<(Self, &'a [u8])> {
        let (words, _) = bytes.get(..HEADER_SIZE)?.as_chunks();
        let [owner_size, data_size, kind] = [0, 1, 2].map(|word| u32::from_le_bytes(words[word]));
        let owner = bytes[HEADER_SIZE..].get(..owner_size as usize)?;
        let data_start = (HEADER_SIZE + owner.len()).next_multiple_of(alignment);
        let data = bytes.get(data_start..)?.get(..data_size as usize)?;
        let end = (data_start + data.len()).next_multiple_of(alignment);
        let owner = owner.strip_suffix(b"\0").unwrap_or(owner);
        Some((
            Note { owner, kind, data },
            bytes.get(end..).unwrap_or_default(),
        ))
    }
}
