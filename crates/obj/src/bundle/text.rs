//! The text format: each entry stands between two comment lines that name it.

use memchr::memmem;
use wavesmith_base::Diagnostic;

use super::plain::Entries;
use super::{EntryId, damaged};

fn markers(comment: &str) -> [String; 2] {
    ["START", "END"].map(|word| format!("\n{comment} __CLANG_OFFLOAD_BUNDLE____{word}__ "))
}

pub(super) fn read(bytes: &[u8], comment: &str) -> Result<Entries, Diagnostic> {
    let [start_marker, end_marker] = markers(comment);
    let find =
        |marker: &str, from: usize| Some(from + memmem::find(&bytes[from..], marker.as_bytes())?);
    let mut entries = Vec::new();
    let mut position = 0;
    while let Some(id_start) =
        find(&start_marker, position).map(|marker| marker + start_marker.len())
    {
        let id_end = find("\n", id_start).ok_or_else(|| damaged("its last entry has no end"))?;
        let id = String::from_utf8_lossy(bytes[id_start..id_end].trim_ascii_end()).into_owned();
        position = find(&end_marker, id_end + 1)
            .ok_or_else(|| damaged(format_args!("the entry `{id}` has no end")))?;
        entries.push((id, id_end as u64 + 1..position as u64));
    }
    Ok(entries)
}

pub(super) fn write(entries: &[(EntryId, &[u8])], comment: &str) -> Vec<u8> {
    let [start_marker, end_marker] = markers(comment);
    let mut bytes = Vec::new();
    for (id, data) in entries {
        bytes.extend_from_slice(format!("{start_marker}{id}\n").as_bytes());
        bytes.extend_from_slice(data);
        bytes.extend_from_slice(format!("{end_marker}{id}\n").as_bytes());
    }
    bytes
}
