/* A few rows out of very many have little leverage, so R[I, I] = I - H for a small H = U g U'. Then
 *
 *   r = b + H b + H H b + ...
 *
 * reaches rounding in a few terms. Each is two products for all alphas and targets, and no R[I, I]
 * is formed or factored. */
#ifndef MANYRIDGE_LEAVE_OUT_SERIES_H
#define MANYRIDGE_LEAVE_OUT_SERIES_H

#include "ridge/holdout/leave_out/operator.h"
#include "ridge/metric/scoring.h"

/* The terms after the first that the chunk's splits need, or 0 if they should be factored. */
int count_series_terms(const Scoring *scoring, const Spectrum *spectrum, const Chunk *chunk,
                       Matrix coordinates);

/* As pass_solve(). Here and above, `coordinates` is U[rows, ]'. */
Matrix series_solve(const Spectrum *spectrum, Alphas alphas, const Chunk *chunk, Matrix coordinates,
                    int terms, Matrix filtered);

#endif
