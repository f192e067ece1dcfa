/* Call a "point" the values of all channels at one time, their pads, or their centres at one delay.
 * A row is then, at each delay, one point less another, so that its inner product with another row
 * is a sum of entries of the points' Gram matrix G. That needs each channel to have the same factor
 * at every delay. Any other channel is multiplied out in full. */
#include "features/lags/shortcuts.h"

#include <string.h>

#include "cost/feature_cost.h"
#include "linalg/products.h"

enum { PANEL_COLUMNS = 768 };

/* One side's points: its `times`, then the pads, then the centres of each delay. */
typedef struct {
  const Features *features;
  Index rows, times;
  const int *point; /* rows x delays */
  int count;
} Points;

static Points points_of(const Features *features, Index rows) {
  const Lags *const lags = lags_of(features);
  const size_t cells = (size_t)rows.count * (size_t)lags->delay_count;
  int *const point = NEW(int, cells), *const index = NEW_ZEROED(int, lags->series.rows);
  for (int i = 0; i < rows.count; i++) {
    const Moment at = lags_moment(lags, rows.at[i]);
    for (int d = 0; d < lags->delay_count; d++) {
      const long long time = (long long)at.time - lags->delays[d];
      const bool inside = time >= at.start && time < at.end;
      point[(size_t)d * (size_t)rows.count + (size_t)i] = inside ? (int)time : -1;
      if (inside) index[time] = 1;
    }
  }
  int *const times = NEW(int, lags->series.rows);
  int used = 0;
  for (int t = 0; t < lags->series.rows; t++)
    if (index[t]) times[index[t] = used++] = t;
  for (size_t k = 0; k < cells; k++) point[k] = point[k] < 0 ? used : index[point[k]];
  return (Points){features, rows, {times, used}, point, used + 1 + lags->delay_count};
}

static const int *points_at(const Points *side, int delay) {
  return side->point + (size_t)delay * (size_t)side->rows.count;
}

static Matrix take_points(const Points *side, const int *grid, const double *origins,
                          Index channels) {
  const Lags *const lags = lags_of(side->features);
  const Table series = {lags->series.data, NULL, lags->series.rows, lags->series.cols};
  const Matrix z = matrix_new(side->count, channels.count);
  for (int j = 0; j < channels.count; j++) {
    const int c = channels.at[j];
    const double factor = feature_factor(side->features, grid[c]);
    table_read(series, c, side->times, origins[c], factor, column(z, j));
    double *const others = column(z, j) + side->times.count;
    others[0] = (lags->pad[c] - origins[c]) * factor;
    for (int d = 0; d < lags->delay_count; d++)
      others[1 + d] =
          (feature_centre(side->features, grid[d * series.cols + c]) - origins[c]) * factor;
  }
  return z;
}

static Matrix take_in_full(const Points *side, const int *grid, Index channels) {
  const Lags *const lags = lags_of(side->features);
  const Matrix x = matrix_new(side->rows.count, channels.count * lags->delay_count);
  for (int j = 0; j < x.cols; j++) {
    const int cell = j % lags->delay_count * lags->series.cols + channels.at[j / lags->delay_count];
    features_fill(side->features, side->rows, grid[cell], NULL, matrix_cols(x, j, 1));
  }
  return x;
}

typedef struct {
  Points left, right;
  bool symmetric;
  const int *grid;
  Matrix gram, out;
  const double *left_terms; /* for each left row, its products with the right side's centres */
} Sum;

static void multiply_channels(const Sum *sum, Index channels, bool in_full, Matrix out) {
  const int delays = lags_of(sum->left.features)->delay_count;
  const double *const origins = lags_origins(sum->right.features);
  const int width = even_size(channels.count, max_int(1, PANEL_COLUMNS / (in_full ? delays : 1)));
  for (int first = 0; first < channels.count; first += width) {
    void *const mark = scratch_mark();
    const Index part = index_slice(channels, first, width);
    Matrix panels[2];
    for (int k = 0; k < (sum->symmetric ? 1 : 2); k++) {
      const Points *const side = k == 0 ? &sum->left : &sum->right;
      panels[k] = in_full ? take_in_full(side, sum->grid, part)
                          : take_points(side, sum->grid, origins, part);
    }
    if (sum->symmetric)
      multiply_self(1, panels[0], PLAIN, 1, out);
    else
      multiply(1, panels[0], PLAIN, panels[1], TRANSPOSED, 1, out);
    scratch_release(mark);
  }
}

static void sum_column(void *context, int j) {
  const Sum *const sum = context;
  const int delays = lags_of(sum->left.features)->delay_count;
  const int top = sum->symmetric ? j : 0, left_centres = sum->left.count - delays;
  double *const out = column(sum->out, j);
  for (int i = top; i < sum->out.rows; i++) out[i] = -sum->left_terms[i];
  for (int d = 0; d < delays; d++) {
    const double *const gram = column(sum->gram, points_at(&sum->right, d)[j]);
    const int *const point = points_at(&sum->left, d);
    const double of_centre = gram[left_centres + d];
#pragma omp simd
    for (int i = top; i < sum->out.rows; i++) out[i] += gram[point[i]] - of_centre;
  }
}

static void sum_over_delays(Sum *sum) {
  const int delays = lags_of(sum->left.features)->delay_count;
  double *const terms = NEW_ZEROED(double, sum->out.rows);
  for (int d = 0; d < delays; d++) {
    const double *const gram = column(sum->gram, sum->right.count - delays + d);
    for (int i = 0; i < sum->out.rows; i++)
      terms[i] += gram[points_at(&sum->left, d)[i]] - gram[sum->left.count - delays + d];
  }
  sum->left_terms = terms;
  matrix_visit_columns(sum->out, sum_column, sum, delays);
}

static bool same_layout(const Features *left, const Features *right) {
  const Lags *const a = lags_of(left), *const b = lags_of(right);
  const size_t bytes = (size_t)left->cols * sizeof(int);
  return a->delay_count == b->delay_count && a->series.cols == b->series.cols &&
         memcmp(a->channel, b->channel, bytes) == 0 && memcmp(a->delay, b->delay, bytes) == 0;
}

bool lag_gram(const Features *left, Index left_rows, const Features *right, Index right_rows,
              bool symmetric, Matrix out) {
  const int *const grid = same_layout(left, right) ? lags_grid(right) : NULL;
  if (!grid) return false;
  const int channels = lags_of(right)->series.cols, delays = lags_of(right)->delay_count;
  bool *const even = NEW(bool, channels);
  for (int c = 0; c < channels; c++) {
    even[c] = true;
    for (int d = 1; d < delays; d++)
      even[c] &= feature_factor(right, grid[d * channels + c]) == feature_factor(right, grid[c]);
  }
  const Index all = index_range(0, channels), shared = index_flagged(all, even);
  Sum sum = {.left = points_of(left, left_rows), .symmetric = symmetric, .grid = grid, .out = out};
  sum.right = symmetric ? sum.left : points_of(right, right_rows);
  const double growth = (double)sum.left.count * sum.right.count / out.rows / out.cols;
  if (!choose_lag_gram(shared.count, delays, growth)) return false;
  sum.gram = matrix_zeros(sum.left.count, sum.right.count);
  multiply_channels(&sum, shared, false, sum.gram);
  if (symmetric) matrix_mirror(sum.gram);
  sum_over_delays(&sum);
  multiply_channels(&sum, index_without(all, shared), true, out);
  return true;
}
