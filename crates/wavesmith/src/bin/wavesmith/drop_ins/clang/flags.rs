//! What clang's flags mean, as far as they concern assembling and linking for AMD GPUs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::NotOurs;
use super::grammar::{self, Argument, Flag};
use crate::assembly_flags::WarningFlags;
use crate::files;

/// What a command line asks for.
#[derive(Default)]
pub struct Job {
    pub question: Option<Question>,
    pub triple: Option<String>,
    pub cpu: Option<String>,
    pub arch: Option<String>,
    pub code_object_version: Option<String>,
    /// By `-mllvm`, which counts for more than the flag above wherever it stands.
    pub forced_code_object_version: Option<String>,
    /// By the `-m` flags, in which the last of a pair counts.
    pub wave64: bool,
    pub features: Vec<String>,
    /// Files, and the linker's flags in their places among them.
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    pub assemble_only: bool,
    pub relocatable: bool,
    pub include_folders: Vec<PathBuf>,
    pub definitions: Vec<String>,
    pub limits: Vec<String>,
    pub debug: bool,
    pub dwarf_version: Option<u8>,
    pub compilation_folder: Option<String>,
    pub prefix_maps: Vec<String>,
    pub warnings: WarningFlags,
    pub verbose: bool,
    pub dependencies: Dependencies,
    /// Whether a flag tells the preprocessor to do something.
    pub preprocesses: bool,
    /// Flags that mean nothing to an assembler, of which clang warns too.
    pub unused: Vec<String>,
    pub quiet_about_unused: bool,
    pub unused_is_error: bool,
    /// The flags that `-Wa,` and `-Xassembler` pass on.
    assembler_flags: Vec<String>,
    /// The flags that `-Xclangas` passes on.
    backend_flags: Vec<String>,
    /// What the latest `-x` says the files are.
    language: Option<InputKind>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Help,
    Version,
    BareVersion,
    Triple,
}

/// The `-M` flags.
#[derive(Default)]
pub struct Dependencies {
    pub wanted: bool,
    pub file: Option<PathBuf>,
    /// Already quoted for make.
    pub targets: Vec<String>,
    pub phony_targets: bool,
}

pub struct Input {
    pub kind: InputKind,
    pub word: OsString,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InputKind {
    Assembly,
    AssemblyWithPreprocessor,
    ForLinker,
}

/// Reads a command line.
pub fn parse(arguments: &[OsString]) -> Result<Job, NotOurs> {
    let mut job = Job::default();
    let mut words = arguments.iter().map(OsString::as_os_str);
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        match &*text {
            "" => {}
            "--" => words.try_for_each(|file| job.add_file(file))?,
            _ if text == "-" || !text.starts_with('-') => job.add_file(word)?,
            _ => match grammar::recognise(word, &mut words)? {
                Argument::Flag(flag) => job.apply(&flag)?,
                Argument::ForCompiler(flag) => job.unused.push(flag),
                Argument::WithoutEffect => {}
            },
        }
    }
    job.apply_assembler_flags()?;
    job.apply_backend_flags()?;
    Ok(job)
}

impl Job {
    fn apply(&mut self, flag: &Flag<'_>) -> Result<(), NotOurs> {
        let known = self.apply_general(flag)
            || self.apply_target(flag)
            || self.apply_debug(flag)
            || self.apply_messages(flag)
            || self.apply_linker(flag)
            || self.apply_preprocessor(flag);
        match flag.name {
            _ if known => Ok(()),
            "-x" => Err(NotOurs(format!("`-x {}` is not assembly", flag.text()))),
            name => Err(NotOurs::unknown_flag(format!("{name} {}", flag.text()))),
        }
    }

    fn apply_general(&mut self, flag: &Flag<'_>) -> bool {
        match flag.name {
            "--version" => self.question = Some(Question::Version),
            "-dumpversion" => self.question = Some(Question::BareVersion),
            "-dumpmachine" => self.question = Some(Question::Triple),
            "-help" => self.question = Some(Question::Help),
            "-c" => self.assemble_only = true,
            "-o" => self.output = Some(flag.value.into()),
            "-I" => self.include_folders.push(flag.value.into()),
            "-x" if flag.value == "none" => self.language = None,
            "-x" if flag.value == "assembler" => self.language = Some(InputKind::Assembly),
            "-x" if flag.value == "assembler-with-cpp" => {
                self.language = Some(InputKind::AssemblyWithPreprocessor);
            }
            "-Wa," => self
                .assembler_flags
                .extend(flag.text().split(',').map(String::from)),
            "-Xassembler" => self.assembler_flags.push(flag.text()),
            "-Xclangas" => self.backend_flags.push(flag.text()),
            "-mllvm" => return self.apply_llvm_option(&flag.text()),
            "--limit" => self.limits.push(flag.text()),
            _ => return false,
        }
        true
    }

    fn apply_llvm_option(&mut self, option: &str) -> bool {
        match option.trim_start_matches('-').split_once('=') {
            Some(("asm-macro-max-nesting-depth", depth)) => {
                self.limits.push(format!("macro-depth={depth}"));
            }
            Some(("amdhsa-code-object-version", version)) => {
                self.forced_code_object_version = Some(version.to_owned());
            }
            _ => return false,
        }
        true
    }

    fn apply_target(&mut self, flag: &Flag<'_>) -> bool {
        match flag.name {
            "-target" => self.triple = Some(flag.text()),
            "-mcpu" => self.cpu = Some(flag.text()),
            "-march" => self.arch = Some(flag.text()),
            "-mcode-object-version" => self.code_object_version = Some(flag.text()),
            "-mwavefrontsize64" => self.wave64 = true,
            "-mno-wavefrontsize64" => self.wave64 = false,
            "-mcumode" => self.features.push("+cumode".into()),
            "-mno-cumode" => self.features.push("-cumode".into()),
            "-mtgsplit" => self.features.push("+tgsplit".into()),
            "-mno-tgsplit" => self.features.push("-tgsplit".into()),
            _ => return false,
        }
        true
    }

    fn apply_debug(&mut self, flag: &Flag<'_>) -> bool {
        match flag.name {
            "-g0" => self.debug = false,
            "-gdwarf-" => {
                let Ok(version @ 2..=5) = flag.text().parse() else {
                    return false;
                };
                (self.debug, self.dwarf_version) = (true, Some(version));
            }
            name if name.starts_with("-g") => self.debug = true,
            "-fdebug-compilation-dir" | "-ffile-compilation-dir" => {
                self.compilation_folder = Some(flag.text());
            }
            "-fdebug-prefix-map" | "-ffile-prefix-map" => self.prefix_maps.push(flag.text()),
            _ => return false,
        }
        true
    }

    fn apply_messages(&mut self, flag: &Flag<'_>) -> bool {
        match flag.name {
            "-v" => self.verbose = true,
            "-w" => self.warnings.no_warnings = true,
            "-Qunused-arguments" => self.quiet_about_unused = true,
            // No other group of warnings concerns assembly.
            "-W" => match flag.text().as_str() {
                "no-unused-command-line-argument" => self.quiet_about_unused = true,
                "error" | "error=unused-command-line-argument" => self.unused_is_error = true,
                "no-error" | "no-error=unused-command-line-argument" => {
                    self.unused_is_error = false;
                }
                _ => {}
            },
            _ => return false,
        }
        true
    }

    fn apply_linker(&mut self, flag: &Flag<'_>) -> bool {
        let text = flag.text();
        match flag.name {
            "-Xlinker" => self.add_for_linker([flag.value]),
            "-Wl," => self.add_for_linker(text.split(',').filter(|word| !word.is_empty())),
            "-L" | "-l" | "-z" | "-e" => self.add_for_linker([flag.name.as_ref(), flag.value]),
            "-r" => self.relocatable = true,
            "-shared" => {}
            "-fuse-ld" => return text == "lld",
            _ => return false,
        }
        true
    }

    fn apply_preprocessor(&mut self, flag: &Flag<'_>) -> bool {
        let dependencies = &mut self.dependencies;
        match flag.name {
            "-MD" | "-MMD" => dependencies.wanted = true,
            "-MF" => dependencies.file = Some(flag.value.into()),
            "-MT" => dependencies.targets.push(flag.text()),
            "-MQ" => dependencies
                .targets
                .push(super::dependencies::quote(&flag.text())),
            "-MP" => dependencies.phony_targets = true,
            "-D" | "-U" | "-include" | "-isystem" | "-Wp," | "-Xclang" => {
                self.preprocesses = true;
                self.unused.push(format!("{} {}", flag.name, flag.text()));
            }
            _ => return false,
        }
        true
    }

    fn apply_assembler_flags(&mut self) -> Result<(), NotOurs> {
        let mut flags = std::mem::take(&mut self.assembler_flags).into_iter();
        while let Some(flag) = flags.next() {
            match flag.as_str() {
                "-defsym" | "--defsym" => self.definitions.push(flags.next().unwrap_or_default()),
                "-I" => self.include_folders.extend(flags.next().map(PathBuf::from)),
                "--fatal-warnings" => self.warnings.fatal_warnings = true,
                "--no-warn" | "-W" => self.warnings.no_warnings = true,
                _ => match flag.strip_prefix("-I") {
                    Some(folder) => self.include_folders.push(folder.into()),
                    None => return Err(NotOurs::unknown_flag(format!("-Wa,{flag}"))),
                },
            }
        }
        Ok(())
    }

    fn apply_backend_flags(&mut self) -> Result<(), NotOurs> {
        for pair in std::mem::take(&mut self.backend_flags).chunks(2) {
            match pair {
                [flag, feature] if flag == "-target-feature" => self.features.push(feature.clone()),
                _ => return Err(NotOurs::unknown_flag(format!("-Xclangas {}", pair[0]))),
            }
        }
        Ok(())
    }

    fn add_for_linker(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.inputs.extend(words.into_iter().map(|word| Input {
            kind: InputKind::ForLinker,
            word: word.into(),
        }));
    }

    fn add_file(&mut self, word: &OsStr) -> Result<(), NotOurs> {
        let ending = Path::new(word).extension().and_then(OsStr::to_str);
        let kind = match (self.language, ending) {
            (Some(kind), _) => kind,
            (None, Some("s" | "asm")) => InputKind::Assembly,
            (None, Some("S")) => InputKind::AssemblyWithPreprocessor,
            (None, Some("o" | "obj" | "a" | "lib" | "so" | "co" | "hsaco")) => InputKind::ForLinker,
            _ if starts_like_an_object(word) => InputKind::ForLinker,
            _ if word.as_encoded_bytes().starts_with(b"@") => InputKind::ForLinker,
            _ => {
                return Err(NotOurs(format!(
                    "{} is not assembly or an object",
                    word.display()
                )));
            }
        };
        let word = word.to_owned();
        self.inputs.push(Input { kind, word });
        Ok(())
    }
}

/// clang links whatever has an ending that it does not know.
fn starts_like_an_object(path: &OsStr) -> bool {
    use std::io::Read;
    let mut start = [0; 8];
    // Reading from a pipe would take bytes that the real compiler needs.
    Path::new(path).is_file()
        && std::fs::File::open(path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
        && files::is_for_the_linker(&start)
}
