/* Scores all splits at every alpha from one decomposition, through the operator of operator.h.
 *
 * A target's missing rows M are left out first, which turns R into R - R[, M] R[M, M]^-1 R[M, ]. */
#ifndef MANYRIDGE_LEAVE_OUT_H
#define MANYRIDGE_LEAVE_OUT_H

#include "ridge/metric/scoring.h"

/* `whole` is the spectrum of all rows, and the splits have their buffers filled in. With
 * `screening`, only the contenders with wide windows among the complete targets are scored. */
void score_by_leaving_out(const Scoring *scoring, const Spectrum *whole, Splits splits);

#endif
