/* Conjugate gradients for many columns, each with its own gamma, in one shared basis that makes
 * every column's system nearly diagonal. The diagonal is the preconditioner, except on the "head":
 * the directions of largest eigenvalue, where the spaces differ most. There each column factors its
 * own submatrix.
 *
 * In the dual the basis is the eigenvectors of an average candidate, and one space's Gram matrix
 * then follows from the others'. In the primal it is each space's own eigenvectors. */
#ifndef MANYRIDGE_BY_CG_H
#define MANYRIDGE_BY_CG_H

#include "data/training.h"

typedef struct {
  Training training;
  double tolerance;
  Matrix rotation;   /* basis x rows (dual), or basis x features (primal) */
  Matrix *couplings; /* what is off the diagonal: per space in the dual, and one in the primal */
  Matrix thin;       /* dual: basis x the thin spaces' columns, in the place of their couplings */
  int *owners;       /* dual: the space of each of those columns */
  Matrix diagonals;  /* basis x spaces; in the primal, one column */
  double *reference; /* dual: the average gamma */
  int implied;       /* dual: the space that has no coupling of its own */
  int head;          /* dual: the number of directions in the head */
  Matrix explained;  /* primal: from training_feature_cross() */
} Iteration;

/* `gammas` is spaces x columns, and only `columns` of them shape the basis. A column is solved
 * when its residual is `tolerance` of the solution in length. No eigenvalue of the system is below
 * 1, so that bounds the relative error too. */
Iteration iteration_new(const Training *training, Matrix gammas, Index columns, double tolerance);

/* Solves `columns` of `b` in place, in the layout of by_cholesky.h. A column that has not converged
 * after `limit` steps is left as it was, and flagged in `unsolved`. */
void iteration_solve(const Iteration *iteration, Matrix gammas, Index columns, int limit, Matrix b,
                     bool *unsolved);

#endif
