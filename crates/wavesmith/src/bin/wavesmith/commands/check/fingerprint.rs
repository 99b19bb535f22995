//! What a finding is known by when lines have moved.

use wavesmith::base::{FileId, Location};
use wavesmith::check::Finding;
use xxhash_rust::xxh3::xxh3_64;

/// Findings of one file are the same if their keys are. Nothing in it depends on a line number,
/// an address, a comment, or the wording of a message.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint {
    pub key: Key,
    pub context: Context,
}

/// What tells findings with one key apart: hashes of the other statements that the finding
/// involves, of those before it, and of those after it.
pub type Context = [u32; 3];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub code: String,
    pub tier: String,
    /// The statement at fault. In a binary, the instruction and its kernel.
    pub statement: String,
}

impl Fingerprint {
    /// Its key, with only those `parts` of its context.
    pub fn reduced_to(&self, parts: [bool; 3]) -> (&Key, [Option<u32>; 3]) {
        let part = |index: usize| parts[index].then_some(self.context[index]);
        (&self.key, std::array::from_fn(part))
    }

    /// `text` is the main source file.
    pub fn of(finding: &Finding, text: &[u8]) -> Fingerprint {
        let diagnostic = &finding.diagnostic;
        let mut notes = diagnostic.notes.iter();
        let statement = match &diagnostic.location {
            Some(location) => bare(location.source_line()),
            None => {
                let messages = notes.next().map(|note| &note.message).into_iter();
                let mut names = messages
                    .chain([&diagnostic.message])
                    .map(|text| quoted_parts(text));
                names.find(|names| !names.is_empty()).unwrap_or_default()
            }
        };
        let related = notes.map(|note| match &note.location {
            Some(location) => bare(location.source_line()),
            None if diagnostic.location.is_none() => quoted_parts(&note.message),
            None => String::new(),
        });
        let outermost = diagnostic.origins.last().map(|origin| &origin.location);
        let around = outermost
            .or(diagnostic.location.as_ref())
            .and_then(|place| neighbours(place, text));
        let related = Vec::from_iter(related.filter(|part| !part.is_empty())).join("\n");
        let (before, after) = around.unwrap_or_default();
        Fingerprint {
            key: Key {
                code: diagnostic.code.into(),
                tier: finding.tier().name().into(),
                statement,
            },
            context: [related, before, after].map(|part| xxh3_64(part.as_bytes()) as u32),
        }
    }
}

/// The statements before and after `place`.
fn neighbours(place: &Location, text: &[u8]) -> Option<(String, String)> {
    /// So that the work for one finding is bounded, whatever the comments around it.
    const REACH: usize = 2048;
    const EACH_SIDE: usize = 2;

    let start = (place.span.file == FileId::MAIN).then_some(place.span.start as usize)?;
    let (before, after) = text.split_at_checked(start)?;
    let before = String::from_utf8_lossy(&before[before.len().saturating_sub(REACH)..]);
    let after = String::from_utf8_lossy(&after[..after.len().min(REACH)]);
    let nearest = |lines: &mut dyn Iterator<Item = &str>| {
        let statements = lines.skip(1).map(bare).filter(|line| !line.is_empty());
        Vec::from_iter(statements.take(EACH_SIDE)).join("\n")
    };
    Some((
        nearest(&mut before.rsplit('\n')),
        nearest(&mut after.split('\n')),
    ))
}

/// `line` without its comments, in lower case, and with one spelling of blanks.
fn bare(line: &str) -> String {
    let mut pieces = line.split("/*");
    let first = pieces.next().unwrap_or_default();
    let after_comments = pieces.filter_map(|piece| Some(piece.split_once("*/")?.1));
    let code = Vec::from_iter([first].into_iter().chain(after_comments)).join(" ");
    let end = [code.find("//"), code.find(';')]
        .into_iter()
        .flatten()
        .min();
    let code = code[..end.unwrap_or(code.len())]
        .replace(',', ", ")
        .to_lowercase();
    let words = code.trim_start_matches('\u{feff}').split_whitespace();
    Vec::from_iter(words).join(" ").replace(" ,", ",")
}

/// The instructions and names that `message` has in backticks.
fn quoted_parts(message: &str) -> String {
    Vec::from_iter(message.split('`').skip(1).step_by(2)).join(" | ")
}
