//! The assembler and compiler components.

use std::path::Path;

use wavesmith::WaveSize;
use wavesmith::obj::bundle;
use wavesmith::toolchain::{Assembler, Compiler};

use crate::sandbox::{Sandbox, WAVESMITH, kernel};

#[test]
fn the_assembler_gives_one_object_in_process_and_through_a_launcher() {
    let sandbox = Sandbox::new();
    let source = sandbox.write("k.s", kernel("k") + ".text\nv_add_f16 v0.l, v1.l, v2.h\n");
    let mut assembler = Assembler::new(4);
    assembler.features.push("+real-true16".into());
    for (launcher, output) in [
        (&[][..], "direct.o"),
        (&[WAVESMITH, "launch"], "launched.o"),
    ] {
        assembler.launcher = launcher.iter().map(Into::into).collect();
        let warnings =
            assembler.assemble("gfx1200", WaveSize::Wave64, &source, &sandbox.path(output));
        assert_eq!(warnings.unwrap(), "");
    }
    assert_eq!(sandbox.read("direct.o"), sandbox.read("launched.o"));
    assert_eq!(assembler.version().major, 22);
}

#[test]
fn the_assemblers_error_has_the_command_and_its_output() {
    let sandbox = Sandbox::new();
    let source = sandbox.write("k.s", "s_nap 0");
    let result =
        Assembler::new(5).assemble("gfx900", WaveSize::Wave64, &source, &sandbox.path("k.o"));
    let error = result.unwrap_err();
    assert!(error.command.contains(&"-mcpu=gfx900".to_owned()));
    assert!(error.output.contains("k.s:1:1: error"));
}

#[test]
fn the_compiler_runs_clang_with_tensiles_flags() {
    let sandbox = Sandbox::new();
    let mut compiler = Compiler::new("amdclang++", "sha1");
    compiler.launcher = vec![sandbox.script("launcher", r#"echo "$*" >&2"#).into()];
    (compiler.address_sanitizer, compiler.save_temps) = (true, true);
    let [include, source, output] = ["inc", "k.cpp", "k.o"].map(Path::new);
    assert_eq!(
        compiler
            .compile(include, &["gfx90a:xnack+", "gfx942"], source, output)
            .unwrap(),
        "amdclang++ -D__HIP_HCC_COMPAT_MODE__=1 --offload-device-only -x hip -O3 -std=c++17 \
         -Xoffload-linker --build-id=sha1 -fsanitize=address -shared-libasan -fuse-ld=lld \
         --save-temps -I inc --offload-arch=gfx90a:xnack+ --offload-arch=gfx942 k.cpp -c -o k.o\n"
    );
}

#[test]
fn the_compiler_reports_its_version_and_its_failures() {
    let sandbox = Sandbox::new();
    let script = r#"echo "AMD clang version 19.0.0git (roc-6.4.0)"; [ "$1" = --version ]"#;
    let compiler = Compiler::new(sandbox.script("clang", script), "fast");
    assert_eq!(compiler.version().unwrap().to_string(), "19.0.0");
    let here = Path::new(".");
    let error = compiler.compile(here, &["gfx942"], here, here).unwrap_err();
    assert!(error.output.starts_with("AMD clang") && error.to_string().contains("-x hip"));
    let absent = Compiler::new(sandbox.path("absent"), "fast")
        .version()
        .unwrap_err();
    assert!(absent.output.contains("cannot start"));
}

#[test]
#[ignore = "needs clang++-22"]
fn the_compiler_drives_a_real_clang() {
    let sandbox = Sandbox::new();
    sandbox.write("include/value.h", "#define VALUE 7\n");
    let text = "#include \"value.h\"\n__attribute__((global)) void k(int *out) { *out = VALUE; }\n";
    let source = sandbox.write("k.cpp", text);
    let mut compiler = Compiler::new("clang++-22", "sha1");
    compiler.extra_arguments = vec!["-nogpuinc".into(), "-nogpulib".into()];
    assert_eq!(compiler.version().unwrap().major, 22);
    let targets = ["gfx1100", "gfx90a:xnack-"];
    compiler
        .compile(
            &sandbox.path("include"),
            &targets,
            &source,
            &sandbox.path("k.o"),
        )
        .unwrap();
    assert!(bundle::has_magic(&sandbox.read("k.o")));
    for target in targets {
        assert!(String::from_utf8_lossy(&sandbox.read("k.o")).contains(target));
    }
}
