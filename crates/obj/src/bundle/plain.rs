//! The plain format: a magic number, a count, then each entry's offset, size and id, then the data.

use std::io::Read;
use std::ops::Range;

use wavesmith_base::{Diagnostic, Limit};

use super::{EntryId, Options, damaged, take_bytes, take_number};

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const NUMBER_SIZE: usize = 8;

/// Enough for the ids of 100,000 entries.
const LONGEST_HEADER: u64 = 16 << 20;

/// Each entry's id and place.
pub(super) type Entries = Vec<(String, Range<u64>)>;

/// The entries of the bundle that `input` starts with, and where it ends. `input` has `size` bytes.
pub(super) fn read(input: impl Read, size: u64) -> Result<(Entries, u64), Diagnostic> {
    let mut header = input.take(LONGEST_HEADER);
    if take_bytes(&mut header, MAGIC.len() as u64)? != MAGIC {
        return Err(damaged("it does not start as a bundle does"));
    }
    let mut entries = Entries::new();
    for _ in 0..take_number(&mut header, NUMBER_SIZE)? {
        let mut number = || take_number(&mut header, NUMBER_SIZE);
        let (offset, entry_size, id_size) = (number()?, number()?, number()?);
        let id = String::from_utf8_lossy(&take_bytes(&mut header, id_size)?).into_owned();
        entries.push((id, offset..offset.saturating_add(entry_size)));
    }
    if let Some((id, range)) = entries.iter().find(|(_, range)| range.end > size) {
        return Err(damaged(format_args!(
            "the entry `{}` ends at byte {} of {size}",
            id.escape_debug(),
            range.end,
        )));
    }
    let ends = entries.iter().map(|(_, range)| range.end);
    let end = ends.fold(LONGEST_HEADER - header.limit(), u64::max);
    Ok((entries, end))
}

pub(super) fn write(
    entries: &[(EntryId, &[u8])],
    options: &Options,
) -> Result<Vec<u8>, Diagnostic> {
    let alignment = options.alignment as usize;
    if alignment == 0 {
        return Err(Diagnostic::error(
            "bundle-options",
            "the alignment of a bundle cannot be 0",
        ));
    }
    if (alignment as u64).saturating_mul(entries.len() as u64) > options.limits.get(Limit::FileSize)
    {
        let what = format!("an alignment of {alignment} asks for too much padding");
        return Err(options.limits.exceeded(Limit::FileSize, &what));
    }
    let ids: Vec<String> = entries.iter().map(|(id, _)| id.to_string()).collect();
    let mut end = MAGIC.len()
        + NUMBER_SIZE
        + ids
            .iter()
            .map(|id| 3 * NUMBER_SIZE + id.len())
            .sum::<usize>();
    let mut bytes = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    for (id, (_, data)) in ids.iter().zip(entries) {
        let offset = end.next_multiple_of(alignment);
        bytes.extend(
            [offset, data.len(), id.len()]
                .into_iter()
                .flat_map(|number| (number as u64).to_le_bytes()),
        );
        bytes.extend_from_slice(id.as_bytes());
        end = offset + data.len();
    }
    bytes.reserve_exact(end - bytes.len());
    for (_, data) in entries {
        bytes.resize(bytes.len().next_multiple_of(alignment), 0);
        bytes.extend_from_slice(data);
    }
    Ok(bytes)
}
