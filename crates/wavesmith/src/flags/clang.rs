//! What clang's flags mean, as far as they concern assembling and linking for AMD GPUs.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use clap_lex::OsStrExt;
use wavesmith_obj::bundle::{self, Compression};

use super::grammar::{self, Argument, Flag};
use super::job::{Dependencies, Input, InputKind, Question};
use super::{Error, Warnings, expand_response_files, is_our_triple};
use crate::check;

/// What clang's flags ask for.
#[derive(Clone, Debug, Default)]
pub struct ClangFlags {
    /// What is asked in place of a job.
    pub question: Option<Question>,
    /// `--target`
    pub triple: Option<String>,
    /// Files, and the linker's flags in their places among them.
    pub inputs: Vec<Input>,
    /// `-o`
    pub output: Option<PathBuf>,
    /// `-c`
    pub assemble_only: bool,
    /// `-r`
    pub relocatable: bool,
    /// The target's features, such as `+cumode`.
    pub features: Vec<String>,
    /// `-w` and `-Wa,--fatal-warnings`
    pub warnings: Warnings,
    /// `-v`
    pub verbose: bool,
    /// The `-M` flags.
    pub dependencies: Dependencies,
    /// The names that `-D` defines.
    pub macros: Vec<String>,
    /// Whether a flag gives the preprocessor other work, as `-include` does.
    pub preprocesses: bool,
    /// Flags that mean nothing to an assembler, of which clang warns.
    pub unused: Vec<String>,
    /// `-Qunused-arguments`
    pub quiet_about_unused: bool,
    /// `-Werror`
    pub unused_is_error: bool,
    /// `--addresses`, for disassembling in process.
    pub addresses: bool,
    pub(super) bundler: bundle::Options,
    pub(super) checker: check::Options,
    pub(super) cpu: Option<String>,
    pub(super) arch: Option<String>,
    pub(super) code_object_version: Option<String>,
    /// By `-mllvm`, which counts for more than the flag above wherever it stands.
    pub(super) forced_code_object_version: Option<String>,
    /// By the `-m` flags, in which the last of a pair counts.
    pub(super) wave64: bool,
    pub(super) include_folders: Vec<PathBuf>,
    pub(super) definitions: Vec<String>,
    pub(super) limits: Vec<String>,
    pub(super) debug: bool,
    pub(super) dwarf_version: Option<u8>,
    pub(super) default_dwarf_version: Option<u8>,
    pub(super) compilation_folder: Option<PathBuf>,
    pub(super) prefix_maps: Vec<OsString>,
    in_process: bool,
    /// The flags that `-Wa,` and `-Xassembler` pass on.
    assembler_flags: Vec<OsString>,
    /// The flags that `-Xclangas` passes on.
    backend_flags: Vec<String>,
    /// The flags that `-Xclang` passes on.
    frontend_flags: Vec<String>,
    /// What the latest `-x` says the files are.
    language: Option<InputKind>,
}

impl ClangFlags {
    /// Reads the flags of a job in process, whose inputs and output are in memory. These are
    /// clang's, and a few of our own for linking, bundling and checking.
    pub fn parse(
        flags: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<ClangFlags, Error> {
        let words = Vec::from_iter(flags.into_iter().map(Into::into));
        let flags = ClangFlags::read(&expand_response_files(&words)?.arguments, true)?;
        if let Some(triple) = flags
            .triple
            .as_ref()
            .filter(|triple| !is_our_triple(triple))
        {
            return Err(Error::bad_target(format!(
                "wavesmith does not build for {triple}"
            )));
        }
        if flags.output.is_some() || flags.dependencies.wanted || flags.question.is_some() {
            return Err(Error::new(
                "a job in process takes no flag that writes a file or prints, such as -o or -MD",
            ));
        }
        Ok(flags)
    }

    /// Reads a whole command line whose response files have been expanded. An error means that
    /// the job is one for the real clang.
    pub fn parse_command_line(arguments: &[OsString]) -> Result<ClangFlags, Error> {
        ClangFlags::read(arguments, false)
    }

    fn read(arguments: &[OsString], in_process: bool) -> Result<ClangFlags, Error> {
        let mut flags = ClangFlags {
            in_process,
            ..ClangFlags::default()
        };
        let mut words = arguments.iter().map(OsString::as_os_str);
        while let Some(word) = words.next() {
            match word.as_encoded_bytes() {
                b"" => {}
                b"--" => words.try_for_each(|file| flags.add_file(file))?,
                [b'-', _, ..] => match grammar::recognise(word, &mut words, in_process)? {
                    Argument::Flag(flag) => flags.apply(&flag)?,
                    Argument::ForCompiler(flag) => flags.unused.push(flag),
                    Argument::WithoutEffect => {}
                },
                _ => flags.add_file(word)?,
            }
        }
        flags.apply_assembler_flags()?;
        flags.apply_backend_flags()?;
        Ok(flags)
    }

    fn apply(&mut self, flag: &Flag<'_>) -> Result<(), Error> {
        let known = self.apply_general(flag)
            || self.apply_target(flag)
            || self.apply_debug(flag)
            || self.apply_messages(flag)
            || self.apply_linker(flag)
            || self.apply_preprocessor(flag)
            || self.apply_own(flag)?;
        match flag.name {
            _ if known => Ok(()),
            "-x" => Err(Error::new(format!("`-x {}` is not assembly", flag.text()))),
            name => Err(Error::unknown_flag(format!("{name} {}", flag.text()))),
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
            "-x" if flag.value == "assembler-with-cpp" && !self.in_process => {
                self.language = Some(InputKind::AssemblyWithPreprocessor);
            }
            "-Wa," => self.assembler_flags.extend(flag.list().map(OsString::from)),
            "-Xassembler" => self.assembler_flags.push(flag.value.into()),
            "-Xclangas" => self.backend_flags.push(flag.text()),
            "-mllvm" => return self.apply_llvm_option(&flag.text()),
            "--limit" => self.limits.push(flag.text()),
            _ => return false,
        }
        true
    }

    fn apply_llvm_option(&mut self, option: &str) -> bool {
        let option = option.trim_start_matches('-');
        match option.split_once('=').unwrap_or((option, "")) {
            ("asm-macro-max-nesting-depth", depth) => {
                self.limits.push(format!("macro-depth={depth}"));
            }
            ("amdhsa-code-object-version", version) => {
                self.forced_code_object_version = Some(version.to_owned());
            }
            // HIP's tools give these to every job, and they only steer optimisation.
            (
                "amdgpu-early-inline-all"
                | "amdgpu-function-calls"
                | "amdgpu-prelink"
                | "amdgpu-internalize-symbols",
                _,
            ) => {}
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
            "-gdwarf-" | "-fdebug-default-version" => {
                let Ok(version @ 2..=5) = flag.text().parse() else {
                    return false;
                };
                if flag.name == "-gdwarf-" {
                    (self.debug, self.dwarf_version) = (true, Some(version));
                } else {
                    self.default_dwarf_version = Some(version);
                }
            }
            name if name.starts_with("-g") => self.debug = true,
            "-fdebug-compilation-dir" | "-ffile-compilation-dir" => {
                self.compilation_folder = Some(flag.value.into());
            }
            "-fdebug-prefix-map" | "-ffile-prefix-map" => self.prefix_maps.push(flag.value.into()),
            _ => return false,
        }
        true
    }

    fn apply_messages(&mut self, flag: &Flag<'_>) -> bool {
        match flag.name {
            "-v" => self.verbose = true,
            "-w" => self.warnings.silent = true,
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
        match flag.name {
            "-Xlinker" => self.add_for_linker([flag.value]),
            "-Wl," => self.add_for_linker(flag.list()),
            "-L" | "-l" | "-z" | "-e" => self.add_for_linker([flag.name.as_ref(), flag.value]),
            "-r" => self.relocatable = true,
            "-shared" => {}
            "-fuse-ld" => return flag.value == "lld",
            _ => return false,
        }
        true
    }

    fn apply_preprocessor(&mut self, flag: &Flag<'_>) -> bool {
        let dependencies = &mut self.dependencies;
        match flag.name {
            "-MD" | "-MMD" => dependencies.wanted = true,
            "-MF" => dependencies.file = Some(flag.value.into()),
            "-MT" | "-MQ" => dependencies
                .targets
                .push((flag.value.into(), flag.name == "-MQ")),
            "-MP" => dependencies.phony_targets = true,
            "-Xclang" if self.in_process => self.frontend_flags.push(flag.text()),
            "-D" | "-U" | "-include" | "-imacros" | "-isystem" | "-iquote" | "-idirafter"
            | "-isysroot" | "-Wp," | "-Xpreprocessor" | "-Xclang" => {
                self.note_for_preprocessor(flag)
            }
            _ => return false,
        }
        true
    }

    fn note_for_preprocessor(&mut self, flag: &Flag<'_>) {
        let text = flag.text();
        match flag.name {
            "-D" => self
                .macros
                .extend(text.split(['=', '(']).next().map(String::from)),
            "-U" | "-isystem" | "-iquote" | "-idirafter" | "-isysroot" => {}
            _ => self.preprocesses = true,
        }
        self.unused.push(format!("{} {text}", flag.name));
    }

    fn apply_own(&mut self, flag: &Flag<'_>) -> Result<bool, Error> {
        let text = flag.text();
        match flag.name {
            "-mattr" | "-target-feature" => self.features.push(text),
            // AMD's own clang has these, and MIOpen passes one to comgr.
            "-mxnack" => self.features.push("+xnack".into()),
            "-mno-xnack" => self.features.push("-xnack".into()),
            "-defsym" | "--defsym" => self.definitions.push(text),
            "--build-id" if !text.is_empty() => self.add_for_linker([format!("--build-id={text}")]),
            "--build-id" | "--gc-sections" | "--no-undefined" | "--strip-all" => {
                self.add_for_linker([flag.name]);
            }
            "--allow-undefined" => self.add_for_linker(["-z", "undefs"]),
            "--compress" => self.bundler.compression = Some(Compression::default()),
            "--bundle-align" => {
                let refusal = |_| Error::new(format!("`{text}` is no value for `--bundle-align`"));
                self.bundler.alignment = text.parse::<NonZeroU32>().map_err(refusal)?.get();
            }
            "--addresses" => self.addresses = true,
            "--pedantic" => self.checker.pedantic = true,
            "--advise" => self.checker.advise = true,
            "--allow" => {
                for name in text.split(',') {
                    let code = crate::allowed_code(name).map_err(Error::new)?;
                    self.checker.allowed.push(code);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn apply_assembler_flags(&mut self) -> Result<(), Error> {
        let mut flags = std::mem::take(&mut self.assembler_flags).into_iter();
        while let Some(flag) = flags.next() {
            match &*flag.to_string_lossy() {
                "-defsym" | "--defsym" => {
                    let definition = flags.next().unwrap_or_default();
                    self.definitions.push(definition.display().to_string());
                }
                "-I" => self.include_folders.extend(flags.next().map(PathBuf::from)),
                "--fatal-warnings" => self.warnings.fatal = true,
                "--no-warn" | "-W" => self.warnings.silent = true,
                text => match flag.strip_prefix("-I") {
                    Some(folder) => self.include_folders.push(folder.into()),
                    None => return Err(Error::unknown_flag(format!("-Wa,{text}"))),
                },
            }
        }
        Ok(())
    }

    fn apply_backend_flags(&mut self) -> Result<(), Error> {
        // In process there is only one way on, so it does not matter which flag leads there.
        for [flag, feature] in self.frontend_flags.array_windows() {
            self.features
                .extend((flag == "-target-feature").then(|| feature.clone()));
        }
        for pair in std::mem::take(&mut self.backend_flags).chunks(2) {
            match pair {
                [flag, feature] if flag == "-target-feature" => self.features.push(feature.clone()),
                _ => return Err(Error::unknown_flag(format!("-Xclangas {}", pair[0]))),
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

    fn add_file(&mut self, word: &OsStr) -> Result<(), Error> {
        if self.in_process {
            return Err(Error::unknown_flag(word.display()));
        }
        let ending = Path::new(word).extension().and_then(OsStr::to_str);
        let kind = match (self.language, ending) {
            (Some(kind), _) => kind,
            (None, Some("s" | "asm")) => InputKind::Assembly,
            (None, Some("S")) => InputKind::AssemblyWithPreprocessor,
            (None, Some("o" | "obj" | "a" | "lib" | "so" | "co" | "hsaco")) => InputKind::ForLinker,
            _ if starts_like_an_object(word) => InputKind::ForLinker,
            _ if word.as_encoded_bytes().starts_with(b"@") => InputKind::ForLinker,
            _ => {
                return Err(Error::new(format!(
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
        && InputKind::of_contents(&start) == InputKind::ForLinker
}
