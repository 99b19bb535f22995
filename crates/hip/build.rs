//! Names the library, and keeps it loaded: its threads and its handlers outlive any `dlclose`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libwavesmith_hip.so,-z,nodelete");
    }
}
