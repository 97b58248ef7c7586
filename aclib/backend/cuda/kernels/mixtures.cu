// Diagonal Gaussian mixtures, always in fp32: the terms of a log density nearly cancel.

// Each frame becomes its values, their squares and a one, so that log densities are one product.
KERNEL expand(const float* frames, float* out, int rows, int width, int pitch, int out_pitch) {
  offset row = thread_number() / width;
  int column = thread_number() % width;
  if (row >= rows) return;
  float value = frames[row * pitch + column];
  out[row * out_pitch + column] = value;
  out[row * out_pitch + width + column] = value * value;
  if (column == 0) out[row * out_pitch + 2 * width] = 1;
}

// One warp per frame and mixture. With `normalise`, the log densities become responsibilities.
KERNEL mix_components(float* densities, float* out, int normalise, int rows, int mixtures, int components, int pitch,
                      int out_pitch) {
  offset row = thread_number() / WARP / mixtures, mixture = thread_number() / WARP % mixtures;
  if (row >= rows) return;
  float* line = densities + row * pitch + mixture * components;
  float total = log_sum_exp(line, components);
  if (threadIdx.x % WARP == 0) out[row * out_pitch + mixture] = total;
  if (!normalise) return;
  for (int c = threadIdx.x % WARP; c < components; c += WARP) line[c] = expf(line[c] - total);
}
