/* The inverse root R of the kernel among some points Z. With it, k(x, Z) R are features whose inner
 * products are the kernel as far as the points span it. */
#ifndef MANYRIDGE_POINT_ROOT_H
#define MANYRIDGE_POINT_ROOT_H

#include <stdbool.h>

#include "array/matrix.h"

typedef struct {
  Matrix root;         /* points x rank */
  const double *means; /* the column means of k(Z, Z) */
  double variance;     /* the variances of those columns, summed */
  double least;        /* the least eigenvalue that the root keeps */
  double negativity;   /* the most negative, relative to the largest in size; 0 if it is rounding */
} PointRoot;

/* Destroys `gram`. If `centred`, the root is that of the kernel centred on the points. Its columns
 * then sum to 0, so that it also centres each row of k(x, Z). */
PointRoot point_root(Matrix gram, bool centred);

#endif
