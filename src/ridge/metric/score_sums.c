#include "ridge/metric/score_sums.h"

#include <math.h>

#include "core/tasks.h"
#include "ridge/metric/custom.h"

ScoreSums sums_new(const Targets *y, const Metric *metric, int alphas, int slots,
                   const int *slot_of, bool with_spread) {
  return (ScoreSums){.y = y,
                     .metric = metric,
                     .slot_of = slot_of,
                     .counts = NEW(ScoreCount, slots),
                     .errors = matrix_new(alphas, slots),
                     .scores = matrix_new(alphas, slots),
                     .squares = matrix_new(with_spread ? alphas : 0, slots)};
}

void sums_clear(const ScoreSums *sums, Index targets) {
  for (int t = 0; t < targets.count; t++) {
    const int slot = sums->slot_of[targets.at[t]];
    sums->counts[slot] = (ScoreCount){0};
    matrix_fill(matrix_cols(sums->errors, slot, 1), 0);
    matrix_fill(matrix_cols(sums->scores, slot, 1), 0);
    matrix_fill(matrix_cols(sums->squares, slot, 1), 0);
  }
}

void sums_add_split(const ScoreSums *sums, int target, int split_id, double weight,
                    AlphaRange range, const double *errors, const double *scores) {
  if (weight == 0) return;
  const int slot = sums->slot_of[target];
  const double mass = scores ? !isnan(scores[0]) : weight;
  const double pooling = metric_units(sums->metric, sums->y->variance[target]).factor;
  double *const pooled =
      sums->by_split && pooling > 0 ? column(sums->by_split[worker_id()], split_id) : NULL;
  if (range.first == 0) {
    sums->counts[slot].weight += weight;
    sums->counts[slot].mass += mass;
    sums->counts[slot].splits += mass > 0;
    if (pooled) pooled[sums->errors.rows] += mass;
  }
  for (int a = 0, alpha = range.first; a < range.count; a++, alpha++) {
    AT(sums->errors, alpha, slot) += errors[a];
    if (mass == 0) continue;
    const double score = scores ? scores[a] : -errors[a] / weight;
    AT(sums->scores, alpha, slot) += mass * score;
    if (sums->squares.rows > 0) AT(sums->squares, alpha, slot) += mass * score * score;
    if (pooled) pooled[alpha] += mass * pooling * score;
  }
}

/* A custom metric's scores as targets x alphas, with the arguments of add_rows(). */
static Matrix custom_scores(const ScoreSums *sums, const HeldOut *held, const HeldRows *rows,
                            int first, int start, int count) {
  const Matrix scores = matrix_new(count, held->range.count);
  for (int a = 0; a < scores.cols; a++) {
    const Matrix all =
        matrix_view(column(held->residuals, a), held->rows.count, held->targets.count);
    custom_of_residuals(sums->metric, rows, sums->y, index_slice(held->targets, start, count),
                        index_slice(held->rows, first, rows->count),
                        matrix_block(all, first, start, rows->count, count), column(scores, a));
  }
  return scores;
}

/* One split, whose rows start at `first`, for `count` targets from `start` that share their missing
 * rows.
 */
static void add_rows(const ScoreSums *sums, const HeldOut *held, const HeldRows *rows,
                     const Split *split, int first, int start, int count) {
  const int m = rows->count, alphas = held->range.count;
  const bool by_rows = !metric_is_squared_error(sums->metric);
  double *const errors = NEW(double, 2 * alphas), *const scores = errors + alphas;
  const Matrix custom =
      sums->metric->custom ? custom_scores(sums, held, rows, first, start, count) : (Matrix){0};
  const HeldRows partial =
      sums->metric->of_rows ? held_rows_exclude_terms(rows, held->row_set, split) : *rows;
  for (int t = start; t < start + count; t++) {
    void *const mark = scratch_mark();
    const int target = held->targets.at[t];
    const Matrix residuals = matrix_rows(held->residuals, t * held->rows.count + first, m);
    for (int i = 0; i < m && sums->y->pattern[target] != 0; i++)
      if (rows->factors[i] == 0) matrix_fill(matrix_rows(residuals, i, 1), 0);
    const double *const observed =
        sums->metric->of_rows ? held_rows_project(&partial, column(held->observed, t) + first)
                              : NULL;
    for (int a = 0; a < alphas; a++) {
      const double *const r = column(residuals, a);
      errors[a] = vector_dot(r, r, m);
      if (by_rows)
        scores[a] = observed ? sums->metric->of_rows(&partial, observed,
                                                     held_rows_project(&partial, r), NULL)
                             : AT(custom, t - start, a);
    }
    sums_add_split(sums, target, split->id, rows->weight, held->range, errors,
                   by_rows ? scores : NULL);
    scratch_release(mark);
  }
}

static void add_pattern(const ScoreSums *sums, const HeldOut *held, int start, int count) {
  const Index missing_rows = targets_missing_rows(sums->y, held->targets.at[start]);
  const bool by_rows = !metric_is_squared_error(sums->metric);
  /* Unless the splits' own scores matter, their rows are summed in one go. */
  const bool merged = !by_rows && sums->squares.rows == 0 && !sums->by_split;
  const double *const factors = design_observed_factors(sums->y->design, held->rows, missing_rows);
  for (int k = 0, first = 0; first < held->rows.count; k++) {
    void *const mark = scratch_mark();
    const Split *const split = &held->splits.at[k];
    const int m = merged ? held->rows.count : split->test.count;
    /* The residuals have had their non-estimable directions removed, so their squares need no more.
     */
    const HeldRows rows = by_rows ? held_rows_of_split(held->row_set, split, missing_rows)
                                  : held_rows_new(factors + first, matrix_view(NULL, m, 0));
    add_rows(sums, held, &rows, split, first, start, count);
    first += m;
    scratch_release(mark);
  }
}

void sums_add_residuals(const ScoreSums *sums, const HeldOut *held) {
  for (int start = 0, count = 0; start < held->targets.count; start += count) {
    void *const mark = scratch_mark();
    count = index_run(held->targets, start, compare_patterns, sums->y).count;
    add_pattern(sums, held, start, count);
    scratch_release(mark);
  }
}
