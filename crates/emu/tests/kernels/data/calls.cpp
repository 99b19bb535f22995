// A load that is inlined twice, and a store in a function of its own.
namespace tiles {
template <typename T> inline T at(const T *row, int column) { return row[column]; }

inline float doubled(const float *row, int column) { return 2 * at(row, column); }

[[gnu::noinline]] static void put(float *row, int column, float value) { row[column] = value; }
} // namespace tiles

[[clang::amdgpu_kernel]] void copy(float *row, int from, int to) {
  float value = tiles::doubled(row, from);
  tiles::put(row, to, value);
}
