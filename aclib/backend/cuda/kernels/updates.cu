// Optimiser steps. Each also refreshes the bf16 copy that products read, if there is one.

INLINE void store_both(float* value, real* operand, offset place, const Eight& x) {
  store8(value + place, x);
  if (operand) store8(operand + place, x);
}

KERNEL sgd(float* value, real* operand, const float* gradient, float* velocity, float momentum, float decay,
           const float* rates, const int* position, int eights) {
  if (thread_number() >= eights) return;
  offset place = thread_number() * 8;
  float rate = rates[*position];
  Eight x = load8(value + place), step = load8(gradient + place);
  EACH_OF_8(i) step[i] += decay * x[i];
  if (velocity) {
    Eight last = load8(velocity + place);
    EACH_OF_8(i) step[i] += momentum * last[i];
    store8(velocity + place, step);
  }
  EACH_OF_8(i) x[i] -= rate * step[i];
  store_both(value, operand, place, x);
}

// One warp per output unit.
KERNEL centred_sgd(float* weights, real* operand, const float* gradient, float* bias, const float* bias_gradient,
                   const float* means, float decay, const float* rates, const int* position, int rows, int pitch) {
  offset row = thread_number() / WARP;
  if (row >= rows) return;
  int lane = threadIdx.x % WARP;
  float rate = rates[*position], own = bias_gradient[row], shift = 0;
  for (int column = lane * 8; column < pitch; column += WARP * 8) {
    offset place = row * pitch + column;
    Eight x = load8(weights + place), g = load8(gradient + place), m = load8(means + column);
    EACH_OF_8(i) {
      float centred = g[i] - own * m[i];
      shift += centred * m[i];
      x[i] -= rate * (centred + decay * x[i]);
    }
    store_both(weights, operand, place, x);
  }
  shift = warp_sum(shift);
  if (lane == 0) bias[row] -= rate * (own - shift);
}

KERNEL adam(float* value, real* operand, const float* gradient, float* mean, float* square, float beta1, float beta2,
            float epsilon, float decay, const float* rates, const float* adam_rates, const int* position, int eights) {
  if (thread_number() >= eights) return;
  offset place = thread_number() * 8;
  float shrink = 1 - rates[*position] * decay, rate = adam_rates[*position];
  Eight x = load8(value + place), g = load8(gradient + place), m = load8(mean + place), s = load8(square + place);
  EACH_OF_8(i) {
    m[i] = beta1 * m[i] + (1 - beta1) * g[i];
    s[i] = beta2 * s[i] + (1 - beta2) * g[i] * g[i];
    x[i] = shrink * x[i] - rate * m[i] / (sqrtf(s[i]) + epsilon);
  }
  store8(mean + place, m);
  store8(square + place, s);
  store_both(value, operand, place, x);
}
