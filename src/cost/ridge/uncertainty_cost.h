/* The choices among the ways to get the variance of `rows` new rows, in the unit of units.h. */
#ifndef MANYRIDGE_UNCERTAINTY_COST_H
#define MANYRIDGE_UNCERTAINTY_COST_H

#include "data/training.h"

/* Does a Cholesky factor for each of a candidate's `alphas` cost less than its spectrum? */
bool uncertainty_by_factors(const Training *training, int rows, int alphas);

/* Is it cheaper to leave `missing_rows` rows out of a spectrum than to solve without them, for a
 * pattern whose targets have `alphas` penalties and bear this `fraction` of the spectrum's cost? */
bool choose_shared_uncertainty(const Training *training, int rows, int missing_rows, int alphas,
                               double fraction);

#endif
