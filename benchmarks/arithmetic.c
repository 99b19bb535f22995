// Loops for benchmarks/emulator.py. The same source is built for a GPU and for the host.

typedef unsigned u32;

static inline __attribute__((always_inline)) u32 work(u32 id, u32 rounds) {
#if defined(INTEGER)
  u32 a = id, b = id * 2654435761u, c = 7;
  for (u32 i = 0; i < rounds; i++) {
    a = a * 1664525u + 1013904223u;
    b ^= a >> 7;
    c += b < a ? b << 3 : a ^ i;
    b = (b << 5 | b >> 27) + c;
  }
  return a ^ b ^ c;
#else
  REAL x = id % 1024 / (REAL)1024, y = 1, z = 0;
  u32 hash = id;
  for (u32 i = 0; i < rounds; i++) {
    hash = hash * 1664525u + 1013904223u;
    x = x * (REAL)0.75 + (REAL)(hash >> 16) * (REAL)0x1p-16;
    y = y * (REAL)0.5 + x * x;
    z = z > y ? z - x : z + y;
  }
  return hash ^ (u32)(z * 1000) ^ (u32)(y * 1000);
#endif
}

#ifdef __AMDGPU__
__attribute__((amdgpu_kernel, visibility("protected"))) void
arithmetic(__attribute__((address_space(1))) u32 *out, u32 rounds) {
  u32 id = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  out[id] = work(id, rounds);
}
#else
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
  u32 items = atoi(words[1]), rounds = atoi(words[2]);
  for (u32 id = 0; id < items; id++) {
    u32 result = work(id, rounds);
    fwrite(&result, sizeof result, 1, stdout);
  }
}
#endif
