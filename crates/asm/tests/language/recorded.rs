//! Cases whose outcome was recorded from clang 22.1.8: the start of the object's MD5, or `refused`.
//!
//! To add a case, write its source and a bare `=>`, and run the tests with `CLANG` set to that
//! compiler. Then clang fills in the outcome, and for each case that fails, both objects are left
//! in `target/tmp`.

use std::path::{Path, PathBuf};
use std::process::Command;

use md5::{Digest, Md5};
use wavesmith_asm::assemble;

use crate::case_file::{self, Case, DEBUG_DIRECTORY, PRODUCER};

fn outcome(object: Option<&[u8]>) -> String {
    let digest = |object| format!("{:x}", Md5::digest(object))[..12].to_owned();
    object.map_or("refused".into(), digest)
}

/// Runs clang in a new folder, which it gives. The object there is `clang.o`.
fn run_clang(clang: &Path, case: &Case) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(case.place.replace(':', "-"));
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("case.s"), &case.source).unwrap();
    // Clang hangs on some cases, which then count as refused.
    let output = Command::new("timeout")
        .arg("5")
        .arg(clang)
        .current_dir(&folder)
        .args(["--target=amdgcn-amd-amdhsa", "-c", "case.s", "-oclang.o"])
        .arg(format!("-mcpu={}", case.gpu()))
        .arg(format!("-I{}", case_file::data_path("include").display()))
        .arg(format!("-fdebug-compilation-dir={DEBUG_DIRECTORY}"))
        .args([
            "-fno-crash-diagnostics",
            "-Xclangas",
            "-dwarf-debug-producer",
        ])
        .args(["-Xclangas", PRODUCER])
        .args(&case.flags)
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .output()
        .unwrap();
    std::fs::write(folder.join("clang.txt"), output.stderr).unwrap();
    folder
}

fn check(name: &str) {
    let clang = std::env::var_os("CLANG").map(PathBuf::from);
    let mut cases = case_file::read(name);
    if let Some(clang) = &clang {
        for case in cases.iter_mut().filter(|case| case.outcome.is_empty()) {
            let object = std::fs::read(run_clang(clang, case).join("clang.o"));
            case.outcome = outcome(object.ok().as_deref());
        }
        case_file::write(name, &cases);
    }
    let mut failures = Vec::new();
    for case in &cases {
        let result = assemble("case.s", case.source.as_bytes(), &case.options());
        let object = result.as_ref().map(|assembly| &assembly.object[..]);
        if outcome(object.ok()) == case.outcome {
            continue;
        }
        if let Some(clang) = &clang {
            let path = run_clang(clang, case).join("wavesmith.o");
            std::fs::write(path, object.unwrap_or_default()).unwrap();
        }
        let found = object.map_or_else(ToString::to_string, |object| outcome(Some(object)));
        failures.push(format!("{}: {found}, not {}", case.place, case.outcome));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! case_files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(concat!(stringify!($name), ".txt"));
        }
    )*};
}

case_files!(
    statements,
    expressions,
    symbols,
    macros,
    conditions,
    data,
    sections,
    relocations,
    debug
);
