#include "data/gram.h"

#include <float.h>
#include <math.h>

#include "linalg/cholesky.h"
#include "linalg/eigen.h"

static double rounding_level(Matrix gram) {
  return 10 * DBL_EPSILON * sqrt(matrix_squares(gram) * gram.rows);
}

static bool is_semidefinite(Matrix gram, double rounding) {
  void *const mark = scratch_mark();
  const Matrix shifted = matrix_clone(gram);
  matrix_add_diagonal(shifted, rounding);
  const bool positive = rounding == 0 || cholesky(shifted);
  scratch_release(mark);
  return positive;
}

static void clip_negative(Gram *out) {
  const double rounding = rounding_level(out->gram);
  if (is_semidefinite(out->gram, rounding)) return;
  const int n = out->gram.rows;
  const Matrix vectors = matrix_new(n, n);
  double *const values = NEW(double, n);
  eigen_symmetric(matrix_clone(out->gram), values, vectors);
  out->worst = -values[0] / fmax(values[n - 1], -values[0]);
  int count = 0;
  for (; count < n && values[count] < -rounding / 2; count++) values[count] = sqrt(-values[count]);
  out->negative = matrix_cols(vectors, 0, count);
  const Matrix roots = matrix_clone(out->negative);
  matrix_scale_cols(roots, values);
  multiply_self(1, roots, PLAIN, 1, out->gram);
  matrix_mirror(out->gram);
}

void gram_fill(const Kernel *kernel, const double *root_weights, bool may_be_indefinite,
               bool centred, Gram *out) {
  const int n = out->gram.rows;
  kernel_gram(kernel, index_range(0, n), out->gram);
  bool weighted = false;
  for (int i = 0; i < n; i++) weighted |= root_weights[i] != 1;
  if (weighted) matrix_scale_symmetric(out->gram, root_weights);
  out->negative = matrix_view(NULL, n, 0);
  out->worst = 0;
  out->variance = matrix_trace(out->gram);
  if (!isfinite(out->variance)) return;
  if (may_be_indefinite) clip_negative(out);
  const double total = vector_dot(root_weights, root_weights, n);
  double mean = 0;
  for (int j = 0; j < n; j++) {
    const double sum = vector_dot(column(out->gram, j), root_weights, n) / total;
    out->average[j] = root_weights[j] > 0 ? sum / root_weights[j] : 0;
    mean += sum * root_weights[j] / total;
  }
  const double square = matrix_trace(out->gram) / total;
  out->variance = square - (centred ? mean : 0);
  /* What centring leaves of a constant kernel is rounding. */
  if (out->variance < 100 * DBL_EPSILON * square) out->variance = 0;
}

void gram_describe(const Features *features, const double *root_weights, Gram *out) {
  const int n = features->rows;
  const Matrix x = matrix_new(n, features->cols), roots = matrix_view((double *)root_weights, n, 1);
  features_fill(features, index_range(0, n), 0, root_weights, x);
  const double total = matrix_squares(roots);
  multiply(1 / total, x, PLAIN, product(x, TRANSPOSED, roots, PLAIN), PLAIN, 0,
           matrix_view(out->average, n, 1));
  for (int i = 0; i < n; i++)
    out->average[i] = root_weights[i] > 0 ? out->average[i] / root_weights[i] : 0;
  out->variance = matrix_squares(x) / total;
  out->negative = matrix_view(NULL, n, 0);
  out->worst = 0;
}

Matrix gram_root(Matrix gram, const double *root_weights) {
  const int n = gram.rows;
  const Matrix vectors = matrix_new(n, n);
  double *const values = NEW(double, n), *const unweight = NEW(double, n);
  eigen_symmetric(matrix_clone(gram), values, vectors);
  /* One column is kept even if all are zero, since a space cannot be empty. */
  int first = n - 1;
  while (first > 0 && values[first - 1] > 8 * DBL_EPSILON * values[n - 1]) first--;
  for (int i = 0; i < n; i++) {
    values[i] = sqrt(fmax(values[i], 0));
    unweight[i] = root_weights[i] > 0 ? 1 / root_weights[i] : 0;
  }
  matrix_scale_cols(vectors, values);
  matrix_scale_rows(vectors, unweight);
  return matrix_cols(vectors, first, n - first);
}
