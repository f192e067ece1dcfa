/* The posterior variance of new rows beside an eliminated factor, in the terms of elimination.h.
 * Given the other coefficients b, a level's effect has the variance g E, and the mean w (U'y - M b)
 * for w = g E D^1/2. So a row a of A in that level has the prediction w U'y + (a - w M) b, whose
 * two errors are independent. */
#ifndef MANYRIDGE_FROM_ELIMINATION_H
#define MANYRIDGE_FROM_ELIMINATION_H

#include "ridge/uncertainty/request.h"

/* Fills the outputs of targets that have all of the row set's rows. */
void variances_from_elimination(const Uncertainty *uncertainty, const RowSet *row_set,
                                Index targets);

#endif
