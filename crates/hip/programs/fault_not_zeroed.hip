// expect: fault uninitialized 5 --strict
// A histogram that nothing has set to 0.
#include "check.h"

__global__ void count(int *bins) { atomicAdd(&bins[threadIdx.x % 4], 1); }

int main() {
  int *bins;
  OK(hipMalloc(&bins, 4 * sizeof *bins));
  count<<<1, 64>>>(bins);
}
