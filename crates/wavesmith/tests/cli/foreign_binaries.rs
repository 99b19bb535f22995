//! Binaries that LLVM 22 would not have made: other flags, GPUs and versions, and large libraries.

use wavesmith::obj::elf::{File, Note};

use crate::sandbox::{Sandbox, kernel};

const EXAMPLE: &str = include_str!("../../../../examples/vector_add.s");

/// Places in the ELF header.
const ABI_VERSION: usize = 8;
const FLAGS: usize = 48;

fn patch(sandbox: &Sandbox, name: &str, at: usize, bytes: &[u8]) {
    let mut contents = sandbox.read(name);
    contents[at..at + bytes.len()].copy_from_slice(bytes);
    sandbox.write(name, contents);
}

fn flags(sandbox: &Sandbox, name: &str) -> u32 {
    File::parse(&sandbox.read(name)).unwrap().flags()
}

fn build_ids(sandbox: &Sandbox, name: &str) -> Vec<Vec<u8>> {
    let bytes = sandbox.read(name);
    let notes = File::parse(&bytes).unwrap().notes().unwrap().into_iter();
    notes
        .filter(Note::is_build_id)
        .map(|note| note.data.to_vec())
        .collect()
}

fn with_example() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.s", EXAMPLE);
    sandbox.run("build a.s").succeeds();
    sandbox
}

#[test]
fn every_elf_flag_comes_back_from_dis_and_build() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", kernel("k"));
    for (gpu, wanted) in [
        ("gfx1250", 0x449_u32),
        ("gfx1250", 0x749),
        ("gfx1250", 0xe49),
        ("gfx906", 0x2f),
        ("gfx1100", 0x1_0141),
        ("gfx11-generic", 0x200_0054),
    ] {
        sandbox.run(&format!("build -mcpu={gpu} k.s")).succeeds();
        patch(&sandbox, "k.co", FLAGS, &wanted.to_le_bytes());
        sandbox.run("dis k.co -o again.s").succeeds();
        for target in ["", &format!(" -mcpu={gpu}")] {
            sandbox.run(&format!("build again.s{target}")).succeeds();
            assert_eq!(flags(&sandbox, "again.co"), wanted, "{gpu}");
            sandbox.run("diff k.co again.co").succeeds();
        }
    }
}

#[test]
fn an_edited_kernel_gets_one_new_build_id() {
    let sandbox = with_example();
    sandbox.run("build --build-id=md5 a.s").succeeds();
    let source = sandbox.run("dis a.co").succeeds();
    sandbox.write("b.s", source.replace("s_endpgm", "s_nop 0\ns_endpgm"));
    for (flag, sizes) in [
        ("", &[16][..]),
        (" --build-id=sha1", &[20]),
        (" --build-id=none", &[]),
    ] {
        sandbox.run(&format!("build b.s{flag}")).succeeds();
        let ids = build_ids(&sandbox, "b.co");
        assert_eq!(Vec::from_iter(ids.iter().map(Vec::len)), sizes, "{flag}");
        assert_ne!(ids, build_ids(&sandbox, "a.co"));
    }
}

#[test]
fn code_for_gfx940_and_gfx941_opens_everywhere() {
    for (machine, gpu) in [(0x40, "gfx940"), (0x4b, "gfx941")] {
        let sandbox = with_example();
        patch(&sandbox, "a.co", FLAGS, &[machine]);
        sandbox.run("bundle a.co -o a.bundle").succeeds();
        assert!(
            sandbox
                .run("inspect a.bundle")
                .succeeds()
                .contains(&format!("for {gpu},"))
        );
        sandbox
            .run(&format!("check -mcpu={gpu} a.bundle"))
            .succeeds();
        sandbox
            .run(&format!("dis -mcpu={gpu} a.bundle -o b.s"))
            .succeeds();
        sandbox.run("build b.s").succeeds();
        sandbox.run("diff a.co b.co").succeeds();
        sandbox.write("x", 1.5_f32.to_le_bytes());
        sandbox
            .run("run a.co --groups 1 --group-size 256 in:x in:x out:sum:4 u32:1")
            .succeeds();
        assert_eq!(sandbox.read("sum"), 3_f32.to_le_bytes());
    }
}

#[test]
fn the_descriptors_of_version_3_are_checked() {
    let sandbox = with_example();
    let source = sandbox.run("dis a.co").succeeds();
    sandbox.write(
        "wide.s",
        source.replacen("s_endpgm", "v_mov_b32 v100, 0\ns_endpgm", 1),
    );
    sandbox.run("build wide.s -o wide.co").succeeds();
    patch(&sandbox, "wide.co", ABI_VERSION, &[1]);
    let finished = sandbox.run("check wide.co");
    finished.ends_with(1, "`v100` lies beyond");
}

#[test]
fn version_3_is_read_and_version_2_is_refused_by_name() {
    let sandbox = with_example();
    patch(&sandbox, "a.co", ABI_VERSION, &[1]);
    let table = sandbox.run("inspect a.co").succeeds();
    assert!(table.contains("version 3") && table.contains("vector_add"));
    patch(&sandbox, "a.co", ABI_VERSION, &[0]);
    for command in ["inspect", "check", "run"] {
        let finished = sandbox.run(&format!("{command} a.co"));
        finished.ends_with(1, "code object version 2 is not supported");
    }
    assert!(sandbox.run("dis a.co").succeeds().contains("v_add_f32"));
}

/// `library`: three bundles for two GPUs, the first and last with a kernel of the same name.
fn with_library() -> Sandbox {
    let sandbox = with_example();
    sandbox.write("b.s", EXAMPLE.replace("vector_add", "other"));
    sandbox.write("c.s", EXAMPLE.replace("v_add_f32", "v_sub_f32"));
    sandbox.write("k.s", kernel("k"));
    let mut library = Vec::new();
    for line in ["build b.s", "build c.s", "build k.s -mcpu=gfx1100"] {
        sandbox.run(line).succeeds();
    }
    for inputs in ["a.co k.co", "b.co --compress", "c.co k.co"] {
        sandbox.run(&format!("bundle {inputs} -o part")).succeeds();
        library.extend(sandbox.read("part"));
    }
    sandbox.write("library", library);
    sandbox
}

#[test]
fn the_text_of_several_bundles_builds() {
    let sandbox = with_library();
    let kernels_after = |dis: &str, build: &str| {
        sandbox
            .run(&format!("dis library -o all.s{dis}"))
            .succeeds();
        sandbox.run(&format!("build all.s{build}")).succeeds();
        let printed = sandbox.run("inspect --json all.co").succeeds();
        let report: serde_json::Value = serde_json::from_str(&printed).unwrap();
        let kernels = report["files"][0]["kernels"].as_array().unwrap().iter();
        let described = |it: &serde_json::Value| {
            format!("{} {}", it["name"].as_str().unwrap(), it["kernarg_size"])
        };
        kernels.map(described).collect::<Vec<_>>()
    };
    assert_eq!(kernels_after("", " -mcpu=gfx1100"), ["k 0", "k.file2 0"]);
    let all = ["vector_add 28", "other 28", "vector_add.file3 28"];
    assert_eq!(kernels_after(" -mcpu=gfx942", ""), all);
    assert_eq!(kernels_after("", ""), all);

    sandbox.write("x", 1.5_f32.to_le_bytes());
    for (name, result) in [("vector_add", 3_f32), ("vector_add.file3", 0.0)] {
        let launch = "--groups 1 --group-size 256 in:x in:x out:sum:4 u32:1";
        sandbox
            .run(&format!("run all.co --kernel {name} {launch}"))
            .succeeds();
        assert_eq!(sandbox.read("sum"), result.to_le_bytes());
    }
}

#[test]
fn the_size_limit_is_for_an_entry_and_not_for_the_library() {
    let sandbox = with_library();
    let entry_size = sandbox.read("a.co").len();
    assert!(sandbox.read("library").len() > 3 * entry_size);
    let limit = format!("library --limit file-size={entry_size}");
    assert_eq!(
        sandbox
            .run(&format!("unbundle {limit} --list"))
            .succeeds()
            .lines()
            .count(),
        8
    );
    for command in ["check -w", "inspect", "dis", "unbundle --directory parts"] {
        sandbox.run(&format!("{command} {limit}")).succeeds();
    }
    assert_eq!(sandbox.read("parts/2-gfx942.co"), sandbox.read("b.co"));
    assert_eq!(sandbox.read("parts/3-gfx942.co"), sandbox.read("c.co"));
    let finished = sandbox.run("check library --limit file-size=1000");
    finished.ends_with(1, "the entry `hipv4-amdgcn-amd-amdhsa--gfx942` has");
}
