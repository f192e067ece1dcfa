#include "ridge/holdout/assessment.h"

#include <math.h>

#include "data/training.h"
#include "linalg/products.h"
#include "ridge/metric/custom.h"

/* The mean of a target, as targets_take() gives it, over a split's training rows. */
static double training_mean(const Targets *y, const RowSet *row_set, const Split *split,
                            int target) {
  if (!row_set->design->intercept) return 0;
  const Index rows = training_rows(row_set, split);
  const double *const factors = targets_factors(y, target, rows);
  const Matrix values = targets_take(y, (Index){&target, 1}, rows);
  return vector_dot(factors, values.data, rows.count) / vector_dot(factors, factors, rows.count);
}

/* Along the non-estimable directions the training mean stands in, so that no held-out y plays a
 * part. */
static void add_predictions(const Validation *validation, const RowSet *row_set, const Split *split,
                            const HeldRows *rows, int target, const double *observed,
                            const double *residuals) {
  const double mean =
      rows->non_estimable.cols > 0 ? training_mean(validation->y, row_set, split, target) : 0;
  for (int i = 0; i < rows->count; i++)
    AT(validation->predictions, split->test.at[i], target) +=
        mean + (observed[i] - residuals[i] - mean * rows->constant[i]) / rows->factors[i];
}

/* `custom_score` is read only if the metric is custom. */
static void assess_target(const Validation *validation, const RowSet *row_set, const Split *split,
                          const HeldRows *rows, const HeldRows *partial, int target,
                          const double *observed, Matrix residuals, const double *custom_score) {
  const int m = rows->count;
  double *const r = residuals.data;
  for (int i = 0; i < m; i++) r[i] = rows->factors[i] > 0 ? r[i] : 0;
  observed = held_rows_project(rows, observed);
  if (validation->predictions.cols > 0)
    add_predictions(validation, row_set, split, rows, target, observed, r);
  const double error = vector_dot(r, r, m);
  double score = -error, mass = rows->weight;
  if (validation->metric->custom) {
    score = *custom_score;
    mass = !isnan(score);
  } else if (!metric_is_squared_error(validation->metric)) {
    const Matrix slope = matrix_new(m, 1);
    score = validation->metric->of_rows(partial, held_rows_project(partial, observed),
                                        held_rows_project(partial, r), slope.data);
    mass = !isnan(score);
    matrix_copy(slope, residuals);
  } else {
    vector_scale(r, m, 2);
  }
  validation->errors[target] += error;
  validation->counts[target].weight += rows->weight;
  validation->scores[target] += mass > 0 ? score : 0;
  validation->counts[target].mass += mass;
}

void validation_assess(const Validation *validation, const RowSet *row_set, const Split *split,
                       Index targets, Matrix observed, Matrix residuals) {
  for (int start = 0, count = 0; start < targets.count; start += count) {
    void *const mark = scratch_mark();
    const Index missing_rows = targets_missing_rows(validation->y, targets.at[start]);
    const HeldRows rows = held_rows_of_split(row_set, split, missing_rows);
    count = index_run(targets, start, compare_patterns, validation->y).count;
    const HeldRows partial =
        validation->metric->of_rows ? held_rows_exclude_terms(&rows, row_set, split) : rows;
    double *const custom = NEW(double, count);
    if (validation->metric->custom)
      custom_of_residuals(validation->metric, &rows, validation->y,
                          index_slice(targets, start, count), split->test,
                          matrix_cols(residuals, start, count), custom);
    for (int t = start; t < start + count; t++) {
      void *const target_mark = scratch_mark();
      assess_target(validation, row_set, split, &rows, &partial, targets.at[t], column(observed, t),
                    matrix_cols(residuals, t, 1), custom + (t - start));
      scratch_release(target_mark);
    }
    scratch_release(mark);
  }
}

void validation_add_gradient(const Validation *validation, const RowSet *row_set,
                             const int *targets, int step, Matrix adjoint, Matrix coefs) {
  const Design *const design = row_set->design;
  for (int s = 0, first = row_set->basis.cols; s < design->spaces; s++) {
    void *const mark = scratch_mark();
    Matrix left, right = coefs;
    if (is_primal(design)) {
      left = matrix_rows(adjoint, first, design->features[s].cols);
      right = matrix_rows(coefs, first, left.rows);
    } else if (is_thin(design, s)) {
      const Matrix x = design_take(design, &design->thin[s], index_range(0, design->row_count));
      left = product(x, TRANSPOSED, adjoint, PLAIN);
      right = product(x, TRANSPOSED, coefs, PLAIN);
    } else {
      left = product(design->grams[s], PLAIN, adjoint, PLAIN);
    }
    const int width = left.rows;
    for (int c = 0; c < coefs.cols; c++) {
      const int target = targets[(size_t)c * (size_t)step];
      const double gamma = AT(validation->gammas, s, target);
      const double form = vector_dot(column(left, c), column(right, c), width);
      if (gamma > 0)
        AT(validation->gradient, s, target) += is_primal(design) ? form / gamma : form * gamma;
    }
    first += width;
    scratch_release(mark);
  }
}
