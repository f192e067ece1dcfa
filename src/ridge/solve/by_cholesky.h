/* The Cholesky factor of one training set's system at known penalties, with alpha scaled to 1.
 *
 * In the primal the right-hand side is A'y and the solution is the coefficients on A. In the dual
 * they are y and the dual coefficients, over the training rows. */
#ifndef MANYRIDGE_BY_CHOLESKY_H
#define MANYRIDGE_BY_CHOLESKY_H

#include "data/training.h"

typedef struct {
  bool is_well_conditioned; /* if not, only a spectrum is accurate enough */
  Matrix lower;
  const double *scales; /* primal: the root of each column's gamma */
  Matrix basis;         /* dual: the terms, to project out */
} Factor;

Factor factor_new(const Training *training, const double *gamma);
void factor_solve(const Factor *factor, Matrix b);

/* The matrix that factor_solve() applies. It overwrites the factor. */
Matrix factor_invert(const Factor *factor);

#endif
