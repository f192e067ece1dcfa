/* A search by cross-validation: what every candidate is scored under, and where the results go. */
#ifndef MANYRIDGE_SEARCH_H
#define MANYRIDGE_SEARCH_H

#include "ridge/propose/repeats.h"
#include "ridge/search/local_search.h"
#include "ridge/sweep/sweep.h"

/* Each result is optional: NULL, or no columns. */
typedef struct {
  Choice *choices; /* per target */
  /* Alphas x targets, for a single candidate: scores as they are reported, and squared errors. */
  Matrix path, errors;
  /* For one choice by all targets, as pooled_curve() takes them. `sums` is (alphas + 2) x
   * candidates. `by_split` has an (alphas + 1) x splits matrix per candidate, side by side. */
  Matrix sums, by_split;
} SearchOutputs;

/* The inputs of adaptive.h. */
typedef struct {
  /* The codebook. The gammas are these on the spaces' common scale, and then those of
   * list_alternatives(). */
  Matrix shares;
  double variance; /* the trace of the first candidate's Gram matrix, without dominant columns */
  Repeats repeats;
  bool is_default_grid; /* the alternatives may then take alphas below it */
} Adaptive;

typedef struct {
  Schedule schedule; /* whose `context` is this record */
  const Metric *metric;
  bool one_se;
  Adaptive adaptive;
  /* For each of the schedule's `visits`, where local_search.h starts; NULL to take each curve's
   * highest point. */
  const int *const *starts;
  /* NULL, or per target the explained_fraction() that a candidate must exceed to be considered. */
  const double *thresholds;
  SearchOutputs outputs;
} SearchContext;

static inline const SearchContext *get_search(const Sweep *sweep) {
  return sweep->schedule->context;
}

/* Sets the schedule's alphas to the default grid of the candidate `gamma`. */
void set_default_grid(Schedule *schedule, const double *gamma);

/* With `thresholds`, a candidate that starts below the target's choice so far is abandoned. */
SearchStart get_search_start(const SearchContext *search, int candidate, int target);

/* Updates whichever outputs were asked for. True if the target's choice changed. */
bool record_curve(const SearchContext *search, int candidate, int target, const Curve *curve);

#endif
