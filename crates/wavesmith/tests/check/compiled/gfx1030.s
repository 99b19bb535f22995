s_load_dwordx4 s[0:3], s[4:5], 0x0
v_lshlrev_b32_e32 v1, 2, v0
v_lshlrev_b32_e32 v6, 4, v0
s_waitcnt lgkmcnt(0)
s_clause 0x1
global_load_dword v4, v1, s[0:1]
global_load_dword v5, v1, s[0:1] offset:256
global_load_dwordx4 v[0:3], v6, s[2:3]
s_waitcnt vmcnt(2)
v_rcp_f32_e32 v4, v4
s_waitcnt vmcnt(1)
v_add_f32_e32 v4, v4, v5
v_cvt_i32_f32_e32 v5, v4
v_lshl_add_u32 v5, v5, 1, v5
v_mov_b32_dpp v5, v5 row_shr:1 row_mask:0xf bank_mask:0xf
v_readlane_b32 s4, v5, 3
s_add_i32 s4, s4, 1
s_and_b32 s4, s4, 63
s_lshl_b32 s4, s4, 2
s_load_dword s0, s[0:1], s4 offset:0x0
s_waitcnt lgkmcnt(0)
v_add_f32_e32 v4, s0, v4
s_waitcnt vmcnt(0)
v_mul_f32_e32 v3, v3, v4
v_mul_f32_e32 v2, v2, v4
v_mul_f32_e32 v1, v1, v4
v_mul_f32_e32 v0, v0, v4
global_store_dwordx4 v6, v[0:3], s[2:3] offset:1024
s_endpgm
