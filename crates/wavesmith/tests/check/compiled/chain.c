// Each step uses the one before, so the compiler has to wait and pad.

#define GLOBAL __attribute__((address_space(1)))
typedef float float4 __attribute__((ext_vector_type(4)));
typedef _Float16 half4 __attribute__((ext_vector_type(4)));

__attribute__((amdgpu_kernel)) void chain(GLOBAL float *in, GLOBAL float4 *out) {
    unsigned lane = __builtin_amdgcn_workitem_id_x();
    float x = __builtin_amdgcn_rcpf(in[lane]) + in[lane + 64];
    int moved = __builtin_amdgcn_mov_dpp((int)x * 3, 0x111, 15, 15, 0);
    x += in[__builtin_amdgcn_readlane(moved + 1, 3) & 63];
    float4 sum = out[lane];
#if defined(__GFX9__)
    sum = __builtin_amdgcn_mfma_f32_4x4x1f32(x, x, sum, 0, 0, 0);
    sum = __builtin_amdgcn_mfma_f32_16x16x4f32(sum.x, x, sum, 0, 0, 0);
    half4 half = sum.y;
    sum = __builtin_amdgcn_mfma_f32_16x16x16f16(half, half, sum, 0, 0, 0);
#endif
    out[lane] = sum;
    out[lane + 64] = sum * x;
}
