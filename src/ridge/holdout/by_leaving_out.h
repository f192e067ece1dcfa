/* Validation with one factor for all splits. Let C take y to the coefficients on all rows. Leaving
 * out the rows I, whose held-out residuals are r, gives the coefficients C y - C[, I] r. With R as
 * in operator.h, in the dual C is R itself; in the primal R = I - A C. */
#ifndef MANYRIDGE_BY_LEAVING_OUT_H
#define MANYRIDGE_BY_LEAVING_OUT_H

#include "ridge/holdout/assessment.h"

/* Adds the sums of targets that are sorted by their penalties and have every row of the row set.
 * Returns those that it could not do accurately. */
Index validate_by_leaving_out(const Validation *validation, const RowSet *row_set, Index sorted);

#endif
