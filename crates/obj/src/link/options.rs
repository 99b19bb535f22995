//! What to link, and how.

use wavesmith_base::Limits;

use super::BuildId;

/// An object or an archive of objects.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Input<'a> {
    /// What messages call it.
    pub name: &'a str,
    /// Its contents.
    pub bytes: &'a [u8],
    /// For an archive: link every member, needed or not (`--whole-archive`).
    pub whole_archive: bool,
    /// For an object: link it only if it is needed, like a member of an archive (`--start-lib`).
    pub on_demand: bool,
}

impl<'a> Input<'a> {
    /// An object that is always linked, or an archive whose members are linked when needed.
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Self {
        Input {
            name,
            bytes,
            whole_archive: false,
            on_demand: false,
        }
    }
}

/// How to link. The defaults are what clang asks of ld.lld: `-shared --no-undefined`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Make one object that can be linked again, not a code object (`-r`).
    pub relocatable: bool,
    /// Leave undefined symbols for the loader to find (no `--no-undefined`).
    pub allow_undefined: bool,
    /// Take the first of several definitions of a symbol (`--allow-multiple-definition`).
    pub allow_duplicates: bool,
    /// Drop the sections that nothing exported refers to (`--gc-sections`).
    pub gc_sections: bool,
    /// Bind uses of exported symbols at link time (`-Bsymbolic`).
    pub symbolic: bool,
    /// Ask the loader to bind every symbol at once (`-z now`).
    pub bind_now: bool,
    /// Mark the data that is read-only once it is relocated (`-z relro`).
    pub relro: bool,
    /// Add a sorted index to `.eh_frame` (`--eh-frame-hdr`).
    pub frame_index: bool,
    /// The kind of build id (`--build-id`).
    pub build_id: BuildId,
    /// With no `build_id`, still make one if an object has one, as the output of `dis` may.
    pub renew_build_id: bool,
    /// Which symbol hash tables to write (`--hash-style`).
    pub hash_style: HashStyle,
    /// What to do with mergeable sections (`-O`).
    pub merging: Merging,
    /// What to leave out (`-S`, `-s`). As in ld.lld, it has no effect with `relocatable`.
    pub strip: Strip,
    /// Which local symbols to leave out (`-X`, `-x`).
    pub discard: Discard,
    /// The symbol whose address is the entry point, in place of `_start` (`-e`).
    pub entry: Option<String>,
    /// Symbols to take from archives and to keep, though nothing refers to them (`-u`).
    pub required: Vec<String>,
    /// The code object's own name (`-soname`).
    pub soname: Option<String>,
    /// The line that names the linker in `.comment`.
    pub producer: String,
    /// Bounds on decompressed sections, on padding and on the number of errors.
    pub limits: Limits,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            relocatable: false,
            allow_undefined: false,
            allow_duplicates: false,
            gc_sections: false,
            symbolic: false,
            bind_now: false,
            relro: true,
            frame_index: false,
            build_id: BuildId::None,
            renew_build_id: false,
            hash_style: HashStyle::Both,
            merging: Merging::Equal,
            strip: Strip::Nothing,
            discard: Discard::MergedLabels,
            entry: None,
            required: Vec::new(),
            soname: None,
            producer: concat!("Linker: wavesmith ", env!("CARGO_PKG_VERSION")).into(),
            limits: Limits::default(),
        }
    }
}

impl Options {
    pub(super) fn stripping(&self) -> Strip {
        if self.relocatable {
            Strip::Nothing
        } else {
            self.strip
        }
    }

    pub(super) fn entry_name(&self) -> Option<&str> {
        self.entry
            .as_deref()
            .or((!self.relocatable).then_some("_start"))
    }
}

/// The hash tables by which a loader finds symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashStyle {
    /// `.hash`.
    Sysv,
    /// `.gnu.hash`.
    Gnu,
    /// `.hash` and `.gnu.hash`.
    Both,
}

/// Which strings and constants of mergeable sections are stored once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    /// None (`-O0`).
    Off,
    /// Equal ones (`-O1`).
    Equal,
    /// Equal ones, and strings that end another (`-O2`).
    Tails,
}

/// What is left out of the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strip {
    /// Nothing.
    Nothing,
    /// Debug sections.
    Debug,
    /// Debug sections and `.symtab`.
    All,
}

/// Which local symbols are left out of `.symtab`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discard {
    /// None.
    Nothing,
    /// The `.L` labels of mergeable sections.
    MergedLabels,
    /// All `.L` labels.
    Labels,
    /// All.
    All,
}
