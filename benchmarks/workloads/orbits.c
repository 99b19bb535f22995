// Forces among 256 bodies in doubles, with division, and a histogram of them by atomics in the LDS.
#include "harness.h"

static inline unsigned bin_of(unsigned id, unsigned body, const GLOBAL unsigned *in) {
  double x = (double)(in[id] & 1023) - (double)(in[2 * body] & 1023);
  double y = (double)(in[id] >> 22) - (double)(in[2 * body + 1] & 1023);
  double force = __builtin_fmin(1e7 / (x * x + y * y + 0.25), 1e6);
  float angle = (float)x / (__builtin_fabsf((float)y) + 1.0f);
  return (unsigned)(force + (double)__builtin_fmaxf(angle, 0.0f)) & 255;
}

static inline unsigned work(unsigned id, const GLOBAL unsigned *in) {
#ifdef __AMDGPU__
  SHARED unsigned bins[256];
  bins[id & 255] = 0;
  BARRIER();
  for (unsigned body = 0; body < 256; body++)
    __atomic_fetch_add(&bins[bin_of(id, body, in)], 1, __ATOMIC_RELAXED);
  BARRIER();
#else
  static unsigned bins[256];
  if (id % 256 == 0) {
    for (unsigned bin = 0; bin < 256; bin++) bins[bin] = 0;
    for (unsigned item = id; item < id + 256; item++)
      for (unsigned body = 0; body < 256; body++) bins[bin_of(item, body, in)]++;
  }
#endif
  return bins[id & 255];
}
