//! A line that comes again is copied from memory. That must never change what it gives.

use wavesmith_asm::assemble;

use crate::case_file::options_for;

const START: &str = "
later:
.set a, 1
.set b, 2
.set a$b, 3
.set \"a<b\", 4
.macro m x=0
.if a > 2
v_mov_b32 v[a + \\x], b
.else
s_nop \\x
.endif
.endm
.macro twice x
m \\x
m
.endm
.macro count
s_mov_b32 s0, \\@
.endm
.macro step
.set a, (a + 1) % 9
.endm
";

const LINES: &[&str] = &[
    "v_mov_b32 v[a], b",
    "v_mov_b32 v[a], b // a comment",
    "v_mov_b32 v[a], b /* a\ncomment */ + 1",
    "v_mov_b32 v[a], b /* a\ncomment */ + 2",
    "v_add_f32_e64 v[a+0+0+0+0+0+0+0+0+0+0+0+0], v[b+0+0+0+0+0+0+0+0+0+0+0], v1",
    "v_add_f32_e64 v[a+0+0+0+0+0+0+0+0+0+0+0+0], v[b+0+0+0+0+0+0+0+0+0+0+0], v2",
    "s_mov_b32 s0, ';'",
    "s_mov_b32 s0, ';' + 1",
    "s_mov_b32 s0, .amdgcn.next_free_vgpr",
    ".set .amdgcn.next_free_vgpr, 0",
    "1: s_branch 1b",
    "v_add_co_u32 v[a*2-1+b*0+2], vcc, -3*b, v[ a ]",
    "buffer_load_dword v[a], off, s[4:7], 0x10 offset:4*b sc0",
    "v_mov_b32 v[a$b], \"a<b\"",
    "v_mov_b32 v0, a<b",
    "/* a */ s_nop a /* b */",
    "  s_cbranch_scc0 later",
    "m",
    "m 1 ; a comment",
    "m ';'",
    "m ';'-1",
    ".altmacro\nm %a\n.noaltmacro",
    "m b",
    "twice a",
    "count",
    "step",
    "b = (b + a) % 100",
    ".text 1",
    ".text 0",
    ".macro s_nop x\n.long 7\n.endm\nm\n.purgem s_nop",
];

#[test]
fn memory_changes_no_object() {
    let remembering = options_for("gfx942");
    // The address table needs every line to be read.
    let mut forgetful = remembering.clone();
    forgetful.address_table = true;
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let lines: Vec<_> = (0..150)
            .map(|_| LINES[random.usize(..LINES.len())])
            .collect();
        let source = START.to_owned() + &lines.join("\n");
        let object = |options| assemble("k.s", source.as_bytes(), options).unwrap().object;
        assert!(object(&remembering) == object(&forgetful), "{source}");
    }
}
