	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.amdhsa_code_object_version 6
	.text
	.p2align	2
	.type	triple,@function
triple:
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_lshl_add_u32 v0, v0, 1, v0
	s_setpc_b64 s[30:31]
.Lfunc_end0:
	.size	triple, .Lfunc_end0-triple

	.set .Ltriple.num_vgpr, 1
	.set .Ltriple.num_agpr, 0
	.set .Ltriple.numbered_sgpr, 32
	.set .Ltriple.num_named_barrier, 0
	.set .Ltriple.private_seg_size, 0
	.set .Ltriple.uses_vcc, 0
	.set .Ltriple.uses_flat_scratch, 0
	.set .Ltriple.has_dyn_sized_stack, 0
	.set .Ltriple.has_recursion, 0
	.set .Ltriple.has_indirect_call, 0
	.protected	launch
	.globl	launch
	.p2align	8
	.type	launch,@function
launch:
	s_load_dwordx4 s[8:11], s[4:5], 0x0
	s_load_dword s12, s[4:5], 0x10
	s_waitcnt lgkmcnt(0)
	s_branch .LBB1_0
	.p2align	8
.LBB1_0:
	s_mov_b32 s16, s15
	s_mov_b32 s17, s14
	s_mov_b64 s[14:15], s[6:7]
	s_mov_b64 s[34:35], s[8:9]
	s_load_dwordx2 s[6:7], s[0:1], 0x4
	s_load_dwordx2 s[8:9], s[4:5], 0x18
	s_mov_b32 s33, s12
	s_mov_b32 s36, s11
	v_bfe_u32 v1, v0, 10, 10
	s_waitcnt lgkmcnt(0)
	s_lshr_b32 s11, s6, 16
	s_and_b32 s12, s6, 0xffff
	s_mul_i32 s6, s9, s16
	v_bfe_u32 v2, v0, 20, 10
	v_mad_u32_u24 v1, v2, s11, v1
	s_add_i32 s6, s6, s17
	v_and_b32_e32 v2, 0x3ff, v0
	s_mov_b32 s37, s10
	s_and_b32 s10, s7, 0xffff
	s_mul_i32 s8, s6, s8
	v_mad_u64_u32 v[42:43], s[6:7], v1, s12, v[2:3]
	s_mul_i32 s7, s11, s12
	s_add_i32 s6, s8, s13
	s_mul_i32 s38, s7, s10
	s_mul_i32 s6, s6, s38
	s_mov_b64 s[18:19], src_private_base
	v_add_u32_e32 v40, s6, v42
	v_and_b32_e32 v1, 3, v42
	s_mov_b32 s6, 0
	v_lshl_add_u32 v2, v1, 2, s6
	v_mov_b32_e32 v3, s19
	flat_store_dword v[2:3], v40 sc0 sc1
	s_waitcnt vmcnt(0)
	s_getpc_b64 s[6:7]
	s_add_u32 s6, s6, function@rel32@lo+4
	s_addc_u32 s7, s7, function@rel32@hi+12
	s_load_dwordx2 s[18:19], s[6:7], 0x0
	flat_load_dword v1, v[2:3] sc0 sc1
	s_waitcnt vmcnt(0)
	s_add_u32 s8, s4, 24
	s_addc_u32 s9, s5, 0
	s_mov_b64 s[4:5], s[0:1]
	s_mov_b64 s[6:7], s[2:3]
	s_mov_b64 s[10:11], s[14:15]
	s_mov_b32 s12, s13
	s_mov_b32 s13, s17
	s_mov_b32 s14, s16
	v_mov_b32_e32 v31, v0
	s_mov_b32 s32, 32
	s_waitcnt lgkmcnt(0)
	v_mov_b32_e32 v0, v1
	s_swappc_b64 s[30:31], s[18:19]
	v_mov_b32_e32 v41, 0
	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, variable@rel32@lo+4
	s_addc_u32 s1, s1, variable@rel32@hi+12
	global_load_dword v1, v41, s[0:1]
	s_and_b32 s0, s37, 0xffff
	v_not_b32_e32 v3, v42
	s_lshl2_add_u32 s1, s38, s33
	v_lshl_add_u32 v2, v42, 2, s33
	v_lshl_add_u32 v3, v3, 2, s1
	s_waitcnt vmcnt(0)
	v_add_u32_e32 v1, s0, v1
	v_add_u32_e32 v0, v1, v0
	ds_write_b32 v2, v0
	s_waitcnt lgkmcnt(0)
	s_barrier
	ds_read_b32 v0, v3
	s_waitcnt lgkmcnt(0)
	v_cvt_f32_u32_e32 v0, v0
	v_div_scale_f32 v1, s[0:1], s36, s36, v0
	v_rcp_f32_e32 v2, v1
	v_div_scale_f32 v3, vcc, v0, s36, v0
	v_fma_f32 v4, -v1, v2, 1.0
	v_fmac_f32_e32 v2, v4, v2
	v_mul_f32_e32 v4, v3, v2
	v_fma_f32 v5, -v1, v4, v3
	v_fmac_f32_e32 v4, v5, v2
	v_fma_f32 v1, -v1, v4, v3
	v_div_fmas_f32 v1, v1, v2, v4
	v_div_fixup_f32 v2, v1, s36, v0
	v_lshl_add_u64 v[0:1], v[40:41], 2, s[34:35]
	global_store_dword v[0:1], v2, off
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel launch
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 32
		.amdhsa_kernarg_size 280
		.amdhsa_user_sgpr_count 13
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_user_sgpr_queue_ptr 1
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 1
		.amdhsa_user_sgpr_kernarg_preload_length 5
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 1
		.amdhsa_enable_private_segment 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr max(totalnumvgprs(launch.num_agpr, launch.num_vgpr), 1, 0)
		.amdhsa_next_free_sgpr max(max(launch.numbered_sgpr+6, 19), 1, 0)-6
		.amdhsa_accum_offset (((((alignto(max(1, launch.num_vgpr), 4)/4)-1)&~65536)&63)+1)*4
		.amdhsa_reserve_vcc 1
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_tg_split 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.text
.Lfunc_end1:
	.size	launch, .Lfunc_end1-launch

	.set launch.num_vgpr, max(44, amdgpu.max_num_vgpr)
	.set launch.num_agpr, max(0, amdgpu.max_num_agpr)
	.set launch.numbered_sgpr, max(39, amdgpu.max_num_sgpr)
	.set launch.num_named_barrier, max(0, amdgpu.max_num_named_barrier)
	.set launch.private_seg_size, 32
	.set launch.uses_vcc, 1
	.set launch.uses_flat_scratch, 1
	.set launch.has_dyn_sized_stack, 1
	.set launch.has_recursion, 1
	.set launch.has_indirect_call, 1
	.p2alignl 6, 3212836864
	.fill 256, 4, 3212836864
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 1
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 32
	.set amdgpu.max_num_named_barrier, 0
	.text
	.protected	function
	.type	function,@object
	.data
	.globl	function
	.p2align	3, 0x0
function:
	.quad	triple
	.size	function, 8

	.protected	variable
	.type	variable,@object
	.section	.bss,"aw",@nobits
	.globl	variable
	.p2align	2, 0x0
variable:
	.long	0
	.size	variable, 4

	.section	".note.GNU-stack","",@progbits
	.addrsig
	.addrsig_sym triple
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .address_space:  global
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .offset:         8
        .size:           2
        .value_kind:     by_value
      - .offset:         12
        .size:           4
        .value_kind:     by_value
      - .address_space:  local
        .offset:         16
        .pointee_align:  1
        .size:           4
        .value_kind:     dynamic_shared_pointer
      - .offset:         24
        .size:           4
        .value_kind:     hidden_block_count_x
      - .offset:         28
        .size:           4
        .value_kind:     hidden_block_count_y
      - .offset:         32
        .size:           4
        .value_kind:     hidden_block_count_z
      - .offset:         36
        .size:           2
        .value_kind:     hidden_group_size_x
      - .offset:         38
        .size:           2
        .value_kind:     hidden_group_size_y
      - .offset:         40
        .size:           2
        .value_kind:     hidden_group_size_z
      - .offset:         42
        .size:           2
        .value_kind:     hidden_remainder_x
      - .offset:         44
        .size:           2
        .value_kind:     hidden_remainder_y
      - .offset:         46
        .size:           2
        .value_kind:     hidden_remainder_z
      - .offset:         64
        .size:           8
        .value_kind:     hidden_global_offset_x
      - .offset:         72
        .size:           8
        .value_kind:     hidden_global_offset_y
      - .offset:         80
        .size:           8
        .value_kind:     hidden_global_offset_z
      - .offset:         88
        .size:           2
        .value_kind:     hidden_grid_dims
      - .offset:         104
        .size:           8
        .value_kind:     hidden_hostcall_buffer
      - .offset:         112
        .size:           8
        .value_kind:     hidden_multigrid_sync_arg
      - .offset:         120
        .size:           8
        .value_kind:     hidden_heap_v1
      - .offset:         128
        .size:           8
        .value_kind:     hidden_default_queue
      - .offset:         136
        .size:           8
        .value_kind:     hidden_completion_action
      - .offset:         144
        .size:           4
        .value_kind:     hidden_dynamic_lds_size
      - .offset:         224
        .size:           8
        .value_kind:     hidden_queue_ptr
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 280
    .max_flat_workgroup_size: 1024
    .name:           launch
    .private_segment_fixed_size: 32
    .sgpr_count:     45
    .sgpr_spill_count: 0
    .symbol:         launch.kd
    .uses_dynamic_stack: true
    .vgpr_count:     44
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx942
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
