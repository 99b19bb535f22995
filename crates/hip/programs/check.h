// These programs are compiled against AMD's own headers, and run by `hip-compare programs`.
#include <hip/hip_runtime.h>
#include <cstdio>
#include <cstring>
#include <vector>

#define CHECK(truth) ((truth) ? (void)0 : (printf("line %d is false\n", __LINE__), exit(1)))
#define OK(call) CHECK((call) == hipSuccess)

template <class T> std::vector<T> fetch(const T *from, size_t count) {
  std::vector<T> values(count);
  OK(hipMemcpy(values.data(), from, count * sizeof(T), hipMemcpyDeviceToHost));
  return values;
}
