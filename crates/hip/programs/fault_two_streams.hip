// expect: fault stream-race 5 --strict
// Nothing orders a kernel after the fill in another stream.
#include "check.h"

__global__ void number(int *out) { out[threadIdx.x] = threadIdx.x; }

int main() {
  int *values;
  hipStream_t first, second;
  OK(hipMalloc(&values, 64 * sizeof *values));
  OK(hipStreamCreate(&first));
  OK(hipStreamCreate(&second));
  OK(hipMemsetAsync(values, 0, 64 * sizeof *values, first));
  number<<<1, 64, 0, second>>>(values);
  OK(hipDeviceSynchronize());
}
