#include "linalg/inverse_root.h"

#include <float.h>
#include <math.h>

#include "core/job.h"
#include "linalg/eigen.h"

Matrix inverse_root(Matrix gram, double noise, double ridge, double *values) {
  const Matrix vectors = matrix_new(gram.rows, gram.rows);
  eigen_symmetric(gram, values, vectors);
  int first = gram.rows;
  while (first > 0 && values[first - 1] > noise) {
    first--;
    vector_scale(column(vectors, first), gram.rows, 1 / sqrt(values[first] + ridge));
  }
  return matrix_cols(vectors, first, gram.rows - first);
}

/* Every entry may be off by a few roundings of the diagonal's size, and all in the same way. */
double eigenvalue_noise(Matrix gram) {
  const double roundings = 16;
  double total = 0;
  for (int i = 0; i < gram.rows; i++) total += fabs(AT(gram, i, i));
  if (!isfinite(total)) fail(FAILURE_NUMERIC, 1);
  return roundings * DBL_EPSILON * total;
}
