/* Each space's kernel in the eigenvectors U of the kernels' sum: U'K_s U = F_s'F_s. The rows of F_s
 * are orthogonal, so their squared lengths are the eigenvalues of K_s, and F_s U'y has the
 * coordinates of y in the eigenvectors of K_s, each times the root of its eigenvalue. */
#ifndef MANYRIDGE_SPACE_FACTORS_H
#define MANYRIDGE_SPACE_FACTORS_H

#include "ridge/solve/spectrum.h"

typedef struct {
  int spaces;
  const int *offsets;   /* spaces + 1: the first row of each F_s, and then the row count */
  Matrix stacked;       /* the F_s one above the other, by the spectrum's finite directions */
  const double *values; /* per row: its squared length */
} SpaceFactors;

/* The rows are orthogonal enough for any penalty from `least_alpha` up. */
SpaceFactors space_factors_new(const Spectrum *spectrum, double least_alpha);

/* One space's rows of a matrix that has a row for each of `stacked`. */
static inline Matrix select_space_rows(const SpaceFactors *factors, int space, Matrix a) {
  const int first = factors->offsets[space];
  return matrix_rows(a, first, factors->offsets[space + 1] - first);
}

#endif
