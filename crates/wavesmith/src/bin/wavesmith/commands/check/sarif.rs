//! Findings as SARIF 2.1.0, which code hosts and editors show beside the code.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wavesmith::Diagnostic;
use wavesmith::base::{FileId, Location, NoteKind, OriginKind};
use wavesmith::check::{self, Finding, Tier};
use xxhash_rust::xxh3::xxh3_64;

use super::fingerprint::Key;
use super::{Checked, Found, uri};
use crate::failure::Failure;
use crate::files;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// The whole log. `failures` are the inputs that could not be read or checked.
pub(super) fn log(checked: &[Checked], failures: &[(&Path, Failure)], are_new: bool) -> String {
    let all = checked.iter().flat_map(|file| &file.findings);
    let codes = Vec::from_iter(BTreeSet::from_iter(
        all.map(|found| found.finding.diagnostic.code),
    ));
    let folder = Path::new(".").canonicalize().unwrap_or_default();
    let notifications = failures.iter().map(|(path, failure)| {
        json!({
            "level": "error",
            "message": message(failure.text().trim_end()),
            "locations": [{ "physicalLocation": artifact(input_uri(path, &folder)) }],
        })
    });
    let invocation = json!({
        "executionSuccessful": failures.is_empty() && checked.iter().all(|file| file.is_complete),
        "toolExecutionNotifications": Value::from_iter(notifications),
    });
    let driver = json!({
        "name": "wavesmith",
        "semanticVersion": wavesmith::VERSION,
        "rules": Value::from_iter(codes.iter().map(|code| rule(code))),
    });

    // Each result becomes text at once: as a tree it would take ten times the memory.
    let mut results = String::new();
    for file in checked {
        let mut writer = FileWriter::new(file.path, &folder);
        for found in &file.findings {
            let mut result = writer.result(found);
            result["ruleIndex"] = json!(codes.binary_search(&found.finding.diagnostic.code).ok());
            if are_new {
                result["baselineState"] = json!("new");
            }
            let comma = if results.is_empty() { "" } else { "," };
            _ = write!(results, "{comma}\n  {result}");
        }
    }
    format!(
        r#"{{"$schema": "{SCHEMA}", "version": "2.1.0", "runs": [{{
 "tool": {{"driver": {driver}}},
 "invocations": [{invocation}],
 "columnKind": "unicodeCodePoints",
 "results": [{results}
 ]
}}]}}
"#
    )
}

fn rule(code: &str) -> Value {
    // The assembler's codes have no explanation.
    let Some(explanation) = check::explain(code) else {
        return json!({ "id": code });
    };
    json!({
        "id": code,
        "shortDescription": message(explanation.summary()),
        "fullDescription": message(explanation.text),
        "help": message(&explanation.to_string()),
    })
}

fn level(finding: &Finding) -> &'static str {
    match finding.tier() {
        Tier::Pedantic if !finding.diagnostic.is_error() => "note",
        _ => finding.diagnostic.severity.name(),
    }
}

fn properties(finding: &Finding) -> Value {
    let mut properties = json!({ "tier": finding.tier().name() });
    if let Some(rule) = finding.rule {
        (properties["rule"], properties["source"]) = (json!(rule.id), json!(rule.source));
    }
    properties
}

/// The column of `diagnostic` in characters, where ours count bytes. `text` is the main file.
pub(super) fn column(diagnostic: &Diagnostic, text: &[u8]) -> u32 {
    let Some(Location { span, column, .. }) = &diagnostic.location else {
        return 0;
    };
    let end = span.start as usize;
    let before = text.get(end.saturating_sub(*column as usize - 1)..end);
    match before.filter(|_| span.file == FileId::MAIN) {
        Some(bytes) => {
            String::from_utf8_lossy(bytes)
                .trim_start_matches('\u{feff}')
                .chars()
                .count() as u32
                + 1
        }
        None => *column,
    }
}

/// Writes the results of one input.
struct FileWriter<'a> {
    folder: &'a Path,
    uri: String,
    /// The URIs of included files.
    included: HashMap<PathBuf, String>,
    /// How often each key has been met.
    met: HashMap<u64, u32>,
}

impl<'a> FileWriter<'a> {
    fn new(path: &Path, folder: &'a Path) -> Self {
        FileWriter {
            folder,
            uri: input_uri(path, folder),
            included: HashMap::new(),
            met: HashMap::new(),
        }
    }

    fn result(&mut self, found: &Found) -> Value {
        let diagnostic = &found.finding.diagnostic;
        let location = match (&diagnostic.location, &diagnostic.subject) {
            (Some(location), _) => {
                let mut place = self.place(location);
                place["region"]["startColumn"] = json!(found.column);
                json!({ "physicalLocation": place })
            }
            (None, subject) => {
                let names = subject.iter().map(|name| json!({ "name": name }));
                json!({ "physicalLocation": artifact(self.uri.clone()), "logicalLocations": Value::from_iter(names) })
            }
        };
        json!({
            "ruleId": diagnostic.code,
            "level": level(&found.finding),
            "properties": properties(&found.finding),
            "message": message(&whole_message(diagnostic)),
            "locations": [location],
            "relatedLocations": self.related(diagnostic),
            "occurrenceCount": 1 + u64::from(diagnostic.repeats),
            "partialFingerprints": { "wavesmith/v1": self.fingerprint(&found.fingerprint.key) },
        })
    }

    fn related(&mut self, diagnostic: &Diagnostic) -> Value {
        let notes = diagnostic.notes.iter();
        let notes = notes.filter_map(|note| Some((note.location.as_ref()?, note.message.clone())));
        let origins = diagnostic.origins.iter().map(|origin| {
            let text = match &origin.kind {
                OriginKind::Macro(name) => format!("in this call of `{name}`"),
                OriginKind::Include => "included here".into(),
                _ => "in this repetition".into(),
            };
            (&origin.location, text)
        });
        let related = notes.chain(origins).enumerate().map(|(id, (location, text))| {
            json!({ "id": id, "physicalLocation": self.place(location), "message": message(&text) })
        });
        related.collect()
    }

    fn place(&mut self, location: &Location) -> Value {
        let uri = match location.span.file {
            FileId::MAIN => &self.uri,
            _ => {
                let known = self.included.entry(PathBuf::from(&*location.file));
                known.or_insert_with_key(|path| uri::of(path, self.folder))
            }
        };
        let mut place = artifact(uri.clone());
        place["region"] = json!({ "startLine": location.line });
        place
    }

    fn fingerprint(&mut self, key: &Key) -> String {
        let hash = xxh3_64(format!("{}\n{}\n{}", self.uri, key.code, key.statement).as_bytes());
        let count = self.met.entry(hash).or_default();
        *count += 1;
        format!("{hash:016x}:{count}")
    }
}

fn input_uri(path: &Path, folder: &Path) -> String {
    match files::is_standard_stream(path) {
        true => "stdin".into(),
        false => uri::of(path, folder),
    }
}

fn artifact(uri: String) -> Value {
    json!({ "artifactLocation": { "uri": uri } })
}

/// The message, with the notes that have no place of their own.
fn whole_message(diagnostic: &Diagnostic) -> String {
    let mut text = diagnostic.message.clone();
    for note in diagnostic
        .notes
        .iter()
        .filter(|note| note.location.is_none())
    {
        let kind = if note.kind == NoteKind::Help {
            "help"
        } else {
            "note"
        };
        _ = write!(text, "\n{kind}: {}", note.message);
    }
    text
}

/// In SARIF a single brace starts a placeholder.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}
