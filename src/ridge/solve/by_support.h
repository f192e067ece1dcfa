/* In a dual problem, a candidate may give weight to so few columns that the primal on those alone
 * costs less. The residuals of that fit are the dual coefficients. */
#ifndef MANYRIDGE_BY_SUPPORT_H
#define MANYRIDGE_BY_SUPPORT_H

#include "data/training.h"
#include "ridge/solve/penalties.h"

typedef struct {
  const Training *training;
  const double *decomposed; /* the candidate whose spectrum is at hand, or NULL */
  double tolerance;
  /* As solver_solve(), on a training set in the primal. */
  Index (*solve_primal)(const Training *primal, double tolerance, const Penalties *penalties,
                        const Index *missing_rows, Matrix b);
} DualSystem;

/* Solves the columns of `b` for which that pays, and returns them. `sorted` is all columns in the
 * order of compare_penalties(), and the rest is as for solver_solve(). */
Index solve_by_support(const DualSystem *dual, const Penalties *penalties,
                       const Index *missing_rows, Index sorted, Matrix b);

#endif
