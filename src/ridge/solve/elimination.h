/* In the primal, takes the design's eliminated factor out of the system. Its weighted indicators
 * are Z = U D^1/2, with orthonormal U and the levels' weights D. At a ratio g, the factor and the
 * noise have the covariance H = I + g ZZ', whose inverse is (I - UU') + U E U' for the diagonal E =
 * (I + g D)^-1. The other columns A (row_set.h) then solve their usual system, with
 *
 *   A'H^-1 A = A'(I - UU')A + M'EM,   M = U'A
 *
 * in place of A'A. So time and memory are linear in the levels. */
#ifndef MANYRIDGE_ELIMINATION_H
#define MANYRIDGE_ELIMINATION_H

#include "ridge/solve/by_cholesky.h"

typedef struct {
  const RowSet *row_set;
  Levels levels;         /* U; a level without rows has a column of zeros */
  const double *weights; /* D */
  Matrix means;          /* M, levels x columns of A */
  Matrix within;         /* A'(I - UU')A */
} Elimination;

Elimination elimination_new(const RowSet *row_set);

/* U'y, as levels x targets, for `y` on the row set's rows. */
Matrix compute_level_moments(const Elimination *elimination, Matrix y);

/* The diagonal of E. */
double *compute_level_shrinkages(const Elimination *elimination, double ratio);

/* A'H^-1 A, as a new matrix. */
Matrix reduce_cross(const Elimination *elimination, const double *shrinkages);

/* A'H^-1 y, as a new matrix, from one target's `moments` A'y and `level_moments` U'y. */
Matrix reduce_moments(const Elimination *elimination, const double *shrinkages, Matrix moments,
                      Matrix level_moments);

/* The factor of the system with A'H^-1 A, at the ratios `gamma`. No other route can take over, so a
 * small pivot is accepted, and the job fails if one is not positive. */
Factor factor_reduced(const Elimination *elimination, const double *shrinkages,
                      const double *gamma);

/* Replaces one target's `level_moments` by the levels' coefficients u at the ratios `gamma`, and
 * its `moments` A'y by A'(y - Zu), from which the other coefficients follow without the factor. */
void solve_levels(const Elimination *elimination, const double *gamma, Matrix moments,
                  Matrix level_moments);

#endif
