/* In a segment (segments.h), the product of the features of delays d >= e is
 *
 *     the sum over the core of z[t] z[t + d - e]'  +  the products in the edge rows of d,
 *
 * whose first part depends on d - e alone. Loose rows are multiplied in full. */
#include "features/lags/shortcuts.h"

#include "core/tasks.h"
#include "cost/feature_cost.h"
#include "features/lags/cores.h"
#include "linalg/products.h"

enum { PANEL_ROWS = 768 };

typedef struct {
  Segments segments;
  const int *rank;  /* each feature's index in `by_delay` */
  const int *delay; /* per feature */
  Index by_delay;   /* the features, by ascending delay */
  Matrix sums;      /* the lower triangle of the result, in that order */
  /* The edges of some segments: their last `span` rows and then their first, in that order, with
   * the `batch` segments taking turns. The edge rows of any one delay are then adjacent. */
  Matrix edges;
  int batch;
  Index delay_firsts; /* where each distinct delay starts in `by_delay`; one more ends the last */
} Cross;

static int compare_delays(const void *context, int a, int b) {
  const int *const delay = context;
  return (delay[a] > delay[b]) - (delay[a] < delay[b]);
}

static void sort_features(Cross *cross, int width) {
  int *const delay = NEW(int, width), *const rank = NEW(int, width),
             *const firsts = NEW(int, width + 1);
  for (int s = 0, at = 0; s < cross->segments.space_count; s++) {
    const Lags *const lags = lags_of(&cross->segments.spaces[s]);
    for (int j = 0; j < cross->segments.spaces[s].cols; j++)
      delay[at++] = lags->delays[lags->delay[j]];
  }
  const Index sorted = index_sorted(index_range(0, width), compare_delays, delay);
  for (int j = 0; j < width; j++) rank[sorted.at[j]] = j;
  int count = 0;
  for (firsts[0] = 0; firsts[count] < width; count++)
    firsts[count + 1] =
        firsts[count] + index_run(sorted, firsts[count], compare_delays, delay).count;
  cross->delay = delay;
  cross->by_delay = sorted;
  cross->rank = rank;
  cross->delay_firsts = (Index){firsts, count};
}

static Matrix take_sorted(const Cross *cross, Index rows, const double *factors) {
  const Matrix x = matrix_new(rows.count, cross->by_delay.count);
  features_fill_spaces(cross->segments.spaces, cross->segments.space_count, rows, factors, x);
  return matrix_select_cols(x, cross->by_delay);
}

static void add_loose_rows(const Cross *cross) {
  const int depth = even_size(cross->segments.loose.count, PANEL_ROWS);
  for (int first = 0; first < cross->segments.loose.count; first += depth) {
    void *const mark = scratch_mark();
    const Index part = index_slice(cross->segments.loose, first, depth);
    multiply_self(1, take_sorted(cross, part, cross->segments.loose_factors + first), TRANSPOSED, 1,
                  cross->sums);
    scratch_release(mark);
  }
}

static void multiply_edges(void *context, int item) {
  const Cross *const cross = context;
  const int first = cross->delay_firsts.at[item], end = cross->delay_firsts.at[item + 1];
  const int skipped = cross->delay[cross->by_delay.at[first]] - cross->segments.reach.least;
  const Matrix x =
      matrix_rows(cross->edges, skipped * cross->batch, cross->segments.span * cross->batch);
  multiply(1, matrix_cols(x, first, end - first), TRANSPOSED, matrix_cols(x, 0, end), PLAIN, 1,
           matrix_block(cross->sums, first, 0, end - first, end));
}

static void add_edges(Cross *cross) {
  const int span = cross->segments.span, total = cross->segments.count;
  const int most = even_size(total, max_int(1, PANEL_ROWS / (2 * span)));
  for (int first = 0; first < total; first += most) {
    void *const mark = scratch_mark();
    cross->batch = min_int(most, total - first);
    const int height = 2 * span * cross->batch;
    int *const rows = NEW(int, height);
    double *const factors = NEW(double, height);
    for (int i = 0; i < height; i++) {
      const Segment segment = cross->segments.at[first + i % cross->batch];
      const int index = i / cross->batch - span;
      rows[i] = segment.rows.at[index < 0 ? segment.rows.count + index : index];
      factors[i] = segment.factor;
    }
    cross->edges = take_sorted(cross, (Index){rows, height}, factors);
    run_tasks(multiply_edges, cross, cross->delay_firsts.count,
              0.5 * height * cross->sums.rows * cross->sums.rows);
    scratch_release(mark);
  }
}

bool lag_cross(const Features *spaces, int count, Index rows, const double *row_factors,
               Matrix out) {
  Cross cross = {.segments = segments_find(spaces, count, rows, row_factors)};
  if (cross.segments.count == 0) return false;
  const double slow_rows =
      cross.segments.loose.count + 2.0 * cross.segments.span * cross.segments.count;
  const double core_work =
      (rows.count - cross.segments.loose.count) * cores_row_work(&cross.segments);
  if (!choose_lag_cross(rows.count, slow_rows, core_work, out.rows)) return false;
  sort_features(&cross, out.rows);
  cross.sums = matrix_zeros(out.rows, out.rows);
  add_loose_rows(&cross);
  if (cross.segments.span > 0) add_edges(&cross);
  if (!cores_add(&cross.segments, cross.rank, cross.sums)) return false;
  const int *const rank = cross.rank;
  for (int j = 0; j < out.cols; j++)
    for (int i = j; i < out.rows; i++)
      AT(out, i, j) = AT(cross.sums, max_int(rank[i], rank[j]), min_int(rank[i], rank[j]));
  return true;
}
