/* The weighted correlation of a target with its prediction, in the forms that metric.h takes.
 * It is NaN if the target has too few rows or no variation, and 0 if the prediction has none. */
#ifndef MANYRIDGE_METRIC_CORRELATION_H
#define MANYRIDGE_METRIC_CORRELATION_H

#include "data/held_rows.h"

double correlation_of_rows(const HeldRows *rows, const double *observed, const double *residuals,
                           double *slope);
double correlation_of_sums(double observed_squares, double predicted_squares, double products);
void correlation_share_weights(const double *observed, const double *residuals, int count,
                               double *out);

#endif
