//! The commands that take no kernel.

use crate::sandbox::{Sandbox, finish};

#[test]
fn bad_usage_has_status_2() {
    let sandbox = Sandbox::new();
    sandbox.run("").ends_with(2, "Usage");
    sandbox.run("biuld").ends_with(2, "build");
    sandbox
        .run("build k.s -o k.co -mcpu=gfx9")
        .ends_with(2, "unknown GPU `gfx9`");
}

#[test]
fn help_lists_commands_and_drop_ins() {
    let help = Sandbox::new().run("--help").succeeds();
    assert!(help.contains("\n  build ") && help.contains("\n  llvm-mc "));
}

#[test]
fn targets_lists_every_gpu() {
    let sandbox = Sandbox::new();
    let table = sandbox.run("targets").succeeds();
    assert_eq!(table.lines().count(), 1 + wavesmith::Gpu::all().count());
    assert!(table.contains("\ngfx942           64          sramecc xnack\n"));
    assert!(sandbox.run("targets gfx90a").succeeds().contains("agprs\n"));
}

#[test]
fn completions_and_manual_pages_know_the_commands() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .run("completions bash")
            .succeeds()
            .contains("--mcpu")
    );
    assert!(sandbox.run("man").succeeds().contains(".TH wavesmith 1"));
    sandbox.run("man --folder pages").succeeds();
    assert!(
        sandbox
            .read_text("pages/wavesmith-build.1")
            .contains("mcpu")
    );
}

#[test]
fn links_choose_the_drop_in_by_name() {
    let sandbox = Sandbox::new();
    sandbox.run("links links").succeeds();
    assert_eq!(sandbox.run("links links").succeeds(), "");
    std::fs::rename(sandbox.path("links/clang"), sandbox.path("links/clang-22")).unwrap();
    for name in ["links/amdclang++", "links/clang-22"] {
        let version = finish(sandbox.command_for(sandbox.path(name)).arg("--version")).succeeds();
        assert!(version.starts_with("clang version 22.1.8 (wavesmith "));
    }
}

#[test]
fn links_leave_a_real_toolchain_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("bin/llvm-mc", "real");
    sandbox.run("links bin").ends_with(1, "bin/llvm-mc");
    assert_eq!(sandbox.read_text("bin/llvm-mc"), "real");
    assert!(!sandbox.path("bin/clang").exists());
}

#[test]
fn links_to_a_wavesmith_that_has_moved_are_renewed() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("links")).unwrap();
    std::os::unix::fs::symlink("gone/wavesmith", sandbox.path("links/clang")).unwrap();
    sandbox.run("links links").succeeds();
    assert!(sandbox.path("links/clang").exists());
}

#[test]
fn a_response_file_that_names_itself_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("loop", "@loop @loop");
    sandbox.run("clang @loop").ends_with(1, "includes itself");
}
