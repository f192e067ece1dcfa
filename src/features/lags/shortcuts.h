/* The shortcuts of Form (features.h) for lagged features. */
#ifndef MANYRIDGE_LAG_SHORTCUTS_H
#define MANYRIDGE_LAG_SHORTCUTS_H

#include "features/lags/lags.h"

/* From one pass over each channel's cores (segments.h). */
bool lag_spreads(const Features *features, const double *weights, Spread *out);

/* From one product of the channels for each difference between two delays. */
bool lag_cross(const Features *spaces, int count, Index rows, const double *row_factors,
               Matrix out);

/* From the inner products between times of the series, formed once and summed over the delays. */
bool lag_gram(const Features *left, Index left_rows, const Features *right, Index right_rows,
              bool symmetric, Matrix out);

#endif
