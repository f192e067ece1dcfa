/* Where single precision can serve a fit. A product then errs by about 3e-7 of its terms, which the
 * fit magnifies. These rules bound that, so that predictions stay within 1e-4 of a target's
 * standard deviation, and validation scores within 1e-4. */
#ifndef MANYRIDGE_ROUNDING_H
#define MANYRIDGE_ROUNDING_H

#include "ridge/solve/spectrum.h"

/* For the coefficients and held-out residuals at every alpha from `alpha` up. */
bool spectrum_tolerates_single(const Spectrum *spectrum, double alpha);

/* For a split's sum of squared errors alone, in which rounding averages out over its `test_rows`.
 */
bool errors_tolerate_single(const Spectrum *spectrum, double alpha, int test_rows);

/* In the primal: for the moments that serve this candidate on all rows and on every split. */
bool moments_tolerate_single(const RowSet *row_set, const double *gamma, double alpha);

/* A copy whose `vectors` and `loadings` are prepared for so many `columns`, where they take targets
 * to coordinates; and that copy in double precision, unless single is tolerated. */
Spectrum spectrum_prepare(Spectrum spectrum, double columns, bool tolerates_single);
Spectrum spectrum_limit_rounding(Spectrum spectrum, bool tolerates_single);

#endif
