//! What all tables share: rows of words, `#` comments, and errors that name file and line.

use std::fmt::{self, Display};
use std::path::Path;

/// A fault in a table, with its place.
#[derive(Debug)]
pub struct Error(String);

impl Error {
    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Error(format!("{}: {cause}", path.display()))
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// One line of a table.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub place: String,
    pub indented: bool,
    pub words: Vec<String>,
    /// The prose after ` | `.
    pub meaning: String,
}

impl Row {
    pub fn error(&self, message: impl Display) -> Error {
        Error(format!("{}: {message}", self.place))
    }

    pub fn word(&self, index: usize) -> Result<&str, Error> {
        let word = self.words.get(index).map(String::as_str);
        word.ok_or_else(|| self.error(format!("column {} is missing", index + 1)))
    }

    pub fn number(&self, text: &str) -> Result<u32, Error> {
        let parsed = match (text.strip_prefix("0x"), text.strip_prefix("0b")) {
            (Some(digits), _) => u32::from_str_radix(digits, 16),
            (_, Some(digits)) => u32::from_str_radix(digits, 2),
            _ => text.parse(),
        };
        parsed.map_err(|_| self.error(format!("`{text}` is not a number")))
    }
}

pub(crate) fn parse(file_name: &str, text: &str) -> Vec<Row> {
    let row = |(index, line): (usize, &str)| {
        let content = line.split('#').next().unwrap_or_default();
        let (columns, meaning) = content.split_once(" | ").unwrap_or((content, ""));
        Row {
            place: format!("{file_name}:{}", index + 1),
            indented: line.starts_with(' '),
            words: columns.split_whitespace().map(String::from).collect(),
            meaning: meaning.trim().to_owned(),
        }
    };
    let rows = text.lines().enumerate().map(row);
    rows.filter(|row| !row.words.is_empty()).collect()
}

pub(crate) fn read(path: &Path) -> Result<Vec<Row>, Error> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::in_file(path, cause))?;
    Ok(parse(&path.display().to_string(), &text))
}

/// The rows of every table in `folder`, in the order of the files' names.
pub(crate) fn read_folder(folder: &Path) -> Result<Vec<Row>, Error> {
    let mut paths: Vec<_> = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|cause| Error::in_file(folder, cause))?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "txt"));
    paths.sort();
    let mut rows = Vec::new();
    for path in paths {
        rows.extend(read(&path)?);
    }
    Ok(rows)
}

/// `v_add_f32` as `VAddF32`.
pub(crate) fn camel_case(name: &str) -> String {
    let capitalised = |part: &str| {
        let (first, rest) = part.split_at(part.len().min(1));
        first.to_uppercase() + rest
    };
    name.split('_').map(capitalised).collect()
}
