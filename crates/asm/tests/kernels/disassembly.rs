//! Disassembly that assembles again, and the comparison of two files.

use wavesmith_asm::disassemble::{self, Comparable, Difference};
use wavesmith_obj::elf::{File, SectionFlags};
use wavesmith_obj::link;

use crate::object;

const PROGRAM: &str = include_str!("data/program.s");
const TARGETS: [&str; 4] = [
    "gfx803",
    "gfx906:xnack-",
    "gfx1030 +wavefrontsize64",
    "gfx1100",
];

fn linked(objects: &[Vec<u8>]) -> Vec<u8> {
    let inputs: Vec<_> = objects
        .iter()
        .map(|object| link::Input::new("k.o", &object[..]))
        .collect();
    let options = link::Options::default();
    link::link(&inputs, &options).unwrap().to_vec()
}

fn code_object(target: &str, source: &str) -> Vec<u8> {
    linked(&[object(target, source)])
}

fn listing(bytes: &[u8]) -> String {
    disassemble::disassemble(&File::parse(bytes).unwrap(), &Default::default()).unwrap()
}

/// The code, data and notes that a loader sees.
fn contents(code_object: &[u8]) -> Vec<(String, u64, Vec<u8>)> {
    let file = File::parse(code_object).unwrap();
    let is_content = |name| {
        [".text", ".rodata", ".data", ".bss", ".note", ".got"]
            .map(str::as_bytes)
            .contains(&name)
    };
    let sections = file
        .sections()
        .iter()
        .filter(|section| section.flags.contains(SectionFlags::ALLOC) && is_content(section.name));
    sections
        .map(|section| {
            (
                section.name.escape_ascii().to_string(),
                section.address,
                section.data.to_vec(),
            )
        })
        .collect()
}

fn difference(first: &[u8], second: &[u8]) -> Option<Difference> {
    let (first, second) = (File::parse(first).unwrap(), File::parse(second).unwrap());
    Comparable::new(&first)
        .unwrap()
        .first_difference(&Comparable::new(&second).unwrap())
}

/// Makes the code longer at each `s_waitcnt`.
fn lengthened(source: &str) -> String {
    source.replace("s_waitcnt ", ".fill 40, 4, 0xbf800001\ns_waitcnt ")
}

#[test]
fn objects_and_code_objects_come_back_the_same() {
    for target in TARGETS {
        for build in [object, code_object] {
            let original = build(target, PROGRAM);
            let source = listing(&original);
            assert_eq!(
                contents(&code_object(target, &source)),
                contents(&code_object(target, PROGRAM)),
                "{source}"
            );
            assert_eq!(difference(&original, &build(target, &source)), None);
        }
    }
}

#[test]
fn an_edit_of_the_listing_does_what_it_does_to_the_source() {
    for target in TARGETS {
        let expected = contents(&code_object(target, &lengthened(PROGRAM)));
        for build in [object, code_object] {
            let source = lengthened(&listing(&build(target, PROGRAM)));
            assert_eq!(
                contents(&code_object(target, &source)),
                expected,
                "{source}"
            );
        }
    }
}

#[test]
fn the_listing_is_made_of_directives_and_names() {
    let source = listing(&code_object("gfx900", PROGRAM));
    for line in [
        "  s_cbranch_scc1 \"s0\"",
        "  .long 0xffffffff",
        ".amdhsa_kernel \"second kernel\"",
        "  .amdhsa_next_free_vgpr 5",
        "  name: !str \"12\"",
        ".set limit, -7",
    ] {
        assert!(
            source.lines().any(|found| found == line),
            "no `{line}` in\n{source}"
        );
    }
}

#[test]
fn local_symbols_of_linked_objects_get_names_of_their_own() {
    let part = || object("gfx900", "again: s_branch again");
    let original = linked(&[part(), part()]);
    assert_eq!(
        contents(&code_object("gfx900", &listing(&original))),
        contents(&original)
    );
}

#[test]
fn any_words_come_back_the_same() {
    let mut state = 1u64;
    for target in ["gfx600", "gfx942", "gfx1010", "gfx1100", "gfx1250"] {
        let words = (0..2000).map(|_| {
            state = state
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            format!(".long {}\n", state >> 32)
        });
        let original = code_object(target, &words.collect::<String>());
        assert_eq!(
            contents(&code_object(target, &listing(&original))),
            contents(&original),
            "{target}"
        );
    }
}

#[test]
fn a_descriptor_with_reserved_bits_is_given_both_ways() {
    let mut original = code_object("gfx1030", PROGRAM);
    let descriptors = File::parse(&original)
        .unwrap()
        .section_named(b".rodata")
        .unwrap()
        .address;
    // The count of SGPR blocks, which compilers used to fill in.
    original[descriptors as usize + 48] |= 0x80;
    let source = listing(&original);
    assert_eq!(
        contents(&code_object("gfx1030", &source)),
        contents(&original)
    );
    let cleaned = code_object("gfx1030", &source.replace(".if 1", ".if 0"));
    assert_eq!(
        contents(&cleaned),
        contents(&code_object("gfx1030", PROGRAM))
    );
}

#[test]
fn a_damaged_file_is_an_error_or_a_listing() {
    for original in [object("gfx900", PROGRAM), code_object("gfx900", PROGRAM)] {
        let mut refused = 0;
        for position in (0..original.len()).step_by(3) {
            let mut damaged = original.clone();
            damaged[position] ^= 0xff;
            let listing = File::parse(&damaged)
                .and_then(|file| disassemble::disassemble(&file, &Default::default()));
            refused += usize::from(listing.is_err());
        }
        assert!(refused > 0);
    }
}

#[test]
fn the_first_difference_is_named() {
    let original = code_object("gfx900", PROGRAM);
    let found = |old: &str, new: &str| {
        let changed = code_object("gfx900", &PROGRAM.replacen(old, new, 1));
        difference(&original, &changed)
            .map(|found| found.to_string())
            .unwrap_or_default()
    };
    assert_eq!(
        found(".set limit", ".ident \"another producer\"\n.set limit"),
        ""
    );
    assert_eq!(
        found("0x12345", "0x54321"),
        "kernel first at +0x80\n< v_mov_b32_e32 v0, 0x12345\n> v_mov_b32_e32 v0, 0x54321"
    );
    assert_eq!(
        found(".long 0xffffffff", "s_nop 3\n.long 0xffffffff"),
        "kernel first at +0x78\n< .long 0xffffffff\n> s_nop 3"
    );
    assert!(found("scc0 .Lloop", "scc0 .Lloop2\n.Lloop2:").starts_with("kernel first at +"));
    assert!(found("free_sgpr 32", "free_sgpr 64").starts_with("the descriptor of kernel first\n"));
    assert_eq!(
        found("name: out", "name: result"),
        "the metadata of kernel first\n< - .name: out\n> - .name: result"
    );
    assert!(found("limit, -7", "limit, 7").starts_with("the symbols\n"));
}
