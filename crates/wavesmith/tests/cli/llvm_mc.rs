//! The llvm-mc drop-in. The expected text is llvm-mc 22.1.8's.

use crate::sandbox::{Sandbox, kernel};

const LLVM_MC: &str = "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx942";

#[test]
fn encodings_are_shown() {
    let source = "foo: s_mov_b32 s0, 1+2 ; three\ns_branch foo\ns_mov_b32 s0, ext@rel32@lo+4\n";
    let expected = "\
\t.amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"
foo:
\ts_mov_b32 s0, 3                         ; encoding: [0x83,0x00,0x80,0xbe]
\ts_branch foo                            ; encoding: [A,A,0x82,0xbf]
                                        ;   fixup A - offset: 0, value: foo, kind: fixup_si_sopp_br
\ts_mov_b32 s0, ext@rel32@lo+4            ; encoding: [0xff,0x00,0x80,0xbe,A,A,A,A]
                                        ;   fixup A - offset: 4, value: ext@rel32@lo+4, kind: FK_PCRel_4
";
    let finished = Sandbox::new().run_with_input(&format!("{LLVM_MC} -show-encoding"), source);
    assert_eq!(finished.succeeds(), expected);
}

#[test]
fn each_bad_line_has_its_own_error() {
    let finished = Sandbox::new().run_with_input(LLVM_MC, &"s_nap 0\ns_nop 0\n".repeat(300));
    finished.ends_with(1, "<stdin>:599:1: error:");
    assert_eq!(finished.stderr().matches(": error:").count(), 300);
    assert_eq!(finished.stdout().matches("\ts_nop 0\n").count(), 300);
}

#[test]
fn bytes_are_disassembled() {
    let run = |flags: &str, text| {
        Sandbox::new().run_with_input(&format!("{LLVM_MC} --disassemble {flags}"), text)
    };
    let two = "\ts_nop 0\n\ts_nop 1\n";
    assert_eq!(
        run("", "0 0x00\n128 0xbf # a comment\n[0x01,0x00,0x80,0xbf]").succeeds(),
        two
    );
    assert_eq!(run("-hex", "000080bf 01 00 80 BF").succeeds(), two);
    let with_junk = run("", "0 0 0x80 0xbf 255 255 255 255 1 0 0x80 0xbf");
    with_junk.ends_with(0, "<stdin>:1:15: warning: invalid instruction encoding");
    assert_eq!(with_junk.stdout(), two);
    run("", "[0 0]").ends_with(1, "invalid instruction encoding");
    run("", "0x100").ends_with(1, "<stdin>:1:1: error");
}

#[test]
fn its_object_is_clangs() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", kernel("k"));
    let flags = "-mcpu gfx906 -mattr=+xnack,-sramecc -filetype=obj k.s -o mc.o";
    sandbox
        .run(&format!("llvm-mc -triple amdgcn-amd-amdhsa {flags}"))
        .succeeds();
    sandbox
        .run("clang -target amdgcn-amd-amdhsa -mcpu=gfx906:xnack+:sramecc- -c k.s")
        .succeeds();
    assert_eq!(sandbox.read("mc.o"), sandbox.read("k.o"));
}

#[test]
fn other_targets_and_flags_are_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .run("llvm-mc -triple=x86_64 -mcpu=gfx900")
        .ends_with(1, "-triple=");
    sandbox
        .run(&format!("{LLVM_MC} -show-inst"))
        .ends_with(1, "`-show-inst`");
}
