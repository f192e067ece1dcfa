/* Correlations that describe a CCA fit. Each is NaN where either side is constant. */
#ifndef MANYRIDGE_VIEW_CORRELATION_H
#define MANYRIDGE_VIEW_CORRELATION_H

#include <stdbool.h>

#include "features/features.h"

/* For each column of the views' scores, the mean correlation over pairs of views. A pair is taken
 * on the rows that have both, and is left out if they are fewer than `least_rows`. It counts by the
 * square of their total weight: in plain proportion, the noise of a rarely seen view would outweigh
 * the differences between settings in the others. A pair with a constant side counts as 0, unless
 * all are like that. `about_zero` takes the scores' means as known to be 0. */
void mean_correlations(const Matrix *scores, int views, const double *weights, int least_rows,
                       bool about_zero, double *out);

/* `out` is features by components. Under the rows' `weights`, `unit` has centred columns of length
 * 1, or NaN factors. */
void correlate_features(const Features *unit, Matrix scores, const double *weights, Matrix out);

#endif
