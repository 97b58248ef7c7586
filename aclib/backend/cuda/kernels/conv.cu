// The CNN block around cuDNN's convolution, and the whole block where the input has one channel.
// Images are batch x time x frequency x channels, unpadded, with channels a multiple of 8 or exactly 1.
// A pooling window is `down` times by `across` bands, each 1 or 2. Its places are numbered as in a window of 2 x 2.
// A code holds the winner's place, plus NEGATIVE if its input was negative.

constexpr int NEGATIVE = 4, MOST_CHANNELS = 2048, THREADS = 256;
constexpr float FLATTEST = 1e-6f;

// Away from zero, so that the backward pass can divide by it in place of keeping the input.
INLINE float usable(float slope) { return copysignf(fmaxf(fabsf(slope), FLATTEST), slope); }

INLINE bool in_window(int place, int down, int across) { return place / 2 < down && place % 2 < across; }

INLINE void compete(float z, float slope, int place, float& best, float& code) {
  float y = z < 0 ? slope * z : z;
  if (place == 0 || y > best) {
    best = y;
    code = z < 0 ? place + NEGATIVE : place;
  }
}

// Each thread keeps one group of `width` channels and strides over the pixels.
#define EACH_PIXEL(pixel, pixels, groups)                                                   \
  for (int stride = gridDim.x * blockDim.x / (groups), pixel = thread_number() / (groups),  \
           end = pixel < stride ? (pixels) : 0;                                             \
       pixel < end; pixel += stride)

// Adds every thread's two totals for its eight channels to sums[0][channel] and sums[1][channel].
INLINE void add_channel_sums(const Eight& first, const Eight& second, int channel, int channels, float* sums) {
  __shared__ float partial[2 * MOST_CHANNELS];
  for (int c = threadIdx.x; c < 2 * channels; c += blockDim.x) partial[c] = 0;
  __syncthreads();
  EACH_OF_8(i) {
    atomicAdd(&partial[channel + i], first[i]);
    atomicAdd(&partial[channels + channel + i], second[i]);
  }
  __syncthreads();
  for (int c = threadIdx.x; c < 2 * channels; c += blockDim.x) atomicAdd(&sums[c], partial[c]);
}

// Moves accumulated sums out and leaves zeros for their next use.
KERNEL take_sums(float* sums, float* first, float* second, int channels) {
  int c = thread_number();
  if (c >= channels) return;
  first[c] = sums[c];
  second[c] = sums[channels + c];
  sums[c] = sums[channels + c] = 0;
}

KERNEL channel_moments(const real* x, float* sums, int pixels, int channels) {
  int channel = thread_number() % (channels / 8) * 8;
  Eight totals = {}, squares = {};
  EACH_PIXEL(pixel, pixels, channels / 8) {
    Eight values = load8(x + (offset)pixel * channels + channel);
    EACH_OF_8(i) {
      totals[i] += values[i];
      squares[i] += values[i] * values[i];
    }
  }
  add_channel_sums(totals, squares, channel, channels, sums);
}

KERNEL single_channel_moments(const real* x, float* sums, int pixels) {
  float total = 0, square = 0;
  EACH_PIXEL(pixel, pixels, 1) {
    total += widen(x[pixel]);
    square += widen(x[pixel]) * widen(x[pixel]);
  }
  total = warp_sum(total);
  square = warp_sum(square);
  if (threadIdx.x % WARP) return;
  atomicAdd(&sums[0], total);
  atomicAdd(&sums[1], square);
}

// From the batch's sums when training, and otherwise from the running values.
KERNEL finish_moments(float* sums, int training, float momentum, float epsilon, float* running_mean,
                      float* running_variance, float* mean, float* inverse, int pixels, int channels) {
  int c = thread_number();
  if (c >= channels) return;
  float centre = running_mean[c], variance = running_variance[c];
  if (training) {
    centre = sums[c] / pixels;
    variance = fmaxf(sums[channels + c] / pixels - centre * centre, 0);
    running_mean[c] += momentum * (centre - running_mean[c]);
    running_variance[c] += momentum * (variance * pixels / fmaxf(pixels - 1, 1) - running_variance[c]);
    sums[c] = sums[channels + c] = 0;
  }
  mean[c] = centre;
  inverse[c] = 1 / sqrtf(variance + epsilon);
}

KERNEL batch_norm(const real* x, const float* mean, const float* inverse, const float* gain, const float* shift,
                  real* out, int pixels, int channels) {
  int channel = thread_number() % (channels / 8) * 8;
  Eight m = load8(mean + channel), s = load8(inverse + channel), g = load8(gain + channel), b = load8(shift + channel);
  EACH_PIXEL(pixel, pixels, channels / 8) {
    offset place = (offset)pixel * channels + channel;
    Eight values = load8(x + place);
    EACH_OF_8(i) values[i] = (values[i] - m[i]) * s[i] * g[i] + b[i];
    store8(out + place, values);
  }
}

// The 3 x 3 neighbourhood of each of `count` pixels, so that a convolution is one product. Unless `mean` is null,
// they pass through batch norm on the way.
KERNEL patches(const real* x, const float* mean, const float* inverse, const float* gain, const float* shift, real* out,
               int first, int count, int height, int width, int channels) {
  int channel = thread_number() % (channels / 8) * 8;
  Eight m = {}, s = {}, g = {}, b = {};
  if (mean) {
    m = load8(mean + channel), s = load8(inverse + channel);
    g = load8(gain + channel), b = load8(shift + channel);
  }
  EACH_PIXEL(place, 9 * count, channels / 8) {
    int pixel = first + place / 9, down = place % 9 / 3 - 1, across = place % 3 - 1;
    int row = pixel / width % height + down, column = pixel % width + across;
    Eight values = {};
    if (row >= 0 && row < height && column >= 0 && column < width) {
      values = load8(x + (offset)(pixel + down * width + across) * channels + channel);
      EACH_OF_8(i) if (mean) values[i] = (values[i] - m[i]) * s[i] * g[i] + b[i];
    }
    store8(out + (offset)place * channels + channel, values);
  }
}

// The filters whose convolution is the input's gradient: inputs and outputs change places, and the taps are reversed.
KERNEL flip_filters(const real* filters, real* out, int outputs, int inputs) {
  offset place = thread_number(), input = place / outputs / 9, tap = place / outputs % 9, output = place % outputs;
  if (input < inputs) out[place] = filters[(output * 9 + 8 - tap) * inputs + input];
}

// Sums for the gradients of the gain and the shift.
KERNEL batch_norm_sums(const real* x, const real* delta, const float* mean, const float* inverse, float* sums,
                       int pixels, int channels) {
  int channel = thread_number() % (channels / 8) * 8;
  Eight m = load8(mean + channel), s = load8(inverse + channel), gain_totals = {}, shift_totals = {};
  EACH_PIXEL(pixel, pixels, channels / 8) {
    offset place = (offset)pixel * channels + channel;
    Eight values = load8(x + place), d = load8(delta + place);
    EACH_OF_8(i) {
      gain_totals[i] += d[i] * (values[i] - m[i]) * s[i];
      shift_totals[i] += d[i];
    }
  }
  add_channel_sums(gain_totals, shift_totals, channel, channels, sums);
}

KERNEL batch_norm_gradient(const real* x, real* delta, const float* mean, const float* inverse, const float* gain,
                           const float* gain_gradient, const float* shift_gradient, int pixels, int channels) {
  int channel = thread_number() % (channels / 8) * 8;
  Eight m = load8(mean + channel), s = load8(inverse + channel), g = load8(gain + channel);
  Eight dg = load8(gain_gradient + channel), db = load8(shift_gradient + channel);
  float share = 1.0f / pixels;
  EACH_PIXEL(pixel, pixels, channels / 8) {
    offset place = (offset)pixel * channels + channel;
    Eight values = load8(x + place), d = load8(delta + place);
    EACH_OF_8(i) d[i] = g[i] * s[i] * (d[i] - (db[i] + (values[i] - m[i]) * s[i] * dg[i]) * share);
    store8(delta + place, d);
  }
}

KERNEL activate_and_pool(const real* z, const float* bias, const float* slopes, real* y, unsigned char* codes,
                         int batch, int height, int width, int channels, int down, int across) {
  int channel = thread_number() % (channels / 8) * 8, rows = height / down, columns = width / across;
  Eight b = load8(bias + channel), a = load8(slopes + channel);
  EACH_PIXEL(pixel, batch * rows * columns, channels / 8) {
    int column = pixel % columns * across, row = pixel / columns % rows * down, image = pixel / columns / rows;
    Eight best = {}, code = {};
#pragma unroll
    for (int place = 0; place < 4; ++place) {
      if (!in_window(place, down, across)) continue;
      Eight values = load8(z + (((offset)image * height + row + place / 2) * width + column + place % 2) * channels +
                           channel);
      EACH_OF_8(i) compete(values[i] + b[i], usable(a[i]), place, best[i], code[i]);
    }
    store8(y + (offset)pixel * channels + channel, best);
    store8(codes + (offset)pixel * channels + channel, code);
  }
}

// Writes all of dz, and sums for the gradients of the bias and the slopes.
KERNEL unpool(const real* delta, const real* y, const unsigned char* codes, const float* slopes, real* dz, float* sums,
              int batch, int height, int width, int channels, int down, int across) {
  int channel = thread_number() % (channels / 8) * 8;
  int rows = (height + down - 1) / down, columns = (width + across - 1) / across;
  Eight a = load8(slopes + channel), bias_totals = {}, slope_totals = {};
  EACH_PIXEL(pixel, batch * rows * columns, channels / 8) {
    int column = pixel % columns, row = pixel / columns % rows, image = pixel / columns / rows;
    Eight d = {}, code = {};
    if (row < height / down && column < width / across) {
      offset from = (((offset)image * (height / down) + row) * (width / across) + column) * channels + channel;
      Eight out = load8(y + from);
      d = load8(delta + from);
      code = load8(codes + from);
      EACH_OF_8(i) {
        if (code[i] >= NEGATIVE) {
          slope_totals[i] += d[i] * out[i];
          d[i] *= usable(a[i]);
          code[i] -= NEGATIVE;
        }
        bias_totals[i] += d[i];
      }
    }
    for (int place = 0; place < 4; ++place) {
      if (!in_window(place, down, across)) continue;
      int h = row * down + place / 2, w = column * across + place % 2;
      Eight part;
      EACH_OF_8(i) part[i] = code[i] == place ? d[i] : 0;
      if (h < height && w < width) store8(dz + (((offset)image * height + h) * width + w) * channels + channel, part);
    }
  }
  EACH_OF_8(i) slope_totals[i] /= usable(a[i]);
  add_channel_sums(bias_totals, slope_totals, channel, channels, sums);
}

KERNEL widen_all(const real* values, float* out, int eights) {
  if (thread_number() < eights) store8(out + thread_number() * 8, load8(values + thread_number() * 8));
}

// Batch norm, convolution, PReLU and pooling at once: the unpooled activations are never written.
KERNEL __launch_bounds__(THREADS)
first_block(const real* x, const float* mean, const float* inverse, const float* gain, const float* shift,
            const float* weights, const float* bias, const float* slopes, real* y, unsigned char* codes, int batch,
            int height, int width, int channels, int down, int across) {
  int channel = thread_number() % (channels / 8) * 8, rows = height / down, columns = width / across;
  float scale = *inverse * *gain, lift = *shift - *mean * scale;
  Eight taps[9], b = load8(bias + channel), a = load8(slopes + channel);
#pragma unroll
  for (int tap = 0; tap < 9; ++tap) EACH_OF_8(i) taps[tap][i] = weights[(channel + i) * 9 + tap];
  EACH_OF_8(i) a[i] = usable(a[i]);
  EACH_PIXEL(pixel, batch * rows * columns, channels / 8) {
    int column = pixel % columns * across - 1, row = pixel / columns % rows * down - 1, image = pixel / columns / rows;
    float patch[16];
#pragma unroll
    for (int p = 0; p < 16; ++p) {
      int h = row + p / 4, w = column + p % 4;
      bool inside = h >= 0 && h < height && w >= 0 && w < width;
      patch[p] = inside ? widen(x[((offset)image * height + h) * width + w]) * scale + lift : 0;
    }
    Eight best = {}, code = {};
#pragma unroll
    for (int place = 0; place < 4; ++place) {
      if (!in_window(place, down, across)) continue;
      Eight z = b;
#pragma unroll
      for (int tap = 0; tap < 9; ++tap)
        EACH_OF_8(i) z[i] += taps[tap][i] * patch[(place / 2 + tap / 3) * 4 + place % 2 + tap % 3];
      EACH_OF_8(i) compete(z[i], a[i], place, best[i], code[i]);
    }
    store8(y + (offset)pixel * channels + channel, best);
    store8(codes + (offset)pixel * channels + channel, code);
  }
}

// Only the winner of a window has a gradient, so one thread follows one channel's winners. It sums, per tap, the
// gradient times the standardised input (0 to 8) and the gradient where the tap is inside (9 to 17); then the
// gradients of the bias (18) and of the slope (19).
KERNEL first_block_sums(const real* x, const float* mean, const float* inverse, const real* delta, const real* y,
                        const unsigned char* codes, const float* slopes, float* sums, int batch, int height, int width,
                        int channels, int down, int across) {
  int channel = thread_number() % channels, rows = height / down, columns = width / across;
  float slope = usable(slopes[channel]), centre = *mean, scale = *inverse, totals[20] = {};
  EACH_PIXEL(line, batch * rows, channels) {
    const real* image = x + (offset)(line / rows) * height * width;
    int top = line % rows * down - 1;
#pragma unroll 2
    for (int column = 0; column < columns; ++column) {
      offset place = ((offset)line * columns + column) * channels + channel;
      int code = codes[place];
      float d = widen(delta[place]), out = widen(y[place]);
      totals[19] += code & NEGATIVE ? d * out : 0;
      d *= code & NEGATIVE ? slope : 1;
      totals[18] += d;
#pragma unroll
      for (int tap = 0; tap < 9; ++tap) {
        int h = top + (code >> 1 & 1) + tap / 3, w = column * across - 1 + (code & 1) + tap % 3;
        if (h < 0 || h >= height || w < 0 || w >= width) continue;
        totals[tap] += d * (widen(image[h * width + w]) - centre);
        totals[9 + tap] += d;
      }
    }
  }
#pragma unroll
  for (int k = 0; k < 20; ++k)
    atomicAdd(&sums[k * channels + channel], totals[k] * (k < 9 ? scale : k == 19 ? 1 / slope : 1));
}

// One warp turns those sums into the gradients, and clears them.
KERNEL first_block_gradients(float* sums, const float* weights, const float* gain, const float* shift,
                             float* weight_gradient, float* bias_gradient, float* slope_gradient, float* gain_gradient,
                             float* shift_gradient, int channels) {
  if (thread_number() >= WARP) return;
  float gain_total = 0, shift_total = 0;
  for (int c = threadIdx.x; c < channels; c += WARP) {
    float own[20];
#pragma unroll
    for (int k = 0; k < 20; ++k) own[k] = sums[k * channels + c];
#pragma unroll
    for (int k = 0; k < 20; ++k) sums[k * channels + c] = 0;
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) {
      weight_gradient[c * 9 + tap] = *gain * own[tap] + *shift * own[9 + tap];
      gain_total += weights[c * 9 + tap] * own[tap];
      shift_total += weights[c * 9 + tap] * own[9 + tap];
    }
    bias_gradient[c] = own[18];
    slope_gradient[c] = own[19];
  }
  gain_total = warp_sum(gain_total);
  shift_total = warp_sum(shift_total);
  if (threadIdx.x) return;
  *gain_gradient = gain_total;
  *shift_gradient = shift_total;
}

// One block per image and group of eight channels averages the pixels from `first` to `last`.
KERNEL average(const real* x, real* out, int pixels, int first, int last, int channels, int pitch) {
  __shared__ float partial[THREADS / WARP][8];
  int image = blockIdx.x / (channels / 8), channel = blockIdx.x % (channels / 8) * 8;
  Eight totals = {};
  for (int pixel = first + threadIdx.x; pixel < last; pixel += THREADS) {
    Eight values = load8(x + ((offset)image * pixels + pixel) * channels + channel);
    EACH_OF_8(i) totals[i] += values[i];
  }
  EACH_OF_8(i) {
    float total = warp_sum(totals[i]);
    if (threadIdx.x % WARP == 0) partial[threadIdx.x / WARP][i] = total;
  }
  __syncthreads();
  if (threadIdx.x >= 8) return;
  float total = 0;
  for (int warp = 0; warp < THREADS / WARP; ++warp) total += partial[warp][threadIdx.x];
  put(out + (offset)image * pitch + channel + threadIdx.x, total / (last - first));
}

KERNEL average_gradient(const real* delta, real* out, int batch, int pixels, int channels, int pitch) {
  int channel = thread_number() % (channels / 8) * 8;
  EACH_PIXEL(pixel, batch * pixels, channels / 8) {
    Eight d = load8(delta + (offset)(pixel / pixels) * pitch + channel);
    EACH_OF_8(i) d[i] *= 1.0f / pixels;
    store8(out + (offset)pixel * channels + channel, d);
  }
}
