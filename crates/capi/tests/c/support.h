// What the C tests need.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int failures;

#define EXPECT(condition)                                                    \
    do {                                                                     \
        if (!(condition)) {                                                  \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);  \
            failures++;                                                      \
        }                                                                    \
    } while (0)

// A kernel for gfx900 that does BODY, with its descriptor and metadata.
#define KERNEL(NAME, BODY)                                                             \
    ".globl " NAME "\n.type " NAME ",@function\n.p2align 8\n" NAME ":\n" BODY "\n"     \
    "s_endpgm\n"                                                                       \
    ".rodata\n.p2align 6\n.amdhsa_kernel " NAME "\n"                                   \
    ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n"                                        \
    ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"         \
    ".amdgpu_metadata\n"                                                               \
    "amdhsa.version: [1, 1]\n"                                                         \
    "amdhsa.kernels:\n"                                                                \
    "- { .name: " NAME ", .symbol: " NAME ".kd, .kernarg_segment_size: 12,\n"          \
    "    .kernarg_segment_align: 8, .group_segment_fixed_size: 0,\n"                   \
    "    .private_segment_fixed_size: 0, .max_flat_workgroup_size: 256,\n"             \
    "    .wavefront_size: 64, .sgpr_count: 8, .vgpr_count: 4, .args: [\n"              \
    "      { .offset: 0, .size: 8, .value_kind: global_buffer, .is_restrict: true },\n" \
    "      { .offset: 8, .size: 4, .value_kind: by_value } ] }\n"                      \
    ".end_amdgpu_metadata\n"
