/* In the primal, the squared errors of targets with missing rows, from cross-products alone. A
 * pattern's missing rows are subtracted from each split's cross-products, and the levels are
 * eliminated from those. What is left is a small problem with no levels, for tridiagonal.h. */
#ifndef MANYRIDGE_DOWNDATE_H
#define MANYRIDGE_DOWNDATE_H

#include "ridge/metric/scoring.h"

/* Scores the incomplete targets for which this is cheapest, and returns the others. */
Index score_by_downdating(const Scoring *scoring, Splits splits);

#endif
