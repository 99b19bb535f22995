// Every way in which code and data refer to each other. Tests put instructions at each `// edit`.
.text
.p2align 2
.type helper,@function
helper:
  s_waitcnt lgkmcnt(0) // edit
  s_setpc_b64 s[30:31]
.size helper, .-helper

.globl first
.p2align 8
.type first,@function
first:
  s_waitcnt lgkmcnt(0) // edit
.Lloop:
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, helper@rel32@lo+4
  s_addc_u32 s5, s5, helper@rel32@hi+12
  s_getpc_b64 s[6:7]
  s_add_u32 s6, s6, table@rel32@lo+4
  s_addc_u32 s7, s7, table@rel32@hi+12
  s_getpc_b64 s[8:9]
  s_add_u32 s8, s8, counter@gotpcrel32@lo+4
  s_addc_u32 s9, s9, counter@gotpcrel32@hi+12
  s_getpc_b64 s[10:11]
  s_add_i32 s12, done, 4
  s_add_u32 s10, s10, s12
  s_addc_u32 s11, s11, 0
  s_waitcnt lgkmcnt(0) // edit
  s_getpc_b64 s[10:11]
  s_add_i32 s12, .Lloop, 4
  s_abs_i32 s12, s12
  s_sub_u32 s10, s10, s12
  s_subb_u32 s11, s11, 0
  s_cbranch_scc0 .Lloop
  s_cbranch_scc1 "s0"
  .long 0xffffffff
  s_waitcnt lgkmcnt(0) // edit
"s0":
  v_mov_b32 v0, 0x12345
done:
  s_endpgm
.size first, .-first

.weak "second kernel"
.hidden "second kernel"
.p2align 8
.type "second kernel",@function
"second kernel":
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel first
  .amdhsa_next_free_vgpr 5
  .amdhsa_next_free_sgpr 32
.end_amdhsa_kernel
.amdhsa_kernel "second kernel"
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
table:
  .asciz "it's \"text\"\n"
  .byte 1, 2
  .zero 40

.data
.p2align 3
pointers:
  .quad done, counter+4

.bss
.globl counter
.type counter,@object
counter:
  .zero 8
.size counter, 8

.set limit, -7

.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: first
    .symbol: first.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 32
    .vgpr_count: 5
    .max_flat_workgroup_size: 256
    .args:
      - {.name: out, .offset: 0, .size: 8, .value_kind: global_buffer}
custom: {name: !str 12}
.end_amdgpu_metadata
