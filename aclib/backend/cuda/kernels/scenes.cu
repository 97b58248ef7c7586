// Mixing scenes and their targets. One thread per value of the output.

// The columns of Span, Scene and SceneCrop in ops/scenes.py.
struct Span {
  int first_row, end_row, label, kind;
};

struct SceneCrop {
  int first_row, length, row_offset, repeats, speed, band_shift, curve[CURVE_TERMS], first_span, end_span;
};

constexpr int MOST_CROPS = 4, NO_NOISE = -1, EVERY_CLASS = -1, NOTHING = -1;

struct Scene {
  int noise_row, noise_curve[CURVE_TERMS], log_floor, time_mask[2], band_mask[2];
  SceneCrop crops[MOST_CROPS];
};

INLINE const Scene& scene_of(const int* order, const int* position, int batch, int number) {
  return reinterpret_cast<const Scene*>(order)[(offset)*position * batch + number];
}

// The row of the frames that a crop shows at this time, or NOTHING.
INLINE int shown_row(const SceneCrop& crop, int time) {
  if (crop.length == 0) return NOTHING;
  int row = crop.row_offset + (offset)time * crop.speed / FIXED_ONE;
  if (crop.repeats) {
    row %= crop.length;
    if (row < 0) row += crop.length;
  }
  return row >= 0 && row < crop.length ? crop.first_row + row : NOTHING;
}

INLINE bool within(int place, int first, int end) { return place >= first && place < end; }

KERNEL mix_sound(const real* frames, const real* noise, const int* order, const int* position, float mean, float scale,
                 real* out, int batch, int times, int bands, int noise_rows, int pitch) {
  offset place = thread_number();
  int band = place % bands, time = place / bands % times, number = place / bands / times;
  if (number >= batch) return;
  const Scene& scene = scene_of(order, position, batch, number);
  float angle = band_angle(band, bands), power = expf((float)scene.log_floor / FIXED_ONE);
  if (scene.noise_row != NO_NOISE) {
    offset row = (scene.noise_row + time) % noise_rows;
    power += widen(noise[row * pitch + band]) * expf(curve_at(scene.noise_curve, angle));
  }
  for (const SceneCrop& crop : scene.crops) {
    offset row = shown_row(crop, time);
    if (row == NOTHING) continue;
    int source_band = nearest_band(band + crop.band_shift, bands);
    power += widen(frames[row * pitch + source_band]) * expf(curve_at(crop.curve, angle));
  }
  bool masked =
      within(time, scene.time_mask[0], scene.time_mask[1]) || within(band, scene.band_mask[0], scene.band_mask[1]);
  put(out + place, masked ? 0 : (logf(power) - mean) * scale);
}

KERNEL fill_targets(const int* spans, const int* order, const int* position, float* targets, int batch,
                    int output_times, int stride, int classes, int pitch) {
  offset target_row = thread_number() / classes;
  int label = thread_number() % classes, frame = target_row % output_times, number = target_row / output_times;
  if (number >= batch) return;
  const Scene& scene = scene_of(order, position, batch, number);
  int present_times = 0;
  bool tagged = false, unexamined = false;
  for (int time = frame * stride; time < (frame + 1) * stride; ++time) {
    bool present = false;
    for (const SceneCrop& crop : scene.crops) {
      int row = shown_row(crop, time);
      if (row == NOTHING) continue;
      for (offset index = crop.first_span; index < crop.end_span; ++index) {
        const Span& span = reinterpret_cast<const Span*>(spans)[index];
        if (span.label != label && span.label != EVERY_CLASS) continue;
        if (!within(row, span.first_row, span.end_row)) continue;
        present |= span.kind == PRESENT;
        tagged |= span.kind == TAGGED;
        unexamined |= span.kind == UNEXAMINED;
      }
    }
    present_times += present;
  }
  float otherwise = tagged ? (float)TAGGED : unexamined ? (float)UNEXAMINED : 0;
  targets[target_row * pitch + label] = present_times ? (float)present_times / stride : otherwise;
}
