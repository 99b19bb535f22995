//! The wait states between raw instructions, against the numbers of AMD's manuals.

use wavesmith_isa::Value;
use wavesmith_kernel::{Instruction, Operation};

use crate::judge::builder;

const MFMA_2: &str = "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]";
const MFMA_8: &str = "v_mfma_f32_16x16x1f32 a[0:15], v0, v1, a[0:15]";
const MFMA_16: &str = "v_mfma_f32_32x32x1f32 a[0:31], v0, v1, a[0:31]";
const MFMA_F64: &str = "v_mfma_f64_16x16x4f64 v[8:15], v[0:1], v[2:3], v[8:15]";
const MFMA_F16: &str = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]";
const READ_RESULT: &str = "v_accvgpr_read_b32 v4, a0";
const CMPX: &str = "v_cmpx_eq_u32 vcc, v0, v1";
const WMMA_16: &str = "v_wmma_f32_16x16x16_f16 v[8:15], v[0:3], v[4:7], v[8:15]";
const WMMA_32: &str = "v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]";

#[rustfmt::skip]
const CASES: &[(&str, &str, &str, i64)] = &[
    ("gfx908", "v_readfirstlane_b32 s4, v0", "buffer_load_dword v1, off, s[0:3], s4", 5),
    ("gfx90a", "v_cmp_eq_u32 vcc, v0, v1", "v_div_fmas_f32 v2, v0, v1, v2", 4),
    ("gfx90a", "v_mov_b32 v0, 0", MFMA_2, 2),
    ("gfx90a", CMPX, MFMA_2, 4),
    ("gfx90a", "v_readfirstlane_b32 s4, v0", "v_readlane_b32 s5, v1, s4", 4),
    ("gfx942", "v_readfirstlane_b32 s4, v0", "v_add_u32 v1, s4, v1", 2),
    ("gfx90a", "buffer_store_dwordx4 v[0:3], off, s[0:3], 0", "v_mov_b32 v0, 0", 1),
    ("gfx942", "buffer_store_dwordx4 v[0:3], off, s[0:3], 0", "v_mov_b32 v0, 0", 2),
    ("gfx942", "buffer_store_dwordx4 v[0:3], off, s[0:3], s4", "v_mov_b32 v0, 0", 1),
    ("gfx908", "v_accvgpr_read_b32 v0, a8", MFMA_2, 2),
    ("gfx908", "v_accvgpr_write_b32 a0, v4", MFMA_2, 1),
    ("gfx908", "v_accvgpr_write_b32 a0, v4", READ_RESULT, 3),
    ("gfx908", MFMA_2, READ_RESULT, 4),
    ("gfx908", MFMA_8, READ_RESULT, 10),
    ("gfx908", MFMA_16, READ_RESULT, 18),
    ("gfx908", MFMA_16, "v_accvgpr_write_b32 a0, v4", 15),
    ("gfx90a", MFMA_8, MFMA_8, 0),
    ("gfx90a", MFMA_8, MFMA_2, 8),
    ("gfx90a", MFMA_2, READ_RESULT, 5),
    ("gfx90a", MFMA_8, READ_RESULT, 11),
    ("gfx90a", MFMA_16, READ_RESULT, 19),
    ("gfx90a", "v_dot2_f32_f16 v0, v1, v2, v0", "v_add_f32 v3, v0, v0", 3),
    ("gfx90a", MFMA_F64, "v_mov_b32 v4, v8", 11),
    ("gfx90a", MFMA_F64, "ds_write_b32 v4, v8", 18),
    ("gfx942", MFMA_F16, READ_RESULT, 11),
    ("gfx942", "v_exp_f32 v0, v1", "v_add_f32 v3, v0, v0", 1),
    ("gfx942", "v_mov_b32 v0, 0", "v_readlane_b32 s5, v0, 1", 1),
    ("gfx942", CMPX, "v_readlane_b32 s5, v2, 1", 4),
    ("gfx950", "v_mov_b32 v0, 0", "v_permlane32_swap_b32 v0, v1", 2),
    ("gfx950", CMPX, "v_permlane32_swap_b32 v2, v3", 4),
    ("gfx1201", WMMA_16, "v_wmma_f32_16x16x16_f16 v[16:23], v[8:11], v[4:7], v[16:23]", 1),
    ("gfx1250", WMMA_32, "v_mov_b32 v24, v16", 4),
    ("gfx1250", WMMA_32, "v_mov_b32 v0, 0", 4),
    ("gfx1250", WMMA_32, "v_mov_b32 v16, 0", 4),
    ("gfx1250", WMMA_32, "v_wmma_f32_16x16x32_f16 v[24:31], v[16:23], v[8:15], v[24:31]", 5),
];

fn wait_states(instruction: &Instruction) -> i64 {
    let first = instruction.operands().next().map(|it| it.value);
    match (instruction.operation(), first) {
        (Operation::SNop, Some(Value::Immediate(count))) => count + 1,
        (Operation::VNop, _) => 1,
        _ => 0,
    }
}

#[test]
fn hazards_get_their_wait_states() {
    let wrong = CASES
        .iter()
        .filter_map(|case @ &(gpu, first, second, expected)| {
            let mut b = builder(gpu);
            b.asm(first, &[]).unwrap();
            b.asm(second, &[]).unwrap();
            let got: i64 = b.finish().unwrap().instructions().map(wait_states).sum();
            (got != expected).then_some((case, got))
        });
    assert_eq!(Vec::from_iter(wrong), []);
}
