#include "ridge/metric/custom.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

#include "core/budget.h"
#include "data/terms.h"

/* Enough targets to hide the cost of a call, and few enough to stay in the cache. */
enum { WIDEST_CALL = 256 };

/* The non-estimable directions are only as exact as a small eigenproblem, so a target that has
 * nothing along them can seem to have this fraction of its squares there. */
static const double NOTHING_LOST = 1e-14;

/* The same error, summed over many directions, leaves this much of a row that is wholly
 * non-estimable. */
static const double NOTHING_LEFT = 1e-10;

/* A prediction that is found from its residual is good to this fraction of the target's spread. */
static const double PREDICTION_ERROR = 1e-9;

/* The rows without those that are wholly non-estimable, as one with a covariate of its own is. Such
 * a row would pass for a perfect prediction of a value that was never observed. */
static HeldRows informative_rows(HeldRows rows) {
  if (held_rows_direction_count(&rows) == 0) return rows;
  double *const factors = NEW(double, rows.count);
  for (int i = 0; i < rows.count; i++) {
    double left = rows.levels.count > 0 ? 1 - rows.levels.entries[i] * rows.levels.entries[i] : 1;
    for (int k = 0; k < rows.non_estimable.cols; k++)
      left -= AT(rows.non_estimable, i, k) * AT(rows.non_estimable, i, k);
    factors[i] = left > NOTHING_LEFT ? rows.factors[i] : 0;
  }
  rows.factors = factors;
  rows.weight = vector_dot(factors, factors, rows.count);
  return rows;
}

/* Measured from one of the values, the mean of a constant is exact. */
static double weighted_mean(const HeldRows *rows, const double *values) {
  double origin = NAN, sum = 0;
  for (int i = 0; i < rows->count; i++) {
    if (rows->factors[i] == 0) continue;
    if (isnan(origin)) origin = values[i];
    sum += rows->factors[i] * rows->factors[i] * (values[i] - origin);
  }
  return origin + sum / rows->weight;
}

/* A target that has nothing to lose, as when the rows are one new run, keeps its exact values. */
static void remove_non_estimable(const HeldRows *rows, double *observed, double *predicted) {
  const int m = rows->count;
  const double *const factors = rows->factors, mean = weighted_mean(rows, observed);
  double *const centred = NEW_ZEROED(double, m), *const errors = NEW_ZEROED(double, m);
  for (int i = 0; i < m; i++) {
    if (factors[i] == 0) continue;
    centred[i] = factors[i] * (observed[i] - mean);
    errors[i] = factors[i] * (observed[i] - predicted[i]);
  }
  const double *const left = held_rows_project(rows, centred);
  held_rows_remove(rows, matrix_view(errors, m, 1));
  double non_estimable = 0;
  for (int i = 0; i < m; i++) non_estimable += (centred[i] - left[i]) * (centred[i] - left[i]);
  const bool changes = non_estimable > NOTHING_LOST * vector_dot(centred, centred, m);
  for (int i = 0; i < m; i++) {
    if (factors[i] == 0) continue;
    if (changes) observed[i] = mean + left[i] / factors[i];
    predicted[i] = observed[i] - errors[i] / factors[i];
  }
}

/* Where `cell` is, or would go, in a hash table of 2^bits row numbers that has -1 where it is
 * empty.
 */
static int *find_cell(int *table, int bits, const int64_t *cells, int64_t cell) {
  uint64_t at = (uint64_t)cell * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
  while (table[at] >= 0 && cells[table[at]] != cell) at = (at + 1) & ((UINT64_C(1) << bits) - 1);
  return table + at;
}

/* Rows with equal features have equal predictions, but found from residuals these differ by errors
 * that follow the target. A metric of ranks would take that for skill, so predictions that fall in
 * the same or neighbouring cells of a fine grid are made equal. */
static void restore_ties(const double *observed, double *predicted, int count) {
  const double origin = observed[0];
  double reach = 0;
  for (int i = 0; i < count; i++) {
    const double distance = fabs(observed[i] - origin) + fabs(predicted[i] - origin);
    if (!isfinite(distance)) return;
    if (distance > reach) reach = distance;
  }
  const double width = PREDICTION_ERROR * reach + 2 * DBL_EPSILON * fabs(origin);
  if (width == 0) return;
  int bits = 3;
  while ((INT64_C(1) << bits) < 8 * (int64_t)count) bits++;
  int *const table = NEW(int, (size_t)1 << bits);
  int64_t *const cells = NEW(int64_t, count);
  for (size_t k = 0; k < (size_t)1 << bits; k++) table[k] = -1;
  for (int i = 0; i < count; i++) {
    const double position = (predicted[i] - origin) / width;
    cells[i] = (int64_t)floor(position);
    int *const own = find_cell(table, bits, cells, cells[i]);
    const int64_t nearer = cells[i] + (position - (double)cells[i] < 0.5 ? -1 : 1);
    const int equal = *own >= 0 ? *own : *find_cell(table, bits, cells, nearer);
    if (equal >= 0) predicted[i] = predicted[equal];
    if (*own < 0) *own = i;
  }
}

static void call_metric(const Metric *metric, const HeldRows *held, Matrix observed,
                        Matrix predicted, bool exact, double *scores) {
  matrix_fill(matrix_view(scores, observed.cols, 1), NAN);
  if (held->freedom <= 0) return;
  void *const mark = scratch_mark();
  const HeldRows informative = informative_rows(*held), *const rows = &informative;
  int *const kept = NEW(int, rows->count), count = 0;
  double *const weights = NEW(double, rows->count);
  for (int i = 0; i < rows->count; i++) {
    weights[count] = rows->factors[i] * rows->factors[i];
    if (rows->factors[i] > 0) kept[count++] = i;
  }
  for (int t = 0; t < observed.cols; t++) {
    void *const target_mark = scratch_mark();
    double *const y = column(observed, t), *const fit = column(predicted, t);
    if (held_rows_direction_count(rows) > 0) remove_non_estimable(rows, y, fit);
    for (int i = 0; i < count && count < rows->count; i++) {
      y[i] = y[kept[i]];
      fit[i] = fit[kept[i]];
    }
    if (!exact || held_rows_direction_count(rows) > 0) restore_ties(y, fit, count);
    scratch_release(target_mark);
  }
  metric->of_values(metric->context, matrix_rows(observed, 0, count),
                    matrix_rows(predicted, 0, count), weights, scores);
  scratch_release(mark);
}

void custom_of_predictions(const Metric *metric, const HeldRows *rows, Matrix observed,
                           Matrix predicted, double *scores) {
  call_metric(metric, rows, observed, predicted, true, scores);
}

void custom_of_residuals(const Metric *metric, const HeldRows *rows, const Targets *y,
                         Index targets, Index test, Matrix residuals, double *scores) {
  /* Two copies here, two in R, and workspace for as many in the function. */
  const int width = budget_tile(8.0 * test.count, WIDEST_CALL).width;
  for (int first = 0; first < targets.count; first += width) {
    void *const mark = scratch_mark();
    const Matrix observed = targets_take_raw(y, index_slice(targets, first, width), test);
    const Matrix predicted = matrix_clone(observed);
    for (int t = 0; t < observed.cols; t++)
      for (int i = 0; i < test.count; i++)
        if (rows->factors[i] > 0)
          AT(predicted, i, t) -= AT(residuals, i, first + t) / rows->factors[i];
    call_metric(metric, rows, observed, predicted, false, scores + first);
    scratch_release(mark);
  }
}
