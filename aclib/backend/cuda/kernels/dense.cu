// Everything of dense layers and RBMs but the products. A thread takes eight neighbouring values.

constexpr int LINEAR = 0, SIGMOID = 1, RELU = 2;

// MurmurHash3's finaliser. The CPU kernels draw the same numbers.
INLINE unsigned mix(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return bits ^ bits >> 16;
}

INLINE float uniform(unsigned row_seed, unsigned column) {
  return (mix(row_seed + column * 0x9E3779B9u) >> 8) * (1.0f / (1 << 24));
}

KERNEL gather(const real* frames, const int* labels, const int* order, const int* position, real* out, int* out_labels,
              int rows, int pitch) {
  int row, column;
  if (!locate(rows, pitch, row, column)) return;
  offset source = order[(offset)*position * rows + row];
  *reinterpret_cast<Packed<real>*>(out + (offset)row * pitch + column) =
      *reinterpret_cast<const Packed<real>*>(frames + source * pitch + column);
  if (column == 0) out_labels[row] = labels[source];
}

template <typename T>
INLINE void activate_rows(T* values, const float* bias, int activation, float keep, const unsigned* seeds,
                          const int* position, int layer_seed, int rows, int columns, int pitch) {
  int row, column;
  if (!locate(rows, pitch, row, column)) return;
  T* place = values + (offset)row * pitch + column;
  Eight x = load8(place), b = bias ? load8(bias + column) : Eight{};
  unsigned row_seed = seeds ? mix(mix(seeds[*position] + layer_seed) + row) : 0;
  EACH_OF_8(i) {
    float y = x[i] + b[i];
    if (activation == SIGMOID) y = __fdividef(1, 1 + __expf(-y));
    if (activation == RELU) y = y < 0 ? 0 : y;
    if (seeds) y *= uniform(row_seed, column + i) < keep ? 1 / keep : 0;
    x[i] = column + i < columns ? y : 0;
  }
  store8(place, x);
}

KERNEL activate(real* values, const float* bias, int activation, float keep, const unsigned* seeds,
                const int* position, int layer_seed, int rows, int columns, int pitch) {
  activate_rows(values, bias, activation, keep, seeds, position, layer_seed, rows, columns, pitch);
}

KERNEL activate_exact(float* values, const float* bias, int activation, float keep, const unsigned* seeds,
                      const int* position, int layer_seed, int rows, int columns, int pitch) {
  activate_rows(values, bias, activation, keep, seeds, position, layer_seed, rows, columns, pitch);
}

KERNEL sample(const real* probabilities, const unsigned* seeds, const int* position, real* out, int rows, int pitch) {
  int row, column;
  if (!locate(rows, pitch, row, column)) return;
  offset place = (offset)row * pitch + column;
  Eight x = load8(probabilities + place);
  unsigned row_seed = mix(mix(seeds[*position]) + row);
  EACH_OF_8(i) x[i] = uniform(row_seed, column + i) < x[i];
  store8(out + place, x);
}

KERNEL __launch_bounds__(STRIPE_THREADS)
activation_gradient(real* delta, const real* y, int activation, float keep, float* sums, int rows, int pitch) {
  Eight totals = {};
  EACH_PLACE_IN_STRIPE(place) {
    Eight d = load8(delta + place);
    if (activation != LINEAR) {
      Eight out = load8(y + place);
      EACH_OF_8(i) d[i] *= activation == SIGMOID ? out[i] * (1 - out[i] * keep) : out[i] > 0 ? 1 / keep : 0;
      store8(delta + place, d);
    }
    EACH_OF_8(i) totals[i] += d[i];
  }
  sum_stripe(totals, pitch, [=](int column, float sum) { sums[column] = sum; });
}

KERNEL __launch_bounds__(STRIPE_THREADS) column_means(const real* x, float* means, int rows, int pitch) {
  Eight totals = {};
  EACH_PLACE_IN_STRIPE(place) {
    Eight values = load8(x + place);
    EACH_OF_8(i) totals[i] += values[i];
  }
  sum_stripe(totals, pitch, [=](int column, float sum) { means[column] = sum / rows; });
}

KERNEL __launch_bounds__(STRIPE_THREADS)
column_differences(const real* a, const real* b, float* sums, float* squares, int rows, int pitch) {
  Eight totals = {}, square_totals = {};
  EACH_PLACE_IN_STRIPE(place) {
    Eight left = load8(a + place), right = load8(b + place);
    EACH_OF_8(i) {
      totals[i] += left[i] - right[i];
      square_totals[i] += (left[i] - right[i]) * (left[i] - right[i]);
    }
  }
  sum_stripe(totals, pitch, [=](int column, float sum) { sums[column] = sum; });
  sum_stripe(square_totals, pitch, [=](int column, float sum) { squares[column] += sum; });
}
