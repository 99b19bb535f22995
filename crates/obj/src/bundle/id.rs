//! What an entry of a bundle is for, and which entry suits which GPU.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use wavesmith_base::Diagnostic;
use wavesmith_isa::target::{TRIPLE, triple};
use wavesmith_isa::{Gpu, Target};

use crate::elf::File;

const KINDS: [&str; 4] = ["host", "hip", "hipv4", "openmp"];
const UNKNOWN: &str = "unknown";

/// An id such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`: an offload kind, a triple of four
/// parts, and a target id, which a host entry lacks.
///
/// It prints as LLVM stores it, so the spellings `amdhsa--T` and `amdhsa-unknown-T` are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryId {
    kind: String,
    triple: String,
    target_id: String,
}

impl EntryId {
    /// The id of the empty host entry that HIP's bundles start with.
    pub fn host() -> EntryId {
        EntryId {
            kind: "host".into(),
            triple: "x86_64-unknown-linux-gnu".into(),
            target_id: String::new(),
        }
    }

    /// The id of a HIP code object for `target`.
    pub fn for_target(target: &Target) -> EntryId {
        EntryId {
            kind: "hipv4".into(),
            triple: format!("{TRIPLE}-"),
            target_id: target.to_string(),
        }
    }

    /// The id for the target that a code object states. An error calls it `name`.
    ///
    /// # Errors
    /// If `bytes` are no object or code object for a known GPU.
    pub fn for_code_object(name: &str, bytes: &[u8]) -> Result<EntryId, Diagnostic> {
        match File::parse(bytes).and_then(|file| file.target()) {
            Ok(target) => Ok(EntryId::for_target(&target)),
            Err(error) => Err(Diagnostic::error("bad-object", error.to_string()).about(name)),
        }
    }

    /// Reads a whole id, or a bare target id such as `gfx90a:xnack+` as that of a HIP code object.
    ///
    /// # Errors
    /// If it is neither.
    pub fn from_id_or_gpu(text: &str) -> Result<EntryId, Diagnostic> {
        if KINDS.iter().any(|kind| text.starts_with(kind)) {
            return text.parse();
        }
        let target = Target::from_isa_name(text)
            .map_err(|error| Diagnostic::error("bundle-target", error.to_string()))?;
        Ok(EntryId::for_target(&target))
    }

    /// `host`, `hip`, `hipv4` or `openmp`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The same id with another offload kind.
    pub fn with_kind(&self, kind: &str) -> EntryId {
        EntryId {
            kind: kind.into(),
            ..self.clone()
        }
    }

    /// The processor and its settings, such as `gfx90a:xnack+`. It is empty if the id names none.
    pub fn target_id(&self) -> &str {
        &self.target_id
    }

    /// Whether it is for the host.
    pub fn is_host(&self) -> bool {
        self.kind == "host"
    }

    /// Whether code with this id runs where `wanted` is asked for: the processor is the same, and
    /// `wanted` has every setting that the code needs.
    pub fn serves(&self, wanted: &EntryId) -> bool {
        let kinds_agree = self.kind == wanted.kind
            || self.kind.starts_with("hip") && wanted.kind.starts_with("hip");
        kinds_agree
            && (self.triple == wanted.triple || self.is_for_hsa() && wanted.is_for_hsa())
            && self.processor() == wanted.processor()
            && self
                .settings()
                .all(|needed| wanted.settings().any(|setting| setting == needed))
    }

    /// Whether it is for an AMD GPU under HSA, in LLVM 22's spelling or a later one.
    fn is_for_hsa(&self) -> bool {
        let parts = self.triple.split_once('-');
        parts.is_some_and(|(architecture, rest)| {
            triple::is_ours(architecture) && rest == "amd-amdhsa-"
        })
    }

    /// The GPU that it names, if that is a known one.
    pub fn gpu(&self) -> Option<Gpu> {
        Gpu::from_name(self.processor())
    }

    fn processor(&self) -> &str {
        self.target_id.split(':').next().unwrap_or_default()
    }

    fn settings(&self) -> impl Iterator<Item = &str> {
        self.target_id.split(':').skip(1)
    }

    /// Two entries for one processor must state the same features, so that a GPU has one choice.
    pub(super) fn check_distinct_from(&self, other: &EntryId) -> Result<(), Diagnostic> {
        fn features(id: &EntryId) -> Vec<&str> {
            let mut names: Vec<_> = id
                .settings()
                .map(|setting| setting.trim_end_matches(['+', '-']))
                .collect();
            names.sort_unstable();
            names
        }
        let message = if self == other {
            format!("two entries are for `{self}`")
        } else if self.processor() == other.processor() && features(self) != features(other) {
            format!(
                "`{self}` and `{other}` conflict: entries for one processor must all state a feature, or all leave it open"
            )
        } else {
            return Ok(());
        };
        Err(Diagnostic::error("bundle-conflict", message))
    }

    /// Reads the id of an entry. Before LLVM 21 a triple could have three parts.
    pub(super) fn from_stored(text: &str) -> Option<EntryId> {
        match text.splitn(5, '-').collect::<Vec<_>>()[..] {
            [kind, arch, vendor, os] => format!("{kind}-{arch}-{vendor}-{os}-").parse(),
            [kind, arch, vendor, os, gpu] if gpu.starts_with("gfx") => {
                format!("{kind}-{arch}-{vendor}-{os}--{gpu}").parse()
            }
            _ => text.parse(),
        }
        .ok()
    }
}

impl FromStr for EntryId {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<EntryId, Diagnostic> {
        let refuse = |problem: &str| {
            Diagnostic::error(
                "bundle-target",
                format!("`{text}` is no bundle target: {problem}"),
            )
            .with_help("write `hipv4-amdgcn-amd-amdhsa--gfx942` or `host-x86_64-unknown-linux-gnu`")
        };
        let parts: Vec<&str> = text.splitn(6, '-').collect();
        let [kind, arch, vendor, os, environment, ..] = parts[..] else {
            return Err(refuse(
                "it must be KIND-ARCH-VENDOR-OS-ENVIRONMENT, then -TARGET for a GPU",
            ));
        };
        if !KINDS.contains(&kind) {
            return Err(refuse("its kind is none of host, hip, hipv4 and openmp"));
        }
        if arch.is_empty() {
            return Err(refuse("it names no architecture"));
        }
        let [vendor, os, environment] =
            [vendor, os, environment].map(|part| if part.is_empty() { UNKNOWN } else { part });
        let environment = if os == "amdhsa" { "" } else { environment };
        Ok(EntryId {
            kind: kind.into(),
            triple: [arch, vendor, os, environment].join("-"),
            target_id: parts
                .get(5)
                .copied()
                .filter(|id| names_a_processor(id))
                .unwrap_or_default()
                .into(),
        })
    }
}

/// Of one bundle's entries, that for exactly `wanted`, or else the first that serves it.
pub(super) fn choose<T>(
    entries: impl IntoIterator<Item = T>,
    id_of: impl Fn(&T) -> &str,
    wanted: &EntryId,
) -> Option<T> {
    let identified = entries
        .into_iter()
        .filter_map(|entry| Some((EntryId::from_stored(id_of(&entry))?, entry)));
    let serving = identified.filter(|(id, _)| id.serves(wanted));
    Some(serving.min_by_key(|(id, _)| id != wanted)?.1)
}

/// The error for a file that has entries with `ids`, and none for `wanted`.
pub(super) fn missing<'i>(wanted: &EntryId, ids: impl Iterator<Item = &'i str>) -> Diagnostic {
    let ids: BTreeSet<&str> = ids.collect();
    let note = match ids.is_empty() {
        true => "the file holds no bundle".into(),
        false => format!("the entries are {}", Vec::from_iter(ids).join(", ")),
    };
    Diagnostic::error("missing-entry", format!("no entry runs on `{wanted}`")).with_note(note)
}

/// LLVM drops a target id whose processor it does not know.
fn names_a_processor(target_id: &str) -> bool {
    let name = target_id.split(':').next().unwrap_or_default();
    let is_gpu = Gpu::from_name(name).is_some_and(|gpu| gpu.name() == name);
    is_gpu || name.starts_with("sm_") || matches!(name, "amdgcnspirv" | "generic")
}

impl fmt::Display for EntryId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}-{}-{}", self.kind, self.triple, self.target_id)
    }
}
