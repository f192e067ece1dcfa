/* Features that are others with each missing value replaced by a number for its column. */
#ifndef MANYRIDGE_IMPUTED_H
#define MANYRIDGE_IMPUTED_H

#include "features/features.h"

/* `values` have no centre or factor, and `means` has an entry for each of their columns. */
Features features_imputed(Features values, const double *means);

#endif
