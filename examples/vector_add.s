// sum[i] = a[i] + b[i] for every i below count, with one lane for each element.
//
//     wavesmith build examples/vector_add.s -o vector_add.co
//
// Launch it with workgroups of 256 lanes, enough of them to cover count (at most 2^30).

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.set GROUP_SIZE, 256

// Scalar registers. The first two are filled before the kernel starts.
.set s_arguments, 0         // and 1
.set s_group,     2
.set s_count,     3
.set s_a,         4         // and 5
.set s_b,         6         // and 7
.set s_sum,       8         // and 9

// Vector registers. The first is filled before the kernel starts.
.set v_lane,   0
.set v_index,  1
.set v_offset, 2
.set v_a,      3
.set v_b,      4

.text
.globl vector_add
.type vector_add, @function
.p2align 8
vector_add:
    s_load_dwordx4 s[s_a:s_b+1], s[s_arguments:s_arguments+1], 0
    s_load_dwordx2 s[s_sum:s_sum+1], s[s_arguments:s_arguments+1], 16
    s_load_dword s[s_count], s[s_arguments:s_arguments+1], 24

    s_mul_i32 s[s_group], s[s_group], GROUP_SIZE
    v_add_u32 v[v_index], s[s_group], v[v_lane]
    v_lshlrev_b32 v[v_offset], 2, v[v_index]            // four bytes to an element

    // Lanes past the end sit out the rest.
    s_waitcnt lgkmcnt(0)
    v_cmp_gt_u32 vcc, s[s_count], v[v_index]
    s_and_b64 exec, exec, vcc
    s_cbranch_execz .Ldone

    global_load_dword v[v_a], v[v_offset], s[s_a:s_a+1]
    global_load_dword v[v_b], v[v_offset], s[s_b:s_b+1]
    s_waitcnt vmcnt(0)
    v_add_f32 v[v_a], v[v_a], v[v_b]
    global_store_dword v[v_offset], v[v_a], s[s_sum:s_sum+1]
.Ldone:
    s_endpgm
.size vector_add, . - vector_add

// The descriptor tells the GPU how to start a wave.
.rodata
.p2align 6
.amdhsa_kernel vector_add
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_system_sgpr_workgroup_id_x 1
    .amdhsa_kernarg_size 28
    .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
    .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
    .amdhsa_accum_offset 8
    .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

// The metadata tells the runtime how to pass the arguments.
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx942
amdhsa.kernels:
  - .name: vector_add
    .symbol: vector_add.kd
    .args:
      - { .name: a,     .offset: 0,  .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: b,     .offset: 8,  .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: sum,   .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: count, .offset: 24, .size: 4, .value_kind: by_value }
    .kernarg_segment_size: 28
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .max_flat_workgroup_size: 256
    .reqd_workgroup_size: [256, 1, 1]
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 5
...
.end_amdgpu_metadata
