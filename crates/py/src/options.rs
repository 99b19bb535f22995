//! Arguments that several functions share.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyDict;
use wavesmith::base::Limits;
use wavesmith::flags::ClangFlags;
use wavesmith::obj::link::{self, Strip};
use wavesmith::{Target, WaveSize, asm};

use crate::errors::bad_value;

/// Source, borrowed from a `str` or from `bytes`.
#[derive(FromPyObject)]
pub enum Text {
    #[pyo3(annotation = "str")]
    Str(PyBackedStr),
    #[pyo3(annotation = "bytes")]
    Bytes(PyBackedBytes),
}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Text::Str(text) => text.as_bytes(),
            Text::Bytes(bytes) => bytes,
        }
    }
}

/// A function's `**options`. Each group of options takes its own, and `finish` refuses the rest.
pub struct Keywords<'py> {
    left: Option<Bound<'py, PyDict>>,
    flags: OnceCell<ClangFlags>,
}

impl<'py> Keywords<'py> {
    pub fn new(options: Option<&Bound<'py, PyDict>>) -> PyResult<Self> {
        Ok(Keywords {
            left: options.map(|given| given.copy()).transpose()?,
            flags: OnceCell::new(),
        })
    }

    /// The option `name`, unless it is absent or `None`.
    pub fn take<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(options) = &self.left else {
            return Ok(None);
        };
        let value = options.call_method1("pop", (name, options.py().None()))?;
        value.extract().map_err(|cause| {
            let cause: PyErr = Into::into(cause);
            let message = format!("argument '{name}': {}", cause.value(options.py()));
            PyTypeError::new_err(message)
        })
    }

    pub fn take_or_default<T: FromPyObjectOwned<'py> + Default>(&self, name: &str) -> PyResult<T> {
        Ok(self.take(name)?.unwrap_or_default())
    }

    /// Changes `setting` if the option `name` is given.
    pub fn set<T: FromPyObjectOwned<'py>>(&self, name: &str, setting: &mut T) -> PyResult<()> {
        if let Some(value) = self.take(name)? {
            *setting = value;
        }
        Ok(())
    }

    pub fn finish(self) -> PyResult<()> {
        match self.left.and_then(|options| options.iter().next()) {
            Some((name, _)) => Err(PyTypeError::new_err(format!(
                "unexpected keyword argument '{name}'"
            ))),
            None => Ok(()),
        }
    }

    /// What messages call the input.
    pub fn name(&self, default: &str) -> PyResult<String> {
        Ok(self.take("name")?.unwrap_or_else(|| default.into()))
    }

    /// The option `flags`, in clang's spellings. The other options add to what these say.
    pub fn flags(&self) -> PyResult<&ClangFlags> {
        let words: Vec<OsString> = self.take_or_default("flags")?;
        let parsed = ClangFlags::parse(words).map_err(bad_value)?;
        // Several groups of options ask, and the first one has taken the words.
        Ok(self.flags.get_or_init(|| parsed))
    }

    pub fn limits(&self) -> PyResult<Limits> {
        let by_flags = self.flags.get().map(ClangFlags::limits).transpose();
        let mut limits = by_flags.map_err(bad_value)?.unwrap_or_default();
        for (name, value) in self.take_or_default::<BTreeMap<String, u64>>("limits")? {
            limits
                .apply(&format!("{name}={value}"))
                .map_err(bad_value)?;
        }
        Ok(limits)
    }

    pub fn wave_size(&self) -> PyResult<Option<WaveSize>> {
        let size = self.take("wave_size")?.map(WaveSize::from_lanes);
        size.transpose().map_err(bad_value)
    }

    /// `target` with the options that refine it.
    pub fn target(&self, target: Target) -> PyResult<Target> {
        let features: Vec<String> = self.take_or_default("features")?;
        let mut target = target.with_features(&features.join(","));
        if let Some(size) = self.wave_size()? {
            target = target.and_then(|target| target.with_wave_size(size));
        }
        if let Some(version) = self.take("code_object_version")? {
            target = target.and_then(|target| target.with_code_object_version(version));
        }
        target.map_err(bad_value)
    }

    /// How to assemble `source`. With no target named, its `.amdgcn_target` line gives one.
    pub fn assembler(&self, target: Option<&str>, source: &[u8]) -> PyResult<asm::Options> {
        let options = self.flags()?.assembler_for(target, source);
        let mut options = options.map_err(bad_value)?;
        options.target = self.target(options.target)?;
        let directories: Vec<PathBuf> = self.take_or_default("include_directories")?;
        options.include_directories.extend(directories);
        let files: BTreeMap<PathBuf, Text> = self.take_or_default("include_files")?;
        options.include_files = Vec::from_iter(
            files
                .into_iter()
                .map(|(name, text)| (name, text.bytes().into())),
        );
        let definitions: BTreeMap<String, i64> = self.take_or_default("definitions")?;
        options.definitions.extend(definitions);
        self.set("debug", &mut options.debug.generate)?;
        options.limits = self.limits()?;
        Ok(options)
    }

    pub fn linker(&self, limits: Limits) -> PyResult<link::Options> {
        let mut options = self.flags()?.linker().map_err(bad_value)?;
        if let Some(kind) = self.take::<String>("build_id")? {
            options.build_id = kind.parse().map_err(bad_value)?;
        }
        if self.take_or_default("strip")? {
            options.strip = Strip::All;
        }
        self.set("gc_sections", &mut options.gc_sections)?;
        self.set("allow_undefined", &mut options.allow_undefined)?;
        options.limits = limits;
        Ok(options)
    }
}
