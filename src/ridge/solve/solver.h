/* Fits one training set at known penalties, a different set of them for each column, by whichever
 * of a Cholesky factor, a spectrum or conjugate gradients costs least. Dual coefficients go with
 * alpha scaled to 1.
 *
 * `b` is solver_height() x columns, usually a column per target. A column has the terms' rows
 * first. In the primal it goes in as A'y and comes out as the coefficients on A. In the dual, y
 * goes in below the terms' rows, and it comes out as the terms' coefficients above the dual
 * ones. */
#ifndef MANYRIDGE_SOLVER_H
#define MANYRIDGE_SOLVER_H

#include "ridge/solve/by_cg.h"
#include "ridge/solve/penalties.h"
#include "ridge/solve/spectrum.h"

typedef struct {
  Training training;
  double tolerance;      /* of conjugate gradients; it may be tightened before the first solve */
  bool tolerates_single; /* the columns are centred targets, and their solutions are final */
  bool has_spectrum, has_iteration; /* both are kept from one block of columns to the next */
  Spectrum spectrum;
  Iteration iteration;
  Matrix *gram_terms; /* dual: per space, K[rows, rows] Q[rows, ] */
  Pool *spectrum_pool, *iteration_pool;
  /* Dual: features whose coefficients are requested as well, and workspace for them, features x
   * columns. These are features in far larger units than the rest, whose coefficients cannot be
   * recovered accurately from the dual ones. */
  Index dominant;
  Matrix dominant_coefs;
} Solver;

/* `known` is NULL, or a spectrum of this training set that may save a decomposition. */
Solver solver_new(const Training *training, const Spectrum *known);
int solver_height(const Solver *solver);

/* `missing_rows` is NULL, or per column the ascending rows to leave out. Returns the columns whose
 * missing rows could not be left out accurately, which need a row set of their own. */
Index solver_solve(Solver *solver, const Penalties *penalties, const Index *missing_rows, Matrix b);

#endif
