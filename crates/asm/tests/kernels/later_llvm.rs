//! What compilers after LLVM 22 write. Expected values are those of the assembler in Triton 3.9,
//! which is LLVM 24.

use wavesmith_obj::elf::File;

use crate::{assert_refused, object};

fn section(target: &str, source: &str, name: &str) -> String {
    let object = object(target, source);
    let file = File::parse(&object).unwrap();
    let data = file.section_named(name.as_bytes()).unwrap().data;
    data.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn target_line(name: &str) -> String {
    format!(".amdgcn_target \"{name}\"\n")
}

#[test]
fn the_target_line_chooses_the_settings() {
    for (gpu, name, flags) in [
        ("gfx942", "amdgpu9.42-amd-amdhsa-unknown-gfx942", 0x54c),
        (
            "gfx942",
            "amdgpu9.42-amd-amdhsa--gfx942:xnack-:sramecc+",
            0xe4c,
        ),
        ("gfx942", "amdgcn-amd-amdhsa-unknown-gfx942", 0x54c),
        ("gfx1250", "amdgpu12.50-amd-amdhsa-unknown-gfx1250", 0x449),
        (
            "gfx1250",
            "amdgpu12.50-amd-amdhsa-unknown-gfx1250:sramecc+",
            0xc49,
        ),
    ] {
        let object = object(gpu, &target_line(name));
        assert_eq!(File::parse(&object).unwrap().flags(), flags, "{name}");
    }
}

#[test]
fn a_target_line_for_another_target_is_still_refused() {
    for (target, name) in [
        ("gfx950", "amdgpu9.42-amd-amdhsa-unknown-gfx942"),
        ("gfx942", "amdgpu9.50-amd-amdhsa-unknown-gfx942"),
        (
            "gfx942:xnack+",
            "amdgpu9.42-amd-amdhsa-unknown-gfx942:xnack-",
        ),
    ] {
        assert_refused(target, &target_line(name), 1, "target-mismatch");
    }
}

#[test]
fn the_target_line_gives_gfx12_its_register_halves() {
    let halves = "v_add_f16 v0.l, v1.h, v2.l\n";
    let source = target_line("amdgpu12.01-amd-amdhsa-unknown-gfx1201") + halves;
    assert_eq!(section("gfx1201", &source, ".text"), "81050064");
    assert_refused("gfx1201", halves, 1, "v0.l");
}

#[test]
fn instructions_and_functions_give_the_same_bytes() {
    #[rustfmt::skip]
    let cases = [
        ("gfx1201", "v_dual_add_f32 v0, v2, v3 :: v_dual_mul_f32 v1, v2, v3", "020706c902070000"),
        ("gfx1201", "v_dual_dot2acc_f32_f16 v8, s64, v0 :: v_dual_dot2acc_f32_f16 v1, s46, v0", "400018cb2e000008"),
        ("gfx1201", "image_atomic_max_num_flt v0, v1, s[0:7] dmask:1 dim:1d", "004061d00000000001000000"),
        ("gfx1250", "tensor_load_to_lds s[0:3], s[4:11], s[12:15], null", "010071d00000007c00040c7c"),
        ("gfx1100", ".byte instprefsize(0), instprefsize(1), instprefsize(129), instprefsize(1000000)", "0001023f"),
        ("gfx1201", ".byte instprefsize(129), instprefsize(1000000), instprefsize(-1)", "02ffff"),
        ("gfx942", ".byte instprefsize(129), min(3, -4), min(3, 4, 1)", "03fc01"),
        ("gfx942", ".byte occupancy(10, 4, 256, 10, 800, 16, 16, 100, 24)", "06"),
        ("gfx942", ".byte occupancy(10, 4, 256, 10, 800, 16, 7, 80, 1)", "09"),
        ("gfx942", ".byte occupancy(10, 4, 256, 10, 800, 16, 0, 0, 100)", "02"),
    ];
    for (gpu, line, bytes) in cases {
        assert_eq!(section(gpu, line, ".text"), bytes, "{line}");
    }
    let shared_source = cases[0].1;
    assert_refused("gfx1151", shared_source, 1, "clash");
}

#[test]
fn registers_that_are_saved_in_lanes_get_the_same_rules() {
    #[rustfmt::skip]
    let cases = [
        ("register_pair 16, s30, 32, s31, 32", "101008903e9304903f9304"),
        ("register_pair 2600, 1100, 64, 5, 16", "10a8140890cc089308559302"),
        ("vector_registers 65, 2600, 2, 32", "10410690a814e90508"),
        ("vector_registers 16, 2600, 0, 32, 2601, 1, 32", "10100c90a8149d200090a9149d2020"),
        ("vector_offset 2600, 32, 17, 64, 256", "10a8141190a81416e9058002e907119408e90c2040"),
        ("vector_register_mask 2600, 3072, 32, 17, 64", "10a8140f90a814908018e907119408e90c2040"),
    ];
    for (rule, bytes) in cases {
        let source =
            format!(".cfi_sections .debug_frame\n.cfi_startproc\n.cfi_llvm_{rule}\n.cfi_endproc\n");
        let frames = section("gfx942", &source, ".debug_frame");
        assert!(
            frames.trim_end_matches("00").ends_with(bytes),
            "{rule}: {frames}"
        );
    }
}
