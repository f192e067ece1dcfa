/* The Newton runs of many targets on one row set, in the dual. They share the determinant as a
 * series, and their products with P come from one solver, so no target needs a factor of its own. A
 * target's missing rows M act as further terms: with LL' = P[M, M] and V = P[, M] L'^-1, its own P
 * is P - VV', and its determinant gains that of P[M, M]. Each missing row takes one more solve. */
#ifndef MANYRIDGE_BATCHED_H
#define MANYRIDGE_BATCHED_H

#include "ridge/reml/determinant.h"
#include "ridge/reml/profile.h"
#include "ridge/solve/solver.h"

typedef struct {
  DeterminantSeries series;
  Solver solver;
  bool own_rows;         /* as in Sweep */
  bool *is_batched;      /* for every target of the fit: are its missing rows few enough? */
  double target_doubles; /* the memory that a target takes on average */
} BatchedReml;

/* NULL if these targets are too few to pay for the series, or if it fails. It may load targets. */
BatchedReml *batched_new(const Spectrum *spectrum, Index used, Targets *y, Index targets,
                         bool own_rows);

/* Returns the Newton runs of loaded, batched targets, each from its best alpha within `bounds`. One
 * that leaves the series' range ends unconverged. */
const Newton *batched_maximise(BatchedReml *batched, const Spectrum *spectrum, const Targets *y,
                               Index targets, NewtonLimits limits, AlphaBounds bounds);

#endif
