//! `wavesmith hsail`, and the HSAILasm drop-in.

use crate::sandbox::{Sandbox, WAVESMITH, finish};

const SOURCE: &str = "\
module &m:1:0:$full:$large:$default;
kernel &k() { add_f32 $s0, $s1, 1.5f; ret; };
";

/// What HSAILasm makes of it.
const LISTING: &str = "\
module &m:1:0:$full:$large:$default;

kernel &k()
{
\tadd_f32\t$s0, $s1, 0F3fc00000;
\tret;
};
";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.hsail", SOURCE);
    sandbox.write("bad.hsail", SOURCE.replace("$s1", "$d1"));
    sandbox
}

#[test]
fn a_module_goes_through_every_container() {
    let sandbox = sandbox();
    sandbox.run("hsail as k.hsail").succeeds();
    sandbox.run("hsail as k.brig --container elf32").succeeds();
    sandbox
        .run("hsail as k.bif --container elf64 -o k.elf")
        .succeeds();
    for (name, start) in [
        ("k.brig", &b"HSA BRIG"[..]),
        ("k.bif", b"\x7fELF\x01"),
        ("k.elf", b"\x7fELF\x02"),
    ] {
        assert!(sandbox.read(name).starts_with(start));
        assert_eq!(
            sandbox.run(&format!("hsail dis {name}")).succeeds(),
            LISTING
        );
    }
    sandbox
        .run("hsail validate k.hsail k.brig k.bif k.elf")
        .succeeds();
}

#[test]
fn floats_have_a_style() {
    let listing = sandbox().run_with_input("hsail dis - --floats decimal", SOURCE);
    assert_eq!(listing.succeeds(), LISTING.replace("0F3fc00000", "1.5f"));
}

#[test]
fn a_bad_module_leaves_the_old_output() {
    let sandbox = sandbox();
    sandbox.write("bad.brig", "old");
    for line in ["hsail as bad.hsail", "HSAILasm bad.hsail"] {
        sandbox.run(line).ends_with(1, "bad.hsail:2:28: error: ");
        assert_eq!(sandbox.read_text("bad.brig"), "old");
    }
    sandbox
        .run("hsail as k.hsail -o k.hsail")
        .ends_with(2, "both an input and the output");
    sandbox
        .run("hsail as k.hsail -o no/k.brig")
        .ends_with(1, "cannot write no/k.brig");
}

#[test]
fn validation_can_wait_and_tells_of_every_file() {
    let sandbox = sandbox();
    sandbox.run("hsail as bad.hsail --no-validate").succeeds();
    sandbox.run("hsail dis bad.brig --no-validate").succeeds();
    sandbox.write("cut.brig", &sandbox.read("bad.brig")[..200]);
    let finished = sandbox.run("hsail validate bad.brig k.hsail cut.brig");
    finished.ends_with(1, "bad.brig:(hsa_operand+0x2c): error: ");
    finished.ends_with(1, "cut.brig:(module+0xc8): error: the module is cut short");
}

#[test]
fn the_drop_in_writes_beside_its_input() {
    let sandbox = Sandbox::new();
    sandbox.write("in/k.hsail", SOURCE);
    sandbox
        .run("HSAILasm -assemble -enable-comments -bif64 in/k.hsail")
        .succeeds();
    sandbox.run("HSAILasm -validate in/k.bif").succeeds();
    sandbox
        .run("HSAILasm -disassemble -floatdec in/k.bif")
        .succeeds();
    assert_eq!(
        sandbox.read_text("in/k.hsail"),
        LISTING.replace("0F3fc00000", "1.50000f")
    );
}

#[test]
fn the_drop_in_is_chosen_by_name() {
    let sandbox = sandbox();
    std::os::unix::fs::symlink(WAVESMITH, sandbox.path("HSAILasm")).unwrap();
    let mut command = sandbox.command_for(sandbox.path("HSAILasm"));
    finish(command.args(["k.hsail", "-o", "out"])).succeeds();
    assert!(sandbox.read("out").starts_with(b"HSA BRIG"));
}

#[test]
fn the_drop_in_names_what_it_cannot_do() {
    let sandbox = sandbox();
    sandbox
        .run("HSAILasm -decode k.hsail")
        .ends_with(1, "-decode is not implemented");
    sandbox
        .run("HSAILasm -frob k.hsail")
        .ends_with(1, "unknown option -frob");
    sandbox
        .run("HSAILasm -disassemble k.hsail")
        .ends_with(1, "this is not BRIG");
    sandbox.run("HSAILasm").ends_with(1, "no input file");
}

#[test]
fn debug_information_goes_into_the_module_and_to_its_own_file() {
    let sandbox = sandbox();
    sandbox
        .run("HSAILasm -g k.hsail -odebug k.debug")
        .succeeds();
    let (module, dwarf) = (sandbox.read("k.brig"), sandbox.read("k.debug"));
    assert!(dwarf.starts_with(b"\x7fELF") && memchr::memmem::find(&module, &dwarf).is_some());
    sandbox.run("hsail as -g k.hsail -o native.brig").succeeds();
    assert!(memchr::memmem::find(&sandbox.read("native.brig"), b"hsa_debug").is_some());
    sandbox.run("hsail validate k.brig native.brig").succeeds();
    sandbox
        .run("HSAILasm k.hsail -odebug k.debug")
        .ends_with(1, "needs -g");
    sandbox
        .run("hsail as -g k.brig -o again")
        .ends_with(1, "made from text");
}
