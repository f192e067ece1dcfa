#include "ridge/multitask/setting_weights.h"

#include <math.h>

enum { EM_STEP_COUNT = 10 };
/* This fraction of the prior stays uniform, so that the majority cannot overrule a target whose own
 * errors are clear. */
static const double UNIFORM_FRACTION = 0.1;
/* An error below this fraction of the target's largest is rounding, and may be negative. */
static const double MIN_RELATIVE_ERROR = 1e-14;

/* The square root of the Gaussian likelihood error^(-rows / 2), scaled to a maximum of 1. */
static void compute_root_likelihood(const double *errors, double rows, int count, double *out) {
  double least = INFINITY, largest = 0;
  for (int s = 0; s < count; s++) {
    least = fmin(least, errors[s]);
    largest = fmax(largest, errors[s]);
  }
  least = fmax(least, MIN_RELATIVE_ERROR * largest);
  for (int s = 0; s < count; s++)
    out[s] = least > 0 && errors[s] > least ? pow(errors[s] / least, -rows / 4) : 1;
}

void weigh_settings(Matrix errors, const double *row_counts, const double *votes, Matrix out) {
  const int count = errors.rows;
  for (int t = 0; t < out.cols; t++)
    compute_root_likelihood(column(errors, t), row_counts[t], count, column(out, t));
  const Matrix prior = matrix_new(count, 1), sums = matrix_new(count, 1);
  matrix_fill(prior, 1.0 / count);
  /* The root keeps chance differences out of the prior. The pseudocount is one target. */
  for (int step = 0; step < EM_STEP_COUNT; step++) {
    matrix_fill(sums, 0);
    for (int t = 0; t < out.cols; t++)
      matrix_add(votes[t] / vector_dot(prior.data, column(out, t), count), matrix_cols(out, t, 1),
                 sums);
    for (int s = 0; s < count; s++)
      prior.data[s] = (prior.data[s] * sums.data[s] + 1.0 / count) / (out.cols + 1);
  }
  for (int s = 0; s < count; s++) prior.data[s] += UNIFORM_FRACTION * (1.0 / count - prior.data[s]);
  for (int t = 0; t < out.cols; t++) {
    double *const weights = column(out, t);
    for (int s = 0; s < count; s++) weights[s] *= weights[s] * prior.data[s];
    vector_scale(weights, count, 1 / (count * vector_mean(weights, count)));
  }
}
