/* Lagged features (lags.h) as the engine takes them. */
#ifndef MANYRIDGE_LAG_FORM_H
#define MANYRIDGE_LAG_FORM_H

#include "features/lags/lags.h"

Features features_of_lags(int rows, int cols, const Lags *lags);

#endif
