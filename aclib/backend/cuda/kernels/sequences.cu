// Sequences, which are matrices of batch * times rows.

// One thread per value.
KERNEL copy_rows(const real* x, real* out, int rows, int columns, int pitch, int out_pitch) {
  offset row = thread_number() / columns, column = thread_number() % columns;
  if (row < rows) out[row * out_pitch + column] = x[row * pitch + column];
}

INLINE bool in_same_sequence(offset row, int distance, int times) {
  int time = row % times + distance;
  return time >= 0 && time < times;
}

// One thread per value of `out`. `columns` and `pitch` are those of x.
KERNEL splice_times(const real* x, int times, int dilation, real* out, int rows, int columns, int pitch,
                    int out_pitch) {
  offset row = thread_number() / (3 * columns);
  if (row >= rows) return;
  int column = thread_number() % (3 * columns), distance = (column / columns - 1) * dilation;
  bool inside = in_same_sequence(row, distance, times);
  out[row * out_pitch + column] = inside ? x[(row + distance) * pitch + column % columns] : 0;
}

// One thread per value of `out`. `columns` and `pitch` are its own.
KERNEL splice_times_gradient(const real* delta, int times, int dilation, real* out, int rows, int columns, int pitch,
                             int delta_pitch) {
  offset row = thread_number() / columns, column = thread_number() % columns;
  if (row >= rows) return;
  float total = 0;
  for (int part = 0; part < 3; ++part) {
    int distance = (1 - part) * dilation;  // to the row that holds this one as that part
    if (in_same_sequence(row, distance, times))
      total += widen(delta[(row + distance) * delta_pitch + part * columns + column]);
  }
  put(out + row * pitch + column, total);
}

KERNEL add(const real* a, const real* b, real* out, int eights) {
  if (thread_number() >= eights) return;
  offset place = thread_number() * 8;
  Eight left = load8(a + place), right = load8(b + place);
  EACH_OF_8(i) left[i] += right[i];
  store8(out + place, left);
}

// The mean first, and then the variance about it, which the block can read once `sum_stripe` has returned.
KERNEL __launch_bounds__(STRIPE_THREADS)
batch_moments(const real* x, float momentum, float* running_mean, float* running_variance, float* mean, float* variance,
              int rows, int pitch) {
  Eight totals = {}, squares = {};
  EACH_PLACE_IN_STRIPE(place) {
    Eight values = load8(x + place);
    EACH_OF_8(i) totals[i] += values[i];
  }
  sum_stripe(totals, pitch, [=](int column, float sum) {
    mean[column] = sum / rows;
    running_mean[column] += momentum * (sum / rows - running_mean[column]);
  });
  EACH_PLACE_IN_STRIPE(place) {
    Eight values = load8(x + place), centre = load8(mean + column);
    EACH_OF_8(i) squares[i] += (values[i] - centre[i]) * (values[i] - centre[i]);
  }
  sum_stripe(squares, pitch, [=](int column, float sum) {
    variance[column] = sum / rows;
    running_variance[column] += momentum * (sum / fmaxf(rows - 1, 1) - running_variance[column]);
  });
}

INLINE Eight inverse_deviations(const float* variance, float epsilon) {
  Eight inverse = load8(variance);
  EACH_OF_8(i) inverse[i] = 1 / sqrtf(inverse[i] + epsilon);
  return inverse;
}

INLINE Eight standardized(const real* x, const float* mean, const Eight& inverse) {
  Eight values = load8(x), centre = load8(mean);
  EACH_OF_8(i) values[i] = (values[i] - centre[i]) * inverse[i];
  return values;
}

INLINE Eight through_relu(const real* delta, const real* y) {
  Eight passed = load8(delta), outputs = load8(y);
  EACH_OF_8(i) passed[i] = outputs[i] > 0 ? passed[i] : 0;
  return passed;
}

// The padding of `y` stays zero, as that of the gain and the shift is zero.
KERNEL norm_and_rectify(const real* x, const float* mean, const float* variance, float epsilon, const float* gain,
                        const float* shift, real* y, int rows, int pitch) {
  int row, column;
  if (!locate(rows, pitch, row, column)) return;
  offset place = (offset)row * pitch + column;
  Eight values = standardized(x + place, mean + column, inverse_deviations(variance + column, epsilon));
  Eight gains = load8(gain + column), shifts = load8(shift + column);
  EACH_OF_8(i) {
    float normalized = values[i] * gains[i] + shifts[i];
    values[i] = normalized < 0 ? 0 : normalized;
  }
  store8(y + place, values);
}

KERNEL __launch_bounds__(STRIPE_THREADS)
norm_gradient(const real* x, const real* y, const real* delta, const float* mean, const float* variance, float epsilon,
              const float* gain, float* gain_gradient, float* shift_gradient, real* input_delta, int rows, int pitch) {
  Eight gain_totals = {}, shift_totals = {};
  EACH_PLACE_IN_STRIPE(place) {
    Eight values = standardized(x + place, mean + column, inverse_deviations(variance + column, epsilon));
    Eight passed = through_relu(delta + place, y + place);
    EACH_OF_8(i) {
      gain_totals[i] += passed[i] * values[i];
      shift_totals[i] += passed[i];
    }
  }
  sum_stripe(gain_totals, pitch, [=](int column, float sum) { gain_gradient[column] = sum; });
  sum_stripe(shift_totals, pitch, [=](int column, float sum) { shift_gradient[column] = sum; });
  float share = 1.0f / rows;
  EACH_PLACE_IN_STRIPE(place) {
    Eight inverse = inverse_deviations(variance + column, epsilon), gains = load8(gain + column);
    Eight values = standardized(x + place, mean + column, inverse), passed = through_relu(delta + place, y + place);
    Eight of_gain = load8(gain_gradient + column), of_shift = load8(shift_gradient + column);
    EACH_OF_8(i) passed[i] = gains[i] * inverse[i] * (passed[i] - (of_shift[i] + values[i] * of_gain[i]) * share);
    store8(input_delta + place, passed);
  }
}
