//! Packing and unpacking offload bundles, in process.

use std::path::Path;

use wavesmith_base::{Diagnostic, InputFile, StoredFile};
use wavesmith_obj::bundle::{self, Catalog, Compression, EntryId, Options};

use super::files::{keep_inputs, write};
use super::{Error, Version};

/// Lists, packs and unpacks bundles, as `clang-offload-bundler --type=o` does.
///
/// A target is a whole id, such as `hipv4-amdgcn-amd-amdhsa--gfx942`, or just `gfx942`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Bundler {
    /// How bundles are written.
    pub options: Options,
}

impl Bundler {
    /// A bundler that aligns entries to 4096 bytes.
    pub fn new() -> Bundler {
        Bundler::default()
    }

    /// The version of clang-offload-bundler whose output it matches.
    pub fn version(&self) -> Version {
        Version::built_in()
    }

    /// The ids of the entries in `file`, which may be a host library or hold several bundles.
    pub fn targets(&self, file: &Path) -> Result<Vec<String>, Error> {
        let listed = self.with_catalog(file, |catalog| {
            Ok(catalog.entries().map(|entry| entry.id.clone()).collect())
        });
        listed.map_err(|error| failure(&["--list".into(), flag("input", file)], error))
    }

    /// Writes the first entry of `file` that runs on `target` to `output`.
    pub fn unbundle(&self, target: &str, file: &Path, output: &Path) -> Result<(), Error> {
        let written = self.with_catalog(file, |catalog| {
            let entry = catalog.find(&EntryId::from_id_or_gpu(target)?);
            let contents = entry.and_then(|entry| catalog.reader().read(entry));
            keep_inputs([file], output)?;
            write(
                output,
                &contents.map_err(|error| error.about(file.display().to_string()))?,
            )
        });
        let flags = [
            "--unbundle".into(),
            format!("--targets={}", spelt_out(target)),
            flag("input", file),
            flag("output", output),
        ];
        written.map_err(|error| failure(&flags, error))
    }

    /// Packs a file for each target. For a host entry, name one and give it an empty file.
    pub fn bundle(
        &self,
        entries: &[(impl AsRef<str>, impl AsRef<Path>)],
        output: &Path,
    ) -> Result<(), Error> {
        let entries: Vec<_> = entries
            .iter()
            .map(|(target, file)| (target.as_ref(), Some(file.as_ref())))
            .collect();
        self.pack(&entries, output, &self.options)
    }

    /// Packs one code object into a compressed bundle with an empty host entry, as Tensile does.
    pub fn compress(&self, code_object: &Path, output: &Path, target: &str) -> Result<(), Error> {
        let mut options = self.options.clone();
        options.compression.get_or_insert_with(Compression::default);
        self.pack(
            &[
                (&EntryId::host().to_string(), None),
                (target, Some(code_object)),
            ],
            output,
            &options,
        )
    }

    fn pack(
        &self,
        entries: &[(&str, Option<&Path>)],
        output: &Path,
        options: &Options,
    ) -> Result<(), Error> {
        let targets: Vec<String> = entries
            .iter()
            .map(|(target, _)| spelt_out(target))
            .collect();
        let mut flags = vec![
            format!("--bundle-align={}", options.alignment),
            format!("--targets={}", targets.join(",")),
        ];
        flags.extend(options.compression.map(|_| "--compress".into()));
        flags.extend(
            entries
                .iter()
                .map(|(_, file)| flag("input", file.unwrap_or(Path::new("/dev/null")))),
        );
        flags.push(flag("output", output));
        try_pack(entries, output, options).map_err(|error| failure(&flags, error))
    }

    fn with_catalog<T>(
        &self,
        file: &Path,
        work: impl FnOnce(&Catalog) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let stored = StoredFile::open(file, &self.options.limits)?;
        let catalog = Catalog::read(stored.storage(), &self.options.limits);
        work(&catalog.map_err(|error| error.about(file.display().to_string()))?)
    }
}

fn try_pack(
    entries: &[(&str, Option<&Path>)],
    output: &Path,
    options: &Options,
) -> Result<(), Diagnostic> {
    keep_inputs(entries.iter().filter_map(|&(_, file)| file), output)?;
    let mut files = Vec::new();
    for &(target, file) in entries {
        files.push((
            EntryId::from_id_or_gpu(target)?,
            file.map(|file| InputFile::read(file, &options.limits))
                .transpose()?,
        ));
    }
    let entries: Vec<_> = files
        .iter()
        .map(|(id, file)| (id.clone(), file.as_deref().unwrap_or_default()))
        .collect();
    write(output, &bundle::write(&entries, options)?)
}

fn spelt_out(target: &str) -> String {
    EntryId::from_id_or_gpu(target).map_or_else(|_| target.into(), |id| id.to_string())
}

fn flag(name: &str, path: &Path) -> String {
    format!("--{name}={}", path.display())
}

fn failure(flags: &[String], error: Diagnostic) -> Error {
    let command = ["wavesmith", "clang-offload-bundler", "--type=o"];
    Error::new(
        command.into_iter().chain(flags.iter().map(String::as_str)),
        error,
    )
}
