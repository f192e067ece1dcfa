/* The part of lagged features' cross-products that comes from the cores of segments. */
#ifndef MANYRIDGE_LAG_CORES_H
#define MANYRIDGE_LAG_CORES_H

#include "features/lags/segments.h"

/* The operations of cores_add() for each row. */
double cores_row_work(const Segments *segments);

/* Adds to the lower triangle of `sums`, whose rows and columns go by `rank`: each feature's index
 * when all are sorted by delay. False if centring cancelled too many digits. */
bool cores_add(const Segments *segments, const int *rank, Matrix sums);

#endif
