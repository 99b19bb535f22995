//! The flag grammar that LLVM's smaller tools share: one dash or two, and a value after
//! `=` or as the next argument.

use std::ffi::{OsStr, OsString};
use std::slice;

use clap_lex::OsStrExt;

use super::Error;

/// One argument that starts with a dash.
#[derive(Clone, Copy, Debug)]
pub struct GnuFlag<'a> {
    /// As it was given.
    pub word: &'a OsStr,
    /// Without the dashes and the value.
    pub name: &'a str,
    /// What follows `=`.
    pub joined_value: Option<&'a OsStr>,
}

impl<'a> GnuFlag<'a> {
    /// `None` for a word that is no flag, such as a file name or a lone dash.
    pub fn parse(word: &'a OsStr) -> Option<GnuFlag<'a>> {
        let body = word
            .strip_prefix("--")
            .or_else(|| word.strip_prefix("-"))
            .filter(|_| word != "-")?;
        let (name, joined_value) = body
            .split_once("=")
            .map_or((body, None), |(name, value)| (name, Some(value)));
        Some(GnuFlag {
            word,
            name: name.to_str().unwrap_or_default(),
            joined_value,
        })
    }

    /// Its value, which may be the next of `rest`.
    pub fn value(self, rest: &mut slice::Iter<'a, OsString>) -> Result<&'a OsStr, Error> {
        let value = self
            .joined_value
            .or_else(|| rest.next().map(OsString::as_os_str));
        value.ok_or_else(|| Error::new(format!("`{}` needs a value", self.word.display())))
    }

    /// Its value, which must be text.
    pub fn text(self, rest: &mut slice::Iter<'a, OsString>) -> Result<&'a str, Error> {
        let value = self.value(rest)?;
        value.to_str().ok_or_else(|| self.bad_value(value))
    }

    /// Its value, which must be a number.
    pub fn number<T: std::str::FromStr>(
        self,
        rest: &mut slice::Iter<'a, OsString>,
    ) -> Result<T, Error> {
        let text = self.text(rest)?;
        text.parse().map_err(|_| self.bad_value(text.as_ref()))
    }

    /// The error for a value that it cannot have.
    pub fn bad_value(self, value: &OsStr) -> Error {
        Error::new(format!(
            "`{}` is no value for `-{}`",
            value.display(),
            self.name
        ))
    }
}
