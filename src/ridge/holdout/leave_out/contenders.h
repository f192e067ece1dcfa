/* What screening leaves open. A contender is a target for which the candidate may be the best yet,
 * and its window is the run of alphas at which it may. Most windows are one alpha wide, and one
 * product then gives the exact error. */
#ifndef MANYRIDGE_LEAVE_OUT_CONTENDERS_H
#define MANYRIDGE_LEAVE_OUT_CONTENDERS_H

#include "ridge/metric/scoring.h"

/* Bounds this far apart, relative to the error, leave an estimate that is good to about 1e-5: they
 * allow for every rounding to have the same sign. */
#define MAX_ESTIMATE_RANGE 1e-2

/* For a scoring's complete targets, by slot. Errors are summed over all held-out rows. */
struct Screening {
  /* The caller fills these three. A larger error than the bar cannot be chosen, and one within the
   * tie of the least can. */
  double *bars, *ties;
  bool allows_narrow; /* the caller can score a narrow window by itself */
  Matrix least, most; /* alphas x slots: bounds on the error */
  Matrix estimates;   /* likewise; no rows unless the whole curve is to be reported */
  Matrix coordinates; /* no columns, or directions x slots: keeps U'y for the narrow windows */
  /* Results of find_contenders(). */
  AlphaRange *windows;
  Index narrow, wide;
};

Screening screening_new(int alphas, int slots, bool with_estimates);
static inline double screening_target_doubles(int alphas) {
  return 3.0 * alphas + 5;
}

/* Once every pass is screened, divides the contenders by the width of their windows. A target whose
 * estimates are inaccurate has a wide one. */
void find_contenders(const Scoring *scoring);

#endif
