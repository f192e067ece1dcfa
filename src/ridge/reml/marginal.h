/* One target's restricted likelihood at any ratios, from a Cholesky factor for each: of the rows'
 * covariance in the dual, and of the penalised cross-product in the primal. */
#ifndef MANYRIDGE_MARGINAL_H
#define MANYRIDGE_MARGINAL_H

#include "data/moments.h"
#include "data/training.h"
#include "ridge/reml/newton.h"
#include "ridge/solve/elimination.h"

typedef struct {
  Training training;
  int spaces, dimensions;
  Matrix side;    /* without the terms: y in the dual, and X'y in the primal */
  double squares; /* y'y, without the terms */
  Matrix cross;   /* primal: X'X, without the terms */
  Matrix basis;   /* dual: of the terms */
  bool *idle;     /* per space: the terms leave nothing of it */
  /* NULL, or the factor that is eliminated at each ratio. The terms are then the first `lead`
   * columns of the system, and stay in `side`; `squares` lacks what the levels explain, and `cross`
   * is made for each ratio. */
  const Elimination *elimination;
  int lead;
  double lead_determinant; /* the logarithm of the determinant of their cross-product */
  Matrix level_moments;
} Marginal;

/* The elimination for a candidate, with only the columns that it needs. NULL if the design has no
 * eliminated factor, or if that has a `gamma` of 0 or is idle. */
const Elimination *eliminate_candidate(const RowSet *row_set, const double *gamma);

/* For a loaded target that has all of the row set's rows. `moments` has its X'y in the primal, and
 * is NULL in the dual. */
Marginal marginal_new(const RowSet *row_set, const Targets *y, int target, const Moments *moments,
                      const Elimination *elimination);

Evaluation marginal_at(const Marginal *marginal, const double *gamma);

/* With an elimination: B such that U'PU = E - B'B, in the terms of elimination.h. */
Matrix marginal_whiten_levels(const Marginal *marginal, const double *gamma);

/* Takes Newton steps until `newton` is done. */
void marginal_maximise(const Marginal *marginal, Newton *newton);

/* How many of them fit in memory at once. */
int count_parallel_marginals(const RowSet *row_set);

#endif
