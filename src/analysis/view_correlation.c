#include "analysis/view_correlation.h"

#include <math.h>

#include "features/feature_products.h"

/* Equal rows can get scores that differ in their last digits. Below this ratio of squares about the
 * mean to squares about zero, a column is constant. */
static const double CONSTANT_FRACTION = 1e-24;

/* A copy of some rows, times the roots of their weights, with columns of length 1 or of NaN. */
static Matrix unit_columns(Matrix a, Index rows, const double *weights, bool about_zero) {
  const Matrix unit = matrix_take_rows(a, rows);
  double *const roots = NEW(double, rows.count);
  for (int i = 0; i < rows.count; i++) roots[i] = sqrt(weights[rows.at[i]]);
  const double total = vector_dot(roots, roots, rows.count);
  matrix_scale_rows(unit, roots);
  for (int j = 0; j < a.cols; j++) {
    double *const values = column(unit, j);
    const double whole = vector_dot(values, values, rows.count);
    const double mean = about_zero ? 0 : vector_dot(values, roots, rows.count) / total;
    for (int i = 0; i < rows.count; i++) values[i] -= mean * roots[i];
    const double squares = vector_dot(values, values, rows.count);
    vector_scale(values, rows.count, squares > CONSTANT_FRACTION * whole ? 1 / sqrt(squares) : NAN);
  }
  return unit;
}

/* The rows of positive weight in which both matrices have scores. A row has all or none. */
static Index shared_rows(Matrix a, Matrix b, const double *weights) {
  int *const rows = NEW(int, a.rows), count = 0;
  for (int i = 0; i < a.rows; i++)
    if (weights[i] > 0 && isfinite(AT(a, i, 0)) && isfinite(AT(b, i, 0))) rows[count++] = i;
  return (Index){rows, count};
}

void mean_correlations(const Matrix *scores, int views, const double *weights, int least_rows,
                       bool about_zero, double *out) {
  const int columns = scores[0].cols;
  double total = 0, heaviest = 0;
  for (int i = 0; i < scores[0].rows; i++) heaviest = fmax(heaviest, weights[i]);
  matrix_fill(matrix_view(out, columns, 1), NAN);
  for (int view = 0; view < views && columns > 0; view++)
    for (int other = 0; other < view; other++) {
      void *const mark = scratch_mark();
      const Index rows = shared_rows(scores[view], scores[other], weights);
      double share = 0;
      for (int i = 0; i < rows.count && rows.count >= least_rows; i++)
        share += weights[rows.at[i]] / heaviest;
      const double weight = share * share;
      total += weight;
      const Matrix a = unit_columns(scores[view], rows, weights, about_zero);
      const Matrix b = unit_columns(scores[other], rows, weights, about_zero);
      for (int j = 0; j < columns && weight > 0; j++) {
        const double correlation = vector_dot(column(a, j), column(b, j), rows.count);
        if (!isnan(correlation)) out[j] = (isnan(out[j]) ? 0 : out[j]) + weight * correlation;
      }
      scratch_release(mark);
    }
  for (int j = 0; j < columns; j++) out[j] /= total;
}

void correlate_features(const Features *unit, Matrix scores, const double *weights, Matrix out) {
  void *const mark = scratch_mark();
  const Index rows = shared_rows(scores, scores, weights);
  const Matrix weighted = unit_columns(scores, rows, weights, false);
  double *const roots = NEW(double, rows.count);
  for (int i = 0; i < rows.count; i++) roots[i] = sqrt(weights[rows.at[i]]);
  matrix_scale_rows(weighted, roots);
  matrix_fill(out, 0);
  features_multiply(unit, rows, 0, TRANSPOSED, weighted, out);
  scratch_release(mark);
}
