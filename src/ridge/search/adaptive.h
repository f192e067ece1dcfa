/* The default search. A step of the likelihood proposes each target's candidate, and exact
 * cross-validation chooses alpha there. Equal weights or a space alone then replaces the proposal
 * where it validates clearly better. */
#ifndef MANYRIDGE_ADAPTIVE_H
#define MANYRIDGE_ADAPTIVE_H

#include "ridge/propose/fisher_step.h"
#include "ridge/search/search.h"

/* One choice per target. */
void search_adaptively(SearchContext *search);

/* For one choice by all targets. Their steps start from one noise level, so that they can be added.
 */
typedef struct {
  NoiseLevel level;
  Alphas alphas; /* of the alternatives */
  Matrix sums;   /* one column of weighted sums over the targets; PooledSums has its layout */
} PooledSteps;

PooledSteps pool_steps(SearchContext *search);

/* The candidates that are worth validating, given the sums of all workers. It extends the search's
 * `alphas` as far as they need. */
Index propose_pooled(Matrix shares, PooledSteps pooled, Alphas *alphas);

#endif
