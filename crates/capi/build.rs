//! Names the shared library, so that programs look for it by name and not by the path that they
//! were linked with.
//!
//! On Linux its symbols also get a version. AMD's comgr calls its own functions through the
//! dynamic linker, by name and version, and a symbol with no version would capture those calls.
//! rustc writes a version script that names none, and only GNU ld can add one to that.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flags: &[&str] = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => &[
            "-Wl,-soname,libwavesmith_c.so",
            "-fuse-ld=bfd",
            "-Wl,--default-symver",
        ],
        Ok("macos") => &["-Wl,-install_name,@rpath/libwavesmith_c.dylib"],
        _ => &[],
    };
    for flag in flags {
        println!("cargo::rustc-link-arg-cdylib={flag}");
    }
}
