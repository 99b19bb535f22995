//! Where padding can go in the text, and putting it there.

use wavesmith_base::{FileId, SourceFile};
use wavesmith_isa::Instruction;

use crate::program::Step;
use crate::repair::{self, Sites};
use crate::report::{Places, Repair};

/// The sites for `step` that a line of the main file starts with. What a macro makes is padded
/// before the call: its body is shared with other calls, and may count on its own size.
pub(crate) fn sites(places: &Places<'_>, step: Step) -> Sites {
    let in_text = |site: Step| {
        let row = places
            .row(site)
            .filter(|row| row.outermost().file == FileId::MAIN)?;
        let Some(call) = row.expanded_from else {
            return Some(site);
        };
        let rows = (0..=site)
            .rev()
            .filter_map(|step| Some((step, places.row(step)?)));
        let first = rows
            .take_while(|(_, row)| row.expanded_from == Some(call))
            .last()?
            .0;
        // A label in the macro lies after the padding, so a branch to it would pass the padding by.
        let is_entered_once = !places.program.is_target(first);
        (is_entered_once && repair::sites_in_code(places.program, first).contains(&first))
            .then_some(first)
    };
    repair::sites_in_code(places.program, step)
        .into_iter()
        .filter_map(in_text)
        .collect()
}

/// Why no padding was inserted for `step`.
pub(crate) fn obstacle(places: &Places<'_>, step: Step) -> &'static str {
    match places.row(step) {
        None => "it is written as data",
        Some(row) if row.outermost().file != FileId::MAIN => "it lies in an included file",
        Some(row) if row.expanded_from.is_some() => {
            "it would have to go inside a macro or repetition, and so change every use of that"
        }
        Some(_) => "it would move a literal that is counted from an `s_getpc_b64`",
    }
}

/// Instructions to insert, each group with the offset of the statement that it goes before.
#[derive(Default)]
pub(crate) struct Edits(Vec<(usize, Vec<Instruction>)>);

impl Edits {
    pub fn insert(&mut self, places: &Places<'_>, site: Step, instructions: Vec<Instruction>) {
        let statement = places.row(site).map(|row| row.outermost().start as usize);
        self.0
            .extend(statement.map(|offset| (offset, instructions)));
    }

    /// Each new line has the indentation and the line end of the one that it goes before. A label on
    /// that line stays with the first new instruction.
    pub fn apply(mut self, file: &SourceFile<'_>) -> Option<Repair> {
        self.0.sort_by_key(|edit| edit.0);
        let old = file.text();
        let first_end =
            memchr::memchr2(b'\n', b'\r', old).map_or(&b"\n"[..], |at| line_end(&old[at..]));
        let (mut text, mut copied) = (Vec::with_capacity(old.len()), 0);
        for (offset, instructions) in &self.0 {
            let start = memchr::memrchr2(b'\n', b'\r', &old[..*offset]).map_or(0, |at| at + 1);
            let indent = old[start..]
                .iter()
                .take_while(|byte| matches!(byte, b' ' | b'\t'));
            let end = memchr::memchr2(b'\n', b'\r', &old[*offset..])
                .map_or(first_end, |at| line_end(&old[offset + at..]));
            text.extend_from_slice(&old[copied..*offset]);
            for instruction in instructions {
                text.extend_from_slice(instruction.to_string().as_bytes());
                text.extend(end.iter().chain(indent.clone()));
            }
            copied = *offset;
        }
        text.extend_from_slice(&old[copied..]);
        let inserted = self.0.iter().map(|edit| edit.1.len()).sum();
        (inserted > 0).then_some(Repair { text, inserted })
    }
}

fn line_end(text: &[u8]) -> &[u8] {
    &text[..1 + usize::from(text.starts_with(b"\r\n"))]
}
