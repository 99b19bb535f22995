//! `.amdgpu_metadata`, and the way back from a note.

use wavesmith_obj::elf::File;
use wavesmith_obj::metadata::{self, Argument, Kernel, Metadata};

use crate::{assert_refused, object, try_object};

const HEAD: &str = "amdhsa.version: [1, 2]\namdhsa.kernels: []\n";
const HEAD_IN_NOTE: &str = "ae616d646873612e6b65726e656c7390ae616d646873612e76657273696f6e920102";

const KERNEL: &str = "\
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: k
    .symbol: k.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16 // a comment
    .vgpr_count: !str 8
    .max_flat_workgroup_size: 256
    .args:
      - {.name: out, .offset: 0, .size: 8, .value_kind: global_buffer}
";

fn block(yaml: &str) -> String {
    format!(".amdgpu_metadata\n{yaml}...\n.end_amdgpu_metadata\n")
}

fn note_in(object: &[u8]) -> Vec<u8> {
    File::parse(object).unwrap().notes().unwrap()[0]
        .data
        .to_vec()
}

/// Each case's source, and what LLVM made of it.
fn recorded() -> impl Iterator<Item = (String, &'static str)> {
    include_str!("data/metadata.txt")
        .split("=== ")
        .skip(1)
        .map(|case| {
            let (expected, yaml) = case.split_once('\n').unwrap();
            (block(&format!("{HEAD}{yaml}")), expected)
        })
}

#[test]
fn yaml_gives_the_note_that_llvm_gives() {
    for (source, expected) in recorded() {
        let found = try_object("gfx900", &source).map_or("refused".into(), |object| {
            let digits: String = note_in(&object)
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            digits.replace(HEAD_IN_NOTE, "")
        });
        assert_eq!(found, expected, "{source}");
    }
}

#[test]
fn a_note_prints_as_yaml_that_gives_it_back() {
    // The payload of a NaN is not printed.
    for (source, _) in
        recorded().filter(|(source, expected)| *expected != "refused" && !source.contains("nan("))
    {
        let note = note_in(&object("gfx900", &source));
        let yaml = metadata::note_to_yaml(&note).unwrap();
        assert_eq!(note_in(&object("gfx900", &block(&yaml))), note, "{yaml}");
    }
}

#[test]
fn line_ends_make_no_difference() {
    let source = block(KERNEL);
    let from_windows = source.trim_end().replace('\n', "\r\n");
    assert_eq!(object("gfx900", &from_windows), object("gfx900", &source));
}

#[test]
fn errors_name_the_line_at_fault() {
    let with = |old, new| block(&KERNEL.replace(old, new));
    assert_refused("gfx900", &with("name: out", "name: '12'"), 15, "`!str`");
    assert_refused(
        "gfx900",
        &with("global_buffer", "buffer"),
        15,
        "one of by_value, global_buffer",
    );
    assert_refused(
        "gfx900",
        &with(".symbol", ".symbl"),
        4,
        "a kernel needs `.symbol`",
    );
    assert_refused("gfx900", &with("size: 64", "size:"), 10, "needs an integer");
    assert_refused("gfx900", &with("[1, 2]", "[1]"), 2, "a list of 2 integers");
    assert_refused("gfx900", &with("    .args", "\t.args"), 14, "not tabs");
    assert_refused("gfx900", &with(".sgpr_count", ".name"), 11, "twice");
    assert_refused(
        "gfx900",
        ".amdgpu_metadata\na: 1\n",
        1,
        "has no `.end_amdgpu_metadata`",
    );
}

#[test]
fn deep_nesting_is_refused() {
    assert_refused(
        "gfx900",
        &block(&"[".repeat(100_000)),
        2,
        "nested more than",
    );
    assert!(metadata::note_to_yaml(&[0x91; 100_000]).is_err());
}

#[test]
fn a_note_that_is_cut_short_is_an_error() {
    let note = note_in(&object("gfx900", &block(KERNEL)));
    assert!((0..note.len()).all(|length| Metadata::from_note(&note[..length]).is_err()));
}

#[test]
fn the_typed_view_reads_and_writes_the_same_note() {
    let note = note_in(&object("gfx900", &block(KERNEL)));
    let metadata = Metadata::from_note(&note).unwrap();
    assert_eq!(
        (
            metadata.kernels[0].vgpr_count,
            metadata.kernels[0].arguments[0].size
        ),
        (8, 8)
    );
    assert_eq!(metadata.to_note().unwrap(), note);
}

#[test]
fn any_name_stays_text() {
    for name in [
        "12",
        "true",
        "",
        "inf",
        "a: b",
        "a // b; c",
        "it's",
        "\"\n.end_amdgpu_metadata\n",
        "é\\ ",
    ] {
        let mut argument = Argument::default();
        (argument.name, argument.kind) = (Some(name.into()), "by_value".into());
        let mut kernel = Kernel::default();
        (kernel.name, kernel.arguments) = (name.into(), vec![argument]);
        let mut metadata = Metadata::new(5);
        metadata.kernels.push(kernel);
        let note = note_in(&object("gfx900", &block(&metadata.to_yaml())));
        assert_eq!(Metadata::from_note(&note).unwrap(), metadata);
    }
}
