s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
s_load_b128 s[0:3], s[0:1], 0x0
s_wait_kmcnt 0x0
s_clause 0x2
global_load_b32 v1, v0, s[0:1] scale_offset
global_load_b32 v6, v0, s[0:1] offset:256 scale_offset
global_load_b128 v[2:5], v0, s[2:3] scale_offset
s_wait_loadcnt 0x2
v_rcp_f32_e32 v1, v1
s_wait_loadcnt 0x1
v_nop
s_delay_alu instid0(TRANS32_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
v_add_f32_e32 v1, v1, v6
v_cvt_i32_f32_e32 v6, v1
s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1)
v_lshl_add_u32 v6, v6, 1, v6
v_mov_b32_dpp v6, v6 row_shr:1 row_mask:0xf bank_mask:0xf
s_delay_alu instid0(VALU_DEP_1) | instskip(SKIP_1) | instid1(SALU_CYCLE_1)
v_readlane_b32 s4, v6, 3
s_add_co_i32 s4, s4, 1
s_and_b32 s4, s4, 63
s_load_b32 s0, s[0:1], s4 offset:0x0 scale_offset
s_wait_kmcnt 0x0
v_add_f32_e32 v6, s0, v1
s_wait_loadcnt 0x0
s_delay_alu instid0(VALU_DEP_1)
v_pk_mul_f32 v[4:5], v[4:5], v[6:7] op_sel_hi:[1,0]
v_pk_mul_f32 v[2:3], v[2:3], v[6:7] op_sel_hi:[1,0]
global_store_b128 v0, v[2:5], s[2:3] offset:1024 scale_offset
s_endpgm
