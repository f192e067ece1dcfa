/* Finds a peak of a curve from few of its points. From a starting alpha it walks uphill in growing
 * steps, and then closes in, until the best alpha seen beats both of its neighbours. The walk
 * depends only on the curve, so a route that has the whole curve follows it too. */
#ifndef MANYRIDGE_LOCAL_SEARCH_H
#define MANYRIDGE_LOCAL_SEARCH_H

#include "ridge/search/selection.h"

/* The local search is abandoned if the score at its first `alpha`, an index, is below
 * `least_score`. */
typedef struct {
  int alpha;
  double least_score;
} SearchStart;

/* The position of the next alpha to score, or -1 at the peak. The curve's scores are NaN where
 * `seen` is false. */
int choose_next_alpha(const Curve *curve, const bool *seen, SearchStart start);

/* A whole curve as the local search from `start` sees it, in scratch memory. */
Curve replay_local_search(const Curve *curve, SearchStart start);

#endif
