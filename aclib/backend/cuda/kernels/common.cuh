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

// Finds this thread's eight values; false if it has none.
INLINE bool locate(int rows, int pitch, int& row, int& column) {
  unsigned number = blockIdx.x * blockDim.x + threadIdx.x, per_row = pitch / 8;
  row = number / per_row;
  column = number % per_row * 8;
  return row < rows;
}

// Column sums without atomics: a block takes a stripe of 16 columns, one 32-byte sector in bf16, down all rows.
enum { STRIPE = 16, STRIPE_THREADS = 512 };

#define EACH_PLACE_IN_STRIPE(place)                                                             \
  for (offset column = blockIdx.x * STRIPE + threadIdx.x % 2 * 8,                               \
              place = (offset)(threadIdx.x / 2) * pitch + column;                               \
       column < pitch && place < (offset)rows * pitch; place += (offset)STRIPE_THREADS / 2 * pitch)

// Adds up every thread's totals, and calls `finish(column, sum)` once per column.
template <typename Finish>
INLINE void sum_stripe(Eight totals, int pitch, Finish finish) {
  __shared__ float partial[STRIPE_THREADS / WARP][STRIPE];
  int lane = threadIdx.x % WARP;
  EACH_OF_8(i) {
    for (int step = WARP / 2; step > 1; step /= 2) totals[i] += __shfl_xor_sync(0xFFFFFFFF, totals[i], step);
    if (lane < 2) partial[threadIdx.x / WARP][lane * 8 + i] = totals[i];
  }
  __syncthreads();
  int column = blockIdx.x * STRIPE + threadIdx.x;
  if (threadIdx.x < STRIPE && column < pitch) {
    float sum = 0;
    for (int warp = 0; warp < STRIPE_THREADS / WARP; ++warp) sum += partial[warp][threadIdx.x];
    finish(column, sum);
  }
  __syncthreads();
}

// What crops and scenes share, as in ops/conv.py and ops/scenes.py.
enum { CURVE_TERMS = 4, FIXED_ONE = 1024 };
enum { PRESENT = 1, UNEXAMINED = -1, TAGGED = -2 };

INLINE int nearest_band(int band, int bands) { return band < 0 ? 0 : band < bands ? band : bands - 1; }

INLINE float band_angle(int band, int bands) { return 3.14159265f * band / fmaxf(bands - 1, 1); }

INLINE float curve_at(const int* weights, float angle) {
  float total = 0;
  for (int k = 0; k < CURVE_TERMS; ++k) total += weights[k] * __cosf(k * angle);
  return total / FIXED_ONE;
}
