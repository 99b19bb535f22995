s_load_dwordx4 s[0:3], s[4:5], 0x0
v_lshlrev_b32_e32 v1, 2, v0
v_lshlrev_b32_e32 v6, 4, v0
s_waitcnt lgkmcnt(0)
global_load_dword v4, v1, s[0:1]
global_load_dword v5, v1, s[0:1] offset:256
s_nop 0
global_load_dwordx4 v[0:3], v6, s[2:3]
s_waitcnt vmcnt(2)
v_rcp_f32_e32 v4, v4
s_waitcnt vmcnt(0)
v_accvgpr_write_b32 a0, v0
v_add_f32_e32 v4, v4, v5
v_cvt_i32_f32_e32 v5, v4
v_accvgpr_write_b32 a1, v1
v_accvgpr_write_b32 a2, v2
v_accvgpr_write_b32 a3, v3
v_lshl_add_u32 v5, v5, 1, v5
s_nop 1
v_mov_b32_dpp v5, v5 row_shr:1 row_mask:0xf bank_mask:0xf
v_readlane_b32 s4, v5, 3
s_add_i32 s4, s4, 1
s_and_b32 s4, s4, 63
s_lshl_b32 s4, s4, 2
s_load_dword s0, s[0:1], s4 offset:0x0
s_waitcnt lgkmcnt(0)
v_add_f32_e32 v4, s0, v4
s_nop 1
v_mfma_f32_4x4x1f32 a[0:3], v4, v4, a[0:3]
s_nop 3
v_mfma_f32_16x16x4f32 a[0:3], a0, v4, a[0:3]
s_nop 9
v_accvgpr_read_b32 v0, a1
v_cvt_f16_f32_e32 v0, v0
v_pack_b32_f16 v0, v0, v0
v_mov_b32_e32 v1, v0
s_nop 1
v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[0:1], a[0:3]
s_nop 9
v_accvgpr_read_b32 v0, a0
v_accvgpr_read_b32 v1, a1
v_accvgpr_read_b32 v2, a2
v_accvgpr_read_b32 v3, a3
v_accvgpr_read_b32 v5, a3
v_accvgpr_read_b32 v7, a2
v_accvgpr_read_b32 v8, a1
v_accvgpr_read_b32 v9, a0
global_store_dwordx4 v6, v[0:3], s[2:3]
s_nop 0
v_mul_f32_e32 v3, v4, v5
v_mul_f32_e32 v2, v4, v7
v_mul_f32_e32 v1, v4, v8
v_mul_f32_e32 v0, v4, v9
global_store_dwordx4 v6, v[0:3], s[2:3] offset:1024
s_endpgm
