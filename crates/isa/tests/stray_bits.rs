//! Words that other assemblers write, with bits set in fields that the instruction does not use.

use wavesmith_isa::{Instruction, Target, syntax};

fn decode(gpu: &str, words: &[u32]) -> Option<Instruction> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Instruction::decode(&gpu.parse().unwrap(), &bytes)
}

/// Each text is what llvm-mc 22 prints for the words once the stray bits are put right.
#[rustfmt::skip]
const CASES: &[(&str, &[u32], &str)] = &[
    // A source that is not there, and its modifiers.
    ("gfx1100", &[0xd444_0000, 0x0202_0402], "v_cmp_gt_i32_e64 s0, s2, v2"),
    ("gfx942", &[0xd101_0400, 0x8602_0501], "v_add_f32_e64 v0, v1, v2"),
    ("gfx1250", &[0xcc29_0002, 0x1c02_3d1c], "v_pk_add_f32 v[2:3], v[28:29], v[30:31]"),
    ("gfx1250", &[0x7e00_0100], "v_nop"),
    // A result that is not there.
    ("gfx1030", &[0xd494_0000, 0x0002_0200], "v_cmpx_gt_i32_e64 s0, v1"),
    ("gfx942", &[0x7d94_02f9, 0x0606_0400], "v_cmp_eq_u32_sdwa vcc, v0, v1 src0_sel:DWORD src1_sel:DWORD"),
    ("gfx1100", &[0xca10_ff01, 0x0001_0102], "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v2"),
    // Registers and cache bits of memory instructions.
    ("gfx90a", &[0xe0a0_c000, 0], "buffer_wbl2"),
    ("gfx942", &[0xe050_0000, 0x8000_0107], "buffer_load_dword v1, off, s[0:3], 0"),
    ("gfx1030", &[0xdc30_8000, 0x017d_0502], "global_load_dword v1, v[2:3], off"),
    ("gfx1250", &[0xd031_0000, 0, 0x7c7c_0804], "tensor_load_to_lds s[4:7], s[8:15]"),
    // The first half of this is an instruction by itself.
    ("gfx950", &[0xd3ac_6000, 0x0002_0702, 0xd3ad_0c04, 0x8412_1908],
     "v_mfma_scale_f32_16x16x128_f8f6f4 v[4:7], v[8:11], v[12:15], v[4:7], v2, v3 op_sel_hi:[0,0,0] cbsz:4 blgp:4"),
];

#[test]
fn stray_bits_are_kept_but_change_nothing() {
    for &(gpu, words, text) in CASES {
        let decoded = decode(gpu, words).unwrap_or_else(|| panic!("{text}"));
        assert_eq!((decoded.words(), &*decoded.to_string()), (words, text));
        let clean = syntax::parse_line(&gpu.parse().unwrap(), text.as_bytes()).unwrap();
        assert_ne!(clean.words(), words, "{text}");
        assert!(decoded.operands().eq(clean.operands()), "{text}");
    }
}

#[test]
fn a_bit_that_would_change_the_meaning_is_not_ignored() {
    for (gpu, words, what) in [
        (
            "gfx942",
            [0xdc50_8000, 0x0103_0002],
            "a global load from s[3:4]",
        ),
        (
            "gfx942",
            [0xc022_0000, 0x0010_0000],
            "a negative offset into a buffer",
        ),
        (
            "gfx942",
            [0xe05d_0000, 0x8000_0000],
            "a load of 4 dwords to the LDS",
        ),
        (
            "gfx942",
            [0xd113_0000, 0x2002_0501],
            "v_and_b32 of a negated source",
        ),
        (
            "gfx90a",
            [0xd86d_0000, 0x0100_0000],
            "ds_read_b32 from the GDS",
        ),
    ] {
        assert_eq!(decode(gpu, &words), None, "{what}");
    }
}

#[test]
fn an_unknown_opcode_is_as_long_as_its_format() {
    let target: Target = "gfx1250".parse().unwrap();
    for (word, size) in [(0xccff_0000_u32, 8), (0xee3f_c000, 12), (0xbfff_0000, 4)] {
        assert_eq!(decode("gfx1250", &[word, 0, 0]), None);
        assert_eq!(
            Instruction::size_of_unknown(&target, &word.to_le_bytes()),
            size
        );
    }
}
