//! Names the shared library, so that programs look for it by name and not by the path that they
//! were linked with.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flag = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => "-Wl,-soname,libwavesmith_c.so",
        Ok("macos") => "-Wl,-install_name,@rpath/libwavesmith_c.dylib",
        _ => return,
    };
    println!("cargo::rustc-link-arg-cdylib={flag}");
}
