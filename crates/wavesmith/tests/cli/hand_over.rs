//! Jobs that go to the real compiler, for which a script stands in.

use crate::sandbox::{Sandbox, WAVESMITH, finish};

const GPU: &str = "--target=amdgcn-amd-amdhsa -mcpu=gfx900";

fn with_real_compiler() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("links links").succeeds();
    sandbox.script("bin/clang", r#"echo "real $*" >&2; exit 7"#);
    sandbox.write("k.s", "s_endpgm");
    sandbox
}

#[test]
fn other_jobs_keep_their_arguments_and_status() {
    let sandbox = with_real_compiler();
    sandbox.write("k.S", "#define END s_endpgm\nEND");
    sandbox.write("arguments", "-c k.cpp");
    sandbox.write("bitcode.o", b"BC\xc0\xde");
    for job in [
        "-x hip -c k.s",
        "-c k.s",
        "--target=x86_64-linux-gnu -c k.s",
        "@arguments",
        &format!("{GPU} -c k.cl"),
        &format!("{GPU} -c k.S"),
        &format!("{GPU} -c k.s -fnovel"),
        &format!("{GPU} -c k.s -Wa,--novel"),
        &format!("{GPU} -c k.s -Xclangas -target-feature -Xclangas +dot1-insts"),
        &format!("{GPU} k.s -Wl,--novel"),
        &format!("{GPU} bitcode.o"),
        "--target=amdgcn-amd-amdhsa -c k.s",
        "-dumpmachine",
    ] {
        for command in ["clang", "launch clang"] {
            sandbox
                .run(&format!("{command} {job}"))
                .ends_with(7, &format!("real {job}\n"));
        }
    }
}

#[test]
fn assembly_stays_with_us() {
    let sandbox = with_real_compiler();
    sandbox.write("plain.S", "s_endpgm");
    sandbox.run(&format!("clang {GPU} -c plain.S")).succeeds();
    sandbox
        .run(&format!("launch bin/clang {GPU} -c k.s"))
        .succeeds();
    assert_eq!(sandbox.read("k.o"), sandbox.read("plain.o"));
}

#[test]
fn the_launcher_leaves_versions_and_unknown_gpus_to_its_compiler() {
    let sandbox = with_real_compiler();
    sandbox
        .run("launch bin/clang --version")
        .ends_with(7, "real");
    let job = "-target amdgcn-amd-amdhsa -mcpu=gfx940 -c k.s";
    sandbox
        .run(&format!("launch bin/clang {job}"))
        .ends_with(7, "real");
    sandbox
        .run(&format!("clang {job}"))
        .ends_with(1, "unknown GPU");
}

#[test]
fn without_a_real_compiler_the_reason_is_given() {
    let sandbox = Sandbox::new();
    sandbox.run("links links").succeeds();
    sandbox
        .run(&format!("clang {GPU} -c k.s -fnovel"))
        .ends_with(1, "`-fnovel`");
    sandbox
        .run("clang -x hip k.cpp")
        .ends_with(1, "WAVESMITH_CLANG");
    sandbox
        .run("launch missing k.c")
        .ends_with(1, "cannot run missing");
}

#[test]
fn a_wrapper_around_wavesmith_is_passed_over() {
    let sandbox = Sandbox::new();
    let wrapper = sandbox.script("links/clang", &format!(r#"exec '{WAVESMITH}' clang "$@""#));
    sandbox.run("clang k.c").ends_with(1, "no real");
    finish(sandbox.command("clang k.c").env("WAVESMITH_CLANG", wrapper))
        .ends_with(1, "WAVESMITH_CLANG");
    sandbox.script("rocm/llvm/bin/clang", "echo real");
    assert_eq!(sandbox.run("clang k.c").succeeds(), "real\n");
}

#[test]
fn the_real_compiler_can_be_named() {
    let sandbox = with_real_compiler();
    let named = sandbox.script("elsewhere/cc", "echo named");
    let finished = finish(sandbox.command("clang k.c").env("WAVESMITH_CLANG", named));
    assert_eq!(finished.succeeds(), "named\n");
}

#[test]
fn an_original_is_also_found_under_its_versioned_name() {
    let sandbox = Sandbox::new();
    sandbox.run("links links").succeeds();
    for (original, job) in [
        ("clang-22", "clang k.c"),
        ("clang++-22", "amdclang++ k.cpp"),
        ("ld.lld-22", "ld.lld --novel"),
        ("llvm-mc-22", "llvm-mc -triple=x86_64"),
    ] {
        sandbox.script(&format!("bin/{original}"), &format!("echo {original}"));
        assert_eq!(sandbox.run(job).succeeds().trim(), original);
    }
}

#[test]
fn a_definition_needs_the_preprocessor_only_if_it_is_used() {
    let sandbox = with_real_compiler();
    sandbox.write("k.S", "s_nop COUNT\n");
    let job = format!("clang {GPU} -c k.S -O3 -Werror -Wa,-defsym,COUNT=1");
    sandbox
        .run(&format!("{job} -DNDEBUG -DOTHER=COUNT"))
        .succeeds();
    for flag in ["-DCOUNT=2", "-D 's_nop(x)=x'", "-include k.s"] {
        sandbox.run(&format!("{job} {flag}")).ends_with(7, "real");
    }
}

#[test]
fn a_cache_after_the_launcher_gets_only_the_other_jobs() {
    let sandbox = with_real_compiler();
    sandbox.script("bin/ccache", r#"echo "cache $*""#);
    let launch = |job: &str| sandbox.run(&format!("launch ccache {job}")).succeeds();
    assert_eq!(launch(&format!("clang {GPU} -c k.s")), "");
    assert!(sandbox.path("k.o").exists());
    assert_eq!(launch("clang -c k.cpp"), "cache clang -c k.cpp\n");
}
