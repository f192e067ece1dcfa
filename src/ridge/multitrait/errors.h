/* The mean squared errors of a multi-trait fit's predictions. */
#ifndef MANYRIDGE_TRAIT_ERRORS_H
#define MANYRIDGE_TRAIT_ERRORS_H

#include "ridge/multitrait/precision.h"
#include "ridge/uncertainty/new_rows.h"

/* Fills `out` (new rows x `requested` traits). If the estimate has a `parameter_covariance`, its
 * effect is added to second order, as twice the prediction's variance by the delta method.
 * The estimate's duals are not read. */
void compute_trait_errors(Precision *precision, const TraitEstimate *estimate, const NewRows *rows,
                          Index requested, Matrix out);

#endif
