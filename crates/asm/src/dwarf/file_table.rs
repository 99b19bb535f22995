//! The files that a line table names, and the `.file` directive.

use std::collections::BTreeMap;
use std::ffi::OsString;

use hashbrown::HashMap;
use md5::{Digest, Md5};
use wavesmith_base::{Cursor, Diagnostic, FileId};

use super::Chunk;
use crate::assembler::Assembler;
use crate::input::Site;
use crate::report::{Mistake, Outcome};
use crate::sections::Position;
use crate::{lexer, number};

const STANDARD_INPUT: &[u8] = b"<stdin>";

const CONTENT_PATH: u8 = 1;
const CONTENT_DIRECTORY: u8 = 2;
const CONTENT_MD5: u8 = 5;
const CONTENT_LLVM_SOURCE: u64 = 0x2001;
const FORM_UDATA: u8 = 0x0f;
const FORM_DATA16: u8 = 0x1e;
const FORM_LINE_STRP: u8 = 0x1f;

#[derive(Clone, Default)]
pub(super) struct File {
    pub name: Vec<u8>,
    /// Its place in the list of directories, counted from 1. The root directory is 0.
    directory: usize,
    checksum: Option<[u8; 16]>,
    source: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct FileTable {
    /// Whether the object gets a line table.
    pub is_used: bool,
    /// File 0 of DWARF 5, and its directory.
    pub root: File,
    root_directory: Vec<u8>,
    pub directories: Vec<Vec<u8>>,
    pub files: BTreeMap<u32, File>,
    /// The files that were numbered by the assembler, by path.
    numbers: HashMap<Vec<u8>, u32>,
    /// The `.file` with the highest number.
    last_site: Option<Site>,
    lacks_checksum: bool,
    has_checksum: bool,
    has_source: bool,
}

impl FileTable {
    fn note_contents(&mut self, file: &File) {
        self.is_used = true;
        self.lacks_checksum |= file.checksum.is_none();
        self.has_checksum |= file.checksum.is_some();
        self.has_source |= file.source.is_some();
    }

    pub fn set_root(&mut self, directory: Vec<u8>, file: File) {
        self.note_contents(&file);
        (self.root_directory, self.root) = (directory, file);
    }

    /// Whether DWARF `version` already has `file` as file 0.
    fn is_root(&self, file: &File, version: u8) -> bool {
        version >= 5 && (&self.root.name, self.root.checksum) == (&file.name, file.checksum)
    }

    /// The number of `file`, which gets the next free one if it is new.
    pub fn number_for(&mut self, file: File, version: u8) -> u32 {
        if self.is_root(&file, version) {
            return 0;
        }
        if let Some(&number) = self.numbers.get(&file.name) {
            return number;
        }
        let number = self.files.len() as u32 + 1;
        self.numbers.insert(file.name.clone(), number);
        self.insert(number, Vec::new(), file);
        number
    }

    fn insert(&mut self, number: u32, mut directory: Vec<u8>, mut file: File) {
        if directory == self.root_directory {
            directory.clear();
        }
        if directory.is_empty()
            && let Some(slash) = file.name.iter().rposition(|&byte| byte == b'/')
        {
            directory = file.name.drain(..=slash).collect();
            while directory.len() > 1 && directory.pop_if(|byte| *byte == b'/').is_some() {}
        }
        if !directory.is_empty() {
            let known = self.directories.iter().position(|it| *it == directory);
            file.directory = 1 + known.unwrap_or(self.directories.len());
            self.directories
                .extend(known.is_none().then_some(directory));
        }
        self.note_contents(&file);
        self.files.insert(number, file);
    }

    /// The lists of a line table's header before DWARF 5.
    pub fn write_plain(&self, out: &mut Chunk) {
        for directory in &self.directories {
            out.string(directory);
        }
        out.put(&[0]);
        for file in self.files.values() {
            out.string(&file.name);
            out.unsigned(file.directory as u64);
            let (time, size) = (0, 0);
            out.put(&[time, size]);
        }
        out.put(&[0]);
    }

    /// The lists of DWARF 5, whose names stand in `strings`.
    pub fn write_described(&self, out: &mut Chunk, strings: &mut Strings) {
        out.put(&[1, CONTENT_PATH, FORM_LINE_STRP]);
        out.unsigned(self.directories.len() as u64 + 1);
        for directory in std::iter::once(&self.root_directory).chain(&self.directories) {
            out.offset_of(strings.place_of(directory));
        }
        out.put(&[2 + u8::from(!self.lacks_checksum) + u8::from(self.has_source)]);
        out.put(&[CONTENT_PATH, FORM_LINE_STRP, CONTENT_DIRECTORY, FORM_UDATA]);
        if !self.lacks_checksum {
            out.put(&[CONTENT_MD5, FORM_DATA16]);
        }
        if self.has_source {
            out.unsigned(CONTENT_LLVM_SOURCE);
            out.put(&[FORM_LINE_STRP]);
        }
        out.unsigned(self.files.len() as u64 + 1);
        let stand_in = self.files.get(&1).filter(|_| self.root.name.is_empty());
        for file in std::iter::once(stand_in.unwrap_or(&self.root)).chain(self.files.values()) {
            out.offset_of(strings.place_of(&file.name));
            out.unsigned(file.directory as u64);
            if !self.lacks_checksum {
                out.put(&file.checksum.unwrap_or_default());
            }
            if self.has_source {
                out.offset_of(strings.place_of(file.source.as_deref().unwrap_or_default()));
            }
        }
    }
}

impl File {
    pub fn named(name: Vec<u8>) -> File {
        File {
            name,
            ..File::default()
        }
    }
}

/// The strings of `.debug_line_str`, each stored once.
pub(super) struct Strings {
    pub chunk: Chunk,
    places: HashMap<Vec<u8>, Position>,
}

impl Strings {
    pub fn new(chunk: Chunk) -> Strings {
        let places = HashMap::new();
        Strings { chunk, places }
    }

    fn place_of(&mut self, text: &[u8]) -> Position {
        *self.places.entry_ref(text).or_insert_with(|| {
            let place = self.chunk.here();
            self.chunk.string(text);
            place
        })
    }
}

impl Assembler<'_> {
    /// `.file "name"`, or `.file number "directory" "name" md5 checksum source "text"`
    pub fn file(&mut self, cursor: &mut Cursor<'_>) -> Outcome {
        if !cursor.peek().is_ascii_digit() {
            // On this target a name with no number leaves nothing in the object.
            return lexer::string(cursor).map(drop);
        }
        let start = cursor.position();
        let number = super::lines::small_number("a file's number", cursor)?;
        let range = lexer::since(start, cursor);
        let (directory, mut file) = file_description(cursor)?;
        if std::mem::take(&mut self.dwarf.generates) {
            let files = &mut self.dwarf.files;
            *files = FileTable {
                root_directory: std::mem::take(&mut files.root_directory),
                ..FileTable::default()
            };
        }
        let site = self.site(start);
        let files = &mut self.dwarf.files;
        let was_consistent = !(files.has_checksum && files.lacks_checksum);
        if number == 0 {
            self.dwarf.version = self.dwarf.version.max(5);
            files.set_root(directory, file);
        } else {
            if file.name.is_empty() {
                file.name = STANDARD_INPUT.into();
            }
            if files.is_root(&file, self.dwarf.version) {
                return Ok(());
            }
            if files.files.contains_key(&number) {
                let message = format!("there is already a file {number}");
                return Err(Mistake::new(range, "redefinition", message));
            }
            files.insert(number, directory, file);
            if files.files.keys().next_back() == Some(&number) {
                files.last_site = Some(site);
            }
        }
        if was_consistent && files.has_checksum && files.lacks_checksum {
            let message = "only some files have a checksum, so none is kept";
            self.report(Mistake::warning(range, "debug-info", message));
        }
        Ok(())
    }

    /// Checks that the numbers of `.file` leave none out.
    pub(super) fn check_file_numbers(&mut self) -> bool {
        let files = &self.dwarf.files;
        let missing = (1..).zip(files.files.keys()).find(|(nth, key)| nth != *key);
        let (Some((number, _)), Some(site)) = (missing, files.last_site) else {
            return true;
        };
        let message = format!("files are numbered from 1 up, but there is no `.file {number}`");
        self.report_at(site, Diagnostic::error("debug-info", message));
        false
    }

    /// Makes the source that is being assembled the root file.
    pub(super) fn name_root_after_source(&mut self) {
        let directory = self.compilation_directory();
        let name = match self.source_path() {
            b"" | b"-" => STANDARD_INPUT,
            name => match name.strip_prefix(&directory[..]) {
                Some([b'/', rest @ ..] | rest) => rest,
                None => name,
            },
        };
        let text = self.input.sources.file(FileId::MAIN).text();
        let file = File {
            checksum: (self.dwarf.version >= 5).then(|| Md5::digest(text).into()),
            ..File::named(name.to_vec())
        };
        self.dwarf.files.set_root(directory, file);
    }

    pub(super) fn compilation_directory(&self) -> Vec<u8> {
        let given = self.options.debug.compilation_directory.clone();
        let directory = given.or_else(|| std::env::current_dir().ok());
        directory
            .unwrap_or_default()
            .into_os_string()
            .into_encoded_bytes()
    }

    /// `path` with the last of the caller's replacements that fits it.
    pub(super) fn remapped(&self, path: &[u8]) -> Vec<u8> {
        let replace = |(old, new): &(OsString, OsString)| {
            let rest = path.strip_prefix(old.as_encoded_bytes())?;
            Some([new.as_encoded_bytes(), rest].concat())
        };
        let mut pairs = self.options.debug.prefix_map.iter().rev();
        pairs.find_map(replace).unwrap_or_else(|| path.to_vec())
    }

    pub(super) fn remap_debug_paths(&mut self) {
        let mut files = std::mem::take(&mut self.dwarf.files);
        if files.root_directory.is_empty() {
            files.root_directory = self.compilation_directory();
        }
        let roots = [&mut files.root_directory, &mut files.root.name];
        for path in roots.into_iter().chain(&mut files.directories) {
            *path = self.remapped(path);
        }
        self.dwarf.files = files;
    }
}

/// Reads what follows the number of a `.file`, and gives the directory and the file.
fn file_description(cursor: &mut Cursor<'_>) -> Outcome<(Vec<u8>, File)> {
    let first = lexer::string(cursor)?;
    let (directory, mut file) = match cursor.peek() {
        b'"' => (first, File::named(lexer::string(cursor)?)),
        _ => (Vec::new(), File::named(first)),
    };
    while !cursor.at_statement_end() {
        let start = *cursor;
        let word = cursor.name();
        cursor.skip_blanks();
        match word {
            b"md5" => file.checksum = Some(number::wide_integer(cursor)?.to_be_bytes()),
            b"source" => file.source = Some(lexer::string(cursor)?),
            _ => return Err(lexer::expected(&start, "`md5` or `source`")),
        }
        cursor.skip_blanks();
    }
    Ok((directory, file))
}
