#include "kernel/point_root.h"

#include <math.h>

#include "linalg/inverse_root.h"

/* Loose enough that a kernel computed in single precision does not count as indefinite. */
static const double NEGATIVITY_TOLERANCE = 1e-6;

PointRoot point_root(Matrix gram, bool centred) {
  const int size = gram.rows;
  double *const values = NEW(double, size), *const means = NEW(double, size), squares = 0;
  const double noise = eigenvalue_noise(gram);
  for (int j = 0; j < size; j++) {
    means[j] = vector_mean(column(gram, j), size);
    for (int i = 0; i < size; i++) squares += pow(AT(gram, i, j) - means[j], 2);
  }
  if (centred) matrix_centre_symmetric(gram, means);
  Matrix root = inverse_root(gram, noise, 0, values);
  /* A kernel that was rounded has eigenvalues of either sign that are nothing but that error. */
  const bool indefinite = values[0] < -fmax(noise, NEGATIVITY_TOLERANCE * values[size - 1]);
  while (!indefinite && root.cols > 0 && values[size - root.cols] < -2 * values[0])
    root = matrix_cols(root, 1, root.cols - 1);
  if (centred) matrix_centre_cols(root);
  return (PointRoot){root, means, squares / size, root.cols > 0 ? values[size - root.cols] : 0,
                     indefinite ? -values[0] / fmax(values[size - 1], -values[0]) : 0};
}
