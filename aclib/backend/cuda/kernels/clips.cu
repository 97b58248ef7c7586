// Drawing crops, and pooling the peak over time. One thread per value of the output.

// The columns of Crop in ops/conv.py.
constexpr int FIRST_ROW = 0, LENGTH = 1, OFFSET = 2, BAND_SHIFT = 3, TIME_MASK = 4, BAND_MASK = 6, SPEED = 8, CURVE = 9,
              NOISE_ROW = 13, NOISE_CURVE = 14, COLUMNS = 18;

KERNEL gather(const real* frames, const int* labels, const int* order, const real* noise, float scale,
              const int* position, real* out, int* out_labels, int batch, int height, int width, int pitch) {
  offset place = thread_number();
  int band = place % width, row = place / width % height, clip = place / width / height;
  if (clip >= batch) return;
  const int* crop = order + COLUMNS * ((offset)*position * batch + clip);
  offset source_row = (offset)crop[FIRST_ROW] + (crop[OFFSET] + row * crop[SPEED] / FIXED_ONE) % crop[LENGTH];
  float value = widen(frames[source_row * pitch + nearest_band(band + crop[BAND_SHIFT], width)]);
  float angle = band_angle(band, width);
  if (crop[NOISE_ROW] >= 0) {
    float other = widen(noise[(offset)(crop[NOISE_ROW] + row) * pitch + band]) + curve_at(crop + NOISE_CURVE, angle);
    value = fmaxf(value, other) + scale * logf(1 + expf(-fabsf(value - other) / scale));
  }
  value += curve_at(crop + CURVE, angle);
  bool masked = (row >= crop[TIME_MASK] && row < crop[TIME_MASK + 1]) ||
                (band >= crop[BAND_MASK] && band < crop[BAND_MASK + 1]);
  put(out + place, masked ? 0 : value);
  if (row == 0 && band == 0) out_labels[clip] = labels[crop[FIRST_ROW]];
}

KERNEL add_peak(const real* x, real* out, float* winners, int first, int last, int batch, int height, int width,
                int channels, int pitch) {
  offset image = thread_number() / channels;
  if (image >= batch) return;
  int channel = thread_number() % channels, winner = first;
  float peak = LOWEST;
  for (int row = first; row < last; ++row) {
    const real* line = x + (image * height + row) * width * channels + channel;
    float total = 0;
    for (int band = 0; band < width; ++band) total += widen(line[band * channels]);
    if (total > peak) peak = total, winner = row;
  }
  offset place = image * pitch + channel;
  put(out + place, widen(out[place]) + peak / width);
  winners[place] = winner;
}

KERNEL add_peak_gradient(const real* delta, const float* winners, real* out, int batch, int height, int width,
                         int channels, int pitch) {
  offset image = thread_number() / channels / width;
  if (image >= batch) return;
  int channel = thread_number() % channels, band = thread_number() / channels % width;
  offset source = image * pitch + channel;
  offset place = ((image * height + (int)winners[source]) * width + band) * channels + channel;
  put(out + place, widen(out[place]) + widen(delta[source]) / width);
}
