// Enough of CUDA to run the project's kernels on the CPU: one block at a time, one fibre per thread.
// It checks indexing and arithmetic. It says nothing about speed, races or the real libraries.
#include <math.h>
#include <string.h>
#include <ucontext.h>

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static
#define __expf expf
#define __cosf cosf

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

inline float __uint_as_float(unsigned bits) { float x; memcpy(&x, &bits, 4); return x; }
inline unsigned __float_as_uint(float x) { unsigned bits; memcpy(&bits, &x, 4); return bits; }
inline float __fdividef(float a, float b) { return a / b; }
inline void atomicAdd(float* place, float x) { *place += x; }

namespace host {
constexpr int MOST_THREADS = 1024, STACK = 1 << 15;
struct Barrier { unsigned waiting, round; };
static ucontext_t scheduler, fibres[MOST_THREADS];
static char stacks[MOST_THREADS][STACK];
static bool done[MOST_THREADS];
static Barrier block_barrier, warp_barriers[MOST_THREADS / 32];
static float exchange[MOST_THREADS];
static std::function<void()> body;
static long events;

inline void wait(Barrier& barrier, unsigned members) {
  unsigned round = barrier.round;
  ++events;
  if (++barrier.waiting == members) barrier = {0, round + 1};
  while (barrier.round == round) swapcontext(&fibres[threadIdx.x], &scheduler);
}

inline void start() { body(); done[threadIdx.x] = true; ++events; }

// False if some threads wait at a barrier that others never reach.
inline bool run_block() {
  for (unsigned t = 0; t < blockDim.x; ++t) {
    getcontext(&fibres[t]);
    fibres[t].uc_stack = {stacks[t], 0, STACK};
    fibres[t].uc_link = &scheduler;
    makecontext(&fibres[t], start, 0);
    done[t] = false;
  }
  for (bool busy = true; busy;) {
    long before = events;
    busy = false;
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) {
      if (!done[threadIdx.x]) swapcontext(&scheduler, &fibres[threadIdx.x]);
      busy |= !done[threadIdx.x];
    }
    if (busy && events == before) return false;
  }
  return true;
}

template <typename... Types, size_t... I>
bool launch(void (*kernel)(Types...), unsigned grid, unsigned block, void** values, std::index_sequence<I...>) {
  gridDim.x = grid, blockDim.x = block;
  body = [=] { kernel(*static_cast<Types*>(values[I])...); };
  for (blockIdx.x = 0; blockIdx.x < grid; ++blockIdx.x)
    if (!run_block()) return false;
  return true;
}

template <typename... Types>
bool launch(void (*kernel)(Types...), unsigned grid, unsigned block, void** values) {
  return launch(kernel, grid, block, values, std::index_sequence_for<Types...>());
}
}  // namespace host

inline void __syncthreads() { host::wait(host::block_barrier, blockDim.x); }

inline float __shfl_xor_sync(unsigned, float x, int mask) {
  host::exchange[threadIdx.x] = x;
  host::wait(host::warp_barriers[threadIdx.x / 32], 32);
  x = host::exchange[threadIdx.x ^ mask];
  host::wait(host::warp_barriers[threadIdx.x / 32], 32);
  return x;
}
