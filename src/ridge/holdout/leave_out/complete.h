/* With about as many features as rows, R = I - U g U' is a small difference of large numbers. Once
 * U is square, R is a sum of squares and keeps its digits. */
#ifndef MANYRIDGE_LEAVE_OUT_COMPLETE_H
#define MANYRIDGE_LEAVE_OUT_COMPLETE_H

#include "ridge/metric/scoring.h"

/* `whole`, or a completed copy if that saves some split or pattern a decomposition of its own. The
 * copy has no loadings, so it serves only for scoring. */
Spectrum spectrum_for_leaving_out(const Scoring *scoring, const Spectrum *whole, Splits splits);

#endif
