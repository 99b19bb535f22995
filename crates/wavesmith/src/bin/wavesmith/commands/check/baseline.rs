//! The findings that a project has decided to live with. `docs/ci.md` has the format.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wavesmith::base::Limits;

use super::fingerprint::{Fingerprint, Key};
use super::{Checked, Found, uri};
use crate::failure::{Failure, Outcome, print_to_stderr};
use crate::files::{self, Editable};

/// The name of the field that marks a baseline, whose value is the format's version.
const MARK: &str = "wavesmith-baseline";
const VERSION: u64 = 1;

/// How often each finding of one file occurs.
type Counts = BTreeMap<Fingerprint, u64>;

pub struct Baseline {
    /// Files are named from here, so that it does not matter where the command runs.
    folder: PathBuf,
    files: BTreeMap<String, Counts>,
}

impl Baseline {
    pub fn read(path: &Path) -> Outcome<Baseline> {
        Baseline::parse(path, &files::read(path)?)
    }

    /// An empty file has no findings.
    fn parse(path: &Path, text: &[u8]) -> Outcome<Baseline> {
        let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
        let files = match text.trim_ascii() {
            b"" => Ok(BTreeMap::new()),
            _ => entries(text),
        };
        let refusal = |why| Failure::input(format!("{} is no baseline: {why}", path.display()));
        Ok(Baseline {
            folder: uri::resolved(path)
                .parent()
                .map(PathBuf::from)
                .unwrap_or_default(),
            files: files.map_err(refusal)?,
        })
    }

    fn name_of(&self, file: &Checked) -> String {
        match files::is_standard_stream(file.path) {
            true => "-".into(),
            false => uri::between(&self.folder, &uri::resolved(file.path)),
        }
    }

    /// Takes the known findings out of `checked`, and says how many they were.
    pub fn remove_known(mut self, checked: &mut [Checked]) {
        let (mut known, mut gone) = (0, 0);
        for file in checked.iter_mut().filter(|file| file.is_complete) {
            let Some(counts) = self.files.remove(&self.name_of(file)) else {
                continue;
            };
            let listed: u64 = counts.values().sum();
            let unused = remove_listed(&mut file.findings, &counts);
            (known, gone) = (known + listed - unused, gone + unused);
        }
        if known > 0 {
            print_to_stderr(format!(
                "wavesmith: the baseline hides {}\n",
                counted(known)
            ));
        }
        if gone > 0 {
            let gone = counted(gone);
            print_to_stderr(format!(
                "wavesmith: --write-baseline would drop {gone}, now gone\n"
            ));
        }
    }
}

fn counted(findings: u64) -> String {
    format!("{findings} finding{}", if findings == 1 { "" } else { "s" })
}

/// A finding in a macro stands for those of all its calls.
fn occurrences(found: &Found) -> u64 {
    1 + u64::from(found.finding.diagnostic.repeats)
}

/// Which parts of a context must agree, in each round of matching.
const ROUNDS: [[bool; 3]; 8] = [
    [true, true, true],
    [true, true, false],
    [true, false, true],
    [false, true, true],
    [true, false, false],
    [false, true, false],
    [false, false, true],
    [false, false, false],
];

/// Removes the findings that `counts` lists, and gives how many it lists in vain.
///
/// Those whose context has changed least are matched first. So if a statement is at fault once
/// more than before, it is the new place that is left.
fn remove_listed(findings: &mut Vec<Found>, counts: &Counts) -> u64 {
    let mut unmatched = Vec::from_iter(findings.iter().map(occurrences));
    let mut unused = Vec::from_iter(counts.values().copied());
    for parts in ROUNDS {
        let mut candidates: BTreeMap<_, Vec<&mut u64>> = BTreeMap::new();
        for (listed, unused) in counts
            .keys()
            .zip(&mut unused)
            .filter(|(_, unused)| **unused > 0)
        {
            candidates
                .entry(listed.reduced_to(parts))
                .or_default()
                .push(unused);
        }
        for (found, unmatched) in findings.iter().zip(&mut unmatched) {
            let Some(fitting) = candidates.get_mut(&found.fingerprint.reduced_to(parts)) else {
                continue;
            };
            while *unmatched > 0
                && let Some(unused) = fitting.last_mut()
            {
                let matched = (*unmatched).min(**unused);
                (*unmatched, **unused) = (*unmatched - matched, **unused - matched);
                fitting.pop_if(|unused| **unused == 0);
            }
        }
    }
    let mut unmatched = unmatched.into_iter();
    findings.retain(|_| unmatched.next() != Some(0));
    unused.into_iter().sum()
}

fn entries(text: &[u8]) -> Result<BTreeMap<String, Counts>, String> {
    let whole: Value = serde_json::from_slice(text).map_err(|cause| cause.to_string())?;
    let list = match (whole[MARK].as_u64(), whole["findings"].as_array()) {
        (Some(VERSION), Some(list)) => list,
        (Some(version), _) if version > VERSION => {
            return Err(format!("its version, {version}, needs a newer wavesmith"));
        }
        _ => return Err(format!("it lacks `{MARK}` or `findings`")),
    };
    let mut files: BTreeMap<String, Counts> = BTreeMap::new();
    for listed in list {
        let (file, fingerprint, count) =
            entry(listed).ok_or_else(|| format!("{listed} is no finding"))?;
        *files
            .entry(file)
            .or_default()
            .entry(fingerprint)
            .or_default() += u64::from(count);
    }
    Ok(files)
}

fn entry(listed: &Value) -> Option<(String, Fingerprint, u32)> {
    let text = |name: &str| listed[name].as_str().map(String::from);
    let key = Key {
        code: text("code")?,
        tier: text("tier")?,
        statement: text("statement")?,
    };
    let hashes = listed["context"].as_str()?.split('-');
    let hashes = hashes.map(|digits| u32::from_str_radix(digits, 16).ok());
    let context = hashes.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    let count = listed["count"].as_u64()?.try_into().ok()?;
    Some((text("file")?, Fingerprint { key, context }, count))
}

/// A baseline that is to be written. What an old one says of other files stays.
pub struct Recording<'a> {
    path: &'a Path,
    old_file: Option<Editable<'a>>,
    baseline: Baseline,
}

impl<'a> Recording<'a> {
    /// It fails if some other kind of file is at `path`, which would be lost.
    pub fn start(path: &'a Path) -> Outcome<Recording<'a>> {
        let old_file = path
            .is_file()
            .then(|| Editable::read(path, &Limits::default()))
            .transpose()?;
        let baseline = Baseline::parse(path, old_file.as_ref().map_or(&[], Editable::contents))?;
        Ok(Recording {
            path,
            old_file,
            baseline,
        })
    }

    pub fn finish(mut self, checked: &[Checked]) -> Outcome {
        let Baseline { folder, files } = &mut self.baseline;
        files.retain(|name, _| uri::to_path(folder, name).exists());
        for file in checked {
            let mut counts = Counts::new();
            for found in &file.findings {
                *counts.entry(found.fingerprint.clone()).or_default() += occurrences(found);
            }
            let name = self.baseline.name_of(file);
            self.baseline.files.insert(name, counts);
        }
        let text = text_of(&self.baseline.files);
        match &self.old_file {
            Some(file) => file.replace(text.as_bytes())?,
            None => files::write(self.path, text.as_bytes())?,
        }
        let total = self.baseline.files.values().flat_map(Counts::values).sum();
        print_to_stderr(format!("{}: {}\n", self.path.display(), counted(total)));
        Ok(())
    }
}

/// Sorted, and a finding to a line, so that it reads well in a diff.
fn text_of(files: &BTreeMap<String, Counts>) -> String {
    let mut lines = Vec::new();
    for (file, counts) in files {
        for (Fingerprint { key, context }, count) in counts {
            let [file, code, tier, statement] =
                [file, &key.code, &key.tier, &key.statement].map(|text| json!(text));
            let context = context.map(|hash| format!("{hash:08x}")).join("-");
            lines.push(format!(
                r#"
  {{"file": {file}, "code": {code}, "tier": {tier}, "statement": {statement}, "context": "{context}", "count": {count}}}"#
            ));
        }
    }
    format!(
        "{{\"{MARK}\": {VERSION}, \"findings\": [{}\n]}}\n",
        lines.join(",")
    )
}
