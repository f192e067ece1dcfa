/* The variances that maximise each target's restricted likelihood, or their posterior means. A
 * candidate's spectrum gives the best alpha along it exactly. For the maximum with several spaces,
 * the candidates are each space alone and then all together, whose Newton steps start from those
 * results. For the posterior they are the nodes of its integral. */
#ifndef MANYRIDGE_ESTIMATE_H
#define MANYRIDGE_ESTIMATE_H

#include "ridge/reml/shares.h"
#include "ridge/sweep/sweep.h"

/* Every array has an entry, and every matrix a column, per target. A column has the spaces and then
 * the noise. */
typedef struct {
  Matrix sizes;  /* in: the spaces alone, as in shares.h */
  int max_steps; /* in: of Newton's method */
  /* NULL for the maximum. Otherwise these sums replace the results below. */
  PosteriorSums *posterior;
  Matrix variances, share_errors;
  double *log_likelihood, *null_log_likelihood; /* the second is that of noise alone */
  int *is_converged;
  double *autocorrelations; /* of the centred and weighted values, at lag 1 */
  /* Starts as zeros: each space's largest locally optimal ratio when alone, and then the inverse of
   * the least alpha that any of them was allowed. */
  Matrix single_ratios;
} RemlContext;

/* For a schedule whose `context` is a RemlContext. */
extern const SweepMethod RESTRICTED_LIKELIHOOD;

#endif
