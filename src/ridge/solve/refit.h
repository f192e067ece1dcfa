/* The final fit of each target on all of its rows, at known penalties. */
#ifndef MANYRIDGE_REFIT_H
#define MANYRIDGE_REFIT_H

#include "array/matrix_file.h"
#include "data/moments.h"
#include "ridge/solve/solver.h"

typedef struct {
  Targets *y;
  Penalties penalties; /* of all targets */
  double *divisors;    /* per target: its dual coefficients are divided by this alpha */
  Matrix terms;        /* out: unpenalised terms x all targets */
  /* Out: features x all targets in the caller's units, or rows x all targets. With a `file`, they
   * go there a block at a time instead. */
  Matrix coefs;
  const MatrixFile *file;
  Index dominant;        /* as in solver.h */
  Matrix dominant_coefs; /* out: those features x all targets */

} Refit;

/* What the search has already computed and the refit can use again. Either may be NULL. */
typedef struct {
  const Spectrum *spectrum;
  const Moments *moments;
} CachedFactors;

/* Targets may have missing rows among the row set's rows only if `with_missing_rows`. */
void refit_targets(const Refit *refit, const RowSet *row_set, Index targets, bool with_missing_rows,
                   CachedFactors cached);

/* Puts solutions, laid out as in solver.h, among the results. It may overwrite them. The
 * coefficients of an eliminated factor follow in further rows. */
void refit_store(const Refit *refit, const RowSet *row_set, Index targets, Matrix solution);

/* The right-hand sides of solver.h for these targets, which it loads. */
Matrix training_sides(const Solver *solver, Targets *y, Index targets);

double refit_work(const RowSet *row_set, int targets);

#endif
