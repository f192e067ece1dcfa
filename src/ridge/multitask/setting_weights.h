/* Turns the validation errors of some settings into each target's posterior weights, under a prior
 * that is estimated from all targets (empirical Bayes). */
#ifndef MANYRIDGE_SETTING_WEIGHTS_H
#define MANYRIDGE_SETTING_WEIGHTS_H

#include "array/matrix.h"

/* `errors` and `out` are settings x targets, and `row_counts` has each target's held-out rows.
 * `votes` are the targets' weights in the estimate of the prior, with a mean of 1. A
 * target whose errors are NaN or all 0 gets the prior. The likelihood is error^(-rows / 2).
 */
void weigh_settings(Matrix errors, const double *row_counts, const double *votes, Matrix out);

#endif
