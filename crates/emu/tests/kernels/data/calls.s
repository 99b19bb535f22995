	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.amdhsa_code_object_version 6
	.text
	.p2align	2
	.type	_ZN5tilesL3putEPfif,@function
_ZN5tilesL3putEPfif:
.Lfunc_begin0:
	.file	0 "." "calls.cpp" md5 0xbcf7a5c478629d2b43f7fb20c2da3c0b
	.loc	0 7 0
	.cfi_sections .debug_frame
	.cfi_startproc
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	v_mov_b32_e32 v4, v3
.Ltmp0:
	.loc	0 7 74 prologue_end
	v_ashrrev_i32_e32 v3, 31, v2
	v_lshl_add_u64 v[0:1], v[2:3], 2, v[0:1]
	.loc	0 7 86 is_stmt 0
	flat_store_dword v[0:1], v4
	.loc	0 7 95 is_stmt 1
	s_waitcnt vmcnt(0) lgkmcnt(0)
	s_setpc_b64 s[30:31]
.Ltmp1:
.Lfunc_end0:
	.size	_ZN5tilesL3putEPfif, .Lfunc_end0-_ZN5tilesL3putEPfif
	.cfi_endproc

	.set .L_ZN5tilesL3putEPfif.num_vgpr, 5
	.set .L_ZN5tilesL3putEPfif.num_agpr, 0
	.set .L_ZN5tilesL3putEPfif.numbered_sgpr, 32
	.set .L_ZN5tilesL3putEPfif.num_named_barrier, 0
	.set .L_ZN5tilesL3putEPfif.private_seg_size, 0
	.set .L_ZN5tilesL3putEPfif.uses_vcc, 0
	.set .L_ZN5tilesL3putEPfif.uses_flat_scratch, 0
	.set .L_ZN5tilesL3putEPfif.has_dyn_sized_stack, 0
	.set .L_ZN5tilesL3putEPfif.has_recursion, 0
	.set .L_ZN5tilesL3putEPfif.has_indirect_call, 0
	.protected	_Z4copyPfii
	.globl	_Z4copyPfii
	.p2align	8
	.type	_Z4copyPfii,@function
_Z4copyPfii:
.Lfunc_begin1:
	.loc	0 10 0
	.cfi_startproc
	s_load_dwordx4 s[0:3], s[0:1], 0x0
	s_mov_b32 s32, 0
.Ltmp2:
	.loc	0 3 70 prologue_end
	s_waitcnt lgkmcnt(0)
	s_ashr_i32 s5, s2, 31
	s_mov_b32 s4, s2
	s_lshl_b64 s[4:5], s[4:5], 2
	s_add_u32 s4, s0, s4
	s_addc_u32 s5, s1, s5
	s_load_dword s2, s[4:5], 0x0
.Ltmp3:
	.loc	0 12 3 is_stmt 0
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, _ZN5tilesL3putEPfif@rel32@lo+4
	s_addc_u32 s5, s5, _ZN5tilesL3putEPfif@rel32@hi+12
	v_mov_b32_e32 v0, s0
	v_mov_b32_e32 v1, s1
	v_mov_b32_e32 v2, s3
.Ltmp4:
	.loc	0 5 63 is_stmt 1
	s_waitcnt lgkmcnt(0)
	v_add_f32_e64 v3, s2, s2
.Ltmp5:
	.loc	0 12 3
	s_swappc_b64 s[30:31], s[4:5]
.Ltmp6:
	.loc	0 13 1
	s_endpgm
.Ltmp7:
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel _Z4copyPfii
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 16
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 5
		.amdhsa_next_free_sgpr 33
		.amdhsa_accum_offset 8
		.amdhsa_reserve_vcc 0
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
	.size	_Z4copyPfii, .Lfunc_end1-_Z4copyPfii
	.cfi_endproc

	.set _Z4copyPfii.num_vgpr, max(4, .L_ZN5tilesL3putEPfif.num_vgpr)
	.set _Z4copyPfii.num_agpr, max(0, .L_ZN5tilesL3putEPfif.num_agpr)
	.set _Z4copyPfii.numbered_sgpr, max(33, .L_ZN5tilesL3putEPfif.numbered_sgpr)
	.set _Z4copyPfii.num_named_barrier, max(0, .L_ZN5tilesL3putEPfif.num_named_barrier)
	.set _Z4copyPfii.private_seg_size, 0+max(.L_ZN5tilesL3putEPfif.private_seg_size)
	.set _Z4copyPfii.uses_vcc, or(0, .L_ZN5tilesL3putEPfif.uses_vcc)
	.set _Z4copyPfii.uses_flat_scratch, or(0, .L_ZN5tilesL3putEPfif.uses_flat_scratch)
	.set _Z4copyPfii.has_dyn_sized_stack, or(0, .L_ZN5tilesL3putEPfif.has_dyn_sized_stack)
	.set _Z4copyPfii.has_recursion, or(0, .L_ZN5tilesL3putEPfif.has_recursion)
	.set _Z4copyPfii.has_indirect_call, or(0, .L_ZN5tilesL3putEPfif.has_indirect_call)
	.p2alignl 6, 3212836864
	.fill 256, 4, 3212836864
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 5
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 32
	.set amdgpu.max_num_named_barrier, 0
	.text
	.section	.debug_abbrev,"",@progbits
	.byte	1
	.byte	17
	.byte	1
	.byte	37
	.byte	37
	.byte	19
	.byte	5
	.byte	3
	.byte	37
	.byte	114
	.byte	23
	.byte	16
	.byte	23
	.byte	27
	.byte	37
	.byte	17
	.byte	27
	.byte	18
	.byte	6
	.byte	115
	.byte	23
	.byte	116
	.byte	23
	.byte	0
	.byte	0
	.byte	2
	.byte	46
	.byte	0
	.byte	17
	.byte	27
	.byte	18
	.byte	6
	.byte	122
	.byte	25
	.byte	110
	.byte	37
	.byte	3
	.byte	37
	.byte	58
	.byte	11
	.byte	59
	.byte	11
	.byte	0
	.byte	0
	.byte	3
	.byte	46
	.byte	0
	.byte	110
	.byte	37
	.byte	3
	.byte	37
	.byte	58
	.byte	11
	.byte	59
	.byte	11
	.byte	32
	.byte	33
	.byte	1
	.byte	0
	.byte	0
	.byte	4
	.byte	46
	.byte	1
	.byte	17
	.byte	27
	.byte	18
	.byte	6
	.byte	122
	.byte	25
	.byte	110
	.byte	37
	.byte	3
	.byte	37
	.byte	58
	.byte	11
	.byte	59
	.byte	11
	.byte	0
	.byte	0
	.byte	5
	.byte	29
	.byte	1
	.byte	49
	.byte	19
	.byte	85
	.byte	35
	.byte	88
	.byte	11
	.byte	89
	.byte	11
	.byte	87
	.byte	11
	.byte	0
	.byte	0
	.byte	6
	.byte	29
	.byte	0
	.byte	49
	.byte	19
	.byte	17
	.byte	27
	.byte	18
	.byte	6
	.byte	88
	.byte	11
	.byte	89
	.byte	11
	.byte	87
	.byte	11
	.byte	0
	.byte	0
	.byte	7
	.byte	72
	.byte	0
	.ascii	"\204\001"
	.byte	24
	.byte	125
	.byte	27
	.byte	0
	.byte	0
	.byte	0
	.section	.debug_info,"",@progbits
.Lcu_begin0:
	.long	.Ldebug_info_end0-.Ldebug_info_start0
.Ldebug_info_start0:
	.short	5
	.byte	1
	.byte	8
	.long	.debug_abbrev
	.byte	1
	.byte	0
	.short	33
	.byte	1
	.long	.Lstr_offsets_base0
	.long	.Lline_table_start0
	.byte	2
	.byte	0
	.long	.Lfunc_end1-.Lfunc_begin0
	.long	.Laddr_table_base0
	.long	.Lrnglists_table_base0
	.byte	2
	.byte	0
	.long	.Lfunc_end0-.Lfunc_begin0

	.byte	7
	.byte	8
	.byte	0
	.byte	7
	.byte	3
	.byte	3
	.byte	4
	.byte	0
	.byte	3

	.byte	3
	.byte	5
	.byte	6
	.byte	0
	.byte	5

	.byte	4
	.byte	1
	.long	.Lfunc_end1-.Lfunc_begin1

	.byte	9
	.byte	10
	.byte	0
	.byte	10
	.byte	5
	.long	54
	.byte	0
	.byte	0
	.byte	11
	.byte	17
	.byte	6
	.long	49
	.byte	2
	.long	.Ltmp3-.Ltmp2
	.byte	0
	.byte	5
	.byte	65
	.byte	0
	.byte	7
	.byte	8
	.byte	144
	.byte	36
	.byte	147
	.byte	4
	.byte	144
	.byte	37
	.byte	147
	.byte	4
	.byte	3
	.byte	0
	.byte	0
.Ldebug_info_end0:
	.section	.debug_rnglists,"",@progbits
	.long	.Ldebug_list_header_end0-.Ldebug_list_header_start0
.Ldebug_list_header_start0:
	.short	5
	.byte	8
	.byte	0
	.long	1
.Lrnglists_table_base0:
	.long	.Ldebug_ranges0-.Lrnglists_table_base0
.Ldebug_ranges0:
	.byte	4
	.uleb128 .Ltmp2-.Lfunc_begin0
	.uleb128 .Ltmp3-.Lfunc_begin0
	.byte	4
	.uleb128 .Ltmp4-.Lfunc_begin0
	.uleb128 .Ltmp5-.Lfunc_begin0
	.byte	0
.Ldebug_list_header_end0:
	.section	.debug_str_offsets,"",@progbits
	.long	48
	.short	5
	.short	0
.Lstr_offsets_base0:
	.section	.debug_str,"MS",@progbits,1
.Linfo_string0:
	.byte	0
.Linfo_string1:
	.asciz	"calls.cpp"
.Linfo_string2:
	.asciz	"."
.Linfo_string3:
	.asciz	"_ZN5tiles2atIfEET_PKS1_i"
.Linfo_string4:
	.asciz	"at<float>"
.Linfo_string5:
	.asciz	"_ZN5tiles7doubledEPKfi"
.Linfo_string6:
	.asciz	"doubled"
.Linfo_string7:
	.asciz	"_ZN5tilesL3putEPfif"
.Linfo_string8:
	.asciz	"put"
.Linfo_string9:
	.asciz	"_Z4copyPfii"
.Linfo_string10:
	.asciz	"copy"
	.section	.debug_str_offsets,"",@progbits
	.long	.Linfo_string0
	.long	.Linfo_string1
	.long	.Linfo_string2
	.long	.Linfo_string3
	.long	.Linfo_string4
	.long	.Linfo_string5
	.long	.Linfo_string6
	.long	.Linfo_string7
	.long	.Linfo_string8
	.long	.Linfo_string9
	.long	.Linfo_string10
	.section	.debug_addr,"",@progbits
	.long	.Ldebug_addr_end0-.Ldebug_addr_start0
.Ldebug_addr_start0:
	.short	5
	.byte	8
	.byte	0
.Laddr_table_base0:
	.quad	.Lfunc_begin0
	.quad	.Lfunc_begin1
	.quad	.Ltmp2
	.quad	.Ltmp6
.Ldebug_addr_end0:
	.section	".note.GNU-stack","",@progbits
	.addrsig
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .address_space:  generic
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .offset:         8
        .size:           4
        .value_kind:     by_value
      - .offset:         12
        .size:           4
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 16
    .max_flat_workgroup_size: 1024
    .name:           _Z4copyPfii
    .private_segment_fixed_size: 0
    .sgpr_count:     39
    .sgpr_spill_count: 0
    .symbol:         _Z4copyPfii.kd
    .uses_dynamic_stack: false
    .vgpr_count:     5
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx942
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
	.section	.debug_line,"",@progbits
.Lline_table_start0:
