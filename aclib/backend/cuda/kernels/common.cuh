// Shared by every kernel file. BF16 selects the storage type; arithmetic is always fp32.
// Rows are `pitch` values apart, a multiple of 8, and what lies past the last column is zero and stays zero.

#if BF16
typedef unsigned short real;
#else
typedef float real;
#endif

#define KERNEL extern "C" __global__ void
#define INLINE __device__ __forceinline__
#define EACH_OF_8(i) _Pragma("unroll") for (int i = 0; i < 8; ++i)

typedef long long offset;
constexpr int WARP = 32;
constexpr float LOWEST = -3.4e38f;

struct Eight {
  float v[8];
  INLINE float& operator[](int i) { return v[i]; }
  INLINE float operator[](int i) const { return v[i]; }
};

template <typename T>
struct alignas(sizeof(T) >= 2 ? 16 : 8) Packed {
  T v[8];
};

INLINE offset thread_number() { return (offset)blockIdx.x * blockDim.x + threadIdx.x; }

// bf16 is the upper half of a float, so it needs no CUDA header.
INLINE float widen(float x) { return x; }
INLINE float widen(unsigned short x) { return __uint_as_float((unsigned)x << 16); }
INLINE float widen(unsigned char x) { return x; }
INLINE void put(float* p, float x) { *p = x; }
INLINE void put(unsigned char* p, float x) { *p = (unsigned char)x; }
INLINE void put(unsigned short* p, float x) {
  unsigned bits = __float_as_uint(x);
  *p = x != x ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;  // to nearest, ties to even
}

template <typename T>
INLINE Eight load8(const T* p) {
  Packed<T> packed = *reinterpret_cast<const Packed<T>*>(p);
  Eight x;
  EACH_OF_8(i) x[i] = widen(packed.v[i]);
  return x;
}

template <typename T>
INLINE void store8(T* p, const Eight& x) {
  Packed<T> packed;
  EACH_OF_8(i) put(&packed.v[i], x[i]);
  *reinterpret_cast<Packed<T>*>(p) = packed;
}

INLINE float warp_sum(float x) {
  for (int step = WARP / 2; step; step /= 2) x += __shfl_xor_sync(0xFFFFFFFF, x, step);
  return x;
}

INLINE float warp_max(float x) {
  for (int step = WARP / 2; step; step /= 2) x = fmaxf(x, __shfl_xor_sync(0xFFFFFFFF, x, step));
  return x;
}

// The whole warp works on one row.
INLINE float log_sum_exp(const float* row, int columns) {
  int lane = threadIdx.x % WARP;
  float top = LOWEST, total = 0;
  for (int c = lane; c < columns; c += WARP) top = fmaxf(top, row[c]);
  top = warp_max(top);
  for (int c = lane; c < columns; c += WARP) total += expf(row[c] - top);
  return top + logf(warp_sum(total));
}
