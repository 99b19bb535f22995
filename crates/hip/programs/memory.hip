// expect: exit 0
// Copies in three dimensions, pools, pointer attributes, managed variables and the device's heap.
#include "check.h"

__managed__ int total = 5;

__global__ void add_through_the_heap() {
  int *own = (int *)malloc(64);
  own[3] = threadIdx.x;
  __threadfence();
  atomicAdd(&total, ((volatile int *)own)[3]);
  free(own);
}

void copies() {
  hipPitchedPtr box;
  OK(hipMalloc3D(&box, make_hipExtent(10, 4, 3)));
  CHECK(box.pitch >= 10 && box.xsize == 10 && box.ysize == 4);
  OK(hipMemset3D(box, 7, make_hipExtent(10, 4, 3)));
  char part[2][2][3], whole[3][4][10];
  for (int i = 0; i < 12; i++) (&part[0][0][0])[i] = 100 + i;
  hipMemcpy3DParms in = {};
  in.srcPtr = make_hipPitchedPtr(part, 3, 3, 2), in.dstPtr = box, in.dstPos = make_hipPos(5, 1, 1);
  in.extent = make_hipExtent(3, 2, 2), in.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&in));
  HIP_MEMCPY3D out = {};
  out.srcMemoryType = hipMemoryTypeDevice, out.srcDevice = box.ptr, out.srcPitch = box.pitch;
  out.dstMemoryType = hipMemoryTypeHost, out.dstHost = whole, out.dstPitch = 10;
  out.srcHeight = out.dstHeight = out.Height = 4, out.WidthInBytes = 10, out.Depth = 3;
  OK(hipDrvMemcpy3D(&out));
  CHECK(whole[1][1][5] == 100 && whole[2][2][7] == 111 && whole[2][2][8] == 7 && whole[0][1][5] == 7);
  OK(hipFree(box.ptr));
}

void pools() {
  hipMemPoolProps properties = {};
  properties.allocType = hipMemAllocationTypePinned, properties.location.type = hipMemLocationTypeDevice;
  hipMemPool_t pool;
  OK(hipMemPoolCreate(&pool, &properties));
  char *bytes;
  uint64_t used, most;
  OK(hipMallocFromPoolAsync((void **)&bytes, 1000, pool, nullptr));
  hipPointerAttribute_t attributes;
  OK(hipPointerGetAttributes(&attributes, bytes + 10));
  CHECK(attributes.type == hipMemoryTypeDevice && attributes.devicePointer == bytes + 10);
  OK(hipPointerGetAttributes(&attributes, &used));
  CHECK(attributes.type == hipMemoryTypeUnregistered);
  OK(hipFreeAsync(bytes, nullptr));
  OK(hipDeviceSynchronize());
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used));
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemHigh, &most));
  CHECK(used == 0 && most == 1000);
  OK(hipMemPoolDestroy(pool));
}

int main() {
  copies();
  pools();
  add_through_the_heap<<<1, 4>>>();
  OK(hipDeviceSynchronize());
  CHECK(total == 11);
}
