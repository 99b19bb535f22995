// expect: fault host-race 5 --strict
// The host reads managed memory without waiting for the kernel that writes it.
#include "check.h"

__global__ void number(int *out) { out[threadIdx.x] = threadIdx.x; }

int main() {
  int *values;
  OK(hipMallocManaged(&values, 64 * sizeof *values));
  number<<<1, 64>>>(values);
  printf("%d\n", values[7]);
}
