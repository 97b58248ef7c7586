// Softmax losses, sigmoid losses and class centroids.

// One warp per row.
KERNEL log_softmax(float* logits, int rows, int columns, int pitch) {
  offset row = thread_number() / WARP;
  if (row >= rows) return;
  float* line = logits + row * pitch;
  float normaliser = log_sum_exp(line, columns);
  for (int c = threadIdx.x % WARP; c < columns; c += WARP) line[c] -= normaliser;
}

// One warp per row.
KERNEL best_classes(const float* logits, float* out, int rows, int columns, int pitch) {
  offset row = thread_number() / WARP;
  if (row >= rows) return;
  float top = LOWEST, place = columns, broken = 0;
  for (int c = threadIdx.x % WARP; c < columns; c += WARP) {
    float logit = logits[row * pitch + c];
    if (logit > top) top = logit, place = c;
    if (!(fabsf(logit) <= -LOWEST)) broken = 1;
  }
  bool is_best = top == warp_max(top);
  place = -warp_max(is_best ? -place : -columns);
  broken = warp_max(broken);
  if (threadIdx.x % WARP == 0) out[row] = broken ? -1 : place;
}

// One warp per row.
KERNEL cross_entropy(const float* logits, const int* labels, float weight, float smoothing, real* delta, float* totals,
                     int rows, int columns, int pitch) {
  offset row = thread_number() / WARP;
  if (row >= rows) return;
  const float* line = logits + row * pitch;
  int lane = threadIdx.x % WARP, label = labels[row];
  float normaliser = log_sum_exp(line, columns), loss = 0;
  for (int c = lane; c < columns; c += WARP) {
    float target = (c == label) * (1 - smoothing) + smoothing / columns;
    put(delta + row * pitch + c, weight * (expf(line[c] - normaliser) - target));
    loss += target * (normaliser - line[c]);
  }
  loss = warp_sum(loss);
  if (lane == 0) totals[row] += weight * loss;
}

// One thread per logit.
KERNEL sigmoid(float* logits, int rows, int columns, int pitch) {
  offset row = thread_number() / columns;
  if (row >= rows) return;
  float* logit = logits + row * pitch + thread_number() % columns;
  *logit = 1 / (1 + expf(-*logit));
}

// The log of the probability; for the negated logit, the log of its complement.
INLINE float log_sigmoid(float logit) { return (logit < 0 ? logit : 0) - log1pf(expf(-fabsf(logit))); }

// Never quite 0, so that the sums of an absent class's pooled term do not vanish.
INLINE float least_sigmoid(float logit) { return fmaxf(expf(log_sigmoid(logit)), 1e-12f); }

// One warp per scene and class. Tagged probabilities count relative to the largest, so that their sums never vanish.
KERNEL binary_cross_entropy(const float* logits, const float* targets, float positive_weight, float tag_weight,
                            real* delta, float* totals, int scenes, int times, int classes, int pitch) {
  offset scene = thread_number() / WARP / classes;
  if (scene >= scenes) return;
  int lane = threadIdx.x % WARP;
  offset column = thread_number() / WARP % classes;
  offset first = (scene * times + lane) * pitch + column, end = (scene + 1) * times * pitch, step = WARP * pitch;

  float top = LOWEST;
  for (offset place = first; place < end; place += step)
    if (targets[place] == TAGGED) top = fmaxf(top, log_sigmoid(logits[place]));
  top = warp_max(top);

  float tagged = 0, sum = 0, squares = 0;
  for (offset place = first; place < end; place += step) {
    if (targets[place] != TAGGED) continue;
    float relative = expf(log_sigmoid(logits[place]) - top);
    tagged += 1;
    sum += relative;
    squares += relative * relative;
  }
  tagged = warp_sum(tagged);
  sum = warp_sum(sum);
  squares = warp_sum(squares);

  // A class that is absent from a scene with a tag is pooled too: 1 less its pooled probability is doubt / total.
  float marked = 0, scene_tags = 0, total = 0, doubt = 0;
  for (offset place = first; place < end; place += step) marked += targets[place] != 0;
  for (offset place = scene * times * pitch + lane; place < end; place += WARP) scene_tags += targets[place] == TAGGED;
  marked = warp_sum(marked);
  scene_tags = warp_sum(scene_tags);
  bool is_untagged = marked == 0 && scene_tags > 0;
  for (offset place = first; is_untagged && place < end; place += step) {
    total += least_sigmoid(logits[place]);
    doubt += least_sigmoid(logits[place]) * least_sigmoid(-logits[place]);
  }
  total = warp_sum(total);
  doubt = warp_sum(doubt);

  float loss = 0;
  for (offset place = first; place < end; place += step) {
    float target = targets[place], gradient = 0;
    float log_present = log_sigmoid(logits[place]), log_absent = log_sigmoid(-logits[place]);
    if (target >= 0) {
      loss -= positive_weight * target * log_present + (1 - target) * log_absent;
      gradient = (1 - target) * expf(log_present) - positive_weight * target * expf(log_absent);
    } else if (target == TAGGED) {
      float relative = expf(log_present - top);
      loss -= tag_weight * (top + logf(squares / sum));
      gradient = tag_weight * tagged * relative * (1 / sum - 2 * relative / squares) * expf(log_absent);
    }
    if (is_untagged) {
      float present = least_sigmoid(logits[place]), slope = present * least_sigmoid(-logits[place]);
      loss -= tag_weight * logf(doubt / total);
      gradient += tag_weight * times * slope * (2 * present - 1 + doubt / total) / doubt;
    }
    put(delta + place, gradient / times);
  }
  loss = warp_sum(loss);
  if (lane == 0) atomicAdd(&totals[scene], loss / times);
}

// One warp per row and class.
KERNEL centroid_scores(const real* x, const float* centroids, int euclidean, float* scores, int rows, int classes,
                       int pitch, int score_pitch) {
  offset row = thread_number() / WARP / classes, label = thread_number() / WARP % classes;
  if (row >= rows) return;
  float total = 0;
  for (int c = threadIdx.x % WARP; c < pitch; c += WARP) {
    float value = widen(x[row * pitch + c]), centre = centroids[label * pitch + c];
    total += euclidean ? (value - centre) * (value - centre) : value * centre;
  }
  total = warp_sum(total);
  if (threadIdx.x % WARP == 0) scores[row * score_pitch + label] = euclidean ? -sqrtf(total) : total;
}

// One thread per value of x.
KERNEL centroid_gradient(const real* x, const float* centroids, int euclidean, const float* scores,
                         const real* score_delta, float nearest, real* delta, int add, int rows, int classes, int pitch,
                         int score_pitch) {
  offset place = thread_number(), row = place / pitch;
  if (row >= rows) return;
  float total = add ? widen(delta[place]) : 0, value = widen(x[place]);
  for (int label = 0; label < classes; ++label) {
    offset score = row * score_pitch + label;
    float centre = centroids[(offset)label * pitch + place % pitch];
    total += widen(score_delta[score]) * (euclidean ? (centre - value) / fmaxf(-scores[score], nearest) : centre);
  }
  put(delta + place, total);
}

// One warp per row.
KERNEL centre_loss(const real* x, const float* centroids, const int* labels, float weight, real* delta, float* totals,
                   int rows, int pitch) {
  offset row = thread_number() / WARP;
  if (row >= rows) return;
  float total = 0;
  for (int c = threadIdx.x % WARP; c < pitch; c += WARP) {
    offset place = row * pitch + c;
    float away = widen(x[place]) - centroids[(offset)labels[row] * pitch + c];
    total += away * away;
    put(delta + place, widen(delta[place]) + weight * away);
  }
  total = warp_sum(total);
  if (threadIdx.x % WARP == 0) totals[row] += weight * total / 2;
}

// One thread per value of the centroids.
KERNEL move_centroids(const real* x, const int* labels, float rate, float* centroids, int rows, int classes,
                      int pitch) {
  offset place = thread_number();
  if (place >= (offset)classes * pitch) return;
  int label = place / pitch, column = place % pitch;
  float sum = 0, count = 0;
  for (int row = 0; row < rows; ++row) {
    if (labels[row] != label) continue;
    sum += widen(x[(offset)row * pitch + column]);
    ++count;
  }
  centroids[place] += rate * (sum - count * centroids[place]) / (1 + count);
}
