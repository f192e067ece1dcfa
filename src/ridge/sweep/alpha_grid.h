/* The default grid of alphas, from the spectrum of x alone. */
#ifndef MANYRIDGE_ALPHA_GRID_H
#define MANYRIDGE_ALPHA_GRID_H

#include "ridge/solve/alpha_filter.h"

/* `whole` is NULL, or the row set's spectrum at `gamma` with no terms but the intercept. */
Alphas default_grid(const RowSet *row_set, const double *gamma, const Spectrum *whole);

/* A default grid, continued down as far as any Gram matrix within the candidate's keeps its digits.
 * One space alone can have far smaller eigenvalues than a sum of spaces has. */
Alphas extend_default_grid(Alphas grid);

#endif
