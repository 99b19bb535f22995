// A workload defines `work(id, in)`, which gives one word for each of 65,536 work-items in groups of
// 256. `in` has 2^20 random words. It is compiled for a GPU and for the host.
#define ITEMS 65536
#define WORDS (1u << 20)

#ifdef __AMDGPU__
#define GLOBAL __attribute__((address_space(1)))
#define SHARED static __attribute__((address_space(3), loader_uninitialized))
#define BARRIER()                                                                                  \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(),            \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))

static inline unsigned work(unsigned id, const GLOBAL unsigned *in);

__attribute__((amdgpu_kernel, visibility("protected"))) void k(const GLOBAL unsigned *in,
                                                               GLOBAL unsigned *out) {
  unsigned id = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  out[id] = work(id, in);
}
#else
#include <stdio.h>
#define GLOBAL

static inline unsigned work(unsigned id, const unsigned *in);
static unsigned input[WORDS], output[ITEMS];

int main(void) {
  FILE *in = fopen("in", "rb"), *want = fopen("want", "wb");
  if (!in || !want || !fread(input, sizeof input, 1, in)) return 1;
  for (unsigned id = 0; id < ITEMS; id++) output[id] = work(id, input);
  return !fwrite(output, sizeof output, 1, want);
}
#endif
