//! The library's front door.

use wavesmith::obj::elf;
use wavesmith::{BuildOptions, Target, build, build_with, declared_target};

use crate::sandbox::{Sandbox, kernel};

fn target(id: &str) -> Target {
    id.parse().unwrap()
}

#[test]
fn many_threads_give_the_bytes_of_the_program() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", kernel("k"));
    sandbox.run("build -mcpu=gfx1100 k.s").succeeds();
    let expected = sandbox.read("k.co");
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(build(kernel("k"), target("gfx1100")).unwrap(), expected));
        }
    });
}

#[test]
fn messages_use_the_given_name() {
    let mut options = BuildOptions::new(target("gfx900"));
    options.name = "gemm".into();
    let errors = build_with("s_nop 0\n  s_nap 0", &options).unwrap_err();
    assert!(errors.to_string().starts_with("gemm:2:3: error:"));
    let errors = build_with("s_mov_b32 s0, absent@rel32@lo", &options).unwrap_err();
    assert!(errors.to_string().contains("absent"));
}

#[test]
fn addresses_lead_back_to_lines() {
    let source = "\
.globl first, second
first: s_mov_b32 s0, 0x12345678
    s_endpgm
.section .text.second, \"ax\"
.p2align 8
second: s_nop 0
    s_endpgm
";
    let mut options = BuildOptions::new(target("gfx900"));
    options.assembler.address_table = true;
    let built = build_with(source, &options).unwrap();
    let text = elf::File::parse(&built.code_object)
        .unwrap()
        .section_named(b".text")
        .unwrap()
        .address;
    let line = |offset| built.source_of(text + offset).map(|place| place.line);
    assert_eq!(
        [0, 4, 8, 12, 256, 260].map(line),
        [Some(2), Some(2), Some(3), None, Some(6), Some(7)]
    );
    assert!(!built.times.link.is_zero());
}

#[test]
fn a_source_can_declare_its_target() {
    let line = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx90a:xnack-\"";
    for text in [
        line.to_owned(),
        format!("\u{feff}{line}\r\n"),
        format!("// .amdgcn_target \"old\"\r\n/*\n.amdgcn_target \"older\"\n*/\n\t{line}"),
    ] {
        assert_eq!(
            declared_target(text.as_bytes()),
            Some(Ok(target("gfx90a:xnack-")))
        );
    }
    assert_eq!(declared_target(b"s_nop 0 /* open"), None);
}
