//! `dis`, `inspect` and `diff`.

use serde_json::{Value, json};
use wavesmith::base::Limits;
use wavesmith::binary::{Binary, DiffOptions};
use wavesmith::obj::elf;

use crate::sandbox::{Sandbox, kernel};

const EXAMPLE: &str = include_str!("../../../../examples/vector_add.s");

fn with_example() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.s", EXAMPLE);
    sandbox.run("build a.s").succeeds();
    sandbox
}

/// Adds `both.bundle`, which holds the example and a kernel for gfx1100.
fn with_bundle() -> Sandbox {
    let sandbox = with_example();
    sandbox.write("k.s", kernel("k"));
    sandbox.run("build -mcpu=gfx1100 k.s").succeeds();
    sandbox.run("bundle a.co k.co -o both.bundle").succeeds();
    sandbox
}

#[test]
fn the_disassembly_of_a_bundles_entry_builds_again() {
    let sandbox = with_bundle();
    sandbox
        .run("dis both.bundle -mcpu=gfx942 -o b.s")
        .succeeds();
    sandbox.run("build b.s").succeeds();
    assert_eq!(sandbox.run("diff a.co b.co").succeeds(), "");
    let finished = sandbox.run("dis both.bundle -mcpu=gfx90a");
    finished.ends_with(1, "no code for gfx90a, only for gfx1100, gfx942");
}

#[test]
fn inspect_gives_what_the_source_states() {
    let printed = with_example().run("inspect --json a.co").succeeds();
    let file = &serde_json::from_str::<Value>(&printed).unwrap()["files"][0];
    assert_eq!(file["target"], "gfx942");
    let kernel = &file["kernels"][0];
    for (key, value) in [
        ("name", json!("vector_add")),
        ("vgprs", json!(5)),
        ("allocated_vgprs", json!(8)),
        ("kernarg_size", json!(28)),
        ("workgroup_size", json!(256)),
    ] {
        assert_eq!(kernel[key], value, "{key}");
    }
    assert_eq!(kernel["arguments"][3]["name"], "count");
    assert_eq!(kernel["arguments"][3]["offset"], 24);
}

#[test]
fn inspect_lists_each_entry_of_a_bundle() {
    let sandbox = with_bundle();
    let table = sandbox.run("inspect --brief both.bundle").succeeds();
    assert!(table.contains("code object for gfx942") && table.contains("code object for gfx1100"));
    assert!(table.contains("  vector_add\n") && !table.contains("Arguments"));
    let finished = sandbox.run("inspect --kernel gemm both.bundle");
    finished.ends_with(1, "no kernel has `gemm`");
    sandbox
        .run("inspect a.s")
        .ends_with(1, "a.s: error: not an");
}

#[test]
fn diff_names_the_kernel_and_the_instruction() {
    let sandbox = with_example();
    sandbox.write("b.s", EXAMPLE.replace("v_add_f32", "v_sub_f32"));
    sandbox.run("build b.s --build-id=sha1").succeeds();
    let finished = sandbox.run("diff a.co b.co");
    finished.ends_with(1, "");
    let expected = "a.co and b.co differ in kernel vector_add at +0x4c\n\
                    < v_add_f32_e32 v3, v3, v4\n\
                    > v_sub_f32_e32 v3, v3, v4\n";
    assert_eq!(finished.stdout(), expected);
}

#[test]
fn diff_leaves_aside_the_producer_the_build_id_and_the_packing() {
    let sandbox = with_bundle();
    sandbox.run("as a.s").succeeds();
    let mut link = sandbox.command("ld.lld -shared --build-id=md5 a.o -o b.co");
    assert!(link.env("LLD_VERSION", "other").status().unwrap().success());
    let packing = "--compress --bundle-align 8";
    let bundling = format!("bundle k.co b.co {packing} -o other.bundle");
    sandbox.run(&bundling).succeeds();
    assert_eq!(sandbox.run("diff a.co b.co").succeeds(), "");
    assert_eq!(sandbox.run("diff both.bundle other.bundle").succeeds(), "");
}

#[test]
fn diff_can_leave_aside_the_names_of_labels() {
    let sandbox = Sandbox::new();
    let with_label = |label: &str, after: &str| {
        let branch = format!("s_branch {label}\n{label}:\n{after}\ns_endpgm");
        EXAMPLE.replace("s_endpgm", &branch)
    };
    sandbox.write("a.s", with_label("label_N47", "s_nop 0"));
    sandbox.write("b.s", with_label("label_WDZ4X", "s_nop 0"));
    sandbox.write("c.s", with_label("label_WDZ4X", "s_nop 1"));
    for name in ["a", "b", "c"] {
        sandbox.run(&format!("build {name}.s")).succeeds();
    }
    assert!(sandbox.run("diff a.co b.co").stdout().contains("label_N47"));
    assert_eq!(sandbox.run("diff --loaded-only a.co b.co").succeeds(), "");
    let finished = sandbox.run("diff --loaded-only a.co c.co");
    finished.ends_with(1, "");
    assert!(finished.stdout().ends_with("< s_nop 0\n> s_nop 1\n"));
}

#[test]
fn diff_notices_a_change_to_any_byte_that_a_loader_reads() {
    let original = with_example().read("a.co");
    let file = elf::File::parse(&original).unwrap();
    let loaded = file.sections().iter();
    let loaded = loaded.filter(|section| section.address != 0 && !section.data.is_empty());
    let contents = loaded.flat_map(|section| {
        let start = section.data.as_ptr().addr() - original.as_ptr().addr();
        // The null symbol means nothing, and the rest of a long section is much like its start.
        let skipped = if section.name == b".dynsym" { 24 } else { 0 };
        start + skipped..start + section.data.len().min(120)
    });
    let headers = (0..24).chain(48..52).chain(64..64 + 7 * 56);

    let limits = Limits::default();
    let first = Binary::open("a", &original, &limits).unwrap();
    for offset in headers.chain(contents) {
        let mut changed = original.clone();
        changed[offset] ^= 1;
        let mut options = DiffOptions::default();
        options.loaded_only = offset % 2 == 1;
        let verdict =
            Binary::open("b", &changed, &limits).and_then(|second| first.diff(&second, &options));
        assert!(!matches!(verdict, Ok(None)), "byte {offset:#x}");
    }
}

#[test]
fn diff_names_each_file_in_which_two_folders_differ() {
    let sandbox = with_example();
    sandbox.run("build a.s --build-id=fast -o b.co").succeeds();
    for (folder, code_object) in [("old", "a.co"), ("new", "b.co")] {
        sandbox.write(&format!("{folder}/sub/k.co"), sandbox.read(code_object));
        sandbox.write(&format!("{folder}/index.dat"), "same");
    }
    assert_eq!(sandbox.run("diff old new").succeeds(), "");

    sandbox.write("new/index.dat", "sane");
    sandbox.write("old/sub/extra.co", "");
    let finished = sandbox.run("diff old new");
    finished.ends_with(1, "");
    let expected = "old/index.dat and new/index.dat differ in the contents at +0x2\n\
                    < .byte 0x6d\n> .byte 0x6e\n\
                    only in old/sub: extra.co\n";
    assert_eq!(finished.stdout(), expected);
    sandbox.run("diff old a.co").ends_with(2, "two folders");
}
