//! A launch in a TOML file, with its code and its memory in files beside it.
//!
//! Each buffer keeps the address that it had. When it is loaded elsewhere, every aligned 64-bit
//! word of the arguments and of the memory that pointed into it is moved along.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wavesmith_base::{Diagnostic, Location};

use crate::{Argument, Buffer, Device, Kernel, Launch, Module};

const VERSION: u32 = 1;

/// What a launch file says. Paths are from its own folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchFile {
    version: u32,
    /// The code object.
    pub code: PathBuf,
    /// The kernel's name.
    pub kernel: String,
    groups: [u32; 3],
    group_size: [u32; 3],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cluster_size: Option<[u32; 3]>,
    #[serde(default)]
    lds: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stack: Option<u32>,
    #[serde(default)]
    cooperative: bool,
    #[serde(default, rename = "argument")]
    arguments: Vec<SavedArgument>,
    #[serde(default, rename = "buffer")]
    buffers: Vec<SavedBuffer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedArgument {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(with = "hex")]
    bytes: Vec<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedBuffer {
    file: PathBuf,
    address: u64,
    /// If it is a variable of the code object, its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    variable: Option<String>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

fn refused(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("bad-launch-file", message)
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u64::from_le_bytes(word))
}

impl LaunchFile {
    /// Describes a launch that is about to start, with all the memory that its arguments and the
    /// variables of `module` lead to. `save` stores some bytes and gives their path.
    pub fn capture(
        device: &Device,
        (module, code): (&Module, PathBuf),
        (kernel, launch, arguments): (&Kernel, &Launch, &[Argument]),
        mut save: impl FnMut(&[u8]) -> Result<PathBuf, Diagnostic>,
    ) -> Result<LaunchFile, Diagnostic> {
        let mut parameters = kernel.parameters().unwrap_or_default().into_iter();
        let saved = |argument: &Argument| {
            let bytes = match argument {
                Argument::Buffer(buffer) => buffer.address().to_le_bytes().into(),
                Argument::Bytes(bytes) => bytes.clone(),
                Argument::Lds(_) => return Err(refused("a pointer into the LDS cannot be saved")),
            };
            let name = parameters
                .next()
                .and_then(|parameter| parameter.name.clone());
            Ok(SavedArgument { name, bytes })
        };
        let arguments = arguments.iter().map(saved).collect::<Result<Vec<_>, _>>()?;

        let image = module.memory();
        let (mut buffers, mut known) = (Vec::new(), BTreeMap::from([(image.address(), image)]));
        let mut pending: Vec<_> = module
            .data()
            .map(|(name, it)| (it, Some(name.to_owned())))
            .collect();
        let mut follow = |bytes: &[u8], pending: &mut Vec<_>| {
            for buffer in words(bytes)
                .filter(|&word| word >> 32 != 0)
                .filter_map(|word| device.buffer_at(word))
            {
                if known.insert(buffer.address(), buffer).is_none() {
                    pending.push((buffer, None));
                }
            }
        };
        arguments
            .iter()
            .for_each(|argument| follow(&argument.bytes, &mut pending));
        while let Some((buffer, variable)) = pending.pop() {
            let bytes = device.read::<u8>(buffer)?;
            // The loader fills in a variable that points into the code object.
            if variable.is_none() || !words(&bytes).any(|word| image.offset_of(word).is_some()) {
                follow(&bytes, &mut pending);
                let (file, address) = (save(&bytes)?, buffer.address());
                buffers.push(SavedBuffer {
                    file,
                    address,
                    variable,
                });
            }
        }
        buffers.sort_by_key(|buffer| buffer.address);
        Ok(LaunchFile {
            version: VERSION,
            code,
            kernel: kernel.name().to_owned(),
            groups: launch.groups,
            group_size: launch.group_size,
            cluster_size: launch.cluster_size,
            lds: launch.lds,
            stack: Some(launch.stack),
            cooperative: launch.cooperative,
            arguments,
            buffers,
        })
    }

    /// Reads the text of the file called `name`.
    pub fn parse(name: &str, text: &str) -> Result<LaunchFile, Diagnostic> {
        let placed = |cause: toml::de::Error| {
            let before = text
                .get(..cause.span().map_or(0, |span| span.start))
                .unwrap_or_default();
            let (line, column) = (
                before.split('\n').count(),
                before.rsplit('\n').next().map_or(0, str::len),
            );
            let place = Location::without_text(name.to_owned(), line as u32, column as u32 + 1);
            refused(cause.message()).at(place)
        };
        match toml::from_str(text).map_err(placed)? {
            Versioned { version: VERSION } => toml::from_str(text).map_err(placed),
            Versioned { version } => {
                let message =
                    format!("the launch file has version {version}; only {VERSION} is known");
                Err(refused(message).about(name))
            }
        }
    }

    /// The text of the file.
    pub fn to_toml(&self) -> Result<String, Diagnostic> {
        toml::to_string(self).map_err(|cause| refused(cause.to_string()))
    }

    /// Its grid.
    pub fn launch(&self) -> Launch {
        let mut launch = Launch::new(self.groups, self.group_size);
        (launch.cluster_size, launch.lds) = (self.cluster_size, self.lds);
        (launch.stack, launch.cooperative) = (self.stack.unwrap_or(launch.stack), self.cooperative);
        launch
    }

    /// The files that [`LaunchFile::restore`] needs.
    pub fn buffer_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.buffers.iter().map(|buffer| &buffer.file)
    }

    /// Puts the memory on `device`, and gives the arguments for `kernel`. `contents` are those of
    /// [`LaunchFile::buffer_files`].
    pub fn restore(
        &self,
        device: &Device,
        (module, kernel): (&Module, &Kernel),
        contents: Vec<Vec<u8>>,
    ) -> Result<Vec<Argument>, Diagnostic> {
        let (mut places, mut moved) = (Vec::new(), BTreeMap::<u64, Buffer>::new());
        for (saved, bytes) in self.buffers.iter().zip(&contents) {
            // Other code than that which was captured need not have the same variables.
            let place = match &saved.variable {
                Some(name) => module.variable(name),
                None => Some(device.allocate(bytes.len() as u64)?),
            };
            moved.extend(place.map(|place| (saved.address, place)));
            places.push(place);
        }
        let move_pointers = |mut bytes: Vec<u8>| {
            for word in bytes.as_chunks_mut().0 {
                let old = u64::from_le_bytes(*word);
                if let Some((start, place)) = moved.range(..=old).next_back()
                    && old - start <= place.size()
                {
                    *word = (place.address() + (old - start)).to_le_bytes();
                }
            }
            bytes
        };
        for (place, bytes) in places.into_iter().zip(contents) {
            place.map_or(Ok(()), |place| device.write(place, &move_pointers(bytes)))?;
        }
        let arguments = self.arguments.iter();
        kernel.arrange(arguments.map(|it| {
            (
                it.name.as_deref(),
                Argument::Bytes(move_pointers(it.bytes.clone())),
            )
        }))
    }
}
