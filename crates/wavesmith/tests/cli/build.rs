//! `build` and `as`.

use wavesmith::obj::elf;

use crate::sandbox::{Sandbox, kernel};

fn target_of(sandbox: &Sandbox, name: &str) -> wavesmith::Target {
    elf::File::parse(&sandbox.read(name))
        .unwrap()
        .target()
        .unwrap()
}

#[test]
fn the_example_builds_for_the_gpu_that_it_names() {
    let sandbox = Sandbox::new();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/vector_add.s");
    sandbox.write("vector_add.s", std::fs::read(example).unwrap());
    sandbox.run("build vector_add.s").succeeds();
    let target = target_of(&sandbox, "vector_add.co");
    assert_eq!(
        (target.gpu.name(), target.code_object_version),
        ("gfx942", 5)
    );
}

#[test]
fn flags_have_clangs_spelling_and_a_long_one() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", kernel("k") + ".text\nv_cmp_eq_u32 vcc, v0, v1\n");
    sandbox
        .run("as k.s -mcpu=gfx1030 -mwavefrontsize64 -mcode-object-version=4")
        .succeeds();
    sandbox
        .run("as k.s --gpu gfx1030 --wave-size 64 --code-object-version 4 -o long.o")
        .succeeds();
    assert_eq!(sandbox.read("k.o"), sandbox.read("long.o"));
    assert_eq!(target_of(&sandbox, "k.o").code_object_version, 4);
    let wave32 = "as k.s -mcpu=gfx1030 -mwavefrontsize64 -mno-wavefrontsize64";
    sandbox.run(wave32).ends_with(1, "k.s:");
    sandbox
        .run("as k.s -mcpu=gfx900 --wave-size 32")
        .ends_with(2, "no waves of 32");
    sandbox.run("as k.s").ends_with(2, "-mcpu=");
}

#[test]
fn the_number_of_jobs_does_not_change_the_output() {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..40).map(|number| format!("k{number}")).collect();
    for name in &names {
        sandbox.write(name, kernel(name));
    }
    sandbox.write("list", names.join("\n"));
    sandbox
        .run("build -mcpu=gfx900 @list -j1 -o one.co")
        .succeeds();
    sandbox
        .run("build -mcpu=gfx900 @list -j7 -o many.co")
        .succeeds();
    assert_eq!(sandbox.read("one.co"), sandbox.read("many.co"));
}

#[test]
fn objects_and_sources_can_be_mixed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.s", kernel("a"));
    sandbox.write("b.s", kernel("b"));
    sandbox.run("as -mcpu=gfx900 a.s").succeeds();
    sandbox
        .run("build -mcpu=gfx900 a.s b.s -o sources.co")
        .succeeds();
    sandbox
        .run_with_input("build -mcpu=gfx900 a.o - -o mixed.co", &kernel("b"))
        .succeeds();
    assert_eq!(sandbox.read("sources.co"), sandbox.read("mixed.co"));
}

#[test]
fn every_bad_file_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("a.s", "s_nap 0");
    sandbox.write("b.s", "\ns_nip 0");
    let finished = sandbox.run("build -mcpu=gfx900 a.s absent.s b.s -o k.co");
    for place in ["a.s:1:1: error", "absent.s: error", "b.s:2:1: error"] {
        finished.ends_with(1, place);
    }
    assert_eq!(sandbox.files(), ["a.s", "b.s"]);
}

#[test]
fn warnings_can_be_silenced_or_made_fatal() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", ".warning \"mind\"");
    sandbox
        .run("as -mcpu=gfx900 k.s --fatal-warnings")
        .ends_with(1, "error: mind");
    assert_eq!(sandbox.files(), ["k.s"]);
    sandbox
        .run("as -mcpu=gfx900 k.s")
        .ends_with(0, "warning: mind");
    sandbox.run("as -mcpu=gfx900 k.s -w").succeeds();
}

#[test]
fn a_source_that_names_its_gpu_also_gives_its_wave_size() {
    let sandbox = Sandbox::new();
    let descriptor =
        "// .amdhsa_wavefront_size32 1\r\n\t.amdhsa_wavefront_size32 0 // 64 lanes\r\n";
    let source = kernel("k").replace(".end_", &format!("{descriptor}.end_"));
    let code = ".text\nv_cmp_eq_u32 vcc, v0, v1\n.amdgcn_target \"amdgcn-amd-amdhsa--gfx1100\"\n";
    sandbox.write("k.s", source + code);
    sandbox.run("build k.s").succeeds();
    let flags = "-mcpu=gfx1100 -mwavefrontsize64";
    sandbox.run(&format!("build {flags} k.s -o x")).succeeds();
    assert_eq!(sandbox.read("k.co"), sandbox.read("x"));
    let finished = sandbox.run("build -mno-wavefrontsize64 k.s");
    finished.ends_with(1, "`vcc`");
}

#[test]
fn a_file_that_is_no_text_is_not_asked_for_its_gpu() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", b"\xff\xfe.\0a\0m\0d\0");
    sandbox.run("build k.s").ends_with(1, "UTF-16");
}

#[test]
fn a_file_that_needs_the_preprocessor_is_refused() {
    let sandbox = Sandbox::new();
    for line in ["#if 0", " # define N 1\r", "s_nop \\", ".ifdef __gfx900__"] {
        sandbox.write("k.S", format!("s_nop 0\n{line}\n"));
        for command in ["as", "build", "check", "check --fix", "run"] {
            let finished = sandbox.run(&format!("{command} -mcpu=gfx900 k.S"));
            finished.ends_with(1, "k.S:2:1: error: this needs the C preprocessor");
        }
    }
    sandbox.write("k.S", "# iffy remark\n__kernel: s_endpgm // __gfx900__\n");
    sandbox.run("as -mcpu=gfx900 k.S").succeeds();
}
