/* Leaves a target's missing rows M out of a decomposition that includes them. R takes targets to
 * their residuals when fitted on all rows. Rows can be left out by giving them the values that make
 * their residuals zero: with 0 in their place in y, those are
 *
 *   fill = -R[M, M]^-1 (R y)[M]
 *
 * The submatrices R[I, I] of held-out rows are factored here too. */
#ifndef MANYRIDGE_MISSING_FILL_H
#define MANYRIDGE_MISSING_FILL_H

#include "ridge/solve/alpha_filter.h"

/* Factors a square submatrix of R in place. False if too few of its digits are left to rely on. */
bool residual_block_factor(Matrix block, double noise);

typedef struct {
  bool is_well_conditioned;
  Matrix factors; /* by alpha, the Cholesky factor of R[M, M] */
  Matrix fill;    /* by alpha, missing rows x targets */
} MissingFill;

/* `rows` is U[M, ]' (directions x missing rows) and `z` is U'y (directions x targets); `filter` is
 * the RESIDUAL one for `alphas`. */
MissingFill missing_fill(const Spectrum *spectrum, const Filter *filter, Alphas alphas, Matrix rows,
                         Matrix z);

/* U[M, ]' fill, which adds to `z` what makes the ascending `missing_rows` drop out, with the
 * targets within each alpha. No data if that is ill-conditioned, or leaves no row. */
Matrix compute_missing_shifts(const Spectrum *spectrum, const Filter *filter, Alphas alphas,
                              Index missing_rows, Matrix z);

#endif
