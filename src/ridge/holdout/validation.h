/* Held-out scores, predictions and gradients at each target's own known penalties, by whichever of
 * two routes is cheaper. */
#ifndef MANYRIDGE_VALIDATION_H
#define MANYRIDGE_VALIDATION_H

#include "ridge/holdout/assessment.h"

/* Fills in the results of `targets`, as means over the splits. */
void validate(const Validation *validation, const RowSet *base, Index targets);

#endif
