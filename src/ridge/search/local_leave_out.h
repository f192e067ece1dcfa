/* Scores each target at alphas of its own, by the method of leave_out/operator.h: those that
 * local_search.h asks for, or the window that screening has left. Each point of a curve costs one
 * product, R y, so a few are cheaper than the whole curve. And in the dual R y at the peak is the
 * target's solution, so the refit costs nothing more. */
#ifndef MANYRIDGE_LOCAL_LEAVE_OUT_H
#define MANYRIDGE_LOCAL_LEAVE_OUT_H

#include "ridge/holdout/leave_out/low_rank.h"
#include "ridge/search/search.h"

/* Records the curves of the scoring's complete targets, and in the dual refits those that the
 * candidate wins. `whole` is the background's unless `low_rank` is NULL. It has its vectors, and if
 * it is FROM_CROSS the scoring has its moments. Returns the targets that met an alpha which this
 * method cannot score accurately; nothing is recorded for them. */
Index search_by_leaving_out(const Sweep *sweep, int candidate, Scoring scoring,
                            const Spectrum *whole, const LowRank *low_rank, Splits splits);

#endif
