// expect: exit 0
// A texture object over linear memory, which gives 0 past its end.
#include "check.h"

__global__ void gather(hipTextureObject_t texture, float *out) {
#if !__HIP_NO_IMAGE_SUPPORT
  float2 pair = tex1Dfetch<float2>(texture, threadIdx.x);
  out[threadIdx.x] = pair.x + 10 * pair.y;
#endif
}

int main() {
  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  if (properties.major == 9 && properties.minor >= 4) return 0;
  float numbers[] = {1, 2, 3, 4, 5, 6}, *in, *out;
  OK(hipMalloc(&in, sizeof numbers));
  OK(hipMalloc(&out, 4 * sizeof *out));
  OK(hipMemcpy(in, numbers, sizeof numbers, hipMemcpyHostToDevice));
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeLinear;
  resource.res.linear = {in, hipCreateChannelDesc<float2>(), sizeof numbers};
  hipTextureDesc sampling = {};
  hipTextureObject_t texture;
  OK(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
  gather<<<1, 4>>>(texture, out);
  CHECK(fetch(out, 4) == std::vector<float>({21, 43, 65, 0}));
  OK(hipDestroyTextureObject(texture));
}
