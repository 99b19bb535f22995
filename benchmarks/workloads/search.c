// Walks through a table: scattered loads of bytes and words, 64-bit hashes, and loops whose lanes
// part ways.
#include "harness.h"

static inline unsigned work(unsigned id, const GLOBAL unsigned *in) {
  const GLOBAL unsigned char *bytes = (const GLOBAL unsigned char *)in;
  unsigned long long hash = id;
  for (unsigned walk = 0; walk < 24; walk++) {
    unsigned at = (hash >> 20) % 60013;
    for (unsigned steps = 4 + (bytes[at] & 7); steps > 0; steps--) {
      unsigned word = in[at];
      hash = (hash ^ word) * 0x9e3779b97f4a7c15ull;
      if (word & 1)
        at = (at + bytes[word & 0xffff]) & 0xffff;
      else
        hash ^= hash >> 29;
    }
  }
  return hash >> 32;
}
