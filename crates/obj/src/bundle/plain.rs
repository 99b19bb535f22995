//! The plain format: a magic number, a count, then each entry's offset, size and id, then the data.

use std::ops::Range;

use wavesmith_base::{Diagnostic, Limit};

use super::{EntryId, Options, damaged, take_number};

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const NUMBER_SIZE: usize = 8;

type Entries = Vec<(String, Range<usize>)>;

/// The entries of the bundle that `bytes` start with, and where it ends.
pub(super) fn read(bytes: &[u8]) -> Result<(Entries, usize), Diagnostic> {
    let mut header = bytes
        .strip_prefix(MAGIC)
        .ok_or_else(|| damaged("it does not start as a bundle does"))?;
    let mut entries = Entries::new();
    for _ in 0..take_number(&mut header, NUMBER_SIZE)? {
        let mut take_size = || {
            take_number(&mut header, NUMBER_SIZE)
                .map(|number| usize::try_from(number).unwrap_or(usize::MAX))
        };
        let (offset, size, id_size) = (take_size()?, take_size()?, take_size()?);
        let id = header
            .split_off(..id_size)
            .ok_or_else(|| damaged("its header is not complete"))?;
        entries.push((
            String::from_utf8_lossy(id).into_owned(),
            offset..offset.saturating_add(size),
        ));
    }
    if let Some((id, range)) = entries.iter().find(|(_, range)| range.end > bytes.len()) {
        return Err(damaged(format_args!(
            "the entry `{}` ends at byte {} of {}",
            id.escape_debug(),
            range.end,
            bytes.len()
        )));
    }
    let end = entries
        .iter()
        .map(|(_, range)| range.end)
        .fold(bytes.len() - header.len(), usize::max);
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
