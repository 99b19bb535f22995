//! Repairs that would change what a kernel computes, and so are not made.

use wavesmith::check::{self, Options};
use wavesmith::{Target, asm};

fn refusal(source: &str) -> String {
    let assembler = asm::Options::new("gfx942".parse::<Target>().unwrap());
    let outcome = check::fix_source("k.s", source.as_bytes(), &assembler, &Options::default());
    outcome.expect_err(source).to_string()
}

#[test]
fn a_constant_at_a_counted_distance_is_not_moved() {
    // The second constant looks like padding, and the third is no instruction.
    for (padding, constant) in [(0, "0x1234"), (0, "0xbf800000"), (3, "0xffffffff")] {
        let source = format!(
            "s_getpc_b64 s[4:5]
             s_add_u32 s4, s4, {}
             s_addc_u32 s5, s5, 0
             s_load_dword s6, s[4:5], 0
             v_mov_b32 v1, s6
             s_endpgm
             .fill {padding}, 4, 0xbf800000
             .long {constant}",
            24 + 4 * padding
        );
        assert!(refusal(&source).contains("[fix-refused]"));
    }
}

#[test]
fn a_branch_that_is_written_as_a_number_keeps_its_target() {
    let source = "ds_read_b32 v1, v0\ns_cbranch_scc0 1\nv_mov_b32 v2, v1\ns_endpgm\n";
    assert!(refusal(source).contains("write distances with labels"));
}
