	.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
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
	s_load_dwordx2 s[18:19], s[4:5], 0x4
	s_load_dwordx2 s[20:21], s[8:9], 0x18
	s_add_u32 flat_scratch_lo, s12, s17
	s_addc_u32 flat_scratch_hi, s13, 0
	s_add_u32 s0, s0, s17
	s_addc_u32 s1, s1, 0
	s_waitcnt lgkmcnt(0)
	s_lshr_b32 s17, s18, 16
	s_mov_b32 s13, s15
	s_mov_b32 s12, s14
	s_mov_b64 s[14:15], src_private_base
	s_and_b32 s22, s18, 0xffff
	v_mad_u32_u24 v3, v2, s17, v1
	s_and_b32 s14, s19, 0xffff
	v_mad_u64_u32 v[40:41], s[18:19], v3, s22, v[0:1]
	s_mul_i32 s18, s21, s16
	s_add_i32 s18, s18, s13
	s_mul_i32 s18, s18, s20
	s_mul_i32 s17, s17, s22
	s_add_i32 s18, s18, s12
	s_mul_i32 s33, s17, s14
	s_mul_i32 s18, s18, s33
	v_and_b32_e32 v3, 3, v40
	s_mov_b32 s14, 0
	v_add_u32_e32 v41, s18, v40
	v_lshl_add_u32 v3, v3, 2, s14
	v_mov_b32_e32 v4, s15
	flat_store_dword v[3:4], v41
	s_waitcnt vmcnt(0)
	s_getpc_b64 s[14:15]
	s_add_u32 s14, s14, function@rel32@lo+4
	s_addc_u32 s15, s15, function@rel32@hi+12
	s_load_dwordx2 s[18:19], s[14:15], 0x0
	flat_load_dword v3, v[3:4] glc
	s_waitcnt vmcnt(0)
	s_load_dwordx2 s[34:35], s[8:9], 0x0
	s_load_dwordx4 s[36:39], s[8:9], 0x8
	s_add_u32 s8, s8, 24
	v_lshlrev_b32_e32 v2, 20, v2
	v_lshlrev_b32_e32 v1, 10, v1
	s_addc_u32 s9, s9, 0
	v_or3_b32 v31, v0, v1, v2
	s_mov_b32 s14, s16
	s_movk_i32 s32, 0x800
	s_waitcnt lgkmcnt(0)
	v_mov_b32_e32 v0, v3
	s_swappc_b64 s[30:31], s[18:19]
	v_mov_b32_e32 v42, 0
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, variable@rel32@lo+4
	s_addc_u32 s5, s5, variable@rel32@hi+12
	global_load_dword v1, v42, s[4:5]
	s_and_b32 s4, s36, 0xffff
	v_not_b32_e32 v3, v40
	s_lshl2_add_u32 s5, s33, s38
	v_lshl_add_u32 v2, v40, 2, s38
	v_lshl_add_u32 v3, v3, 2, s5
	s_waitcnt vmcnt(0)
	v_add_u32_e32 v1, s4, v1
	v_add_u32_e32 v0, v1, v0
	ds_write_b32 v2, v0
	s_waitcnt lgkmcnt(0)
	s_barrier
	ds_read_b32 v0, v3
	s_waitcnt lgkmcnt(0)
	v_cvt_f32_u32_e32 v2, v0
	v_div_scale_f32 v0, s[4:5], s37, s37, v2
	v_div_scale_f32 v1, vcc, v2, s37, v2
	v_rcp_f32_e32 v3, v0
	v_fma_f32 v4, -v0, v3, 1.0
	v_fma_f32 v3, v4, v3, v3
	v_mul_f32_e32 v4, v1, v3
	v_fma_f32 v5, -v0, v4, v1
	v_fma_f32 v4, v5, v3, v4
	v_fma_f32 v0, -v0, v4, v1
	v_div_fmas_f32 v3, v0, v3, v4
	v_lshlrev_b64 v[0:1], 2, v[41:42]
	v_mov_b32_e32 v4, s35
	v_add_co_u32_e32 v0, vcc, s34, v0
	v_addc_co_u32_e32 v1, vcc, v4, v1, vcc
	v_div_fixup_f32 v2, v3, s37, v2
	global_store_dword v[0:1], v2, off
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel launch
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 32
		.amdhsa_kernarg_size 280
		.amdhsa_user_sgpr_count 14
		.amdhsa_user_sgpr_private_segment_buffer 1
		.amdhsa_user_sgpr_dispatch_ptr 1
		.amdhsa_user_sgpr_queue_ptr 1
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 1
		.amdhsa_user_sgpr_flat_scratch_init 1
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 1
		.amdhsa_system_sgpr_private_segment_wavefront_offset 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 1
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 2
		.amdhsa_next_free_vgpr max(totalnumvgprs(launch.num_agpr, launch.num_vgpr), 1, 0)
		.amdhsa_next_free_sgpr max(launch.numbered_sgpr+6, 1, 0)-6
		.amdhsa_reserve_vcc 1
		.amdhsa_reserve_flat_scratch 1
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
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

	.set launch.num_vgpr, max(43, amdgpu.max_num_vgpr)
	.set launch.num_agpr, max(0, amdgpu.max_num_agpr)
	.set launch.numbered_sgpr, max(40, amdgpu.max_num_sgpr)
	.set launch.num_named_barrier, max(0, amdgpu.max_num_named_barrier)
	.set launch.private_seg_size, 32
	.set launch.uses_vcc, 1
	.set launch.uses_flat_scratch, 1
	.set launch.has_dyn_sized_stack, 1
	.set launch.has_recursion, 1
	.set launch.has_indirect_call, 1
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
  - .args:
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
    .sgpr_count:     46
    .sgpr_spill_count: 0
    .symbol:         launch.kd
    .uses_dynamic_stack: true
    .vgpr_count:     43
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx900
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
