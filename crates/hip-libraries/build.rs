//! Builds the `hip` crate, which Cargo cannot make a dependency since it is a shared library, and a
//! small library for each of HIP's sonames.
//!
//! Those give the loader the names and the symbol versions that programs ask for, and hold the
//! functions that are not implemented.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use object::{Object, ObjectSymbol};
use xxhash_rust::xxh3::Xxh3;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const RUNTIME: &str = "libwavesmith_hip.so";
const SONAMES: [&str; 4] = [
    "libamdhip64.so",
    "libamdhip64.so.5",
    "libamdhip64.so.6",
    "libamdhip64.so.7",
];

struct Function {
    name: &'static str,
    version: &'static str,
    gives_pointer: bool,
    is_implemented: bool,
}

fn main() -> Result {
    println!("cargo::rerun-if-changed=functions.txt");
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    let (mut names, mut functions) = (Vec::new(), Vec::new());
    if env::var("TARGET")?.contains("-linux-gnu") {
        fs::copy(build_runtime(&folder)?, folder.join(RUNTIME))?;
        functions = list_functions(&fs::read(folder.join(RUNTIME))?)?;
        build_namesakes(&folder, &functions)?;
        names = [&[RUNTIME][..], &SONAMES].concat();
    }

    let (mut files, mut hash) = (String::new(), Xxh3::new());
    for name in names {
        let path = folder.join(name);
        hash.update(&fs::read(&path)?);
        write!(files, "({name:?}, include_bytes!({path:?})),")?;
    }
    let functions = Vec::from_iter(functions.iter().map(|it| (it.name, it.is_implemented)));
    fs::write(folder.join("files.rs"), format!("&[{files}]"))?;
    fs::write(folder.join("hash.txt"), format!("{:016x}", hash.digest()))?;
    fs::write(folder.join("functions.rs"), format!("&{functions:?}"))?;
    Ok(())
}

fn run(command: &mut Command) -> Result {
    match command.status()?.success() {
        true => Ok(()),
        false => Err(format!("{command:?} failed").into()),
    }
}

/// Gives the path of the library.
fn build_runtime(folder: &Path) -> Result<PathBuf> {
    // Above this script's own folder, so that a build, its tests and clippy share one.
    let shared = folder.ancestors().nth(3).unwrap_or(folder).join("hip");
    let profile = format!("hip-{}", env::var("PROFILE")?);
    let target = env::var("TARGET")?;
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["build", "--locked", "--manifest-path", "../hip/Cargo.toml"]);
    cargo.args(["--profile", &profile, "--target", &target, "--target-dir"]);
    cargo.arg(&shared).env("CARGO_BUILD_BUILD_DIR", &shared);
    // Clippy is for the outer build, and a shared library cannot have a static C library.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?.replace("+crt-static", "-crt-static");
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags);
    run(cargo.env_remove("RUSTC_WORKSPACE_WRAPPER"))?;

    let library = shared.join(target).join(profile).join(RUNTIME);
    let rule = fs::read_to_string(library.with_extension("d"))?.replace("\\ ", "\0");
    let sources = rule
        .split_whitespace()
        .skip(1)
        .map(|it| it.replace('\0', " "));
    // What that build generates is newer than this script's start, and follows from the rest.
    for source in sources.filter(|it| !Path::new(it).starts_with(&shared)) {
        println!("cargo::rerun-if-changed={source}");
    }
    println!("cargo::rerun-if-changed=../../Cargo.lock");
    Ok(library)
}

fn list_functions(runtime: &[u8]) -> Result<Vec<Function>> {
    let file = object::File::parse(runtime)?;
    let defined = file.dynamic_symbols().filter(ObjectSymbol::is_definition);
    let exported: BTreeSet<&str> = defined.filter_map(|symbol| symbol.name().ok()).collect();
    let lines = include_str!("functions.txt")
        .lines()
        .filter(|it| !it.starts_with('#'));
    let (mut functions, mut version) = (Vec::new(), "");
    for word in lines.flat_map(str::split_whitespace) {
        if word.starts_with("hip_") {
            version = word;
            continue;
        }
        let name = word.trim_start_matches('*');
        functions.push(Function {
            name,
            version,
            gives_pointer: name != word,
            is_implemented: exported.contains(name),
        });
    }
    Ok(functions)
}

fn build_namesakes(folder: &Path, functions: &[Function]) -> Result {
    let mut source = String::from("int wavesmith_hip_not_implemented(const char *);\n");
    let mut script = String::new();
    for of_version in functions.chunk_by(|a, b| a.version == b.version) {
        write!(script, "{} {{", of_version[0].version)?;
        for Function {
            name,
            gives_pointer,
            ..
        } in of_version.iter().filter(|it| !it.is_implemented)
        {
            let call = format!("wavesmith_hip_not_implemented(\"{name}\")");
            match gives_pointer {
                true => writeln!(source, "void *{name}(void) {{ {call}; return 0; }}")?,
                false => writeln!(source, "int {name}(void) {{ return {call}; }}")?,
            }
            write!(script, " {name};")?;
        }
        writeln!(script, " }};")?;
    }
    fs::write(folder.join("missing.c"), source)?;
    fs::write(folder.join("versions.map"), script)?;

    let compiler = cc::Build::new()
        .debug(false)
        .opt_level(0)
        .pic(true)
        .try_get_compiler()?;
    let command = || {
        let mut command = compiler.to_command();
        command.current_dir(folder);
        command
    };
    run(command().args(["-c", "missing.c", "-o", "missing.o"]))?;
    for name in SONAMES {
        let flags = format!("-Wl,-soname,{name},--version-script=versions.map,-rpath,$ORIGIN");
        run(command().args([
            "-shared",
            "-s",
            &flags,
            "missing.o",
            "-L.",
            "-lwavesmith_hip",
            "-o",
            name,
        ]))?;
    }
    Ok(())
}
