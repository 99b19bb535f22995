//! Links the `wavesmith` program for a quick start, where that works: statically, and with its hot
//! functions side by side.
//!
//! Loading shared libraries takes about as long as assembling a kernel. Rust's own switch,
//! `-C target-feature=+crt-static`, cannot be set by a package, so it would not reach those who
//! run `cargo install`. Instead the linker is shown a folder in which the shared libraries that
//! Rust asks for are scripts that name the static ones. `WAVESMITH_LINK_DYNAMICALLY=1` turns
//! this off.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const OPT_OUT: &str = "WAVESMITH_LINK_DYNAMICALLY";

const ORDER: &str = "hot-functions.ld";

const SHARED_LIBRARIES: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];

const STATIC_LIBRARIES: &str = "GROUP(-l:libc.a -l:libm.a -l:libpthread.a -l:libdl.a -l:librt.a \
                                -l:libutil.a -l:libgcc_eh.a -l:libgcc.a)";

/// Threads and unwinding are what a static C library is most likely to break.
const TRIAL_PROGRAM: &str =
    "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()) }";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={OPT_OUT}");
    println!("cargo::rerun-if-changed={ORDER}");
    if !is_wanted() {
        return Ok(());
    }
    let folder = PathBuf::from(setting("OUT_DIR"));
    for name in SHARED_LIBRARIES {
        fs::write(folder.join(format!("lib{name}.so")), STATIC_LIBRARIES)?;
    }
    let statically = vec![
        format!("-L{}", folder.display()),
        "-static".into(),
        "-no-pie".into(),
    ];
    let in_order = vec![format!("-T{}/{ORDER}", setting("CARGO_MANIFEST_DIR"))];
    // Some systems have no static C library, and some linkers read no such script.
    let mut flags = Vec::new();
    for more in [statically, in_order] {
        let all = [flags.as_slice(), &more].concat();
        if trial_runs(&folder, &all).unwrap_or(false) {
            flags = all;
        }
    }
    for flag in flags {
        println!("cargo::rustc-link-arg-bin=wavesmith={flag}");
    }
    Ok(())
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn is_wanted() -> bool {
    setting(OPT_OUT).is_empty()
        && setting("CARGO_FEATURE_CLI") == "1"
        && setting("PROFILE") == "release"
        && setting("TARGET") == setting("HOST")
        && setting("TARGET").ends_with("-linux-gnu")
        && !setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
}

/// Whether a small program that is linked with `flags` works.
fn trial_runs(folder: &Path, flags: &[String]) -> io::Result<bool> {
    let (source, program) = (folder.join("trial.rs"), folder.join("trial"));
    fs::write(&source, TRIAL_PROGRAM)?;
    let mut rustc = Command::new(setting("RUSTC"));
    rustc.arg(source).arg("-o").arg(&program);
    rustc.args(setting("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(flags.iter().map(|flag| format!("-Clink-arg={flag}")));
    Ok(rustc.output()?.status.success() && Command::new(program).output()?.status.success())
}
